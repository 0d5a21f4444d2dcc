"""Lag and open transactions, as a worker's metrics and `doctor` give them."""

from contextlib import closing

import pytest
from kafka_support import open_transaction
from support import eventually

from offermatch.services.domain.steps import Stopwatch
from offermatch.streams import source as sources
from offermatch.streams.inputs import check_inputs
from offermatch.streams.logs import Logs
from offermatch.streams.metrics import Metrics
from offermatch.streams.watching.lag import Lag
from streams.reading import Reader, send, values

pytestmark = pytest.mark.servers


def test_lag_counts_what_waits_behind_a_transaction_and_not_what_was_aborted(cluster, empty_catalog, monkeypatch):
    monkeypatch.setattr(sources, "NOTE_EVERY", 0.05)
    topic, metrics, now = cluster.topic("offers"), Metrics(Stopwatch()), [0]
    cluster.create_missing([topic], 1)
    eventually(lambda: not cluster.missing([topic]))
    with closing(Logs(cluster, 30)) as logs, closing(Reader(cluster, empty_catalog)) as reader:
        lag = Lag(logs, metrics, lambda: now[0])

        def measured(partitions=((topic, 0),)):
            lag.measure(partitions)
            return metrics.lag.read().get(()), metrics.open_transaction.read().get(())

        send(cluster, "first", 7)
        assert (measured([]), measured()) == ((0, 0), (7, 0))
        reader.start().up_to(b"first 6")
        reader.until(lambda: measured() == (0, 0))

        with open_transaction(cluster, "offers", [(None, b"aborted")] * 10):
            send(cluster, "behind", 30)
            assert (reader.source.read(99, 0.2), measured()) == ([], (40, 0))
            now[0] += 90
            assert measured() == (40, 90)
            assert "40 messages wait for an open transaction on partition 0" in check_inputs(cluster, "catalog.db")
        assert reader.up_to(b"behind 29") == values("behind", 30)

        with open_transaction(cluster, "offers", [(None, b"aborted")] * 5_000):
            pass
        reader.until(lambda: measured() == (0, 0))
        assert (reader.decided, check_inputs(cluster, "catalog.db")) == ([], "nothing lost")
