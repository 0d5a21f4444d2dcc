"""What `offermatch evaluate` does: read or make a matcher's output, then score it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from offermatch.schemas.events import DeadLetter
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.evaluation.candidates import candidate_recall
from offermatch.services.evaluation.findings import Findings
from offermatch.services.evaluation.intervals import Codes, Shares, codes
from offermatch.services.evaluation.outputs import PairAnswer, read_answers, read_output
from offermatch.services.evaluation.pairs import score_pairs, true_products
from offermatch.services.evaluation.scores import Scores, tabulate
from offermatch.services.evaluation.streams import require_rows, score_stream
from offermatch.services.feeds.files import Feed, read_offers
from offermatch.services.feeds.labels import among, read_labelled_pairs, read_labels, require_offers
from offermatch.services.pairwise.comparing import compare
from offermatch.services.pipeline.file_run import match_files
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel


@dataclass
class Evaluation:
    unit: Literal["offers", "pairs"]
    scores: Scores
    findings: Findings
    baseline: Findings | None


class Evaluator:
    """`feeds` hold the offers. They are needed only to run the model, and for categories and candidate recall."""

    def __init__(
        self,
        settings: Settings,
        feeds: Sequence[Feed],
        refused: Callable[[DeadLetter], None],
        progress: Callable[[str], None],
    ) -> None:
        # Whatever is set, an evaluation must not write to a real catalog or index.
        self._settings = settings.model_copy(update={"catalog": None, "milvus": None})
        self._feeds, self._progress = feeds, progress
        self._offers: dict[str, Offer] = read_offers(feeds, refused)

    def stream(self, labels_file: Path, assignments: Path | None, baseline: Path | None) -> Evaluation:
        labels = read_labels(labels_file)
        require_offers(labels, self._offers if self._feeds else labels, labels_file)
        with TemporaryDirectory(prefix="offermatch-") as scratch:
            other = read_output(baseline) if baseline else None
            output = read_output(assignments or self._match(Path(scratch)))
            require_rows(labels, output)
            # Of both, so that the two are scored on the same offers.
            imported = labels.keys() & (output.imported | (other.imported if other else set()))
            if len(imported) == len(labels):
                cause = "An import placed every labelled offer, so none shows what the matcher does"
                raise OffermatchError(cause, "Match more labelled offers, or give --offers without --assignments.")
            ours = score_stream(labels, output, imported)
            theirs = score_stream(labels, other, imported) if other else None
        if self._feeds:
            self._progress("finding candidates")
            ours.measures |= candidate_recall(LoadedModel.load(self._settings), self._offers, labels)
        matched = np.array([key not in imported for key in labels])
        for found in filter(None, (ours, theirs)):
            found.measures = {name: Shares(*(part[matched] for part in each)) for name, each in found.measures.items()}
        keys = [key for key in labels if key not in imported]
        evaluation = self._evaluation("offers", keys, codes(map(labels.get, keys)), ours, theirs)
        evaluation.scores.imported = len(imported)
        runs = {"run": output, "baseline": other}
        unassigned = {name: sum(not run.products.get(key) for key in keys) for name, run in runs.items() if run}
        evaluation.scores.unassigned = {name: count for name, count in unassigned.items() if count}
        return evaluation

    def pairs(self, pairs_file: Path, answers: Path | None, baseline: Path | None) -> Evaluation:
        pairs = read_labelled_pairs(pairs_file)
        keys = [(left, right) for left, right, _ in pairs]
        positions = among(keys, self._offers if self._feeds else {key for pair in keys for key in pair}, pairs_file)
        theirs = score_pairs(pairs, read_answers(baseline, len(pairs))) if baseline else None
        ours = score_pairs(pairs, read_answers(answers, len(pairs)) if answers else self._compare(positions))
        return self._evaluation("pairs", [left for left, _ in keys], true_products(pairs), ours, theirs)

    def _match(self, folder: Path) -> Path:
        if pipes := [feed.path for feed in self._feeds if not feed.path.is_file()]:
            raise OffermatchError(f"{pipes[0]} is a pipe, and the offers are read twice", "Save them to a file.")
        match_files(self._settings, self._feeds, folder, lambda count: self._progress(f"{count:,} messages"))
        return folder

    def _compare(self, positions: Sequence[tuple[int, int]]) -> list[PairAnswer]:
        answers = compare(LoadedModel.load(self._settings), list(self._offers.values()), positions)
        return [PairAnswer(each.match, each.outcome, each.probability, each.reasons) for each in answers]

    def _evaluation(
        self,
        unit: Literal["offers", "pairs"],
        keys: list[str],
        clusters: Codes,
        ours: Findings,
        theirs: Findings | None,
    ) -> Evaluation:
        ours.titles |= {key: offer.title for key, offer in self._offers.items()}
        categories = [self._offers[key].category if self._feeds else None for key in keys]
        scores = tabulate(ours.measures, theirs.measures if theirs else {}, clusters, categories)
        return Evaluation(unit, scores, ours, theirs)
