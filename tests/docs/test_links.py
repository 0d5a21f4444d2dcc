import re

import pytest

from .pages import DOCS, PAGES


def prose(path):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", path.read_text())


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(DOCS / page)):
        yield ((DOCS / page).parent / file if file else DOCS / page).resolve(), anchor


@pytest.mark.parametrize("page", [*PAGES, "../CHANGELOG.md"])
def test_links_lead_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    listed = {path for path, _ in links("README.md")}
    assert [page for page in PAGES if (DOCS / page).resolve() not in listed] == ["../README.md", "README.md"]
