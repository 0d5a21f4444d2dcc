"""Which differences keep products apart, learned from how often true matches show them."""

from collections import Counter, defaultdict

from offermatch.services.attributes.differences import MARKS, Contrast
from offermatch.services.attributes.rules import Effect, Rules
from offermatch.services.domain.offers import Profile

SEPARATES_BELOW = 0.04  # labels and titles are this noisy even where an attribute does separate
DOUBTS_BELOW = 0.15
# One side often leaves out what the other says, so these stay doubts for longer.
ONE_SIDED_DOUBTS_BELOW = 0.6
FEWEST_PAIRS = 40


class RuleLearner:
    def __init__(self, contrast: Contrast) -> None:
        self._contrast = contrast
        self._chances: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._differed: dict[str | None, Counter[str]] = defaultdict(Counter)

    def see_match(self, left: Profile, right: Profile) -> None:
        ours, theirs = left.reading, right.reading
        agreed, differences = self._contrast.between(ours, theirs)
        differed = {each.rule for each in differences}
        held = {f"{name} by hint" if name in ours.hints or name in theirs.hints else name for name in agreed}
        held |= {f"{name} on one side" for name in agreed if name in MARKS}
        possible = {
            "model": ours.codes and theirs.codes,
            "brand": ours.brand and theirs.brand,
            "made for": ours.serves or theirs.serves,
            "part on one side": "accessory" in ours.attributes or "accessory" in theirs.attributes,
            **dict.fromkeys(("wording", "wording on one side"), True),
        }
        held |= {name for name, could_differ in possible.items() if could_differ}
        for scope in {None, left.offer.category and left.offer.category.casefold()}:
            self._chances[scope].update(held | differed)
            self._differed[scope].update(differed)

    def rules(self, defaults: dict[str, Effect]) -> Rules:
        general = defaults | self._effects(None, defaults)
        by_category = {}
        for category in sorted(filter(None, self._chances)):
            effects = self._effects(category, defaults)
            if special := {name: effect for name, effect in effects.items() if general[name] != effect}:
                by_category[category] = special
        return Rules(general, by_category)

    def _effects(self, scope: str | None, defaults: dict[str, Effect]) -> dict[str, Effect]:
        return {
            name: _effect(name, self._differed[scope][name] / chances, defaults.get(name))
            for name, chances in sorted(self._chances[scope].items())
            if chances >= FEWEST_PAIRS
        }


def _effect(name: str, rate: float, default: Effect | None) -> Effect:
    """A guess, and whatever is only a doubt by default, never becomes a veto."""
    if rate < SEPARATES_BELOW and default != "doubts" and not name.endswith(" by hint"):
        return "separates"
    return "doubts" if rate < (ONE_SIDED_DOUBTS_BELOW if name.endswith(" on one side") else DOUBTS_BELOW) else "ignored"
