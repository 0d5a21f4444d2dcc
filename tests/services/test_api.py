import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from support import DRILL, deletion, offer, read_lines

from offermatch.services.api import Matcher, OffermatchError, read_feed


def test_it_matches_judges_and_continues_a_folder():
    with Matcher("out", policy="best-guess", batch_size=2) as matcher:
        results = matcher.match([offer("a", DRILL, price=Decimal("9.50")), offer("b", DRILL), offer("c"), {"x": print}])
        assert [(each.outcome, each.price) for each in results.decisions] == [("new", 9.5), ("match", None)]
        assert [each.origin.line for each in results.dead_letters] == [3, 4]
        assert [each.outcome for each in matcher.judge(("a", "1"), ("b", "1"), False, "ann").decisions] == ["moved"]
        with pytest.raises(OffermatchError, match="contradicts"):
            matcher.judge(("a", "1"), ("b", "1"), True, "bob")
        with pytest.raises(OffermatchError, match="Another offermatch process"):
            Matcher("out")
    with pytest.raises(OffermatchError, match="closed"):
        matcher.match([])
    with Matcher("out") as matcher:
        assert [each.outcome for each in matcher.match([deletion("b")]).decisions] == ["removed"]
        own, gone = matcher.product_of("a", "1"), matcher.product_of("b", "1")
    assert ([row["product_id"] for row in read_lines("out/assignments.jsonl")], gone) == ([own], None)
    assert len(read_lines("out/decisions.jsonl")) == 4


def test_a_tables_numbers_are_numbers():
    prices = [np.float64(19.99), np.int64(20), Decimal("1.299")]
    with Matcher("out") as matcher:
        results = matcher.match([offer(str(at), DRILL, price=price) for at, price in enumerate(prices)])
    assert [each.price for each in results.decisions] == [19.99, 20, 1.299]


def test_a_misspelt_setting_is_named():
    with pytest.raises(OffermatchError, match="no setting polcy"):
        Matcher("out", polcy="careful")


def test_a_bad_row_is_raised_unless_it_is_asked_for():
    Path("feed.csv").write_text("id;Text;price\n1;Kettle;9,50\n2;;3\n")
    hints, bad = {"columns": {"title": "Text"}, "currency": "eur"}, []
    assert list(read_feed("feed.csv", "volt", **hints, on_bad_row=bad.append)) == [
        offer("volt", "Kettle", price=9.5, currency="EUR")
    ]
    assert [each.origin.line for each in bad] == [3]
    with pytest.raises(OffermatchError, match="line 3"):
        list(read_feed("feed.csv", "volt", **hints))


def test_a_look_up_writes_nothing_and_a_question_can_be_answered():
    with Matcher("out") as matcher:
        matcher.match([offer(shop, DRILL, price=price) for shop, price in (("a", 100), ("b", 105), ("c", 9))])
        logged = Path("out/decisions.jsonl").read_bytes()
        for sought in (DRILL, {"title": DRILL, "price": np.float32(101), "brand": np.nan}):
            found = matcher.look_up(sought)
            assert (found.products[0].product.title, found.warnings) == (DRILL, [])
            assert matcher.product_of("a", "1") in [each.product.product_id for each in found.products]
        with pytest.raises(OffermatchError, match="title is missing"):
            matcher.look_up({"price": 1})
        [question] = matcher.questions()
        assert (question.kind, question.left, question.right, question.right_title) == (
            ("review", ("c", "1"), ("a", "1"), DRILL)
        )
        assert (matcher.questions(0), Path("out/decisions.jsonl").read_bytes()) == ([], logged)
        matcher.judge(question.left, question.right, False, "ann")
        assert matcher.questions() == []


def test_a_script_with_no_main_guard_that_never_closes_its_matcher_ends_cleanly():
    Path("job.py").write_text(
        "import multiprocessing\n"
        "from offermatch.services.api import Matcher\n"
        "from offermatch.services.pipeline import pool\n"
        "pool.spare_cores, pool.WORTH_STARTING = lambda: 1, 200\n"
        "matcher = Matcher('out')\n"
        "matcher.match({'shop': 'a', 'offer_id': at, 'title': f'Zenda Z{at}7 lamp'} for at in range(200))\n"
        "print(len(multiprocessing.active_children()))\n"
    )
    done = subprocess.run([sys.executable, "job.py"], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (0, "1\n", "")
    assert len(read_lines("out/assignments.jsonl")) == 200


def test_a_verdict_must_name_each_offer_by_shop_and_id():
    with Matcher("out") as matcher:
        for name in ("a/1", "a1", ("a",), {"shop": "a", "offer_id": "1"}, None):
            with pytest.raises(OffermatchError, match="names no offer"):
                matcher.judge(name, ("b", "1"), False, "ann")


def test_a_file_is_no_folder_for_results(tmp_path):
    (tmp_path / "site").write_text("kept")
    with pytest.raises(OffermatchError, match="site is a file, not a folder"):
        Matcher(tmp_path / "site")
    assert (tmp_path / "site").read_text() == "kept"
