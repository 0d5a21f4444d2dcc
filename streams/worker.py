"""A worker process: wire the parts, run the app, and drain on a signal."""

import asyncio
import gc
import secrets
import signal
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.leader_roles import catalog_id
from offermatch.services.domain.errors import Refused, Unavailable
from offermatch.services.domain.ports import Source
from offermatch.services.maintenance.worker_settings import note_worker_settings
from offermatch.services.matcher import Matcher
from offermatch.services.operations.checks import check_encoder, check_index, check_pictures
from offermatch.services.runtime.own_model import with_own_model
from offermatch.services.runtime.pictures.late_pictures import with_late_pictures
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import warm_up
from offermatch.streams.app import Pipeline, Round
from offermatch.streams.followers import open_followers
from offermatch.streams.mapped_topics import CREATE_IT, missing_mapped_topics
from offermatch.streams.source import KafkaSource
from offermatch.streams.standby import matcher_once_switched
from offermatch.streams.topics import Cluster, log
from offermatch.streams.watching.rounds import watched
from offermatch.streams.watching.watch import Watch


def run_worker(settings: Settings, cluster: Cluster, catalog: str, task: Callable[[], None] | None = None) -> None:
    """Until a signal comes, or `task`, which runs on a thread of its own, returns."""
    settings = with_own_model(settings, catalog)
    _check_servers(settings, cluster)
    team = team_of(settings, cluster, catalog)
    with ExitStack() as stack:
        matcher = stack.enter_context(matcher_once_switched(settings, catalog, team))
        warm_up(matcher)
        gc.freeze()
        cluster.create_missing(cluster.topics, settings.partitions)
        for topic in missing_mapped_topics(cluster):
            log.warning("the topic %s does not exist, and will be read once it does. %s", topic, CREATE_IT)
        shared = stack.enter_context(closing(connect(catalog))) if team else None
        badge = catalog_id(shared) if shared else secrets.token_hex(8)
        source = stack.enter_context(closing(KafkaSource(cluster, matcher.catalog, f"-{badge}")))
        watch = Watch(matcher.step)
        followers = stack.enter_context(open_followers(matcher, cluster, shared, lambda: source.admitted, watch.roles))
        if settings.metrics != "off":
            stack.enter_context(watched(watch, settings, matcher, source, cluster, catalog))
        note_worker_settings(settings, catalog)  # last, since a worker that fails to start does not count
        asyncio.run(_serve(settings, matcher, source, followers, watch, task))
    log.info("stopped")


def team_of(settings: Settings, cluster: Cluster, catalog: str) -> str | None:
    """One outbox feeds one set of topics. An index in one process would miss what the other workers add."""
    return f"{cluster.cluster_id()}/{cluster.prefix}" if settings.milvus and "://" in catalog else None


def _check_servers(settings: Settings, cluster: Cluster) -> None:
    """A wrong token or model ends the start. A server that is only down is waited for, once it is needed."""
    served_pictures = settings.images and settings.triton
    checks = {check_encoder: settings.triton, check_pictures: served_pictures, check_index: settings.milvus}
    asks: list[Callable[[], str]] = [partial(each, settings) for each, due in checks.items() if due]
    for check in (*asks, cluster.producers.check_registry):
        try:
            check()
        except Refused:
            raise
        except Unavailable as error:
            log.warning("%s", error)


async def _serve(
    settings: Settings,
    matcher: Matcher,
    source: Source,
    followers: Mapping[str, Round],
    watch: Watch,
    task: Callable[[], None] | None,
) -> None:
    pipeline = Pipeline(settings, matcher, with_late_pictures(source, matcher, settings.image_wait), followers, watch)
    loop = asyncio.get_running_loop()

    def drain(received: signal.Signals) -> None:
        log.info("draining: finishing the messages that were read. A second signal stops at once, and loses nothing")
        loop.remove_signal_handler(received)
        signal.signal(received, signal.SIG_DFL)
        watch.health.excuse = "it is draining"
        pipeline.stopping.set()

    for each in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(each, drain, each)
    log.info("ready: policy %s, model %s, metrics %s", settings.policy, matcher.judge.model, settings.metrics)
    if task:
        running = loop.run_in_executor(None, task)
        running.add_done_callback(lambda _: pipeline.stopping.set())
    await pipeline.run()
    if task:
        await running
