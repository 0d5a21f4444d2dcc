"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_SERVERS = "Servers"
_PICTURES = "Pictures"
_FEEDS = "Reading feeds (a value that starts with SHOP: is for that feed alone)"

_FEED = Argument(metavar="FEED...", help="A file of offers, as PATH. SHOP=PATH also names the shop.")
Feeds = Annotated[list[str], _FEED]
OptionalFeeds = Annotated[list[str] | None, _FEED]
Map = Annotated[
    list[str] | None,
    Option(
        "--map", metavar="FIELD=COLUMN", help="The column that holds a field, as in title=Name.", rich_help_panel=_FEEDS
    ),
]
Currency = Annotated[
    list[str] | None, Option(metavar="CODE", help="The currency of prices that name none.", rich_help_panel=_FEEDS)
]
Encoding = Annotated[
    list[str] | None,
    Option(
        metavar="NAME", help="The encoding of a file that is not UTF-8, such as windows-1252.", rich_help_panel=_FEEDS
    ),
]
Dialect = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="A TOML file that describes another feed format.", rich_help_panel=_FEEDS),
]
Verdicts = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Verdicts to apply: JSON lines, or a comparison.xlsx with answers."),
]
Config = Annotated[
    Path | None, Option(metavar="FILE", help="The settings file. Default: offermatch.toml, if it exists.")
]
Model = Annotated[
    Path | None,
    Option(metavar="DIR", help="A model folder, or `shipped`. Default: the catalog's model, else the shipped one."),
]
Policy = Annotated[
    str | None,
    Option(metavar="NAME", help="`careful`, the default, leaves doubtful offers for review. `best-guess` never asks."),
]
Closed = Annotated[
    bool | None, Option("--closed/--open", help="Match offers to imported products only. The catalog remembers it.")
]
Rates = Annotated[
    Path | None, Option(metavar="FILE", help="A TOML file of exchange rates, to compare prices across currencies.")
]
Images = Annotated[
    bool | None,
    Option("--images", help="Fetch the offers' pictures, and match with them too.", rich_help_panel=_PICTURES),
]
ImageNetwork = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The image network: a Hugging Face name, a folder, or `none` for hashes only.",
        rich_help_panel=_PICTURES,
    ),
]
ImageAllow = Annotated[
    list[str] | None,
    Option(
        metavar="NETWORK",
        help="A private network that picture links may point to, such as 10.1.0.0/16.",
        rich_help_panel=_PICTURES,
    ),
]
BatchSize = Annotated[
    int | None, Option(metavar="N", help="The most messages in a batch. Default: 512, and up to 4,096 in `match`.")
]
Kafka = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Kafka's brokers, separated by commas.", rich_help_panel=_SERVERS)
]
TopicPrefix = Annotated[
    str | None,
    Option(metavar="TEXT", help="The start of every topic's name. Default: `offermatch.`", rich_help_panel=_SERVERS),
]
Partitions = Annotated[
    int | None, Option(metavar="N", help="The partitions of each new topic. Default: 6.", rich_help_panel=_SERVERS)
]
Triton = Annotated[
    str | None,
    Option(metavar="HOST:PORT", help="Run the neural networks on this Triton server.", rich_help_panel=_SERVERS),
]
Milvus = Annotated[
    str | None, Option(metavar="URI", help="Keep the search index in this Milvus server.", rich_help_panel=_SERVERS)
]
Catalog = Annotated[
    str | None,
    Option(
        metavar="PATH_OR_URL",
        help="The catalog: an SQLite file or a PostgreSQL URL. "
        "`catalog`, `shop`, `serve` and `doctor` also take a results folder.",
        rich_help_panel=_SERVERS,
    ),
]
