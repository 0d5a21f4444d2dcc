"""The products around a change, loaded with their edges. A small one dissolves, and a large one stays one node."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.parameters import LARGE
from offermatch.services.deciding.adoption import adopt
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.offers import Profile, StoredOffer
from offermatch.services.domain.products import ProductSummary
from offermatch.services.domain.vertices import Hold


@dataclass
class Neighbourhood:
    unit: UnitOfWork
    judge: Judge
    offers: dict[str, Profile] = field(default_factory=dict)  # arrivals, and members of the products
    products: set[str] = field(default_factory=set)
    touched: set[str] = field(default_factory=set)  # offers whose edges or constraints have changed
    free: set[str] = field(default_factory=set)  # offers that their product no longer vouches for
    sticky: set[str] = field(default_factory=set)  # large products that are dissolved, but part only where they must
    incomplete: set[str] = field(default_factory=set)  # products whose members may lack edges between them

    def touch(self, keys: Collection[str]) -> None:
        self.include(keys)
        self.touched.update(key for key in keys if key in self.offers)

    def dissolve(self, product_id: str, complete: bool = True) -> list[StoredOffer]:
        """However large it is. Returns its members."""
        members = self.unit.all_members([product_id])
        self.touch([each.key for each in members])
        self.free.update(each.key for each in members)
        if complete or len(members) > LARGE:
            self.incomplete.add(product_id)
        return members

    def release(self, keys: Iterable[str]) -> None:
        """From now on only their edges hold them, unless an import does."""
        for vertex in map(self.unit.graph.vertices.__getitem__, keys):
            if vertex.hold == Hold.INHERITED:
                vertex.anchor, vertex.hold = None, Hold.NONE
                self.unit.graph.keep(vertex)

    def include(self, keys: Iterable[str]) -> None:
        """These offers with their products, and whatever those cannot be clustered without."""
        unit = self.unit
        while keys := {key for key in keys if key not in self.offers}:
            unit.recall_offers(keys)
            found = [unit.offers[key] for key in sorted(keys) if key in unit.offers]
            products = [unit.products[each] for each in sorted({each.product_id for each in found} - self.products)]
            self.products.update(each.product_id for each in products)
            unit.recall_reviews([each.review_id for each in products if each.review_id])
            found = list({each.key: each for each in (*found, *self._members_of(products))}.values())
            self.offers |= {each.key: each for each in found}
            unit.graph.recall(each.key for each in found)
            unit.verdicts.recall({key for each in products for key in each.judged})
            keys = [*adopt(unit, found, self.judge.stamp), *self.companions([each.key for each in found])]

    def expand(self, keys: Collection[str]) -> bool:
        """Includes the far ends of their plausible edges. Returns whether anything has changed."""
        graph, size = self.unit.graph, len(self.offers)
        graph.recall_nodes(nodes := graph.neighbours(keys))
        self.include([graph.keys[node] for node in nodes if node in graph.keys])
        gone = {node for node in nodes if graph.keys.get(node) not in self.offers}
        for key in [key for key in keys if graph.disconnect(key, gone)] if gone else ():
            self.touched.add(key)
            self.incomplete.update([stored.product_id] if (stored := self.unit.offers.get(key)) else ())
        return bool(gone) or len(self.offers) > size

    def companions(self, keys: Collection[str]) -> list[str]:
        """Offers that these must be with, or may go back to: by a verdict, or in their anchor's product."""
        unit, vertices = self.unit, map(self.unit.graph.vertices.__getitem__, keys)
        unit.recall_products(anchors := {each.anchor for each in vertices if each.anchor} - self.products)
        unit.recall_products(homes := set(map(unit.survivor, anchors)) - self.products)
        unit.recall_representatives(homes)
        bound = {other for key in keys for other, verdict in unit.verdicts.on(key).items() if verdict.same}
        circles = set[str]()
        for key in bound:
            circles.update(() if key in circles else unit.verdicts.circle(key))
        return [*circles, *(each.key for home in homes for each in unit.members(home)[:1])]

    def is_block(self, stored: StoredOffer) -> bool:
        return self.unit.products[stored.product_id].offer_count > LARGE and stored.key not in self.free

    def _members_of(self, products: Sequence[ProductSummary]) -> list[StoredOffer]:
        """Of a large product, its representatives and those that a verdict or a review names."""
        unit, large = self.unit, [each for each in products if each.offer_count > LARGE]
        members = unit.all_members([each.product_id for each in products if each.offer_count <= LARGE])
        unit.recall_representatives([each.product_id for each in large])
        for product in large:
            named = {*product.judged, *([unit.reviews[product.review_id].key] if product.review_id else ())}
            unit.recall_offers(named)
            members += [
                each for each in unit.members(product.product_id) if each.entry is not None or each.key in named
            ]
        return members
