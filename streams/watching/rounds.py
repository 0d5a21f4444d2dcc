"""The probes, the lag and the catalog statistics. Each has a thread, so that one silent server hides no other."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.leader_roles import LeaderRole
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.matcher import Matcher
from offermatch.services.operations.checks import probes
from offermatch.services.operations.devices import device_reader
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings
from offermatch.streams.followers import Follower
from offermatch.streams.logs import Logs
from offermatch.streams.source import KafkaSource
from offermatch.streams.topics import Cluster, log
from offermatch.streams.watching.catalog_statistics import CatalogStatistics
from offermatch.streams.watching.endpoint import served
from offermatch.streams.watching.health import Probe
from offermatch.streams.watching.lag import TIMEOUT_SECONDS, Lag
from offermatch.streams.watching.watch import Watch

EVERY_SECONDS = 2  # well within a leader role's lease
LAST_ROUND_SECONDS = 3


@contextmanager
def watched(
    watch: Watch, settings: Settings, matcher: Matcher, source: KafkaSource, cluster: Cluster, catalog: str
) -> Iterator[None]:
    metrics, health = watch.metrics, watch.health
    model = Model.load(settings.model)
    running = (model.name, model.fingerprint, settings.policy, version("offermatch"))
    metrics.model.read = lambda: {running: 1}
    lag = Lag(Logs(cluster, TIMEOUT_SECONDS), metrics)  # closed once its thread has let go of it
    probed = replace(cluster)  # with a client of its own, or their errors would mix
    asks = probes(settings, matcher, catalog) | {"kafka": lambda: probed.topic_ids([probed.topic("offers")])}
    health.probes = [Probe(server, ask) for server, ask in asks.items()]
    health.not_reading = source.trouble

    def measure_lag() -> None:
        lag.measure(source.assigned())

    read_devices = device_reader(settings)

    def name_devices() -> None:
        try:
            devices = read_devices()
        except OffermatchError:
            devices = {}
        metrics.devices.read = lambda: dict.fromkeys(devices.items(), 1)

    with ExitStack() as stack:
        database = stack.enter_context(closing(connect(catalog)))
        role = stack.enter_context(closing(LeaderRole(database, "census"))) if "://" in catalog else None
        statistics = CatalogStatistics(database, matcher.catalog, metrics, watch.tally.shops)
        counting = Follower("census", statistics.take, role, lambda: True, watch.roles, statistics.withdraw)
        stack.enter_context(served(settings.metrics, metrics, health))
        stack.enter_context(_repeating([*health.probes, measure_lag, name_devices, statistics.name_shops, counting]))
        yield


@contextmanager
def _repeating(rounds: Sequence[Callable[[], object]]) -> Iterator[None]:
    stopped = threading.Event()

    def repeat(each: Callable[[], object]) -> None:
        while not stopped.is_set():
            try:
                with suppress(OffermatchError):  # the probes report an outage
                    each()
            except Exception:
                log.exception("gathering metrics failed; matching goes on")  # which is no reason to stop matching
            stopped.wait(EVERY_SECONDS)

    threads = [threading.Thread(target=repeat, args=[each], daemon=True) for each in rounds]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopped.set()
        deadline = time.monotonic() + LAST_ROUND_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
