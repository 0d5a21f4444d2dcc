"""Every metric. `python -m offermatch.streams.watching.reference` writes docs/metrics.md from here."""

from collections.abc import Sequence
from typing import TypeVar, get_args

from prometheus_client import CollectorRegistry, ProcessCollector

from offermatch.schemas.events import DeadLetterCause, Outcome, PriceStatus
from offermatch.services.domain.errors import Server
from offermatch.services.domain.steps import Stopwatch, lock_wait
from offermatch.streams.watching.instruments import Counts, Sampled, Spread

Instrument = TypeVar("Instrument", Sampled, Spread, Counts)

ENDS = (*get_args(Outcome), "verdict", "repeat", "stale", "dead_letter")
DELAYS = (0.025, 0.05, 0.1, 0.175, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1_800, 7_200)
SCORES = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98, 1)


class Metrics:
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.registry = CollectorRegistry()
        self.sections: dict[str, list[Sampled | Spread]] = {}
        ProcessCollector(registry=self.registry)
        self._declare_flow(stopwatch)
        self._declare_health()
        self._declare_quality()
        self._declare_statistics()
        self._declare_language_models()
        self._declare_shops()

    def _declare_flow(self, stopwatch: Stopwatch) -> None:
        self._section = self.sections["Flow"] = []
        self.messages = self._counts("messages", "Messages, by what became of them", "outcome", ENDS)
        self.dead_letters = self._counts("dead_letters", "Dead letters", "cause", get_args(DeadLetterCause))
        self.lag = self._gauge("lag_messages", "Messages not yet decided, on the partitions that this worker has")
        self.open_transaction = self._gauge(
            "open_transaction_seconds", "How long a producer's open transaction has held up a partition; 0 with none"
        )
        self.delay = self._spread("decision_delay_seconds", "From a message's Kafka timestamp to its commit", DELAYS)
        self.batch_size = self._spread("batch_size", "Messages in a batch, as read", (1, 4, 16, 64, 256, 1024))
        for name, meaning, totals in (
            ("step_seconds", "Wall time in each step, waits for servers included", stopwatch.seconds),
            ("step_batches", "Batches that each step has had work for", stopwatch.batches),
            ("step_items", "Messages, offers, events or vectors in those batches", stopwatch.items),
        ):
            self._counter(name, meaning, "step").set_each(totals)
        waits = self._counter("lock_wait_seconds", "Time spent waiting for the catalog lock")
        waits.read = lambda: {(): lock_wait.seconds}

    def _declare_health(self) -> None:
        self._section = self.sections["Health"] = []
        self.ready = self._gauge("ready", "1 while /readyz says yes")
        self.up = self._gauge("dependency_up", "1 if the server answered its last probe in time", "dependency")
        self.errors = self._counts(
            "dependency_errors",
            "Calls that failed and were retried, not counting probes",
            "dependency",
            get_args(Server),
        )
        self.waiting = self._gauge("waiting", "1 while that agent waits for a dependency", "agent")
        self.leading = self._gauge(
            "on_duty", "1 while this worker has that leader role: relay, index or census", "duty"
        )
        self.model = self._gauge("model_info", "Always 1", "model", "encoder", "policy", "release")
        self.devices = self._gauge(
            "network_device", "1 for the device that runs each network: cpu, gpu or cpu+gpu", "network", "device"
        )

    def _declare_quality(self) -> None:
        self._section = self.sections["Quality"] = []
        self.scores = self._spread("score", "The best product's probability, for each offer that had one", SCORES)
        self.prices = self._counts("prices", "Decisions, by their price check", "status", get_args(PriceStatus))

    def _declare_statistics(self) -> None:
        self._section = self.sections["The catalog"] = []
        self.outbox = self._gauge("outbox_events", "Events not yet on Kafka, counted up to a million")
        self.outbox_age = self._gauge("outbox_age_seconds", "Age of the oldest unsent event, since it was first seen")
        self.tail = self._gauge("tail_entries", "Vectors that the index does not show yet. Matching waits at 20,000")
        self.restored = self._gauge("awaits_republishing", "1 after a restore, or a failover that lost commits")
        self.queue = self._gauge("review_queue_size", "Questions that wait for a person", "kind")
        self.queue_age = self._gauge("review_queue_age_seconds", "Age of the oldest question; 0 with none")
        self.sampled = self._gauge("precision_samples", "Sampled matches that a person has judged")
        self.precision = self._gauge(
            "precision", "Precision of the judged samples: value, low and high. Absent with no samples", "estimate"
        )
        self.shop_share = self._gauge("shop_share", "Each of the largest shops' share of the indexed offers", "shop")
        self.lost = self._counter(
            "lost_messages", "Offsets that expired unread, or were truncated from a log, in the catalog's life", "cause"
        )
        self.last_loss = self._gauge(
            "last_loss_seconds", "Unix time when lost input was last noticed; 0 if never", "cause"
        )
        self.of_the_catalog = [each for each in self._section if isinstance(each, Sampled)]

    def _declare_language_models(self) -> None:
        self._section = self.sections["Language models"] = []
        self.llm_answers = self._gauge(
            "llm_questions", "Questions that the model was asked, the exam's included", "model", "outcome"
        )
        self.llm_tokens = self._gauge(
            "llm_tokens", "Input and output tokens, as the model's server counted them", "model", "kind"
        )
        self.llm_verdicts = self._gauge("llm_verdicts", "The model's verdicts that still hold", "model")
        self.llm_trusted = self._gauge(
            "llm_trusted", "1 while the model's answers become verdicts; 0 while it only suggests", "model"
        )
        self.llm_failing = self._gauge(
            "llm_failing", "1 while `model-review run --follow` waits for its server", "model"
        )
        self.llm_precision = self._gauge(
            "llm_precision",
            "The model's precision by people's checks (value, low, high), and its target",
            "model",
            "estimate",
        )
        self.of_the_catalog += [each for each in self._section if isinstance(each, Sampled)]

    def _declare_shops(self) -> None:
        self._section = self.sections["Shops"] = []
        self.last_heard = self._gauge(
            "shop_last_heard_seconds", "Unix time of the shop's last valid message on this worker", "shop"
        )
        self.shop_messages = self._counter(
            "shop_messages", "The shop's messages, repeats and dead letters included", "shop"
        )
        self.shop_outcomes = self._counter(
            "shop_outcomes",
            "The shop's decisions and dead letters; blocked messages count separately",
            "shop",
            "outcome",
        )
        self.shop_outliers = self._counter(
            "shop_price_outliers", "The shop's decisions whose price is an outlier", "shop"
        )

    def _gauge(self, name: str, meaning: str, *labels: str) -> Sampled:
        return self._add(Sampled("gauge", f"offermatch_{name}", meaning, labels))

    def _counter(self, name: str, meaning: str, *labels: str) -> Sampled:
        return self._add(Sampled("counter", f"offermatch_{name}", meaning, labels))

    def _counts(self, name: str, meaning: str, label: str, known: Sequence[str]) -> Counts:
        return self._add(Counts(f"offermatch_{name}", meaning, label, known))

    def _spread(self, name: str, meaning: str, bounds: Sequence[float]) -> Spread:
        return self._add(Spread(f"offermatch_{name}", meaning, bounds))

    def _add(self, instrument: Instrument) -> Instrument:
        self.registry.register(instrument)
        self._section.append(instrument)
        return instrument
