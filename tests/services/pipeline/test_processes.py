import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from offermatch.services.pipeline.processes import WorkerProcess

SCRIPT = """
import os, sys
from offermatch.services.pipeline.processes import WorkerProcess

print("started", flush=True)
process = WorkerProcess(int)
assert process.is_ready(wait=True)
assert process.result(process.submit(os.getpid)) != os.getpid()
assert sys.modules["__main__"].__dict__ is globals() and "PYTHONSAFEPATH" not in os.environ
print("ready", flush=True)
"""


@pytest.mark.parametrize("command", [["scripts/job.py"], ["-P", "-"]], ids=["a script", "typed in"])
def test_a_program_with_no_main_guard_runs_once_and_ends(command):
    Path("scripts").mkdir()
    Path("scripts/job.py").write_text(SCRIPT)
    Path("socket.py").write_text("raise SystemExit('the working folder was imported from')")
    done = subprocess.run([sys.executable, *command], input=SCRIPT, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\nready\n", "")


def test_the_child_ends_when_its_parent_is_killed():
    script = SCRIPT + "os.kill(os.getpid(), 9)"
    # The child holds the output open, so this returns only once it has gone too.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (-9, "started\nready\n")


def test_an_error_in_the_child_is_logged_with_its_traceback(caplog):
    with closing(WorkerProcess(os.path.getsize, "no such model")) as process:
        assert not process.is_ready(wait=True)
    assert "in getsize" in caplog.text
    assert "no such model" in caplog.text


def test_an_interrupt_does_not_reach_the_child():
    with closing(WorkerProcess(int)) as process:
        child = process.result(process.submit(os.getpid))
        os.kill(child, signal.SIGINT)
        assert process.result(process.submit(os.getpid)) == child


def test_a_child_that_dies_in_the_middle_of_its_reply_is_not_waited_for(caplog):
    dying = """
import os
from multiprocessing.connection import Connection
Connection._send_bytes = lambda pipe, _: (os.write(pipe.fileno(), b"\\0\\0\\1\\0x"), os._exit(1))
"""
    with closing(WorkerProcess(int)) as process:
        assert process.is_ready(wait=True)
        assert process.submit(exec, dying, {}).exception(timeout=60)
        assert process.result(process.submit(time.time)) is None
        assert not process.is_ready()
    assert "A worker process failed" in caplog.text
