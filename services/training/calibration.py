"""Probabilities and thresholds for a stream of offers, from trials in which no pair meets trees that saw it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean, median

import numpy as np
from msgspec import Struct

from offermatch.services.deciding.contest import Contest, probability
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.policy import Policies, Policy
from offermatch.services.scoring.scorer import HOPELESS
from offermatch.services.training.logistic import refitted
from offermatch.services.training.trial import Outcome, Trial

REVIEW_SHARE = 0.14
CONTEST_PULL = 3.0
GUESS_STEP = 0.6  # log-odds, as are the rest
LOWEST_GUESS, HIGHEST_GUESS = -3.0, 2.0
SURE_START, SURE_STEP, SURE_TO = 1.6, 0.8, 6.4
FEW_OFFERS = 2_000
FINEST_STEP = 0.31


class Expected(Struct):
    """What one catalog's labels showed at the chosen thresholds."""

    name: str
    best_guess_f1: float
    precision: float
    recall: float
    review: float


def assured(precision: float, matches: float) -> float:
    """As if two more matches had been wrong, so that a few lucky ones vouch for little."""
    return precision * matches / (matches + 2)


@dataclass
class Calibrator:
    judge: Judge
    trials: dict[str, Trial]
    progress: Callable[[str], None]

    def fit_contest(self) -> Contest:
        self.progress("weighing products against their rivals")
        rows, answers, counts = [], [], []
        for trial, outcome in zip(self.trials.values(), self._try(Policy(0.7)), strict=True):
            labels = dict(zip((profile.key for profile in trial.profiles), trial.labels, strict=True))
            met = [
                (each.standing, labels[each.closest.profile.key] == labels[key])
                for key, judgement in outcome.judgements.items()
                for each in judgement.contenders
                if each.standing and each.standing.best > HOPELESS
            ]
            rows += [standing for standing, _ in met]
            answers += [same for _, same in met]
            counts += [min(1.0, 5_000 / max(len(met), 1))] * len(met)
        return refitted(self.judge.contest, rows, answers, CONTEST_PULL, np.array(counts))

    def pick_policies(self, precision: float | None) -> tuple[Policies, list[Expected]]:
        """With no precision, `careful` matches from where it does by default."""
        guess, guessed = self._best_guess()
        if precision:
            match_at, sure = self._sure_enough(precision, guess)
        else:
            sure = self._try(Policy(match_at := Policies().careful.match_at, guess))
        review_at = round(min(max(guess, median(map(_review_floor, sure))), match_at), 4)
        expected = [
            Expected(
                name,
                guesses.measure("mean_f1")[0],
                outcome.measure("precision")[0],
                outcome.measure("recall")[0],
                sum(each >= review_at for each in _asked(outcome)) / len(outcome.labels),
            )
            for name, guesses, outcome in zip(self.trials, guessed, sure, strict=True)
        ]
        return Policies(Policy(match_at, review_at), Policy(guess)), expected

    def _sure_enough(self, precision: float, guess: float) -> tuple[float, list[Outcome]]:
        """The lowest threshold that reaches the precision or, if none does, the one that comes closest."""
        tried: dict[float, tuple[float, list[Outcome]]] = {}

        def reached(log_odds: float) -> float:
            self.progress(f"trying {probability(log_odds):.3f} as the careful threshold")
            outcomes = self._try(Policy(probability(log_odds), min(guess, probability(log_odds))))
            # The median, so that one catalog with poor labels does not decide for all.
            tried[log_odds] = median(assured(*each.measure("precision")) for each in outcomes), outcomes
            return tried[log_odds][0]

        low, high, last = -SURE_STEP, SURE_START, 0.0
        # Past some point there are too few matches left to vouch for a precision.
        while last < (now := reached(high)) < precision and high < SURE_TO:
            low, high, last = high, high + SURE_STEP, now
        if now < precision:
            high = max(tried, key=lambda each: tried[each][0])
        else:
            while high - low > FINEST_STEP and (middle := (low + high) / 2) >= 0:
                low, high = (low, middle) if reached(middle) >= precision else (middle, high)
        return round(probability(high), 4), tried[high][1]

    def _best_guess(self) -> tuple[float, list[Outcome]]:
        """Climbs to the threshold with the best mean F1."""

        @cache
        def tried(steps: int) -> list[Outcome]:
            self.progress(f"trying {probability(steps * GUESS_STEP):.2f} as the best guess's threshold")
            return [replace(each, judgements={}) for each in self._try(Policy(probability(steps * GUESS_STEP)))]

        def mean_f1(steps: int) -> float:
            return fmean(each.measure("mean_f1")[0] for each in tried(steps))

        steps = -1
        if sum(len(each.labels) for each in tried(steps)) < FEW_OFFERS:
            # Their curve is too bumpy to climb, and cheap to see whole.
            steps = max(range(-2, 3), key=lambda at: mean_f1(at - 1) + 2 * mean_f1(at) + mean_f1(at + 1))
            return round(probability(steps * GUESS_STEP), 4), tried(steps)
        way = -1 if mean_f1(steps - 1) > mean_f1(steps) else 1
        while LOWEST_GUESS <= (steps + way) * GUESS_STEP <= HIGHEST_GUESS and mean_f1(steps + way) > mean_f1(steps):
            steps += way
        return round(probability(steps * GUESS_STEP), 4), tried(steps)

    def _try(self, policy: Policy) -> list[Outcome]:
        return [trial(replace(self.judge, policy=policy)) for trial in self.trials.values()]


def _asked(outcome: Outcome) -> Sequence[float]:
    """The probability of each open review, highest first."""
    contests = (outcome.judgements[key].contenders for key in outcome.waiting)
    return sorted((each[0].probability if each else 1.0 for each in contests), reverse=True)


def _review_floor(outcome: Outcome) -> float:
    asked, most = _asked(outcome), int(REVIEW_SHARE * len(outcome.labels))
    return asked[most] if len(asked) > most else 0.0
