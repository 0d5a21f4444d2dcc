"""Commands that work on files: match and extract."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from offermatch.cli import display, options
from offermatch.cli.converting import print_offers, refuse_empty
from offermatch.services.domain.errors import OffermatchError

_POSITION = (
    "Items with a cheaper rival: {undercut:,} of {items:,}, {newly_undercut:,} of them newly. "
    "Changes: {changes:,}. Gaps: {gaps:,}."
)


def match(
    feeds: options.OptionalFeeds = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the results and the catalog. Later runs continue it.")
    ] = None,
    verdicts: options.Verdicts = None,
    reference: Annotated[
        str | None, Option(metavar="SHOP", help="Also write comparison.xlsx: this shop's prices beside its rivals'.")
    ] = None,
    snapshot: Annotated[
        bool, Option("--snapshot", help="The feeds list all of their shops' offers, so remove the missing ones.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Accept a snapshot that is empty, cut off or much changed.")] = False,
    shadow: Annotated[
        str | None,
        Option(metavar="CATALOG", help="Try the run on a copy of this catalog: a results folder or a URL."),
    ] = None,
    policy: options.Policy = None,
    closed: options.Closed = None,
    model: options.Model = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    image_allow: options.ImageAllow = None,
    rates: options.Rates = None,
    batch_size: options.BatchSize = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON, with the time of each step.")] = False,
    columns: options.Map = None,
    currency: options.Currency = None,
    encoding: options.Encoding = None,
    dialect: options.Dialect = None,
    config: options.Config = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Match the offers in files, in order. With no FEED, match the shops that offermatch.toml names."""
    from offermatch.schemas.events import to_json
    from offermatch.services.feeds.edited_files import is_edited
    from offermatch.services.feeds.files import Feed
    from offermatch.services.pipeline.file_run import COMPARISON_FILE, Extras, match_files
    from offermatch.services.pipeline.project import project_feeds
    from offermatch.services.runtime.settings import load_settings

    servers = {"catalog": catalog, "triton": triton, "milvus": milvus}
    pictures = {"images": images, "image_network": image_network, "image_allow": image_allow}
    settings = load_settings(
        config, policy=policy, closed=closed, model=model, rates=rates, batch_size=batch_size, **servers, **pictures
    )
    verdicts, partial = verdicts or [], list[str]()
    if settings.shops and not feeds:
        if columns or currency or encoding or dialect:
            raise OffermatchError(
                "The project file says how each shop's feed is read",
                "Put --map, --currency, --encoding and --dialect under its [shops.NAME] instead.",
            )
        out, reference, snapshot = out or settings.out, reference or settings.reference, True
        parsed = project_feeds(settings.shops)
        partial = [name for name, shop in settings.shops.items() if not shop.snapshot]
        if reference and is_edited(workbook := out / COMPARISON_FILE) and workbook not in verdicts:
            verdicts.append(workbook)
    elif not out:
        raise BadParameter("It is needed, unless no FEED is given and offermatch.toml names shops.", param_hint="--out")
    else:
        parsed = Feed.parse_all(feeds or [], columns, currency, encoding, dialect)
    if not (parsed or verdicts or reference):
        raise OffermatchError("There is nothing to read", "Give a FEED, or --verdicts FILE.")
    if force and not snapshot:
        raise OffermatchError("--force applies only to --snapshot", "Give both, or neither.")
    if shadow and catalog:
        raise OffermatchError("A shadow run writes to no --catalog", "Give that catalog to --shadow.")
    with display.progress() as show, ExitStack() as stack:
        extras = Extras(list(map(Feed.at, verdicts)), snapshot, force, reference, partial)
        if shadow:
            from offermatch.services.maintenance.shadowing import shadow_of

            settings = stack.enter_context(shadow_of(shadow, out, settings, show))
        summary = match_files(settings, parsed, out, lambda count: show(f"{count:,} messages"), extras)
    display.show_tallies(summary.feeds)
    for warning in summary.warnings:
        display.warn(warning)
    if json:
        display.say(to_json(summary).decode())
    else:
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in sorted(summary.outcomes.items()))
        display.say(f"Read {summary.messages:,} in {summary.seconds:.1f} s: {counts or 'nothing to do'}")
        display.say(f"The results are in {out}" + (". The original catalog is unchanged" if shadow else ""))
        if summary.comparison:
            rows = ", ".join(f"{count:,} {name}" for name, count in summary.comparison.items())
            display.say(f"The price comparison is {out / COMPARISON_FILE}: {rows}")
        if summary.position:
            display.say(_POSITION.format_map(summary.position))
    bad = summary.outcomes.get("dead_letter", 0)
    if bad:
        display.warn(f"{out / 'dead-letters.jsonl'} has the cause of each dead letter.")
    if bad and bad == summary.messages and not parsed:
        raise OffermatchError(
            "No verdict could be used", "Fix what each dead letter's `detail` names, and run the command again."
        )
    if bad == summary.messages and not force:
        refuse_empty(summary.feeds)


def extract(
    feeds: options.Feeds,
    model: options.Model = None,
    images: options.Images = None,
    image_allow: options.ImageAllow = None,
    policy: options.Policy = None,
    columns: options.Map = None,
    currency: options.Currency = None,
    encoding: options.Encoding = None,
    dialect: options.Dialect = None,
    config: options.Config = None,
) -> None:
    """Print the attributes and identifiers that are found in each offer, as JSON lines."""
    from offermatch.schemas.events import to_json
    from offermatch.services.feeds.files import Feed, Tallies, updates
    from offermatch.services.pipeline.extracting import extract_offers
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, model=model, policy=policy, images=images, image_allow=image_allow)
    parsed, tallies = Feed.parse_all(feeds, columns, currency, encoding, dialect), Tallies()
    valid = updates(parsed, display.BadLines(), tallies)
    print_offers(map(to_json, extract_offers(settings, valid, parsed)), tallies)
