"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_SERVERS = "Servers"
_PICTURES = "Pictures"
_FEEDS = "Reading feeds (a value that starts with SHOP: is for that feed alone)"

_FEED = Argument(metavar="FEED...", help="A shop's feed, a table or JSON lines: PATH or SHOP=PATH.")
Feeds = Annotated[list[str], _FEED]
OptionalFeeds = Annotated[list[str] | None, _FEED]
Map = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="Where a field is, as in title=Name.", rich_help_panel=_FEEDS),
]
Currency = Annotated[list[str] | None, Option(metavar="CODE", help="Of prices that name none.", rich_help_panel=_FEEDS)]
Encoding = Annotated[
    list[str] | None, Option(metavar="NAME", help="If not UTF-8, as in windows-1252.", rich_help_panel=_FEEDS)
]
Dialect = Annotated[
    list[str] | None, Option(metavar="FILE", help="How to read another format, in TOML.", rich_help_panel=_FEEDS)
]
Verdicts = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="People's answers, as JSON lines or a comparison.xlsx."),
]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML. Default: offermatch.toml, if here.")]
Model = Annotated[
    Path | None,
    Option(metavar="DIR", help="A model folder, or shipped. A catalog keeps it. Default: the catalog's, or shipped."),
]
Policy = Annotated[
    str | None, Option(metavar="NAME", help="careful (the default) asks about the doubtful; best-guess never asks.")
]
Closed = Annotated[
    bool | None, Option("--closed/--open", help="Match offers to imported products only. The catalog remembers it.")
]
Rates = Annotated[
    Path | None, Option(metavar="FILE", help="Exchange rates in TOML, to check prices across currencies.")
]
Images = Annotated[
    bool | None, Option("--images", help="Get offers' pictures, and use them.", rich_help_panel=_PICTURES)
]
ImageNetwork = Annotated[
    str | None,
    Option(metavar="NAME", help="On Hugging Face, or a folder; none for hashes alone.", rich_help_panel=_PICTURES),
]
ImageAllow = Annotated[
    list[str] | None,
    Option(
        metavar="NETWORK", help="Private addresses that links may lead to, as 10.1.0.0/16.", rich_help_panel=_PICTURES
    ),
]
BatchSize = Annotated[
    int | None, Option(metavar="N", help="The most messages in a batch. Default: 512, or growing in `match`.")
]
Kafka = Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka's brokers.", rich_help_panel=_SERVERS)]
TopicPrefix = Annotated[str | None, Option(help="Default: offermatch.", rich_help_panel=_SERVERS)]
Partitions = Annotated[int | None, Option(metavar="N", help="Of a new topic. Default: 6.", rich_help_panel=_SERVERS)]
Triton = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Encode on Triton, not in this process.", rich_help_panel=_SERVERS)
]
Milvus = Annotated[
    str | None, Option(metavar="URI", help="Search in Milvus, not in this process.", rich_help_panel=_SERVERS)
]
Catalog = Annotated[
    str | None, Option(metavar="PATH_OR_URL", help="An SQLite file or a PostgreSQL URL.", rich_help_panel=_SERVERS)
]
