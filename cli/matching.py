"""Commands that work on files: match and extract."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError


def match(
    feeds: options.Feeds,
    out: Annotated[Path, Option(metavar="DIR", help="For the results and the catalog. A second run continues it.")],
    policy: options.Policy = None,
    model: options.Model = None,
    rates: options.Rates = None,
    batch_size: options.BatchSize = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON, with the time of each step.")] = False,
    config: options.Config = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Match the offers in files, in file order."""
    from offermatch.schemas.events import to_json
    from offermatch.services.feeds.files import Feed
    from offermatch.services.runtime.file_run import match_files
    from offermatch.services.runtime.settings import load_settings

    servers = {"catalog": catalog, "triton": triton, "milvus": milvus}
    settings = load_settings(config, policy=policy, model=model, rates=rates, batch_size=batch_size, **servers)
    with display.progress() as show:
        summary = match_files(settings, list(map(Feed.parse, feeds)), out, lambda count: show(f"{count:,} messages"))
    if json:
        display.say(to_json(summary).decode())
    else:
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in sorted(summary.outcomes.items()))
        display.say(f"Read {summary.messages:,} in {summary.seconds:.1f} s: {counts or 'nothing to do'}")
        display.say(f"The results are in {out}")
    if bad := summary.outcomes.get("dead_letter", 0):
        letters = out / "dead-letters.jsonl"
        if bad == summary.messages:
            raise OffermatchError(
                "No line was an offer", f"A feed has one JSON object a line; {letters} has each cause."
            )
        display.warn(f"{letters} has the cause of each dead letter.")


def extract(
    feeds: options.Feeds, model: options.Model = None, policy: options.Policy = None, config: options.Config = None
) -> None:
    """Print what is read from each offer, one JSON line each, in order."""
    from offermatch.schemas.events import to_json
    from offermatch.services.feeds.files import Feed, updates
    from offermatch.services.runtime.extracting import extract_offers
    from offermatch.services.runtime.settings import load_settings

    settings, bad_lines = load_settings(config, model=model, policy=policy), display.BadLines()
    count = 0
    with display.progress() as show:
        for count, extracted in enumerate(
            extract_offers(settings, updates(list(map(Feed.parse, feeds)), bad_lines)), 1
        ):
            sys.stdout.buffer.write(to_json(extracted) + b"\n")
            if count % 10_000 == 0:
                show(f"{count:,} offers")
    if bad_lines.count and not count:
        raise OffermatchError("No line was an offer", "A feed has one JSON object a line.")
