"""Which differences keep products apart, learned from how often true matches show them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from offermatch.services.attributes.differences import MARKS, OPTION, RULE_ENDINGS, Contrast
from offermatch.services.attributes.rules import Effect, Rules
from offermatch.services.domain.offers import Profile
from offermatch.services.training.datasets import Dataset

SEPARATES_BELOW = 0.02  # labels and titles are this noisy even where an attribute does separate
DOUBTS_BELOW = 0.15
# One side often leaves out what the other says, so these stay doubts for longer.
ONE_SIDED_DOUBTS_BELOW = 0.6
FEWEST_PAIRS = 40
IDLE_VETO, IDLE_DOUBT = 0.5, 0.93  # the precision of sure pairs that show the difference
VETO_WORTH = 5  # wrong pairs
_BY_HINT, _ON_ONE_SIDE = RULE_ENDINGS["hinted"], RULE_ENDINGS["one-sided"]


class RuleLearner:
    def __init__(self, contrast: Contrast) -> None:
        self._contrast = contrast
        self._chances: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._differed: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._sure: dict[tuple[str | None, str], list[bool]] = defaultdict(list)

    def see_matches(self, dataset: Dataset, profiles: Sequence[Profile]) -> None:
        for left, right in dataset.same_pairs():
            self._see_match(profiles[left], profiles[right])

    def _see_match(self, left: Profile, right: Profile) -> None:
        ours, theirs = left.extraction, right.extraction
        agreed, differences = self._contrast.between(ours, theirs)
        differed = {each.rule for each in differences}
        held = {name + _BY_HINT if name in ours.hints or name in theirs.hints else name for name in agreed}
        held |= {name + _ON_ONE_SIDE for name in agreed if name in MARKS}
        possible = {
            "model": ours.codes and theirs.codes,
            "brand": ours.brand and theirs.brand,
            "made for": ours.serves or theirs.serves,
            "part on one side": "accessory" in ours.attributes or "accessory" in theirs.attributes,
            **dict.fromkeys(("wording", "wording on one side", OPTION), True),
        }
        held |= {name for name, could_differ in possible.items() if could_differ}
        for scope in _scopes(left):
            self._chances[scope].update(held | differed)
            self._differed[scope].update(differed)

    def see_sure_pair(self, left: Profile, right: Profile, same: bool) -> None:
        """One that would be matched if nothing were doubted."""
        for rule in {each.rule for each in self._contrast.between(left.extraction, right.extraction)[1]}:
            for scope in _scopes(left):
                self._sure[scope, rule].append(same)

    def rules(self, known: Rules) -> Rules:
        """What there are too few matches to judge stays as it is known."""
        defaults = known.general
        general = self._eased(None, defaults | self._effects(None, defaults))
        by_category = dict(known.by_category)
        for category in sorted(filter(None, self._chances)):
            effects = self._eased(category, self._effects(category, defaults))
            if special := {name: effect for name, effect in effects.items() if general[name] != effect}:
                by_category[category] = special
        return Rules(general, by_category)

    def _eased(self, scope: str | None, effects: dict[str, Effect]) -> dict[str, Effect]:
        """Where the trees are mostly right in spite of a difference, it is no veto; where nearly always, no doubt."""
        eased = dict(effects)
        for rule in effects:
            right, chances = sum(self._sure[scope, rule]), len(self._sure[scope, rule])
            if effects[rule] == "separates" and right / (chances + VETO_WORTH) >= IDLE_VETO:
                eased[rule] = "doubts"
            elif effects[rule] == "doubts" and right / (chances + 1) >= IDLE_DOUBT:
                eased[rule] = "ignored"
        return eased

    def _effects(self, scope: str | None, defaults: dict[str, Effect]) -> dict[str, Effect]:
        return {
            name: _effect(name, self._differed[scope][name] / chances, defaults.get(name))
            for name, chances in sorted(self._chances[scope].items())
            if chances >= FEWEST_PAIRS
        }


def _scopes(profile: Profile) -> set[str | None]:
    return {None, profile.offer.category and profile.offer.category.casefold()}


def _effect(name: str, rate: float, default: Effect | None) -> Effect:
    """What is left to the score stays so. A guess, and what is only a doubt by default, never becomes a veto."""
    if default == "ignored" or (default is None and name.endswith((_BY_HINT, _ON_ONE_SIDE))):
        return "ignored"
    if rate < SEPARATES_BELOW and default != "doubts" and not name.endswith(_BY_HINT):
        return "separates"
    return "doubts" if rate < (ONE_SIDED_DOUBTS_BELOW if name.endswith(_ON_ONE_SIDE) else DOUBTS_BELOW) else "ignored"
