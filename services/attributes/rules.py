"""What each kind of difference means in a catalog."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal

from msgspec import Struct

from offermatch.services.attributes.differences import MARKS, OPTION, RULE_ENDINGS, Difference
from offermatch.services.attributes.vocabulary import Vocabulary

Effect = Literal["separates", "doubts", "ignored"]

VARIANTS = ("colour", "size", "gender", "flavour", "scent", "variant")


class Rules(Struct, forbid_unknown_fields=True, dict=True):
    """The effect of each difference, by its rule's name."""

    general: dict[str, Effect] = {}
    by_category: dict[str, dict[str, Effect]] = {}  # categories in lower case

    def overridden(self, general: Mapping[str, Effect], by_category: Mapping[str, Mapping[str, Effect]]) -> "Rules":
        """An override for all categories also outranks what was learned for one."""
        general = _with_weaker_forms(general)
        special = {category: {**rules, **general} for category, rules in self.by_category.items()}
        for spelling, effects in by_category.items():
            category = spelling.casefold()
            special[category] = special.get(category, {}) | _with_weaker_forms(effects)
        return Rules({**self.general, **general}, special)

    def of(self, category: str | None) -> Mapping[str, Effect]:
        return self._merged.get(category.casefold(), self.general) if category and self.by_category else self.general

    def joins_colours(self, category: str | None) -> bool:
        return self.of(category).get("colour") == "ignored"

    @cached_property
    def _merged(self) -> dict[str, dict[str, Effect]]:
        return {category: self.general | special for category, special in self.by_category.items()}


def effect_of(difference: Difference, rules: Mapping[str, Effect]) -> Effect:
    """A field that no rule names may be what tells a product's variants apart."""
    return rules.get(difference.rule) or (rules.get(OPTION, "doubts") if difference.kind == "stated" else "ignored")


def respelled(effects: Mapping[str, Effect], vocabulary: Vocabulary) -> dict[str, Effect]:
    """With each attribute's name in normal form: "Color by hint" is "colour by hint"."""
    normal = {}
    for rule, effect in effects.items():
        form = next((form for form in RULE_ENDINGS.values() if rule.endswith(form)), "")
        normal[vocabulary.name(rule.removesuffix(form)) + form] = effect
    return normal


def _with_weaker_forms(effects: Mapping[str, Effect]) -> dict[str, Effect]:
    """Whoever ignores an attribute means its hints and its absence too."""
    ignored = [name for name, effect in effects.items() if effect == "ignored"]
    weaker: dict[str, Effect] = {name + form: "ignored" for name in ignored for form in RULE_ENDINGS.values()}
    return weaker | dict(effects)


def default_rules(measures: Iterable[str]) -> dict[str, Effect]:
    """The few differences that no score may overrule. All others are evidence for the pair model."""
    vetoes = (*sorted(measures), *VARIANTS, "condition", "model", "edition", "signed number")
    weighed = (
        # One title gives the width and the other the height; one the base clock and the other the boost.
        *("length", "frequency", "data rate", "percentage"),
        *("accessory", "bundle", "brand", "material", "pattern", "wording", "made for"),
        *(f"{name} by hint" for name in ("storage", "volume", "weight", "count", "inch size", *VARIANTS)),
        *(f"{mark} on one side" for mark in (*MARKS, "wording")),
    )
    rules: dict[str, Effect] = dict.fromkeys(vetoes, "separates")
    rules |= dict.fromkeys(weighed, "ignored")
    rules |= dict.fromkeys(("condition on one side", "compatible on one side", "part on one side"), "separates")
    # Sellers give a multipack or a bundle the single item's title and barcode.
    return rules | dict.fromkeys((OPTION, "pack on one side", "bundle on one side"), "doubts")
