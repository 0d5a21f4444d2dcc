"""The guides do what they say."""

import re

from comparison_support import answer, rows
from support import ROOT, read_lines

FOLLOWED = ("guides/shop.md", "guides/retailer.md", "guides/comparison-site.md", "api.md", "../README.md")


def products(folder):
    return {row["offer_id"]: row["product_id"] for row in read_lines(f"{folder}/assignments.jsonl")}


def test_the_shop(reader):
    converted, first, second, printed = reader.steps("guides/shop.md")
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


def test_the_readme(reader):
    list(reader.steps("../README.md"))
    header, shown = next(tables("../README.md"))
    assert rows("Position", *header, path="results/comparison.xlsx") == shown


def test_the_retailer(reader):
    guide, book = reader.steps("guides/retailer.md"), "results/comparison.xlsx"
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


def test_the_comparison_site(reader):
    *_, copied, reindexed = reader.steps("guides/comparison-site.md")
    found = products("site")
    assert (found["v-3"], found["v-4"], list(found.values()).count("1001")) == ("1002", "1003", 2)
    assert (copied.count("8 offers"), products("backup")) == (2, found)
    assert "rebuilt" in reindexed


def test_the_api_page(reader):
    printed, framed = reader.steps("api.md")
    assert "dead_letter" in framed
    assert re.search(r"115\.0 +p_\w+ +(match|review)", framed)
    assert [line.split()[:2] for line in printed.splitlines()] == [["volt", "new"], ["gizmo", "match"]]
