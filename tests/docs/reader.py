"""Follows a page as its reader would. Commands that end run in this process, which saves their start-up."""

import io
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing, redirect_stdout, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import watch_support
from support import OFFERMATCH, eventually, invoke

from offermatch.services.runtime.model import Model

from .pages import DOCS, blocks


class Reader(ExitStack):
    def __init__(self, monkeypatch):
        super().__init__()
        self._set, self._site = monkeypatch.setenv, None
        shutil.copytree(DOCS / "guides/files", ".", dirs_exist_ok=True)
        Path("my-model").symlink_to(Model.load().folder)
        self._set("PATH", f"{Path(OFFERMATCH).parent}{os.pathsep}{os.environ['PATH']}")
        self._set("no_proxy", "*")
        for name in ("BROKEN", "FIXED", "SINCE"):
            self._set(name, _yesterday())

    def steps(self, page, needs=None):
        """Runs one block at each `next`, and gives its output."""
        languages = {"sh": self._shell, "python": _python, "sql": _sql}
        for block in blocks(page):
            if block.file:
                Path(block.file).write_text(block.code.partition("\n")[2])
            elif block.needs == needs and block.language in languages:
                printed = languages[block.language](block)
                _assert_shown(block, printed)
                yield printed

    def _shell(self, block):
        return "".join(map(self._command, block.commands))

    def _command(self, command):
        assert not command.startswith(("pip ", "make ")), "A block that installs must say what it needs."
        if not command.startswith(("offermatch ", "export ")):
            if command.startswith("curl"):
                command = command.replace("localhost:8000", self._site or "${UNSET_SITE:?serve does not run}")
            done = subprocess.run(["sh", "-euc", command], capture_output=True, text=True, timeout=100)
            # A filter may find nothing on a healthy system.
            assert done.returncode in ((0, 1) if "| grep" in command else (0,)), f"{command}\n{done.stderr}"
            assert not (command.startswith("curl") and '"detail"' in done.stdout), done.stdout
            return done.stdout
        program, *words = shlex.split(os.path.expandvars(command), comments=True)
        if program == "export":
            self._set(*words[0].split("=", 1))
        elif words[0] in ("serve", "worker"):
            self.start([each for each in words if each != "&"])
        elif ">" in words:
            Path(words[-1]).write_text(invoke(*words[:-2]).stdout)
        else:
            return invoke(*words).stdout
        return ""

    def start(self, words):
        """It runs until the page ends."""
        address = watch_support.free_address()
        if words[0] == "serve":
            self._site, flags = address, ["--port", address.partition(":")[2]]
        else:
            self._set("WORKER", address)
            flags = ["--metrics", address]
        process = self.enter_context(subprocess.Popen([OFFERMATCH, *words, *flags]))
        self.callback(process.terminate)

        def is_ready():
            assert process.poll() is None, f"{words[0]} has ended"
            with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://{address}/readyz"):
                return True

        eventually(is_ready)


def _yesterday():
    return (datetime.now(UTC) - timedelta(days=1)).strftime("%Y-%m-%dT%H:%MZ")


def _python(block):
    with redirect_stdout(io.StringIO()) as printed:
        exec(block.code, {})
    return printed.getvalue()


def _sql(block):
    with closing(sqlite3.connect("results/catalog.db")) as catalog:
        rows = catalog.execute(block.code).fetchall()
    assert rows
    return str(rows)


def _assert_shown(block, printed):
    if block.form == "json":
        assert json.loads(printed) == json.loads(block.output)
    elif block.form:
        lines = (".*".join(map(re.escape, line.split("…"))) for line in block.output.splitlines())
        assert re.search("(?s:.*)".join(lines), printed), f"{block.code}printed:\n{printed}"
