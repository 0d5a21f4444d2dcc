"""`catalog rematch` and `catalog republish`, and how every repair opens its catalog."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError

if TYPE_CHECKING:
    from offermatch.services.catalog.bulk import WholeCatalog
    from offermatch.services.runtime.settings import Settings

Time = str | None
Policy = Annotated[
    str | None, Option(metavar="NAME", help="`careful` or `best-guess`. Default: the workers' policy, else `careful`.")
]


class Repair(NamedTuple):
    settings: "Settings"
    location: str
    catalog: "WholeCatalog"


def location_of(settings: "Settings") -> str:
    """The folder of a `match` stands for its catalog."""
    from offermatch.services.pipeline.folder import CATALOG_FILE

    if not (given := settings.catalog or (str(settings.out) if settings.shops else None)):
        remedy = "Give --catalog: DIR after `match --out DIR`, or offermatch.db in the folder of a worker without one."
        raise OffermatchError("No catalog is named", remedy)
    if "://" in given or Path(given).is_file():
        return given
    return str(Path(given) / CATALOG_FILE) if Path(given).is_dir() or given.endswith("/") else given


@contextmanager
def repairing(config: Path | None, writes: bool = True, **flags: object) -> Iterator[Repair]:
    from offermatch.services.catalog.bulk import WholeCatalog
    from offermatch.services.maintenance.opening import refresh_results
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, **flags)
    with closing(WholeCatalog.existing(location := location_of(settings), guest=True)) as catalog:
        yield Repair(settings, location, catalog)
    if writes:
        refresh_results(location)


def period(since: Time, until: Time) -> tuple[float | None, float | None]:
    start, end = _seconds("--since", since), _seconds("--until", until)
    if start is not None and end is not None and start >= end:
        raise OffermatchError(f"--since {since} is not before --until {until}", "Swap them, or give one.")
    return start, end


def warn_of_unknown(catalog: "WholeCatalog", *shops: str) -> None:
    from offermatch.services.maintenance.shops import has_offers

    for shop in shops:
        if not has_offers(catalog, shop):
            display.warn(f"The catalog has no offer of {shop}. Check its spelling and letter case.")


def _seconds(flag: str, text: Time) -> float | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise OffermatchError(f"{flag} {text} is not a time", "Write it as 2026-03-01 or 2026-03-01T14:30Z.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def rematch(
    shop: Annotated[list[str] | None, Option(metavar="NAME", help="Only this shop's offers.")] = None,
    category: Annotated[
        str | None,
        Option(metavar="NAME", help="Only this category: the shop's or the model's, at any level, in any case."),
    ] = None,
    since: Annotated[Time, Option(metavar="TIME", help="Only offers that first arrived at this time or later.")] = None,
    until: Annotated[Time, Option(metavar="TIME", help="Only offers that first arrived before this time.")] = None,
    everything: Annotated[bool, Option("--all", help="Rematch every offer.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would move, and write nothing.")] = False,
    policy: Policy = None,
    model: options.Model = None,
    rates: options.Rates = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Match stored offers again, after a change of model, policy or rules. Verdicts and imports still hold."""
    from offermatch.services.catalog.selecting import Selection
    from offermatch.services.maintenance import rematching
    from offermatch.services.maintenance.opening import guest_matcher

    selection = Selection(tuple(shop or ()), category, *period(since, until))
    if everything != (selection == Selection()) and not (dry_run and not everything):
        raise OffermatchError(
            "It is not clear what to rematch", "Give --shop, --category, --since or --until; or --all."
        )
    flags = {"policy": policy, "model": model, "rates": rates, "triton": triton, "milvus": milvus}
    judged, moved, others = 0, set[tuple[str, str]](), Counter[str]()
    with (
        repairing(config, not dry_run, catalog=catalog, **flags) as repair,
        guest_matcher(repair.settings, repair.location, dry_run) as matcher,
        display.progress() as show,
    ):
        warn_of_unknown(repair.catalog, *selection.shops)
        for done in rematching.rematch(repair.catalog, matcher, selection, dry_run):
            judged += done.offers
            show(f"{judged:,} offers judged")
            for each in done.decisions:
                others[each.outcome] += 1
                if each.previous_product_id and (each.shop, each.offer_id) not in moved:
                    moved.add((each.shop, each.offer_id))
                    target = "a new product" if each.product_id in done.new_products else each.product_id
                    if dry_run:
                        display.say(
                            f"{each.shop}/{each.offer_id}: {each.previous_product_id} -> {target}  {each.title}"
                        )
    moves, asked = ("would move", "would go") if dry_run else ("moved", "went")
    display.say(f"Of {judged:,} offers judged, {len(moved):,} {moves} and {others['review']:,} {asked} to review")


def republish(
    force: Annotated[
        bool, Option("--force", help="Go on even if the output has none of this catalog's products.")
    ] = False,
    config: options.Config = None,
    catalog: options.Catalog = None,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = None,
) -> None:
    """Send every product and offer again, and withdraw those that the catalog lacks. Run it after a restore."""
    from offermatch.services.maintenance import republishing
    from offermatch.services.maintenance.opening import folder_of
    from offermatch.streams import output
    from offermatch.streams.topics import Cluster

    with repairing(config, catalog=catalog, kafka=kafka, topic_prefix=topic_prefix) as repair:
        if folder := folder_of(repair.location, repair.catalog):
            cluster, published = None, partial(republishing.published_in, folder)
        else:
            cluster = Cluster.of(repair.settings)
            if missing := cluster.missing([cluster.topic("offers")]):
                raise OffermatchError(f"The topic {missing[0]} is missing", "Check --kafka and --topic-prefix.")
            published = partial(output.published, cluster)
        with display.progress() as show:
            counts = republishing.republish(repair.catalog, published, force, show)
        display.say(f"Republished: {', '.join(f'{count:,} {name}' for name, count in counts.items()) or 'nothing'}")
        if cluster:
            cluster.create_missing(cluster.topics, repair.settings.partitions)  # last: a new one cannot be read at once
            display.say("Kafka has them" if output.send_outbox(cluster, repair.catalog) else "The workers send them")
