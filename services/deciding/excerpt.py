"""Which part of the catalog a batch can touch. It is read in a few calls, before deciding starts."""

from collections import Counter
from collections.abc import Iterable

from offermatch.services.deciding.membership import MOST_REPRESENTATIVES
from offermatch.services.deciding.sorting import Work
from offermatch.services.domain.changes import Excerpt
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.scoring.scorer import Candidate


def read_excerpt(catalog: Catalog, work: Work, ranked: Iterable[list[Candidate]]) -> Excerpt:
    own = catalog.offers({update.key for update in work.updates.values()})
    may_leave = {update.key for at, update in work.updates.items() if at in work.to_match or not update.offer}
    leavers = [own[key] for key in may_leave if key in own]
    leaving = Counter(stored.product_id for stored in leavers)
    weakened = {stored.product_id for stored in leavers if stored.entry is not None}
    reviews = catalog.reviews_against(weakened)
    offers = (
        {each.profile.key: each.profile for row in ranked for each in row if isinstance(each.profile, StoredOffer)}
        | catalog.members(weakened, MOST_REPRESENTATIVES + max(leaving.values(), default=0))
        | catalog.offers({review.key for review in reviews.values()})
        | own
    )
    return Excerpt(offers, catalog.products({stored.product_id for stored in offers.values()}), reviews)
