"""Runs the real matcher over labelled offers, in a catalog that is thrown away, to see what a setting would give."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from offermatch.schemas.events import Origin
from offermatch.services.deciding.contenders import Judgement
from offermatch.services.deciding.judge import Entrants, Judge
from offermatch.services.domain.offers import Message, Profile, Update, offer_key
from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.evaluation.intervals import codes
from offermatch.services.indexer import Indexer
from offermatch.services.ingest.change_detection import Work
from offermatch.services.matcher import Prepared
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher

BATCH = 512
_UNSORTED = -1  # a revision that no catalog has


@dataclass(frozen=True)
class _WatchedJudge(Judge):
    judged: dict[str, Judgement] = field(default_factory=dict)

    def __call__(self, profile: Profile, entrants: Entrants) -> Judgement:
        self.judged[profile.key] = judgement = super().__call__(profile, entrants)
        return judgement


@dataclass
class Outcome:
    products: list[str]  # of each offer
    labels: Sequence[str]
    judgements: dict[str, Judgement]
    waiting: list[str]  # keys

    def measure(self, name: str) -> tuple[float, float]:
        """Its value, and the number of things that it is a share of."""
        shares = Grouping(codes(self.labels), codes(self.products)).measures()[name]
        hits, chances = (float(np.sum(each)) for each in shares)
        return hits / chances if chances else 1.0, chances


@dataclass
class Trial:
    loaded: LoadedModel
    profiles: Sequence[Profile]
    labels: Sequence[str]

    def __call__(self, judge: Judge) -> Outcome:
        watched = _WatchedJudge(*(getattr(judge, each.name) for each in fields(Judge)))
        embedded = Settings.model_construct()
        with (
            tempfile.TemporaryDirectory() as folder,
            open_matcher(
                embedded, str(Path(folder, "catalog.db")), loaded=replace(self.loaded, judge=watched)
            ) as matcher,
        ):
            indexer = Indexer(matcher.catalog, matcher.index, matcher.step)
            for start in range(0, len(self.profiles), BATCH):
                batch = self.profiles[start : start + BATCH]
                updates = [(Message(None, Origin()), Update(each.key, each.offer, None, [])) for each in batch]
                matcher.settle(Prepared([*updates], Work(_UNSORTED), dict(enumerate(batch))))
                indexer.advance()
            rows = {offer_key(row["shop"], row["offer_id"]): row for row in matcher.catalog.assignments()}
        return Outcome(
            [rows[profile.key]["product_id"] for profile in self.profiles],
            self.labels,
            watched.judged,
            [key for key, row in rows.items() if row["outcome"] == "review"],
        )
