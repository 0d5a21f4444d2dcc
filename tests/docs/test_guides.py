"""The guides' commands and code, as the pages have them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from comparison_support import answer, rows
from support import OFFERMATCH, ROOT, read_lines


def steps(page):
    """Runs one block at each `next`, and gives its output."""
    shutil.copytree(ROOT / "docs/guides/files", ".", dirs_exist_ok=True)
    environment = os.environ | {"PATH": f"{Path(OFFERMATCH).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M):
        program = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[language]
        done = subprocess.run([*program, code], env=environment, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr
        yield done.stdout


def products(folder):
    return {row["offer_id"]: row["product_id"] for row in read_lines(f"{folder}/assignments.jsonl")}


def test_the_shop():
    converted, first, second, printed = steps("guides/shop.md")
    assert (len(converted.splitlines()), "5 new" in first) == (5, True)
    assert "1 removed, 3 repeat, 1 updated" in second
    assert f"18V match {products('results')['v-1']}" in printed


def tables(page):
    """Each as its header and its rows, with numbers as numbers."""

    def cells(line):
        return tuple(
            float(each) if each[:1].isdigit() else each or None for each in map(str.strip, line.split("|")[1:-1])
        )

    for table in re.findall(r"(?m)(?:^\|.*\n)+", (ROOT / "docs" / page).read_text()):
        header, _, *body = map(cells, table.splitlines())
        yield header, body


def test_the_retailer():
    guide, book = steps("guides/retailer.md"), "results/comparison.xlsx"
    (position, dearest), (changes, changed) = tables("guides/retailer.md")
    next(guide)
    assert "Items with a cheaper rival: 2 of 3" in next(guide)
    assert rows("Position", *position, path=book) == dearest
    assert rows("Gaps", "Sold by", "Lowest", path=book) == [("gizmo, volt", 57)]
    answer("Doubtful pairs", "yes", book)
    [second_day] = guide
    assert ("1 verdict" in second_day, "3 of 3, 1 of them newly" in second_day) == (True, True)
    assert rows("Changes", *changes, path=book) == changed
    assert rows("Doubtful pairs", "Rival", path=book) == []


def test_the_comparison_site():
    *_, copied, reindexed = steps("guides/comparison-site.md")
    found = products("site")
    assert (found["v-3"], found["v-4"], list(found.values()).count("1001")) == ("1002", "1003", 2)
    assert (copied.count("8 offers"), products("backup")) == (2, found)
    assert "rebuilt" in reindexed


def test_the_api_page():
    printed, framed = steps("api.md")
    assert "dead_letter" in framed
    assert re.search(r"115\.0 +p_\w+ +(match|review)", framed)
    assert [line.split()[:2] for line in printed.splitlines()] == [["volt", "new"], ["gizmo", "match"]]
