"""Why a question is asked."""

from offermatch.services.domain.questions import MEASURING
from offermatch.services.review.queue import Question
from offermatch.services.web.grounds import pair_reasons
from offermatch.services.web.site import Site

_PLAIN_TO_SEE = "other_words"  # beside two titles with their words marked
_OF_THE_PRODUCT = {"close_rival", "price_outlier", "same_gtin", "same_picture", "same_shop"}


def doubts(site: Site, question: Question) -> tuple[str, ...]:
    """The audit's; or those of the pair, and what the other product as a whole added when the offer arrived."""
    if question.kind in MEASURING:
        return ()
    if question.reasons:
        return question.reasons
    left = question.left
    own = [each for each in pair_reasons(site.matcher, left, question.right, "review") if each.code != _PLAIN_TO_SEE]
    past = site.browsing.pasts([left.key]).get(left.key)
    earlier = past.grounds.reasons if past and past.grounds else []
    unsaid = _OF_THE_PRODUCT - {each.code for each in own}
    return tuple(each.text for each in own + [each for each in earlier if each.code in unsaid])
