"""Thresholds, from replays in which no pair was scored by a model that saw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median

import numpy as np
from msgspec import Struct

from offermatch.services.clustering.link_model import LinkModel, log_odds_of, probability
from offermatch.services.clustering.policy import Policies, Policy
from offermatch.services.training.replay import Outcome, Replay

REVIEW_SHARE = 0.14
LEAST_GENERAL_GUESS = 0.5  # below even odds, the groups of an unlike catalog grow into one another
GUESSES = np.arange(-2, 1.1, 0.25).tolist()  # log-odds, as are the next
LOWEST_SURE, HIGHEST_SURE, SURE_STEP = 0.6, 6.4, 0.2


class Expected(Struct):
    """What one source's labels showed at the chosen thresholds."""

    name: str
    best_guess_f1: float
    precision: float
    recall: float
    review: float
    noise: float


def assured(outcome: Outcome, noise: float) -> float:
    """The precision without the labels' noise, and as if two more matches had been wrong."""
    return outcome.right / (1 - noise) / (outcome.matches + 2)


@dataclass
class Calibrator:
    replays: Mapping[str, Sequence[Replay]]  # by source
    links: LinkModel
    noise: Mapping[str, float]

    def pick_policies(self, precision: float, general: bool) -> tuple[Policies, list[Expected]]:
        """A general model is never bolder than the default, and only clean labels can make it stricter."""
        guess = max(self._best_guess(), LEAST_GENERAL_GUESS if general else 0.0)
        judges = [name for name, each in self.replays.items() if each[0].matrix.dataset.clean or not general]
        lowest = log_odds_of(Policies().careful.match_at) if general else max(LOWEST_SURE, log_odds_of(guess))
        match_at = round(probability(self._sure_enough(precision, judges, lowest) if judges else lowest), 4)
        sure = {name: self._try(name, Policy(match_at, guess)) for name in self.replays}
        review_at = round(min(max(guess, median(map(_review_floor, sure.values()))), match_at), 4)
        expected = [
            Expected(
                name,
                self._try(name, Policy(guess)).mean_f1,
                outcome.precision,
                outcome.recall,
                float(np.sum(outcome.asked >= log_odds_of(review_at))) / outcome.offers,
                self.noise[name],
            )
            for name, outcome in sure.items()
        ]
        return Policies(Policy(match_at, review_at), Policy(guess)), expected

    def _sure_enough(self, precision: float, names: Sequence[str], lowest: float) -> float:
        """The lowest threshold that reaches the precision or, if none does, the one that comes closest."""
        reached: dict[float, float] = {}
        for log_odds in np.arange(lowest, HIGHEST_SURE, SURE_STEP).tolist():
            policy = Policy(probability(log_odds), probability(log_odds))
            # The median, so that one catalog with poor labels does not decide for all.
            reached[log_odds] = median(assured(self._try(name, policy), self.noise[name]) for name in names)
            if reached[log_odds] >= precision:
                break
        return max(reached, key=reached.__getitem__)

    def _best_guess(self) -> float:
        """Climbs to the threshold with the best mean F1, smoothed so that a lucky few do not place it."""

        @cache
        def mean_f1(at: int) -> float:
            return fmean(self._try(name, Policy(probability(GUESSES[at]))).mean_f1 for name in self.replays)

        def smoothed(at: int) -> float:
            return mean_f1(at - 1) + 2 * mean_f1(at) + mean_f1(at + 1)

        at = len(GUESSES) // 2
        way = -1 if smoothed(at - 1) > smoothed(at) else 1
        while 0 < at + way < len(GUESSES) - 1 and smoothed(at + way) > smoothed(at):
            at += way
        return round(probability(GUESSES[at]), 4)

    def _try(self, name: str, policy: Policy) -> Outcome:
        return Outcome.total([each.outcome(self.links, policy) for each in self.replays[name]])


def _review_floor(outcome: Outcome) -> float:
    asked, most = np.sort(outcome.asked)[::-1], int(REVIEW_SHARE * outcome.offers)
    return probability(asked[most]) if len(asked) > most else 0.0
