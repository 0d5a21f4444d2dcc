"""One shop's offers beside their rivals': what `match --reference` writes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from offermatch.services.deciding.contest import probability
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import REFERENCE_SHOP, Offer, StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.feeds.answers import Answer, answers_in
from offermatch.services.feeds.comparison_book import Comparison, as_shown, write_comparison
from offermatch.services.matcher import Matcher

Pair = tuple[StoredOffer, StoredOffer]  # mine, and a rival's

PRODUCTS_AT_ONCE = 512
LISTED_SHOPS = 10
SAMPLED = 8  # offers of each side, to find the closest pair of a review


def protect_answers(path: Path, catalog: Catalog, given: Sequence[Answer]) -> None:
    """The workbook is about to be replaced, and a person may have typed in it."""
    typed = answers_in(path)
    kept = {(*sorted((each.left, each.right)), each.same) for each in given}
    kept |= {(*each.keys, each.same) for each in catalog.verdicts({each.left for each in typed})}
    if any((*sorted((each.left, each.right)), each.same) not in kept for each in typed):
        raise OffermatchError(f"{path} holds answers that would be lost", f"Add --verdicts {path}, or move it away.")


def compare_prices(matcher: Matcher, shop: str, path: Path) -> tuple[dict[str, int], Path | None]:
    """Returns how many rows each sheet has, and where the workbook before it is kept if someone had edited that."""
    shops, product_ids = set[str](), dict[str, None]()
    for row in matcher.catalog.assignments():
        shops.add(row["shop"])
        if row["shop"] == shop:
            product_ids[row["product_id"]] = None
    if not product_ids:
        cause = f"The offers are matched, but none is of the shop {shop}, so there is no comparison"
        raise OffermatchError(cause, f"Give --reference one of: {', '.join(sorted(shops)[:LISTED_SHOPS])}.")
    comparer = _Comparer(matcher, shop)
    matched, doubtful, unmatched = list[Comparison](), dict[str, Comparison](), list[Offer]()
    for batch in batched(product_ids, PRODUCTS_AT_ONCE):
        for paired, asked, alone in in_parts(comparer.rows, batch):
            matched += paired
            doubtful |= asked
            unmatched += alone
    matched.sort(key=lambda each: (each.mine.title.casefold(), each.mine.offer_id, each.theirs.shop))
    questions = sorted(doubtful.values(), key=lambda each: -each.confidence)
    kept = write_comparison(path, matched, questions, sorted(unmatched, key=lambda offer: offer.title.casefold()))
    return {"matched": len(matched), "doubtful": len(questions), "unmatched": len(unmatched)}, kept


@dataclass
class _Comparer:
    matcher: Matcher
    shop: str

    def rows(self, product_ids: Sequence[str]) -> tuple[list[Comparison], dict[str, Comparison], list[Offer]]:
        """Of each sheet."""
        sides = self.sides(product_ids).values()
        matched = self.matched([(own, other) for mine, theirs in sides for own in mine for other in theirs])
        unmatched = [as_shown(own.offer) for mine, theirs in sides if not theirs for own in mine]
        return list(matched), self.doubtful(product_ids), unmatched

    def sides(self, product_ids: Sequence[str]) -> dict[str, tuple[list[StoredOffer], list[StoredOffer]]]:
        """Of each product: my offers, and the rivals'."""
        sides = defaultdict[str, tuple[list[StoredOffer], list[StoredOffer]]](lambda: ([], []))
        for stored in self.matcher.catalog.members(product_ids, None).values():
            if stored.offer.shop != REFERENCE_SHOP:
                sides[stored.product_id][stored.offer.shop != self.shop].append(stored)
        return sides

    def matched(self, pairs: Sequence[Pair]) -> Iterator[Comparison]:
        verdicts = self.matcher.catalog.verdicts({own.key for own, _ in pairs})
        answered = {each.keys for each in verdicts if each.same}
        for (own, other), chance in zip(pairs, self._chances(pairs), strict=True):
            sure = tuple(sorted((own.key, other.key))) in answered or own.placement == other.placement == "confirmed"
            yield self._priced(own, other, 1.0 if sure else min(chance, 0.99))

    def doubtful(self, product_ids: Sequence[str]) -> dict[str, Comparison]:
        """By review. One pair stands for each, since its answer joins or parts both products."""
        catalog = self.matcher.catalog
        own = [each.review_id for each in catalog.products(product_ids).values() if each.review_id]
        reviews = (catalog.reviews(own) | catalog.reviews_against(product_ids)).values()
        asked = catalog.offers([review.key for review in reviews])
        ends = {review: (asked[review.key].product_id, review.other_product_id) for review in reviews}
        sides = self.sides([product_id for both in ends.values() for product_id in both])
        choices = [
            (review, (mine, theirs))
            for review, both in ends.items()
            for near, far in (both, both[::-1])
            for mine in sides[near][0][:SAMPLED]
            for theirs in sides[far][1][:SAMPLED]
        ]
        chances = self._chances([pair for _, pair in choices])
        closest = dict(choices[at] for at in sorted(range(len(choices)), key=chances.__getitem__))
        return {each.review_id: self._priced(*pair, min(each.probability, 0.99)) for each, pair in closest.items()}

    def _chances(self, pairs: Sequence[Pair]) -> list[float]:
        matcher, contest = self.matcher, self.matcher.judge.contest
        scored = (each for batch in batched(pairs, 8_192) for each in matcher.scorer.score(batch, matcher.weights))
        return [probability(contest.between_offers(each.log_odds)) for each in scored]

    def _priced(self, own: StoredOffer, other: StoredOffer, confidence: float) -> Comparison:
        mine, theirs, difference, note = own.offer, other.offer, None, ""
        if mine.price and theirs.price:
            if rate := self.matcher.judge.check_price.rates.between(theirs.currency, mine.currency):
                difference = round(theirs.price * rate - mine.price, 4)
            elif mine.currency and theirs.currency:
                note = f"No rate between {theirs.currency} and {mine.currency}: see --rates"
            else:
                note = "One price names no currency: see --currency"
        if "outlier" in (own.price_status, other.price_status):
            note = note or "One price is far from the usual"
        return Comparison(as_shown(mine), as_shown(theirs), round(confidence, 4), difference, note)
