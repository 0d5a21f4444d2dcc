"""Commands that work on files: match and extract."""

from pathlib import Path
from typing import Annotated

from typer import Option

from offermatch.cli import display, options
from offermatch.cli.converting import print_offers, refuse_empty
from offermatch.services.domain.errors import OffermatchError


def match(
    out: Annotated[Path, Option(metavar="DIR", help="For the results and the catalog. A second run continues it.")],
    feeds: options.OptionalFeeds = None,
    verdicts: options.Verdicts = None,
    reference: Annotated[
        str | None, Option(metavar="SHOP", help="Also write comparison.xlsx: this shop's prices beside its rivals'.")
    ] = None,
    snapshot: Annotated[
        bool, Option("--snapshot", help="The feeds are whole: remove their shops' offers that they lack.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Take a snapshot that is empty, cut off or much changed.")] = False,
    policy: options.Policy = None,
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
    """Match the offers in files, in file order."""
    from offermatch.schemas.events import to_json
    from offermatch.services.feeds.files import Feed
    from offermatch.services.pipeline.file_run import COMPARISON_FILE, Extras, match_files
    from offermatch.services.runtime.settings import load_settings

    servers = {"catalog": catalog, "triton": triton, "milvus": milvus}
    pictures = {"images": images, "image_network": image_network, "image_allow": image_allow}
    settings = load_settings(
        config, policy=policy, model=model, rates=rates, batch_size=batch_size, **servers, **pictures
    )
    if not (feeds or verdicts or reference):
        raise OffermatchError("There is nothing to read", "Give a FEED, or --verdicts FILE.")
    if force and not snapshot:
        raise OffermatchError("--force applies only to --snapshot", "Give both, or neither.")
    parsed = Feed.parse_all(feeds or [], columns, currency, encoding, dialect)
    answers = list(map(Feed.at, verdicts or ()))
    with display.progress() as show:
        extras = Extras(answers, snapshot, force, reference)
        summary = match_files(settings, parsed, out, lambda count: show(f"{count:,} messages"), extras)
    display.show_tallies(summary.feeds)
    for warning in summary.warnings:
        display.warn(warning)
    if json:
        display.say(to_json(summary).decode())
    else:
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in sorted(summary.outcomes.items()))
        display.say(f"Read {summary.messages:,} in {summary.seconds:.1f} s: {counts or 'nothing to do'}")
        display.say(f"The results are in {out}")
        if summary.comparison:
            rows = ", ".join(f"{count:,} {name}" for name, count in summary.comparison.items())
            display.say(f"The price comparison is {out / COMPARISON_FILE}: {rows}")
    bad = summary.outcomes.get("dead_letter", 0)
    if bad:
        display.warn(f"{out / 'dead-letters.jsonl'} has the cause of each dead letter.")
    if bad and bad == summary.messages and not feeds:
        raise OffermatchError("No verdict could be used", "Each dead letter's detail says why.")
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
    """Print what is read from each offer, one JSON line each, in order."""
    from offermatch.schemas.events import to_json
    from offermatch.services.feeds.files import Feed, Tallies, updates
    from offermatch.services.pipeline.extracting import extract_offers
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, model=model, policy=policy, images=images, image_allow=image_allow)
    parsed, tallies = Feed.parse_all(feeds, columns, currency, encoding, dialect), Tallies()
    valid = updates(parsed, display.BadLines(), tallies)
    print_offers(map(to_json, extract_offers(settings, valid, parsed)), tallies)
