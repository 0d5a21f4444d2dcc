"""The command that looks for wrong products."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from offermatch.cli import display, options
from offermatch.cli.repairing import location_of

if TYPE_CHECKING:
    from offermatch.services.domain.questions import Query

LISTED = 5
HEADINGS = {
    "strays": "Offers that do not seem to belong",
    "oddities": "Offers with one odd attribute, price, picture or title",
    "twins": "Pairs of products that seem to be one",
    "lookalikes": "Pairs of products whose pictures agree, but whose titles do not",
}


def audit(
    sample: Annotated[
        int,
        Option(
            min=0,
            max=100_000,
            metavar="N",
            help="How many random matches to queue, to measure precision. Default: 200.",
        ),
    ] = 200,
    seed: Annotated[int | None, Option(metavar="N", help="Make the random sample repeatable.")] = None,
    json: Annotated[bool, Option("--json", help="Print the summary and every finding as JSON.")] = False,
    model: options.Model = None,
    rates: options.Rates = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
    milvus: options.Milvus = None,
) -> None:
    """Queue misplaced offers, duplicate products and a random sample for review. Safe beside workers."""
    from contextlib import closing

    from offermatch.schemas.events import to_json
    from offermatch.services.catalog.guest import GuestCatalog
    from offermatch.services.review.audit import audit_catalog
    from offermatch.services.review.progress import progress
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, model=model, rates=rates, catalog=catalog, milvus=milvus)
    location = location_of(settings)
    with display.progress() as show:
        done = audit_catalog(settings, location, sample, show, seed)
    kinds = zip(HEADINGS, (done.misplaced, done.oddities, done.duplicates, done.lookalikes), strict=True)
    findings = {name: sorted(found, key=lambda each: -each.usefulness) for name, found in kinds}
    listed = [each for found in findings.values() for each in found[:LISTED]]
    with closing(GuestCatalog(location)) as visited:
        now = progress(visited)
        offers = visited.offers({key for each in listed for key in (each.left_key, each.right_key)})
    if json:
        counts = {"offers": done.offers, "products": done.products, "drawn": len(done.sample)}
        described = {name: list(map(_described, found)) for name, found in findings.items()}
        print(to_json(counts | {"answered": now.sampled, "precision": now.precision} | described).decode())
        return
    display.say(f"Audited {done.offers:,} offers in {done.products:,} products")
    for name, found in findings.items():
        display.say(f"{HEADINGS[name]}: {len(found):,}")
        for each in found[:LISTED]:
            display.say(f"  {each.left_key} and {each.right_key}: {'; '.join(each.reasons.splitlines())}")
            for key in filter(offers.__contains__, (each.left_key, each.right_key)):
                display.say(f"    {offers[key].offer.title}")
    display.say(f"Automatic matches drawn as a sample: {len(done.sample):,}")
    if measured := now.precision:
        interval = f"95% interval {measured.low:.3f} to {measured.high:.3f}"
        display.say(f"Precision on the {now.sampled:,} answered so far: {measured.value:.3f} ({interval})")
    display.say(f"Pairs that wait: {now.size:,}. Answer them with `offermatch serve`.")


def _described(finding: "Query") -> dict[str, object]:
    pair = {"left": finding.left_key, "right": finding.right_key}
    return {**pair, "probability": round(finding.probability, 4), "reasons": finding.reasons.splitlines()}
