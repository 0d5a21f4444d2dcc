"""Commands that find similar products. They only read, so a catalog's workers may run."""

from typing import Annotated

from typer import Argument, Option

from offermatch.cli import display, options
from offermatch.cli.repairing import location_of

EXAMPLES = 3


def similar(
    product: Annotated[str, Argument(metavar="PRODUCT", help="A product's id, or SHOP/OFFER_ID of one of its offers.")],
    count: Annotated[
        int,
        Option(min=1, max=100, metavar="N", help="The most variants to list, and the most substitutes. Default: 10."),
    ] = 10,
    json: Annotated[bool, Option("--json", help="Print the lists as JSON.")] = False,
    model: options.Model = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
    milvus: options.Milvus = None,
) -> None:
    """Show a product's variants, with what differs, and its nearest substitutes. Safe beside workers."""
    from offermatch.schemas.events import to_json
    from offermatch.services.review.naming import offer_named
    from offermatch.services.runtime.settings import load_settings
    from offermatch.services.similarity.neighbours import live_product, similar_products
    from offermatch.services.similarity.opening import visit

    settings = load_settings(config, model=model, catalog=catalog, milvus=milvus)
    with visit(settings, location_of(settings)) as visited:
        offer = None if visited.catalog.products([product]) else offer_named(visited.catalog, product)
        own = live_product(visited.catalog, offer.product_id if offer else product).record()
        found = similar_products(visited, own.product_id, count)
    if json:
        print(to_json({"product": own, "variants": found.variants, "substitutes": found.substitutes}).decode())
        return
    display.say(f"{own.product_id}  {own.title}")
    for heading, neighbours in (("Variants", found.variants), ("Substitutes", found.substitutes)):
        display.say(f"{heading}:" if neighbours else f"{heading}: none")
        for each in neighbours:
            display.say(f"  {each.similarity:.2f}  {each.product.product_id}  {each.product.title}")
            if each.differences:
                display.say(f"        {'; '.join(map(str, each.differences))}")


def groups(
    count: Annotated[
        int | None,
        Option(
            min=1, max=10_000, metavar="N", help="The number of groups. Default: the square root of half the products."
        ),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print a JSON line for each group, with all its products.")] = False,
    config: options.Config = None,
    catalog: options.Catalog = None,
) -> None:
    """Cluster the products into groups, each named by the keywords that its members share. Safe beside workers."""
    from contextlib import closing

    from offermatch.schemas.events import to_json
    from offermatch.services.catalog.guest import GuestCatalog
    from offermatch.services.runtime.settings import load_settings
    from offermatch.services.similarity.groups import group_products

    with closing(GuestCatalog(location_of(load_settings(config, catalog=catalog)))) as visited:
        with display.progress() as show:
            found = group_products(visited, count, show)
        examples = visited.products([each for group in found for each in group.product_ids[:EXAMPLES]])
    if not found:
        display.warn("The catalog has no products.")
    for group in found:
        if json:
            print(to_json(group).decode())
            continue
        display.say(f"{group.name or '(no shared words)'}: {group.size:,}")
        for product_id in group.product_ids[:EXAMPLES]:
            display.say(f"  {product_id}  {examples[product_id].canonical.title}")
