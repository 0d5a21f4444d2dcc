"""A worker process: wire the parts, run the app, and drain on a signal."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import closing

from offermatch.services.domain.ports import Sink, Source
from offermatch.services.matcher import Matcher
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from offermatch.streams.app import Pipeline
from offermatch.streams.metrics import Metrics
from offermatch.streams.sink import KafkaSink
from offermatch.streams.source import KafkaSource
from offermatch.streams.topics import Cluster, log


def run_worker(settings: Settings, cluster: Cluster, catalog: str, watch: Callable[[], None] | None = None) -> None:
    """Until a signal comes, or `watch`, which runs on a thread of its own, returns."""
    with open_matcher(settings, catalog) as matcher:
        cluster.create_missing(cluster.topics, settings.partitions)
        with closing(KafkaSource(cluster, matcher.catalog)) as source, closing(KafkaSink(cluster)) as sink:
            asyncio.run(_serve(settings, matcher, source, sink, watch))
    log.info("stopped")


async def _serve(
    settings: Settings, matcher: Matcher, source: Source, sink: Sink, watch: Callable[[], None] | None
) -> None:
    metrics = Metrics(matcher.step)
    pipeline = Pipeline(settings, matcher, source, sink, metrics)
    loop = asyncio.get_running_loop()

    def drain(received: signal.Signals) -> None:
        log.info("draining; a second signal stops at once, and loses nothing either")
        loop.remove_signal_handler(received)
        signal.signal(received, signal.SIG_DFL)
        pipeline.stopping.set()

    for each in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(each, drain, each)
    with metrics.served(settings.metrics):
        log.info("ready: policy %s, model %s, metrics %s", settings.policy, matcher.model_name, settings.metrics)
        if watch:
            watching = loop.run_in_executor(None, watch)
            watching.add_done_callback(lambda _: pipeline.stopping.set())
        await pipeline.run()
        if watch:
            await watching
