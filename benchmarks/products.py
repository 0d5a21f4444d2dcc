"""Merged records, categories and similar products: `products.py DATA [PART...] [--products N]`.

The parts are categories, names, titles, size, similar and scale. Times are CPU time.
"""

import argparse
import csv
import gzip
import json
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from itertools import combinations, islice
from pathlib import Path

from common import Stream, offermatch, print_table
from generator import Generator, write_feed

from offermatch.schemas.events import Origin
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.categories.classifier import Classifier
from offermatch.services.categories.taxonomy_file import read_taxonomy
from offermatch.services.domain.offers import Message, Offer
from offermatch.services.records.titles import best_title
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher
from offermatch.services.similarity.groups import group_products
from offermatch.services.similarity.neighbours import similar_products
from offermatch.services.training.category_fitting import fit_classifier

SETS = {
    "pricerunner": "streams/pricerunner/{}.offers.jsonl.gz",
    **{name: f"attributes/{name}/{{}}.jsonl.gz" for name in ("ae-110k", "oa-mine", "wdc-pave")},
}
SPOILERS = {
    "in capitals": str.upper,
    "cut off at 60%": lambda title: title[: len(title) * 3 // 5],
    "sales talk added": lambda title: f"{title} - Best Price, Free Delivery",
    "stuffed": lambda title: f"{title} {title[len(title) // 2 :]} gift home quality original premium",
}
LOADED, VOCABULARY = LoadedModel.load(Settings()), Vocabulary()


def offers_in(path: Path) -> list[Offer]:
    with gzip.open(path, "rt") as file:
        rows = list(map(json.loads, file))
    return [
        Offer(row.get("shop", "shop"), row.get("offer_id", str(at)), row["title"], category=row.get("category"))
        for at, row in enumerate(rows)
    ]


def true_products(stream: Stream) -> dict[str, list[Offer]]:
    with stream.labels.open(newline="") as file:
        labels = {(row["shop"], row["offer_id"]): row["label"] for row in csv.DictReader(file)}
    products = defaultdict(list)
    for offer in offers_in(stream.offers):
        products[labels[offer.shop, offer.offer_id]].append(offer)
    return products


def classified(classifier: Classifier, offers: list[Offer], titles_alone: bool = True) -> tuple[list[int], float]:
    asked = [Offer(each.shop, each.offer_id, each.title) for each in offers] if titles_alone else offers
    extractions, started = LOADED.extractor.read(asked), time.process_time()
    return classifier.nodes(asked, extractions, None), (time.process_time() - started) / len(asked) * 1e6


def categories(data: Path, *_: object) -> list[dict]:
    rows, strangers = [], offers_in(Stream(data, "shopee").offers)[:2_000]
    for name, pattern in SETS.items():
        train, test = (offers_in(data / pattern.format(split)) for split in ("train", "test"))
        extractions, started = LOADED.extractor.read(train), time.process_time()
        classifier, _ = fit_classifier(train, extractions, None, VOCABULARY)
        seconds, (nodes, each) = time.process_time() - started, classified(classifier, test)
        right = sum(classifier.taxonomy.paths[n] == offer.category for n, offer in zip(nodes, test, strict=True))
        placed, foreign = sum(map(bool, nodes)), statistics.mean(map(bool, classified(classifier, strangers)[0]))
        shares = {"accuracy": right / len(test), "placed": placed / len(test), "right if placed": right / placed}
        rows.append({"set": name, **shares, "foreign placed": foreign, "fit s": seconds, "µs an offer": each})
    return rows


def names(data: Path, *_: object) -> list[dict]:
    """Each set's categories were mapped to Google's by a model, in google_categories.json."""
    taxonomy, rows = read_taxonomy(data / "google-taxonomy.txt.gz"), []
    named = {taxonomy.name(node): node for node in range(len(taxonomy.paths))}
    mapping = json.loads(Path(__file__).with_name("google_categories.json").read_bytes())
    bare = Classifier(taxonomy, VOCABULARY, complete=True)
    for name, pattern in SETS.items():
        train, test = (offers_in(data / pattern.format(split)) for split in ("train", "test"))
        taught, _ = fit_classifier(train, LOADED.extractor.read(train), taxonomy, VOCABULARY)
        ways = {"title": (bare, True), "title and shop's category": (bare, False), "title, trained": (taught, True)}
        rows.append({"set": name})
        for way, (classifier, titles_alone) in ways.items():
            nodes, _ = classified(classifier, test, titles_alone)
            placed = [(node, named[mapping[each.category]]) for node, each in zip(nodes, test, strict=True) if node]
            right = sum(own in taxonomy.lineage(true) or true in taxonomy.lineage(own) for own, true in placed)
            rows[-1][way] = f"{len(placed) / len(test):.2f} / {right / len(placed):.2f}"
    return rows


def titles(data: Path, *_: object) -> list[dict]:
    """The first offer's title is spoiled, and starts as the product's."""
    rows = []
    for name in ("pricerunner", "shopee"):
        products = [each[:16] for each in true_products(Stream(data, name)).values() if len(each) > 1]
        source_offers = list(map(LOADED.profiles, products))
        rows.append({"set": name, "products": len(products)})
        for way, spoil in SPOILERS.items():
            spoiled = LOADED.profiles([Offer(first.shop, "x", spoil(first.title)) for first, *_ in products])
            lost = [
                best_title([own, *rest], own.key) is not own
                for own, (_, *rest) in zip(spoiled, source_offers, strict=True)
            ]
            rows[-1][way] = statistics.mean(lost)
    return rows


def imported(offers: list[dict], folder: Path) -> str:
    """Each offer in the product of its `label`."""
    feed, location = write_feed(offers, folder / "offers.jsonl"), str(folder / "catalog.db")
    table = feed.with_suffix(".csv")
    table.write_text(table.read_text().replace("label", "product_id", 1))
    offermatch("catalog", "import", feed, "--assignments", table, "--catalog", location)
    return location


def size(_: Path, folder: Path, __: int) -> list[dict]:
    """Batches of one message, so that nothing shares the cost of the product. It has 25 shops."""
    sizes, rows = {50: "Aquaro KT7710 glass kettle 1.7 l", 50_000: "Brandwerk DX-540T cordless drill 18V"}, []

    def listing(count: int, at: int, **fields: object) -> dict:
        named = {"shop": f"shop-{at % 25}", "offer_id": f"{count}-{at}", "title": sizes[count], "label": str(count)}
        return named | {"price": 50} | fields

    location = imported([listing(count, at) for count in sizes for at in range(count)], folder)
    with open_matcher(Settings(), location, loaded=LOADED) as matcher:
        for count in sizes:
            rows.append({"offers": count})
            for change, fields in {
                "price": {"price": 51},
                "edit": {"brand": "Acme"},
                "deletion": {"deleted": True},
            }.items():
                times = []
                for at in range(15):
                    message = Message(json.dumps(listing(count, at, **fields)).encode(), Origin())
                    started = time.process_time()
                    matcher.settle(matcher.prepare([message]))
                    times.append(time.process_time() - started)
                rows[-1][f"{change} ms"] = statistics.median(times) * 1e3
    return rows


def similar(data: Path, folder: Path, _: int) -> list[dict]:
    """pricerunner's labels join colours. Here each stated colour is a product, so its siblings are known variants."""
    offers, siblings, truth = [], defaultdict(set), {}
    for label, members in true_products(Stream(data, "pricerunner")).items():
        colours = [each.attributes.get("colour", ()) for each in LOADED.extractor.read(members)]
        usual = next((each for each in colours if len(each) == 1), ("none",))
        for offer, colour in zip(members, colours, strict=True):
            own = f"{label}-{(colour if len(colour) == 1 else usual)[0]}"
            offers.append({"shop": offer.shop, "offer_id": offer.offer_id, "title": offer.title, "label": own})
            siblings[label].add(own)
            truth[own] = offer.category
    pairs = [pair for each in siblings.values() for pair in combinations(sorted(each), 2)]
    with open_matcher(Settings(), imported(offers, folder), loaded=LOADED) as matcher:
        asked, started = random.Random(0).sample(sorted(truth), 300), time.process_time()
        found = {own: similar_products(matcher, own) for own in asked}
        each = (time.process_time() - started) / len(asked) * 1e3
        recalled = [b in [n.product.product_id for n in similar_products(matcher, a).variants] for a, b in pairs]
        groups = group_products(matcher.catalog)
    figures = {"products": len(truth), "colour pairs": len(pairs), "found as variants": statistics.mean(recalled)}
    for kind in ("variants", "substitutes"):
        same = [truth[own] == truth[n.product.product_id] for own in asked for n in getattr(found[own], kind)[:5]]
        figures[f"{kind} of the same category"] = statistics.mean(same)
    purity = sum(max(Counter(map(truth.get, group.product_ids)).values()) for group in groups) / len(truth)
    figures |= {"ms a product": each, "groups": len(groups), "purity": purity}
    figures["largest groups"] = "; ".join(group.name for group in groups[:4])
    return [{"figure": name, "value": value} for name, value in figures.items()]


def scale(data: Path, folder: Path, products: int) -> list[dict]:
    """Each generated offer is a product."""
    offers = [each | {"label": str(at)} for at, each in enumerate(islice(Generator(data).offers(), products))]
    done = offermatch("catalog", "groups", "--json", "--catalog", imported(offers, folder))
    groups = len(done.output.splitlines())
    return [{"products": products, "groups": groups, "CPU s": done.cpu_seconds, "peak MB": done.peak_megabytes}]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (categories, names, titles, size, similar, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--products", type=int, default=1_000_000)
    given = parser.parse_args()
    for part in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(parts[part](given.data, Path(scratch), given.products))
