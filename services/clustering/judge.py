"""What a catalog's rules and prices say of a scored pair: the flags of its edge, and the conflicts within a group."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import msgspec
import numpy as np

from offermatch.services.attributes.differences import Contrast, Difference
from offermatch.services.attributes.rules import Effect, Rules, effect_of
from offermatch.services.clustering import graph
from offermatch.services.clustering.clusters import lone_links
from offermatch.services.clustering.link_model import LinkModel
from offermatch.services.clustering.parameters import HIGHEST_EDGE, LOWEST_EDGE, PLAUSIBLE, RELISTING_PRICE_GAP
from offermatch.services.clustering.policy import Policy
from offermatch.services.domain.offers import Offer, Profile
from offermatch.services.domain.products import ProductSummary, Quote
from offermatch.services.pricing.check import UNCHECKED, PriceCheck, PriceChecker
from offermatch.services.scoring.evidence import PICTURES
from offermatch.services.scoring.scorer import Candidate

SETTLED_BY_GTIN = ("brand", "wording", "count")
_FLAG_OF = {
    "same_gtin": graph.SAME_GTIN,
    "other_gtin": graph.OTHER_GTIN,
    **dict.fromkeys(PICTURES, graph.SAME_PICTURE),
}
_STEPS = np.arange(LOWEST_EDGE, HIGHEST_EDGE + 1)


class Examined(NamedTuple):
    agreed: list[str]
    differences: list[Difference]
    doubts: list[Difference]
    conflicts: list[Difference]


@dataclass(frozen=True)
class Judge:
    policy: Policy
    rules: Rules
    contrast: Contrast
    check_price: PriceChecker
    links: LinkModel = field(default_factory=LinkModel)
    model: str = ""  # its name

    @cached_property
    def stamp(self) -> int:
        """Edges with another stamp would not give the products that they once did."""
        return 1 + crc32(msgspec.json.encode((self.model, self.policy, self.rules), order="sorted"))

    def flags(self, own: Profile, row: Sequence[Candidate]) -> list[int]:
        """A hopeless pair is not examined, since no flag could change what it does."""
        flags = [self._flags(own, each) if each.log_odds > PLAUSIBLE or each.evidence else 0 for each in row]
        if own.offer.price is not None:
            likely = [at for at, each in enumerate(row) if each.log_odds > 0 and not flags[at] & graph.CONFLICT]
            if len(likely) > 1 and self.price(own.offer, [row[at].profile for at in likely]).status == "outlier":
                for at in likely:
                    flags[at] |= graph.PRICE_OUTLIER
        return flags

    def examine(self, own: Profile, other: Profile, wording: bool = False) -> Examined:
        """The titles' wording is compared only if asked for, or if a rule needs it."""
        scopes = self._scopes(own.offer.category, other.offer.category)
        agreed, differences = self.contrast.between(own.extraction, other.extraction, wording or self._reads_wording)
        examined = Examined(agreed, differences, [], [])
        for difference in differences:
            effects = [effect_of(difference, rules) for rules in scopes]
            if "separates" in effects:
                examined.conflicts.append(difference)
            elif "doubts" in effects:
                examined.doubts.append(difference)
        return examined

    def clashes(self, left: ProductSummary, right: ProductSummary) -> Iterator[Difference]:
        """The conflicts between the values that any member of one states and any of the other."""
        scopes = self._scopes(left.canonical.category, right.canonical.category)
        for name in left.values.keys() & right.values.keys():
            if any(rules.get(name) == "separates" for rules in scopes):
                pairs = ((ours, theirs) for ours in left.values[name] for theirs in right.values[name])
                yield from (Difference(name, *pair) for pair in pairs if self.contrast.conflict(name, *pair))

    def price(self, offer: Offer, others: Sequence[Profile]) -> PriceCheck:
        if offer.price is None:
            return UNCHECKED
        offers = [each.offer for each in others]
        return self.check_price(offer, [Quote(each.shop, each.currency, each.price) for each in offers if each.price])

    def alone(self, log_odds: float) -> float:
        """What an edge's log-odds come to between two offers that have no other near."""
        steps, place = self._alone, min(max(log_odds, LOWEST_EDGE), HIGHEST_EDGE) - LOWEST_EDGE
        below = min(int(place), len(steps) - 2)
        return steps[below] + (steps[below + 1] - steps[below]) * (place - below)

    @cached_property
    def _alone(self) -> list[float]:
        return list(map(float, lone_links(self.links, _STEPS)))

    @cached_property
    def _reads_wording(self) -> bool:
        every = (self.rules.general, *self.rules.by_category.values())
        return any(name.startswith("wording") and rules[name] != "ignored" for rules in every for name in rules)

    def _scopes(self, ours: str | None, theirs: str | None) -> Sequence[Mapping[str, Effect]]:
        if not self.rules.by_category:
            return (self.rules.general,)
        return self.rules.of(ours or theirs), self.rules.of(theirs or ours)

    def _flags(self, own: Profile, scored: Candidate) -> int:
        other, flags = scored.profile, 0
        for kind in scored.evidence:
            flags |= _FLAG_OF.get(kind, 0)
        _, differences, doubts, conflicts = self.examine(own, other)
        for doubt in doubts:
            # Sellers put one barcode on multipacks, bundles and editions too, so it settles only the weaker doubts.
            if not (flags & graph.SAME_GTIN and (doubt.kind == "hinted" or doubt.attribute in SETTLED_BY_GTIN)):
                flags |= graph.DOUBT if doubt.kind == "stated" and doubt.attribute != "wording" else graph.WEAK_DOUBT
        pictured = flags & graph.SAME_PICTURE or scored.embedding > 0
        if pictured and not flags & graph.SAME_GTIN and set(own.extraction.words).isdisjoint(other.extraction.words):
            flags |= graph.WEAK_DOUBT  # a placeholder is known for one only once several offers have it
        if own.offer.price and other.offer.price and self.price(own.offer, [other]).status == "outlier":
            alike = "same_words" in scored.evidence and own.offer.shop != other.offer.shop and not conflicts
            flags |= graph.PRICE_OUTLIER | graph.ODD_PRICE * alike
        # Where colours are one product, a shop lists that product once for each.
        recoloured = (
            own.offer.shop == other.offer.shop
            and scored.log_odds > 0
            and not (conflicts or doubts)
            and any(each.attribute == "colour" and each.left and each.right for each in differences)
        )
        return flags | graph.CONFLICT * bool(conflicts) | graph.RELISTED * (recoloured or _is_relisting(own, scored))


def _is_relisting(profile: Profile, other: Candidate) -> bool:
    """Equal titles alone, from one shop, are more often its name for several variants."""
    own, known = profile.offer, other.profile.offer
    if own.shop != known.shop or own.attributes != known.attributes:
        return False
    one_price = own.price and known.price and math.isclose(own.price, known.price, rel_tol=RELISTING_PRICE_GAP)
    telling = profile.extraction.codes or (profile.extraction.numbers and one_price)
    return "same_gtin" in other.evidence or ("same_words" in other.evidence and bool(telling))
