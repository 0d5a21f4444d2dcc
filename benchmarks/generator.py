"""Large feeds with known labels, made from a real one: `generator.py DATA OFFERS OUT [MESSAGES]`.

Each edition of the real catalog respells what names a product (codes, rare words, some brands) through a cipher of
its own. Shops' habits and the near misses within a series survive, and the editions crowd each other.
"""

import csv
import gzip
import json
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

from common import Stream

COMMON_FROM = 30  # products that hold a word
REPEATS, PRICE_CHANGES = 0.90, 0.09
_WORD = re.compile(r"[a-z0-9]+")
_AMOUNT = re.compile(r"\d{1,4}(gb|tb|mb|kg|g|l|ml|cm|mm|w|hz|ghz|mhz|mp|rpm|k)|\d\d?")
_ALPHABETS = ("aeiou", "bcdfghjklmnpqrstvwxyz", "0123456789")


class Generator:
    def __init__(self, data: Path, name: str = "pricerunner") -> None:
        stream = Stream(data, name, "train")
        with gzip.open(stream.offers, "rt") as offers, stream.labels.open(newline="") as labels:
            self._real = list(zip(map(json.loads, offers), (r["label"] for r in csv.DictReader(labels)), strict=True))
        words, self._brands = defaultdict(Counter), {}
        for offer, label in self._real:
            found = _WORD.findall(offer["title"].lower())
            words[label].update(set(found))
            self._brands.setdefault(label, found[0] if found else "")
        held = Counter(word for each in words.values() for word in each)
        self._naming = {word for word, n in held.items() if n < COMMON_FROM and not _AMOUNT.fullmatch(word)}
        for each in words.values():  # or a product of common words alone would be the same in every edition
            usual = [word for word, n in each.items() if n == max(each.values()) and not _AMOUNT.fullmatch(word)]
            self._naming.update(sorted(usual, key=lambda word: (held[word], word))[:1])
        # A product with a code keeps its brand in every second edition, so that brands grow large.
        self._coded = {
            label for label, each in words.items() if any(not w.isalpha() for w in self._naming & each.keys())
        }

    @property
    def edition_size(self) -> int:
        return len(self._real)

    def offers(self, first_edition: int = 0) -> Iterator[dict]:
        """Without end, and the same on every call. Each has a `label`, which offermatch ignores."""
        for edition in count(first_edition):
            chance = random.Random(edition)
            cipher = str.maketrans("".join(_ALPHABETS), "".join("".join(chance.sample(a, len(a))) for a in _ALPHABETS))
            prices = defaultdict(lambda chance=chance: chance.lognormvariate(5, 1))
            for offer, label in self._real:
                brand = "" if edition % 2 and label in self._coded else self._brands[label]
                yield offer | {
                    "offer_id": f"{edition}-{offer['offer_id']}",
                    "title": self._respelled(offer["title"].lower(), brand, cipher),
                    "price": round(prices[label] * chance.lognormvariate(0, 0.08), 2),
                    "currency": "EUR",
                    "label": f"{edition}-{label}",
                }

    def _respelled(self, title: str, brand: str, cipher: dict[int, int]) -> str:
        return _WORD.sub(lambda w: w[0].translate(cipher) if w[0] in self._naming or w[0] == brand else w[0], title)

    def traffic(self, stored: int, repeats: float = REPEATS, price_changes: float = PRICE_CHANGES) -> Iterator[dict]:
        """A day's messages, without end, for a catalog that holds the first `stored` offers."""
        fresh, chance = self.offers(), random.Random(0)
        known = list(islice(fresh, stored))
        while True:
            kind, at = chance.random(), chance.randrange(len(known))
            if kind >= repeats + price_changes:
                at = len(known)
                known.append(next(fresh))
            elif kind >= repeats:
                price = known[at]["price"]
                known[at] = known[at] | {"price": round(price + chance.choice((-1, 1)) * max(price / 50, 0.01), 2)}
            yield known[at]


def write_feed(offers: Iterable[dict], path: Path) -> Path:
    """With its labels beside it, as `tools/score.py` reads them."""
    with path.open("w") as feed, path.with_suffix(".csv").open("w", newline="") as labels:
        table = csv.writer(labels)
        table.writerow(["shop", "offer_id", "label"])
        for offer in offers:
            table.writerow([offer["shop"], offer["offer_id"], offer["label"]])
            feed.write(json.dumps({name: value for name, value in offer.items() if name != "label"}) + "\n")
    return path


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    generator, size, out = Generator(Path(sys.argv[1])), int(sys.argv[2]), Path(sys.argv[3])
    out.mkdir(parents=True, exist_ok=True)
    write_feed(islice(generator.offers(), size), out / "offers.jsonl")
    if sys.argv[4:]:
        write_feed(islice(generator.traffic(size), int(sys.argv[4])), out / "traffic.jsonl")
