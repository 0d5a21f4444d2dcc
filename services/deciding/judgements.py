"""What clustering made of an offer, with the products that competed for it. Reasons are worded from this."""

import math
from collections.abc import Sequence

from msgspec import Struct

from offermatch.services.attributes.differences import Difference
from offermatch.services.clustering.graph import CONFLICT, FORBIDDEN
from offermatch.services.clustering.judge import Examined, Judge
from offermatch.services.clustering.link_model import probability
from offermatch.services.clustering.parameters import PLAUSIBLE, SAME_SHOP
from offermatch.services.deciding.grouping import Grouping
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.domain.offers import Placement, Profile
from offermatch.services.domain.products import ProductSummary
from offermatch.services.pricing.check import UNCHECKED, PriceCheck
from offermatch.services.records import membership
from offermatch.services.scoring.scorer import Blame, Candidate
from offermatch.services.scoring.statistics import Statistics


class Contender(Struct, gc=False):
    product: ProductSummary
    closest: Candidate
    probability: float
    flags: int = 0  # of the link


class Judgement(Struct, gc=False):
    profile: Profile
    placement: Placement
    contenders: list[Contender]  # the one that it joined or asks about comes first
    examined: Examined | None = None  # against that one's closest offer
    price: PriceCheck = UNCHECKED
    companion: str | None = None  # an offer that a verdict binds it to
    by_model: bool = False  # only a language model's verdict does
    blamed: tuple[str, str] | None = None  # the token of each offer that counted most against the pair


def judgement_of(
    around: Neighbourhood,
    grouping: Grouping,
    profile: Profile,
    row: Sequence[Candidate],
    placement: Placement,
    price: PriceCheck,
    ranks_all: bool,
) -> Judgement:
    """All arrivals have been placed."""
    unit, own = around.unit, grouping.group_of[profile.key]
    home, closest = unit.offers[profile.key].product_id, dict[str, Candidate]()
    homes = [unit.offers[each.profile.key].product_id for each in row]
    if placement != "new":
        name = grouping.clusters.questions[own][0] if placement == "review" else own
        first = unit.offers[grouping.keys[name]].product_id
        within = [each for each, product_id in zip(row, homes, strict=True) if product_id == first]
        shared = [each for each in within if "same_gtin" in each.evidence]
        closest[first] = next(iter(shared or within), None) or _through_others(around, profile, first)
    least = -math.inf if ranks_all or (unit.closed and placement == "new") else PLAUSIBLE
    for each, product_id in zip(row, homes, strict=True):
        if (each.log_odds > least or not closest) and product_id != home and not unit.is_unmatched(product_id):
            closest.setdefault(product_id, each)

    contenders = []
    for product_id, each in closest.items():
        if product_id == home:
            joined = grouping.clusters.joined_at[grouping.places[profile.key]]
            link = None if math.isnan(joined) else (float(joined), 0)
        else:
            link = grouping.links.get(frozenset((own, grouping.group_of.get(each.profile.key, -1))))
        log_odds, flags = link or (around.judge.alone(each.log_odds), 0)
        chance = 0.0 if flags & (CONFLICT | FORBIDDEN) else probability(log_odds)
        contenders.append(Contender(unit.products[product_id], each, chance, flags))
    settled = placement != "new"
    contenders[settled:] = sorted(contenders[settled:], key=lambda each: -each.probability)
    if not settled and contenders and contenders[0].probability < around.judge.policy.floor:
        # Where nothing is likely, a conflict explains most. A closed catalog's user wants the next best place too.
        shop, penalty = profile.offer.shop, unit.closed * SAME_SHOP * unit.graph.vertices[profile.key].shop_penalty
        contenders.sort(key=lambda each: penalty * (shop in each.product.shops) - each.closest.log_odds)
    judgement = examined(around.judge, Judgement(profile, placement, contenders, price=price))
    bound = unit.verdicts.circle(profile.key) if unit.verdicts.on(profile.key) else {}
    home = unit.offers[profile.key].product_id
    companions = (key for key in bound if key != profile.key and key in unit.offers)
    companion = next((key for key in companions if unit.offers[key].product_id == home), None)
    if companion and not unit.is_unmatched(home):
        judgement.companion, judgement.by_model = companion, any(each.by_model for each in bound[companion])
    return judgement


def examined(judge: Judge, judgement: Judgement) -> Judgement:
    """Fills in how the offer differs from its first contender."""
    if judgement.contenders:
        best, profile = judgement.contenders[0], judgement.profile
        judgement.examined = found = judge.examine(profile, best.closest.profile)
        if judgement.placement == "match":
            found.conflicts.clear()  # a verdict or an import has overruled them
        elif best.flags & (CONFLICT | FORBIDDEN) and not found.conflicts:
            clashes: list[Difference] = list(judge.clashes(membership.summary_of([profile]), best.product))
            found.conflicts.extend(sorted(clashes))
        if found.conflicts:
            best.probability = 0.0
    return judgement


def name_deciding_tokens(judgements: Sequence[Judgement], blame: Blame, statistics: Statistics) -> None:
    """For those that neither matched nor have a conflict to explain them."""
    wanted = [
        each for each in judgements if each.placement != "match" and each.examined and not each.examined.conflicts
    ]
    pairs = [(each.profile, each.contenders[0].closest.profile) for each in wanted]
    for judgement, tokens in zip(wanted, blame(pairs, statistics), strict=True):
        judgement.blamed = tokens


def _through_others(around: Neighbourhood, profile: Profile, product_id: str) -> Candidate:
    """None of its own candidates is in the product: a later offer found it, or a verdict put it there."""
    graph = around.unit.graph
    scores = {graph.keys.get(node): log_odds for node, _, log_odds, _ in graph.edges(profile.key)}
    others = [each for each in around.unit.members(product_id) if each.key != profile.key]
    best = max(others, key=lambda each: scores.get(each.key, -math.inf))
    return Candidate(best, scores.get(best.key, PLAUSIBLE), [])
