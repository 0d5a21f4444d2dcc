"""A catalog's standing verdicts as labelled pairs."""

from contextlib import closing
from typing import NamedTuple

from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.training.datasets import Dataset, Example

AT_ONCE = 2_000


class Judged(NamedTuple):
    offers: list[StoredOffer]
    pairs: list[Example]
    by_models: int  # of the pairs

    def dataset(self) -> Dataset:
        marked = f" ({self.by_models:,} model-labelled)" if self.by_models else ""
        return Dataset([each.offer for each in self.offers], pairs=self.pairs, name=f"a catalog's verdicts{marked}")


def dataset_from_catalog(location: str) -> Dataset:
    with closing(GuestCatalog(location)) as catalog:
        return judged_in(catalog).dataset()


def judged_in(catalog: GuestCatalog) -> Judged:
    """One answer that settled duplicates counts once. A language model's gives way to a person's on a like pair."""
    offers: list[StoredOffer] = []
    places: dict[str, int] = {}
    people, models = dict[tuple[object, bool], Example](), dict[tuple[object, bool], Example]()
    for keys in batched(catalog.judged_keys(), AT_ONCE):
        verdicts = catalog.verdicts(keys)
        for key, stored in catalog.offers({key for each in verdicts for key in each.keys} - places.keys()).items():
            places[key] = len(offers)
            offers.append(stored)
        for each in verdicts:
            if each.left_key in places and each.right_key in places:
                said = frozenset((item.text, item.gtin, item.picture) for item in (each.left_item, each.right_item))
                pairs = models if each.by_model else people
                pairs[said, each.same] = (places[each.left_key], places[each.right_key], each.same)
    if not (people or models):
        remedy = "Answer reviews with `offermatch serve` or `offermatch model-review`."
        raise OffermatchError("The catalog holds no verdict on live offers", remedy)
    seen = {said for said, _ in people}
    unseen = [pair for (said, _), pair in models.items() if said not in seen]
    return Judged(offers, [*people.values(), *unseen], len(unseen))
