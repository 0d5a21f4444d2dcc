"""Every example runs. One that needs what the tests lack must at least fit the command line."""

import re
import tomllib

import pytest
from pydantic import ValidationError
from support import server

from offermatch.cli.reference import commands
from offermatch.services.runtime.settings import Settings

from .pages import DOCS, PAGES, STACK, blocks
from .test_guides import FOLLOWED

COMMANDS = dict(commands())


def runs(page, needs=None):
    return any(each.needs == needs and each.language in ("sh", "python") for each in blocks(page))


@pytest.mark.parametrize("page", [page for page in PAGES if runs(page) and page not in FOLLOWED])
def test_the_examples_run(page, reader):
    assert list(reader.steps(page))


@pytest.mark.servers
def test_the_examples_for_servers_run_beside_a_worker(cluster, postgres, triton, reader, monkeypatch):
    settings = {"KAFKA": server("KAFKA"), "TOPIC_PREFIX": cluster.prefix, "CATALOG": postgres, "TRITON": triton}
    for name, value in (settings | {"MILVUS": server("MILVUS")}).items():
        monkeypatch.setenv(f"OFFERMATCH_{name}", value)
    for name, value in {"TRITON_MODELS": server("TRITON_REPOSITORY"), "SHOP": "volt", "NAME": "ann"}.items():
        monkeypatch.setenv(name, value)
    pages = sorted((page for page in PAGES if runs(page, STACK)), key="running.md".__ne__)  # it starts the worker
    printed = "".join(each for page in pages for each in reader.steps(page, STACK))
    for expected in ("7 messages sent", '"ok":true', "offermatch_model_info", "volt is blocked", "Republished"):
        assert expected in printed


@pytest.mark.parametrize("page", [*PAGES, "../CHANGELOG.md"])
def test_every_command_that_a_page_names_exists_with_its_flags(page):
    """In blocks and in running text, where a command may leave out `offermatch`."""
    typed = [line for block in blocks(page) if block.language == "sh" for line in block.commands]
    quoted = re.findall(r"`([^`\n]+)`", (DOCS / page).read_text())
    for text in (*typed, *quoted):
        words = text.removeprefix("offermatch ").partition(" #")[0].split()
        command = COMMANDS.get(" ".join(words[:2])) or COMMANDS.get(" ".join(words[:1]))
        if command:
            known = {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
            assert {each for each in words if each.startswith("--")} <= known, text
        elif text.startswith("offermatch "):
            assert words[0] in ("COMMAND", "--version", "--help"), text


@pytest.mark.parametrize("page", PAGES)
def test_settings_are_valid(page):
    own = (each for each in blocks(page) if each.language == "toml" and each.file in (None, "offermatch.toml"))
    for table in (tomllib.loads(each.code) for each in own):
        if table.keys() & Settings.model_fields.keys():
            assert faults(table) <= {"path_not_file"}, table


def faults(settings):
    try:
        Settings(**settings)
    except ValidationError as error:
        return {each["type"] for each in error.errors()}
    return set()
