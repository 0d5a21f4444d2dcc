"""The manual's pages, and the examples on them. docs/testing.md has the conventions."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from support import ROOT

DOCS = ROOT / "docs"
PAGES = ["../README.md", *sorted(str(path.relative_to(DOCS)) for path in DOCS.rglob("*.md"))]
STACK = "the stack"

_BLOCK = re.compile(
    r"^(?: *<!-- needs: (?P<needs>[^\n]*) -->\n)? *```(?P<language>\w*)\n(?P<code>.*?)^ *```\n"
    r"(?: *```(?P<form>text|json)\n(?P<output>.*?)^ *```\n)?",
    re.S | re.M,
)
# A line, with its indented continuations and its here-document.
_COMMAND = re.compile(r"^\S(?:[^\n]*<<'EOF'\n.*?^EOF$|[^\n]*(?:\n [^\n]*)*)", re.S | re.M)


class Block(NamedTuple):
    needs: str | None
    language: str
    code: str
    form: str | None
    output: str

    @property
    def commands(self) -> list[str]:
        return [each.replace("\\\n", "") for each in _COMMAND.findall(self.code) if not each.startswith("#")]

    @property
    def file(self) -> str | None:
        named = re.match(r"(?:#|<!--) ([\w-]+\.(?:toml|xml))(?: -->)?\n", self.code)
        return named and named[1]


def blocks(page: str) -> Iterator[Block]:
    text = (DOCS / page).read_text()
    usual = STACK if f"<!-- the page needs: {STACK} -->" in text else None
    for found in _BLOCK.finditer(text):
        needs, code = found["needs"] or usual, dedent(found["code"])
        if found["language"] == "console":
            command, _, output = code.removeprefix("$ ").partition("\n")
            yield Block(needs, "sh", command, "text", output)
        else:
            yield Block(needs, found["language"], code, found["form"], dedent(found["output"] or ""))
