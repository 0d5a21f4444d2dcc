"""Writes the tables of docs/commands.md and docs/settings.md: `python -m offermatch.cli.reference docs`."""

import ast
import inspect
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from typer.main import get_command

from offermatch.cli.main import app
from offermatch.services.runtime.settings import Settings

MARK = "<!-- Generated from the code by `make schemas`, from here on. -->"
SHARED_FROM = 3  # commands: a flag that so many have is explained once
HEADINGS = {  # by the first setting under each
    "policy": "Matching",
    "shops": "A project",
    "catalog": "Servers",
    "kafka_options": "Passwords and TLS",
    "topics": "Other systems' topics",
    "listen_host": "The review pages",
    "llm_url": "The model reviewer",
    "images": "Pictures",
}


def commands(group: Any = None, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each command under its whole name, such as `catalog import`."""
    group = group or get_command(app)
    for name, command in group.commands.items():
        yield from commands(command, f"{path}{name} ") if hasattr(command, "commands") else [(path + name, command)]


def command_lines() -> Iterator[str]:
    every = dict(commands())
    uses = Counter(row for each in every.values() for row in map(_flag_row, each.params) if row[0].startswith("`--"))
    shared: dict[str, str] = {}
    for (flag, meaning), count in uses.most_common():
        if count >= SHARED_FROM and not flag.startswith("`--json"):
            shared.setdefault(flag, meaning)
    for name, command in every.items():
        rows = {each: _flag_row(each) for each in command.params}
        common = [each for each, row in rows.items() if row in shared.items()]
        yield from ("", f"## {name}", "", _marked(command.help))
        yield from _table(("Argument or flag", "Meaning"), [row for each, row in rows.items() if each not in common])
        if common:
            yield from ("", f"[Shared flags](#shared-flags): {', '.join(f'`{each.opts[0]}`' for each in common)}.")
    yield from ("", "## Shared flags")
    yield from _table(("Flag", "Meaning"), sorted(shared.items()))


def setting_lines() -> Iterator[str]:
    flags = {each.name: _names(each) for _, command in commands() for each in command.params if _is_flag(each)}
    meanings, sections, heading = _docstrings(Settings), defaultdict(list), ""
    for name, field in Settings.model_fields.items():
        heading, flag = HEADINGS.get(name, heading), f"`{flags[name]}`" if name in flags else ""
        default = "" if field.default in (None, [], {}) else f"`{str(field.default).lower()}`"
        sections[heading].append((f"`{name}`", flag, default, meanings[name]))
    for heading, rows in sections.items():
        yield from ("", f"## {heading}")
        yield from _table(("Setting", "Flag", "Default", "Meaning"), rows)


PAGES = {"commands.md": command_lines, "settings.md": setting_lines}


def brought_up_to_date(page: Path) -> str:
    return "\n".join([page.read_text().partition(MARK)[0] + MARK, *PAGES[page.name]()]) + "\n"


def _is_flag(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "option")


def _names(parameter: Any) -> str:
    return " / ".join([*parameter.opts, *parameter.secondary_opts])


def _flag_row(parameter: Any) -> tuple[str, str]:
    meaning = _marked(parameter.help)
    if not _is_flag(parameter):
        return f"`{parameter.metavar}`", meaning
    value = "" if parameter.is_flag else f" {parameter.metavar or parameter.opts[0].lstrip('-').upper()}"
    notes = " Required." * parameter.required + " May be repeated." * parameter.multiple
    return f"`{_names(parameter)}{value}`", meaning + notes


def _marked(text: str) -> str:
    """A flag that the text names becomes code."""
    return re.sub(r"(`.*?`)|--[\w-]+", lambda found: found[1] or f"`{found[0]}`", " ".join(text.split()))


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> list[str]:
    body = [f"| {' | '.join(row)} |" for row in rows]
    return ["", f"| {' | '.join(header)} |", "|---" * len(header) + "|", *body] if body else []


def _docstrings(owner: type) -> dict[str, str]:
    """The string that follows each field."""
    [definition] = [each for each in ast.parse(inspect.getsource(owner)).body if isinstance(each, ast.ClassDef)]
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(text.value).split())
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


if __name__ == "__main__":
    for page in (Path(sys.argv[1], name) for name in PAGES):
        page.write_text(brought_up_to_date(page))
