"""Which differences keep products apart, learned from how often true matches show them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from offermatch.services.attributes.differences import MARKS, Contrast, Difference, Effect, Rules
from offermatch.services.domain.offers import Profile

SEPARATES_BELOW = 0.06  # labels and titles are this noisy even where an attribute does separate
DOUBTS_BELOW = 0.2
FEWEST_PAIRS = 40


def default_rules(contrast: Contrast) -> dict[str, Effect]:
    """What a buyer would not accept as the same, until labels show otherwise."""
    separating = (*sorted(contrast.measures), "colour", "condition", "gender", "size", "model", "edition")
    rules: dict[str, Effect] = dict.fromkeys(separating, "separates")
    rules |= dict.fromkeys((f"{mark} on one side" for mark in MARKS), "doubts")
    # One title gives the width and the other the height; one the base clock and the other the boost.
    rules |= dict.fromkeys(("accessory", "bundle", "length", "frequency", "data rate"), "doubts")
    return rules | dict.fromkeys(("condition on one side", "compatible on one side"), "separates")


class RuleLearner:
    def __init__(self) -> None:
        self._chances: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._differed: dict[str | None, Counter[str]] = defaultdict(Counter)

    def see_match(
        self, left: Profile, right: Profile, agreed: Sequence[str], differences: Sequence[Difference]
    ) -> None:
        differed = [each.rule for each in differences if each.kind != "hinted"]
        marks = [f"{name} on one side" for name in agreed if name in MARKS]
        shared_model = ["model"] if left.reading.codes and right.reading.codes else []
        for scope in {None, left.offer.category}:
            self._chances[scope].update({*agreed, *marks, *shared_model, *differed})
            self._differed[scope].update(differed)

    def rules(self, defaults: dict[str, Effect]) -> Rules:
        general = defaults | self._effects(None, defaults)
        by_category = {
            category: special
            for category in sorted(filter(None, self._chances))
            if (
                special := {
                    name: each for name, each in self._effects(category, defaults).items() if general[name] != each
                }
            )
        }
        return Rules(general, by_category)

    def _effects(self, scope: str | None, defaults: dict[str, Effect]) -> dict[str, Effect]:
        effects: dict[str, Effect] = {}
        for name, chances in sorted(self._chances[scope].items()):
            if chances >= FEWEST_PAIRS:
                rate = self._differed[scope][name] / chances
                effects[name] = (
                    "separates" if rate < SEPARATES_BELOW else "doubts" if rate < DOUBTS_BELOW else "ignored"
                )
        return effects
