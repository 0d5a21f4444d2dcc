"""Why an offer is in its product today. Its stored reasons may cite a verdict that has since been retracted."""

from collections.abc import Collection, Sequence

from offermatch.schemas.events import Reason
from offermatch.services.catalog.history import Grounds
from offermatch.services.deciding.judgements import Contender, Judgement, examined
from offermatch.services.deciding.reasons import reasons
from offermatch.services.deciding.verdict_messages import reason_for
from offermatch.services.domain.offers import Placement, StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import StandingVerdict
from offermatch.services.matcher import Matcher
from offermatch.services.records import membership
from offermatch.services.review.asking import closest

_CITING = ("verdict", "model_verdict")
_UNSCORED = ("similar", "uncertain", "dissimilar")  # one pair's score is not the product's probability
_ALONE = Reason("no_candidate", "no verdict places it, and the matcher puts it with no other offer")
_IMPORTED = Reason("imported", "an import placed it")


def pair_reasons(matcher: Matcher, left: StoredOffer, right: StoredOffer, placement: Placement) -> list[Reason]:
    [scored] = matcher.scorer.score([(left, right)], matcher.statistics.current())
    contender = Contender(membership.summary_of([right]), scored, 0.0, *matcher.judge.flags(left, [scored]))
    judgement = Judgement(left, placement, [contender], price=matcher.judge.price(left.offer, [right]))
    return [each for each in reasons(examined(matcher.judge, judgement)) if each.code not in _UNSCORED]


def standing_in(catalog: Catalog, product_ids: Collection[str]) -> list[StandingVerdict]:
    return catalog.verdicts({key for each in catalog.products(product_ids).values() for key in each.judged})


def present_grounds(
    matcher: Matcher, stored: StoredOffer, grounds: Grounds | None, standing: Sequence[StandingVerdict]
) -> Grounds | None:
    """`standing` has the verdicts on its product's offers."""
    if not grounds:
        return None
    kept = [each for each in grounds.reasons if each.code not in _CITING or _stands(each, standing)]
    if len(kept) == len(grounds.reasons):
        return grounds
    return Grounds(grounds.at, grounds.probability if kept else None, _afresh(matcher, stored, standing, kept))


def _stands(reason: Reason, standing: Sequence[StandingVerdict]) -> bool:
    named = (each for each in standing if each.left_key in reason.text)
    return any(reason.text.startswith(_said(each).text) for each in named)


def _afresh(
    matcher: Matcher, stored: StoredOffer, standing: Sequence[StandingVerdict], kept: list[Reason]
) -> list[Reason]:
    own = sorted((each for each in standing if stored.key in each.keys), key=lambda each: not each.same)
    if own or kept:
        return [*map(_said, own[:3]), *kept]
    if stored.placement == "confirmed":
        return [_IMPORTED]
    others = [
        each for key, each in matcher.catalog.representatives_of([stored.product_id]).items() if key != stored.key
    ]
    if not others:
        return [_ALONE]
    _, other = closest([stored], others)
    held = Reason("similar", f'the matcher puts it with "{other.offer.title[:200]}"')
    return [held, *pair_reasons(matcher, stored, other, "match")]


def _said(verdict: StandingVerdict) -> Reason:
    return reason_for(verdict.reviewer, *verdict.keys, verdict.same)
