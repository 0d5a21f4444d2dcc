"""Commands that work on Kafka: worker, publish and demo."""

import os
import shlex
import shutil
import sys
from typing import Annotated

from typer import Option

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.wording import counted

WORKER_CATALOG = "offermatch.db"
_NEXT = """
What to try next:
  Compare two titles      {offermatch} compare "Lumora Edge 7 128GB" "Lumora Edge 7 256GB"
  Match your own feeds    {offermatch} match mine=export.csv rival=feed.xml --reference mine --out results
  Review doubtful offers  {offermatch} serve --out results
docs/getting-started.md goes through these steps with sample files.
"""


def worker(
    policy: options.Policy = None,
    closed: options.Closed = None,
    model: options.Model = None,
    images: options.Images = None,
    image_network: options.ImageNetwork = None,
    image_allow: options.ImageAllow = None,
    rates: options.Rates = None,
    batch_size: options.BatchSize = None,
    batch_wait: Annotated[
        float | None, Option(metavar="SECONDS", help="How long to wait for a batch to fill. Default: 0.05.")
    ] = None,
    metrics: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Where to serve metrics and probes, or `off`. Default: 127.0.0.1:9464."),
    ] = None,
    log_format: Annotated[
        str | None, Option(metavar="FORM", help="Write logs as `text`, the default, or as `json`.")
    ] = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = None,
    partitions: options.Partitions = None,
    catalog: options.Catalog = None,
    triton: options.Triton = None,
    milvus: options.Milvus = None,
) -> None:
    """Match offers from Kafka until stopped. Without --catalog, it keeps offermatch.db in this folder."""
    flags = dict(locals())
    from offermatch.cli.logs import logged
    from offermatch.services.runtime.settings import load_settings
    from offermatch.streams.topics import Cluster
    from offermatch.streams.worker import run_worker

    settings = load_settings(**flags)
    with logged(settings.log_format):
        run_worker(settings, Cluster.of(settings), settings.catalog or WORKER_CATALOG)


def publish(
    feeds: options.Feeds,
    shop_topic: Annotated[bool, Option("--shop-topic", help="Send each SHOP=PATH to the topic offers.SHOP.")] = False,
    columns: options.Map = None,
    currency: options.Currency = None,
    encoding: options.Encoding = None,
    dialect: options.Dialect = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = None,
    partitions: options.Partitions = None,
) -> None:
    """Send the offers in files to Kafka."""
    from offermatch.services.feeds.files import Feed, messages
    from offermatch.services.runtime.settings import load_settings
    from offermatch.streams import publishing
    from offermatch.streams.topics import Cluster

    settings = load_settings(config, kafka=kafka, topic_prefix=topic_prefix, partitions=partitions)
    cluster, parsed = Cluster.of(settings), Feed.parse_all(feeds, columns, currency, encoding, dialect)
    if shop_topic and not all(feed.shop for feed in parsed):
        raise OffermatchError("--shop-topic needs the shop of each feed", "Give each as SHOP=PATH.")
    topics = {cluster.shop_topic(feed.shop) if shop_topic and feed.shop else cluster.topic("offers") for feed in parsed}
    cluster.create_missing(topics, settings.partitions)
    with display.progress() as show:
        result = publishing.publish(
            cluster, messages(parsed), shop_topic, display.BadLines(), lambda count: show(f"{count:,} sent")
        )
    bad = f"; {result.bad:,} of them will come out as dead letters" if result.bad else ""
    display.say(f"{counted(result.sent, 'message')} sent to {', '.join(sorted(topics))}{bad}")
    if result.too_large:
        raise OffermatchError(
            f"Lines too large for Kafka were left out: {result.too_large:,}",
            "Shorten those lines, and publish them again.",
        )


def demo(policy: options.Policy = None, model: options.Model = None) -> None:
    """Match a small made-up feed, and explain each decision. It needs no server."""
    from offermatch.schemas.events import DeadLetter, Decision
    from offermatch.services.runtime.settings import load_settings
    from offermatch.streams.demo import run_demo

    names: dict[str | None, str] = {}

    def show(event: Decision | DeadLetter) -> None:
        if isinstance(event, DeadLetter):
            display.say(f"{'DEAD LETTER':<19} {event.preview}")
            display.say(f"{'':<19} ! {event.detail}")
        else:
            product_id = event.product_id or event.previous_product_id
            display.show_decision(event, names.setdefault(product_id, f"product {len(names) + 1}"))

    # Whatever is set, made-up offers must not reach a real server.
    alone = {"closed": None, "triton": None, "milvus": None, "images": False, "metrics": "off", "batch_wait": 0.01}
    display.warn("Starting a broker and a worker in this process...")
    run_demo(load_settings(policy=policy, model=model).model_copy(update=alone), show)
    for line in _NEXT.format(offermatch=_own_command()).splitlines():
        display.say(line)


def _own_command() -> str:
    """`make demo` runs the command in .venv, which is not on the PATH."""
    return "offermatch" if shutil.which("offermatch") else shlex.quote(os.path.relpath(sys.argv[0]))
