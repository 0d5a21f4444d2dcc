"""Floors for the whole path with the shipped model. It has trained on these families, so they only catch a fall."""

from random import Random

import pytest
from support import ROOT, invoke, offer, read_lines, write_feed

from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.evaluation.intervals import codes
from offermatch.services.training.families import catalogs_of, read_families

[DATASET] = catalogs_of([each for _, each in read_families(ROOT / "knowledge/families/close/mixed-01.txt")][::5], "")
FEED = [offer(each.shop, each.title, each.offer_id) for each in DATASET.offers]


def measured(feed, out, *flags):
    invoke("match", write_feed(f"{out}.jsonl", feed), "--out", out, "--batch-size", 100, *flags)
    found = {each["offer_id"]: each["product_id"] for each in read_lines(f"{out}/assignments.jsonl")}
    grouping = Grouping(codes(DATASET.labels), codes(found[each["offer_id"]] for each in FEED))
    return {name: parts.sum() / wholes.sum() for name, (parts, wholes) in grouping.measures().items()}


def test_careful_is_precise_and_seldom_moves_an_offer():
    figures = measured(FEED, "out")
    assert figures["precision"] >= 0.98
    assert figures["recall"] >= 0.27
    assert [each["outcome"] for each in read_lines("out/decisions.jsonl")].count("moved") <= 0.05 * len(FEED)


def test_best_guess_groups_well_in_any_order():
    orders = {"given": FEED, "shuffled": Random(1).sample(FEED, len(FEED))}
    given, shuffled = (measured(feed, name, "--policy", "best-guess")["mean_f1"] for name, feed in orders.items())
    assert given >= 0.83
    assert shuffled == pytest.approx(given, abs=0.01)
