"""A second look at the products around each new picture, so that neither its order nor its lateness matters.

Text alone may have put two products into one, and an early picture was judged before its crowd had come.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from offermatch.services.candidates.density import densities_among
from offermatch.services.deciding.regrouping import Group, Regrouper
from offermatch.services.deciding.second_thoughts import SecondThoughts
from offermatch.services.domain.offers import ImageEmbedding, Profile, StoredOffer, Vectors, unpack_vectors
from offermatch.services.domain.products import ProductSummary
from offermatch.services.scoring.image_embeddings import is_tuned, worth_of
from offermatch.services.scoring.scorer import Candidate

MOST_OFFERS = 128  # that are looked at together; a larger product takes part whole, through a sample
PLAINLY_ONE = 2.0  # log-odds: members whose looks agree so well stay together, unscored
NOTABLE = 0.01  # a crowd that has grown by less is not written again
WITHIN_REACH = -1.0  # log-odds from which another product is looked at too

ScoredEntry = tuple[Profile, Sequence[Candidate]]


def look_again(
    thoughts: SecondThoughts, profiles: Mapping[int, Profile], ranked: Mapping[int, Sequence[Candidate]]
) -> None:
    seen = [(own, ranked[at]) for at, own in profiles.items() if is_tuned(own.extraction)]
    if not (seen and (sample := seen[0][0].extraction.embedding)):
        return
    unit, cases, parts, unpictured = thoughts.unit, [], dict[str, list[Group]](), set[Group]()
    neighbourhoods = _neighbourhoods(thoughts, seen)
    unit.all_members([each.product_id for each in chain(*neighbourhoods) if _comes_apart(each)])
    for products in neighbourhoods:
        members = {each.product_id: unit.members(each.product_id) for each in products if _comes_apart(each)}
        for stored in _with_thicker_crowds(list(chain(*members.values())), sample.space):
            unit.keep(stored)
        thoughts.dismiss({stored.key for stored in chain(*members.values())})
        found = {product_id: _by_look(own, sample.space) for product_id, own in members.items()}
        if len(products) > 1 or any(len(pictured) > 1 for pictured, _ in found.values()):
            cases.append([each.product_id for each in products])
            parts |= {product_id: pictured + others for product_id, (pictured, others) in found.items()}
            unpictured.update(*(others for _, others in found.values()))
    grouped, regrouper = thoughts.weigh(cases, parts)
    for groups in grouped:
        regrouped = regrouper.regroup([group for group in groups if group not in unpictured])
        for group in filter(unpictured.__contains__, groups):
            regrouped = _with_followers(regrouped, group, regrouper)
        thoughts.mover.carry_out(regrouped, doubting=regrouper)


def _with_followers(groups: list[Group], followers: Group, regrouper: Regrouper) -> list[Group]:
    """Members with no look go with the part of their product that fits them best, and so bridge no two parts."""
    product_id = followers.members[0].product_id
    own = [group for group in groups if any(each.product_id == product_id for each in group.members)]
    allowed = [group for group in own if regrouper.may_join(followers, group, automatically=False)]
    if not allowed:
        return [*groups, followers]
    chosen = max(allowed, key=lambda group: (regrouper.fit(followers, group), len(group.members)))
    return [group + followers if group is chosen else group for group in groups]


def _comes_apart(product: ProductSummary) -> bool:
    return product.offer_count <= MOST_OFFERS and not (product.imported or product.judged)


def _neighbourhoods(thoughts: SecondThoughts, seen: Sequence[ScoredEntry]) -> list[list[ProductSummary]]:
    """Each picture's product, with those that it may also fit, the likeliest first while there is room."""
    unit = thoughts.unit
    fits = [
        (each.log_odds, own.key, each.profile.key)
        for own, row in seen
        for each in row
        if each.profile.extraction.embedding and each.log_odds > WITHIN_REACH
    ]
    around: dict[str, list[ProductSummary]] = {}
    tried = set[tuple[str, str]]()
    for _, *keys in [*sorted(fits, reverse=True), *((0.0, own.key, own.key) for own, _ in seen)]:
        left, right = map(unit.product_of, keys)
        if not (left and right) or left.contested or right.contested or (left.product_id, right.product_id) in tried:
            continue
        tried.add((left.product_id, right.product_id))
        ours, theirs = (around.setdefault(each.product_id, [each]) for each in (left, right))
        if ours is not theirs and _has_room(joined := ours + theirs) and not thoughts.judge.clash(left, right):
            around |= {each.product_id: joined for each in joined}
    return [products for product_id, products in around.items() if products[0].product_id == product_id]


def _has_room(products: Sequence[ProductSummary]) -> bool:
    """Two imported products never merge by themselves."""
    offers = sum(each.offer_count if _comes_apart(each) else each.representatives for each in products)
    return offers <= MOST_OFFERS and sum(each.imported for each in products) <= 1


def _embeddings(members: Sequence[StoredOffer], space: str) -> list[tuple[StoredOffer, ImageEmbedding]]:
    return [
        (each, embedding) for each in members if (embedding := each.extraction.embedding) and embedding.space == space
    ]


def _with_thicker_crowds(members: Sequence[StoredOffer], space: str) -> Iterator[StoredOffer]:
    """Yields those whose look it has changed."""
    pictured = _embeddings(members, space)
    densities = densities_among(unpack_vectors([embedding.vector for _, embedding in pictured]))
    for (stored, embedding), density in zip(pictured, densities.tolist(), strict=True):
        if density > (embedding.density or 0.0) + NOTABLE:
            stored.extraction = replace(stored.extraction, embedding=replace(embedding, density=density))
            yield stored


def _by_look(members: Sequence[StoredOffer], space: str) -> tuple[list[Group], list[Group]]:
    """The groups whose looks are plainly one, and one of the members with no look, if there are any."""
    pictured = _embeddings(members, space)
    numbers = dict(
        zip((each.key for each, _ in pictured), _clusters([embedding for _, embedding in pictured]), strict=True)
    )
    groups: dict[int | None, list[StoredOffer]] = {}
    for stored in members:
        groups.setdefault(numbers.get(stored.key), []).append(stored)
    others = groups.pop(None, None)
    return list(map(Group, groups.values())), [Group(others)] if others else []


def _clusters(embeddings: Sequence[ImageEmbedding]) -> list[int]:
    if len(embeddings) < 2:
        return [0] * len(embeddings)
    from scipy.cluster.hierarchy import fcluster, linkage

    scale, vectors = embeddings[0].scale, unpack_vectors([each.vector for each in embeddings])
    densities: Vectors = np.array([each.density or 0.0 for each in embeddings], np.float32)
    left, right = np.triu_indices(len(embeddings), 1)
    worth = worth_of(scale, (vectors @ vectors.T)[left, right], (densities[left] + densities[right]) / 2)
    numbers: list[int] = fcluster(linkage(scale.most - worth, "average"), scale.most - PLAINLY_ONE, "distance").tolist()
    return numbers
