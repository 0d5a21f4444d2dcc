"""Extraction's accuracy and speed, and the price check beside the plain median rule: `extraction.py DATA`."""

import os
import statistics
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command sets it

from common import OFFERMATCH, TOOLS, Stream, print_table, run
from msgspec.structs import replace

from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Offer
from offermatch.services.domain.products import Quote
from offermatch.services.feeds.files import Feed, read_offers
from offermatch.services.feeds.labels import read_labels
from offermatch.services.pricing.check import PriceChecker
from offermatch.services.runtime.model import Model

BATCH = 512
ODD_TITLES = ("1", "1 x ", "a-", "<a ", "&#1", "1.", "for ", "½", "漢")


def seconds_to_read(offers: list[Offer]) -> float:
    extractor = Model.load().extractor(Vocabulary())  # a new one, with cold caches
    started = time.process_time()
    for start in range(0, len(offers), BATCH):
        extractor.read(offers[start : start + BATCH])
    return time.process_time() - started


def speed(data: Path) -> None:
    rows = []
    for name in ("pricerunner", "shopee", "israel-grocery"):
        offers = read_offers([Feed(Stream(data, name).offers)], print).values()
        titles = [Offer(each.shop, each.offer_id, each.title) for each in offers]
        rows.append({"titles": name, "a CPU-second": round(len(titles) / seconds_to_read(titles))})
    print_table(rows)

    def slowest(length: int) -> float:
        return max(seconds_to_read([Offer("a", "1", (piece * length)[:length])] * 50) for piece in ODD_TITLES) / 50

    print_table(
        [{"odd title's length": length, "slowest ms": 1000 * slowest(length)} for length in (500, 5_000, 500_000)]
    )


def by_median(offer: Offer, quotes: list[Quote]) -> bool:
    return not 0.5 <= offer.price / statistics.median(quote.price for quote in quotes) <= 2


def by_check(check: PriceChecker, offer: Offer, quotes: list[Quote]) -> bool:
    return check(offer, quotes).status == "outlier"


def prices(data: Path) -> None:
    stream = Stream(data, "israel-grocery")
    labels, earlier, trials = read_labels(stream.labels), defaultdict(list), defaultdict(list)
    for key, offer in read_offers([Feed(stream.offers)], print).items():
        if offer.price:
            quotes = earlier[labels[key]]
            if quotes:
                trials["one" if len(quotes) == 1 else "two or more"].append((offer, list(quotes)))
            quotes.append(Quote(offer.shop, offer.currency, offer.price))
    rows = []
    for known, group in sorted(trials.items(), reverse=True):
        for name, flags in (("offermatch", partial(by_check, PriceChecker())), ("2 times the median", by_median)):
            row = {"earlier prices": known, "rule": name}
            for column, factor in (("true matches flagged", 1), ("×0.25", 0.25), ("×4", 4), ("×0.6", 0.6)):
                flagged = sum(flags(replace(offer, price=offer.price * factor), quotes) for offer, quotes in group)
                row[column] = f"{flagged / len(group):.2%}"
            rows.append(row)
    print_table(rows)


def attributes(data: Path) -> None:
    scorer = [sys.executable, TOOLS / "score_attributes.py"]
    sets = sorted((data / "attributes").iterdir())
    print_table([{"set": folder.name, **run(*scorer, folder, OFFERMATCH).json()} for folder in sets])


if __name__ == "__main__":
    for part in (speed, prices, attributes):
        part(Path(sys.argv[1]))
