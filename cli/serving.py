"""The review pages and the HTTP API, and the tokens of those who use them."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from offermatch.cli import display, options
from offermatch.cli.repairing import location_of
from offermatch.cli.streaming import WORKER_CATALOG
from offermatch.services.domain.errors import OffermatchError

if TYPE_CHECKING:
    from offermatch.services.runtime.settings import Settings
    from offermatch.services.web.site import Outlet

reviewers = Typer(no_args_is_help=True, help="Manage the tokens with which reviewers sign in to `serve`.")

_REVIEWERS = Option(
    "--reviewers", metavar="FILE", envvar="OFFERMATCH_REVIEWERS", help="The file of tokens. Default: reviewers.json."
)
Name = Annotated[str, Argument(metavar="NAME", help="The reviewer's name, which their verdicts carry.")]


def serve(
    out: Annotated[Path | None, Option(metavar="DIR", help="The results folder of `match`.")] = None,
    listen_host: Annotated[
        str | None,
        Option(
            "--host",
            metavar="ADDRESS",
            help="The address to listen on. Default: 127.0.0.1. Any but loopback needs --reviewers.",
        ),
    ] = None,
    listen_port: Annotated[
        int | None, Option("--port", metavar="N", help="The port, or 0 for any free one. Default: 8000.")
    ] = None,
    reviewers: Annotated[
        Path | None, Option(metavar="FILE", help="The file of tokens that `reviewer add` wrote.")
    ] = None,
    opinions: Annotated[
        int | None, Option(metavar="N", help="The most reviewers who get each question. Default: 1.")
    ] = None,
    show_pictures: Annotated[
        bool | None,
        Option("--show-pictures/--hide-pictures", help="Whether browsers load pictures from the shops. Default: show."),
    ] = None,
    picture_folder: Annotated[
        Path | None, Option(metavar="DIR", help="The feed's folder, to show pictures that are local files.")
    ] = None,
    policy: options.Policy = None,
    model: options.Model = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    image_allow: options.ImageAllow = None,
    rates: options.Rates = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Serve the review pages and the HTTP API. Without --out or --catalog, it uses the project's, or offermatch.db."""
    flags = {name: value for name, value in locals().items() if name != "out"}
    from offermatch.cli.logs import logged
    from offermatch.services.runtime.settings import load_settings
    from offermatch.services.runtime.wiring import warm_up
    from offermatch.services.web import server
    from offermatch.services.web.chores import log
    from offermatch.services.web.site import open_site

    settings = load_settings(**flags)
    accounts = server.accounts_for(settings)
    with logged(settings.log_format), ExitStack() as stack:
        listener = stack.enter_context(server.listening(settings))
        location, folder = _place(settings, out)
        outlet = stack.enter_context(_outlet(settings, location, folder))
        site = stack.enter_context(open_site(settings, location, outlet))
        if not site.matcher.catalog.head().last_entry:
            log.warning("The catalog is empty. For the results of `match`, give its --out.")
        if site.owner and "relay" not in site.chores:
            log.warning("Without --kafka, decisions wait in the catalog for its next worker or `match`.")
        warm_up(site.matcher)
        web = server.Server(site, accounts)
        server.stop_on_signals(web)
        display.say(f"Serving on {server.address(listener)}")
        web.run([listener])


def _place(settings: "Settings", out: Path | None) -> tuple[str, Path | None]:
    """The catalog, and the folder of its result files if it has one."""
    from offermatch.services.pipeline.folder import CATALOG_FILE

    catalog = settings.catalog
    if out := out or (settings.out if settings.shops and not catalog else None):
        out.mkdir(parents=True, exist_ok=True)
        return catalog or str(out / CATALOG_FILE), out
    if not catalog or "://" in catalog:
        return catalog or WORKER_CATALOG, None
    path = Path(location_of(settings))
    return (str(path), path.parent) if path.name == CATALOG_FILE else (catalog, None)


@contextmanager
def _outlet(settings: "Settings", location: str, folder: Path | None) -> Iterator["Outlet"]:
    from offermatch.services.web.site import Outlet

    if not settings.kafka:
        yield Outlet(folder=folder)
        return
    from offermatch.streams.sink import KafkaSink
    from offermatch.streams.topics import Cluster
    from offermatch.streams.worker import team_of

    cluster = Cluster.of(settings)
    if team := team_of(settings, cluster, location):
        yield Outlet(team=team)
        return
    if cluster.members():  # two relays would fence each other
        raise OffermatchError(
            f"A worker is running in the group {cluster.group}, and only PostgreSQL with Milvus can be shared",
            "Stop the worker, or give both it and `serve` a PostgreSQL --catalog and --milvus.",
        )
    cluster.create_missing(cluster.topics, settings.partitions)
    with closing(KafkaSink(cluster)) as sink:
        yield Outlet(topics=sink, fence=sink.fence)


@reviewers.command()
def add(name: Name, path: Annotated[Path, _REVIEWERS] = Path("reviewers.json")) -> None:
    """Print a new token for a reviewer or a program. It replaces any that the name had."""
    from offermatch.services.web.tokens import add_reviewer, read_reviewers

    replaces = path.exists() and name in read_reviewers(path)
    display.say(add_reviewer(path, name))
    if replaces:
        display.warn(f"{name} had a token, which no longer works.")
    display.warn(f"It cannot be shown again. Use it with `offermatch serve --reviewers {path}`.")


@reviewers.command()
def remove(name: Name, path: Annotated[Path, _REVIEWERS] = Path("reviewers.json")) -> None:
    """End a reviewer's token and sessions, on a running server too. Their verdicts stand."""
    from offermatch.services.web.tokens import remove_reviewer

    remove_reviewer(path, name)


@reviewers.command("list")
def list_(path: Annotated[Path, _REVIEWERS] = Path("reviewers.json")) -> None:
    """Print the names that have a token."""
    from offermatch.services.web.tokens import read_reviewers

    for name in sorted(read_reviewers(path)):
        display.say(name)
