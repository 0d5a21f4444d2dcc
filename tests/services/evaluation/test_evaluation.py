import json
import random
import runpy
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DRILL, KETTLE, ROOT, invoke, made_up_feed, offer, run, write_feed

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.evaluation.candidates import candidate_recall
from offermatch.services.evaluation.evaluator import Evaluator
from offermatch.services.evaluation.findings import Findings
from offermatch.services.evaluation.grouping import Grouping
from offermatch.services.evaluation.intervals import codes, mean_of
from offermatch.services.evaluation.report import calibration, precision_recall
from offermatch.services.evaluation.scores import MOST_CATEGORIES, tabulate
from offermatch.services.runtime.settings import Settings

SCORE = runpy.run_path(str(ROOT / "tools/score.py"))
PAIRS_HEADER = "left_shop,left_offer_id,right_shop,right_offer_id,match\n"


def values(scores):
    return {name: each and each.value for name, each in scores.measures.items()}


def write_labels(labels):
    Path("labels").write_text("shop,offer_id,label\n" + "".join(f"{shop},1,{label}\n" for shop, label in labels))


def evaluate_stream(assignments):
    return Evaluator(Settings(), [], print, print).stream(Path("labels"), Path(assignments), None)


def write_folder(log, merged_into):
    """`log` has a shop, an outcome, a product and the first candidate: None if not scored, empty if none was found."""
    Path("out").mkdir()
    decisions, final = [], {}
    for sequence, (shop, outcome, product_id, first) in enumerate(log, 1):
        final[shop] = offer(shop, f"title {shop}", outcome=outcome, product_id=product_id, sequence=sequence)
        candidates = [{"product_id": first, "probability": 0.5, "title": "t"}] if first else []
        decisions.append(final[shop] | ({} if first is None else {"candidates": candidates}))
    write_feed("out/decisions.jsonl", decisions + decisions[:2])  # as a crash repeats them
    write_feed("out/assignments.jsonl", final.values())
    write_feed("out/products.jsonl", [{"product_id": old, "merged_into": new} for old, new in merged_into.items()])


@pytest.mark.parametrize("given_as", ["out", "out/assignments.jsonl", "export/assignments.jsonl"])
def test_imported_links_are_not_the_matchers_work(given_as):
    known = [offer(f"known-{number}", DRILL) for number in range(10)]
    write_feed("assigned", [each | {"product_id": "P-1"} for each in known])
    Path("out").mkdir()
    invoke("catalog", "import", write_feed("known", known), "--assignments", "assigned", "--catalog", "out")
    new = [offer("right", DRILL), offer("wrong", DRILL), offer("missed", KETTLE), offer("far", "Garden hose")]
    invoke("match", write_feed("new", [*new, known[0] | {"price": 5}]), "--out", "out")
    invoke("catalog", "export", "--catalog", "out", "--out", "export")
    labels = [(each["shop"], "drill") for each in known]
    write_labels([*labels, ("right", "drill"), ("wrong", "other"), ("missed", "drill"), ("far", "drill")])
    evaluation = evaluate_stream(given_as)
    scores = values(evaluation.scores)
    assert (evaluation.scores.count, evaluation.scores.imported) == (4, 10)
    assert (scores["precision"], scores["recall"]) == pytest.approx((1 / 2, 1 / 3), abs=1e-4)
    assert scores["mean_f1"] == pytest.approx((22 / 25 + 2 / 13 + 2 / 14 + 2 / 14) / 4, abs=1e-4)
    assert [each.offer for each in evaluation.findings.wrong] == ["wrong/1"]
    write_labels(labels)
    with pytest.raises(OffermatchError, match="An import placed every"):
        evaluate_stream(given_as)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans()), min_size=1, max_size=25))
def test_with_any_import_no_more_links_are_right_than_were_made_or_could_be(offers):
    labels, products, imported = zip(*offers, strict=True)
    matched = ~np.array(imported)
    for earned, possible in Grouping(codes(labels), codes(products), ~matched).measures().values():
        assert earned[matched].sum() <= possible[matched].sum() + 1e-9


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=25))
def test_any_grouping_scores_as_the_reference_tool_has_it(offers):
    labels, products = zip(*offers, strict=True)
    measures = Grouping(codes(labels), codes(products)).measures()
    scores = tabulate(measures, {}, codes(labels), [str(at % 2) for at in range(len(labels))])
    assert values(scores) == pytest.approx(SCORE["stream_scores"](labels, products), abs=6e-5)
    for part in scores.categories.values():
        assert all(0 <= each.low <= each.high <= 1 for each in part.measures.values() if each)


def test_another_matchers_file_scores_the_same_as_csv_and_as_json_lines():
    pick = random.Random(1)
    write_labels((f"s{at}", pick.randrange(40)) for at in range(100))
    rows = [(f"s{at}", pick.randrange(1, 50), pick.choice(["match", "review"])) for at in range(110)]
    write_feed("old.jsonl", [offer(shop, product_id=product, outcome=outcome) for shop, product, outcome in rows])
    Path("old.csv").write_text("Outcome;Product ID;Shop;Offer ID\n" + "".join(f"{c};{b};{a};1\n" for a, b, c in rows))
    expected = pytest.approx(SCORE["score_files"]("labels", "old.jsonl"), abs=6e-5)
    assert values(evaluate_stream("old.jsonl").scores) == expected
    assert values(evaluate_stream("old.csv").scores) == expected


def test_rankings_are_judged_as_the_catalog_stood_and_reviews_follow_merges():
    write_labels(zip("abcdefg", "xxxyyxz", strict=True))
    log = [
        ("a", "new", "A", ""),
        ("b", "new", "B", ""),  # missed its partner
        ("c", "review", "C", "B"),  # right; B is merged later
        ("d", "review", "D", "A"),  # had no partner, and the labels refuse it
        ("e", "new", "E", "A"),  # ranked the wrong product first, though it is moved to the right one
        ("e", "moved", "D", None),
        ("b", "moved", "A", None),
        ("f", "match", "A", "B"),  # right: B is A by now
        ("g", "match", "A", "A"),  # wrong
    ]
    write_folder(log, {"B": "A", "E": "D"})
    evaluation = evaluate_stream("out")
    found = values(evaluation.scores)
    assert found["top_1"] == 2 / 4
    after = SCORE["stream_scores"]("xxxyyxz", "AAADDAA")["mean_f1"]
    assert found["mean_f1"] < found["mean_f1_after_review"] == pytest.approx(after, abs=6e-5)
    assert [(each.offer, each.other) for each in evaluation.findings.wrong] == [("g/1", "a/1")]
    assert evaluation.findings.missed == []  # c waits for review


def test_intervals_draw_products_whole_and_differences_are_paired():
    per_product = np.random.default_rng(3).random(400)
    clusters = np.repeat(np.arange(400), 25)
    ours, theirs = mean_of(per_product[clusters]), mean_of(per_product[clusters] - 0.002)
    scores = tabulate({"mean_f1": ours}, {"mean_f1": theirs}, clusters, [str(each % 50) for each in clusters])
    found, difference = scores.measures["mean_f1"], scores.difference["mean_f1"]
    assert found.high - found.low == pytest.approx(2 * 1.96 * per_product.std() / 400**0.5, rel=0.1)
    assert difference.low == difference.high == 0.002
    assert len(scores.categories) == MOST_CATEGORIES + 1
    assert sum(each.count for each in scores.categories.values()) == 10_000


def test_an_exact_key_finds_a_partner_that_no_title_does(loaded):
    listed = [
        Offer("a", "1", DRILL, gtin="4006381333931"),
        Offer("unlabelled", "1", KETTLE),
        Offer("b", "1", DRILL.upper()),
        Offer("c", "1", "zzz", gtin="4006381333931"),
    ]
    found = candidate_recall(loaded, {each.shop: each for each in listed}, dict.fromkeys("cba", "drill"))
    assert {name: (each.earned.tolist(), each.possible.tolist()) for name, each in found.items()} == {
        "candidate_recall": ([0, 1, 0], [1, 1, 0]),
        "candidate_recall_with_keys": ([1, 1, 0], [1, 1, 0]),
    }


def test_equal_probabilities_pass_a_threshold_together():
    found = Findings({}, guesses=[(1.0, True), (0.55, True), (0.55, False), (0.0, False)], findable=4)
    assert precision_recall(found) == [(1 / 4, 1, 1), (2 / 4, 2 / 3, 3), (2 / 4, 2 / 4, 4)]
    assert calibration(found) == [(0, 0, 1), (0.55, 0.5, 2), (1, 1, 1)]


def test_the_model_runs_apart_from_any_catalog_and_its_report_keeps_text_inert(monkeypatch):
    markup = '<script src="x">'
    feed = [each | {"category": markup} for each in made_up_feed(6)]
    write_feed("feed", [*feed, offer("x", f"{DRILL} {markup}"), offer("y", f"{DRILL} {markup}")])
    rows = [f"{each['shop']},{each['offer_id']},{each['offer_id']}" for each in feed] + ["x,1,x", "y,1,y"]
    Path("labels").write_text("\n".join(["shop,offer_id,label", *rows]))
    Path("alone").write_text("\n".join(["shop,offer_id,x,product_id", *(f"{row},{at}" for at, row in enumerate(rows))]))
    monkeypatch.setenv("OFFERMATCH_CATALOG", "real.db")
    done = run(
        *["evaluate", "--labels", "labels", "--offers", "feed", "--baseline", "alone", "--json"], "--report", "r"
    )
    scores = json.loads(done.stdout)
    assert scores["measures"]["precision"]["value"] == round(12 / 13, 4)
    assert scores["measures"]["top_1"]["value"] == scores["difference"]["recall"]["value"] == 1
    assert {name: each["count"] for name, each in scores["categories"].items()} == {markup: 18, "(none)": 2}
    assert not Path("real.db").exists()

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(Path("r").read_text())
    assert tags.count("svg") == 2
    assert not {"script", "src", "href"} & set(tags)
    assert {markup, f"{DRILL} {markup}"} <= set(texts)


def test_pairs_score_as_the_reference_tool_has_them():
    pick = random.Random(2)
    Path("pairs").write_text(PAIRS_HEADER + "".join(f"a,{at % 30},b,{at},{pick.randrange(2)}\n" for at in range(90)))
    write_feed("answers", [{"match": pick.random() < 0.4} for _ in range(90)])
    evaluation = Evaluator(Settings(), [], print, print).pairs(Path("pairs"), Path("answers"), None)
    assert values(evaluation.scores) == pytest.approx(SCORE["score_files"]("pairs", "answers"), abs=6e-5)


def test_the_model_answers_pairs_itself():
    write_feed("feed", [offer("a", DRILL), offer("b", DRILL), offer("c", KETTLE)])
    Path("pairs").write_text(PAIRS_HEADER + "a,1,b,1,1\na,1,c,1,1\n")
    printed = run("evaluate", "--pairs", "pairs", "--offers", "feed", "--report", "r").stdout
    assert [line.split()[:2] for line in printed.splitlines()[1:3]] == [["Precision", "1.000"], ["Recall", "0.500"]]
    assert KETTLE in Path("r").read_text().partition("Worst missed")[2]


@pytest.mark.parametrize(
    ("rows", "named"),
    [("a,1,p\n", "1 of the 2 labelled offers have no product"), ("a,1,p\na,1,q\n", "line 3: a/1 has a second product")],
)
def test_assignments_that_do_not_fit_the_labels_are_refused(rows, named):
    write_labels([("a", "x"), ("b", "x")])
    Path("old").write_text("shop,offer_id,product_id\n" + rows)
    with pytest.raises(OffermatchError, match=named):
        evaluate_stream("old")


@pytest.mark.parametrize(
    "rest", ["", "c,1\nd,1,\n", "c,1,NULL\nd,1,NULL\n", "c,1,-1\nd,1,-1\n", "c,1,\\N\nd,1,\\N\n", "c,1,nan\n"]
)
def test_a_baselines_unassigned_offers_are_products_by_themselves(rest):
    write_labels([("a", "x"), ("b", "x"), ("c", "x"), ("d", "y")])
    Path("new").write_text("shop,offer_id,product_id\na,1,2\nb,1,2\nc,1,2\nd,1,\n")
    Path("old").write_text("shop,offer_id,product_id\na,1,2\nb,1,2\n" + rest)
    command = ("evaluate", "--labels", "labels", "--assignments", "new", "--baseline", "old")
    scores = json.loads(invoke(*command, "--json").stdout)
    assert [scores["baseline"][name]["value"] for name in ("precision", "recall")] == [1, 0.5]
    assert (scores["measures"]["mean_f1"]["value"], scores["unassigned"]) == (1, {"run": 1, "baseline": 2})
    assert "The baseline leaves 2 offers unassigned" in invoke(*command).stdout


def test_a_baseline_of_other_offers_is_refused():
    write_labels([("a", "x"), ("b", "x")])
    Path("new").write_text("shop,offer_id,product_id\na,1,p\nb,1,p\n")
    Path("old").write_text("shop,offer_id,product_id\nA,1,p\nB,1,p\n")
    with pytest.raises(OffermatchError, match="No labelled offer has a product in old"):
        Evaluator(Settings(), [], print, print).stream(Path("labels"), Path("new"), Path("old"))


@pytest.mark.parametrize(("answers", "named"), [([], "0 answers for 1 pairs"), ([{"same": 1}], "line 1: .*`match`")])
def test_answers_that_do_not_fit_the_pairs_are_refused(answers, named):
    Path("pairs").write_text(PAIRS_HEADER + "a,1,b,1,1\n")
    with pytest.raises(OffermatchError, match=named):
        Evaluator(Settings(), [], print, print).pairs(Path("pairs"), write_feed("answers", answers), None)
