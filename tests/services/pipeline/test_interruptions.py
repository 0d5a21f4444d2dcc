"""`match` is stopped in the middle of its work, and run again."""

import random
import subprocess
import time
from pathlib import Path

import pytest
from support import OFFERMATCH, eventually, groups, made_up_feed, read_lines, run, write_feed

FEED = made_up_feed(700)
COMMAND = ["match", "feed", "--out", "out", "--batch-size", "16", "--policy", "best-guess"]


def assert_whole():
    assignments = read_lines("out/assignments.jsonl")
    assert groups(assignments) == groups(each | {"product_id": each["offer_id"]} for each in FEED)
    logged = read_lines("out/decisions.jsonl")
    events = {each["event_id"]: each for each in logged}
    assert len(events) == len(logged)
    assert sum(each["outcome"] != "moved" for each in events.values()) == len(FEED)
    assert groups({(each["shop"], each["offer_id"]): each for each in events.values()}.values()) == groups(assignments)
    live = {each["product_id"] for each in read_lines("out/products.jsonl") if each["offer_count"]}
    assert live == {each["product_id"] for each in assignments}


def test_killed_at_random_it_ends_whole():
    write_feed("feed", FEED)
    pick, log, unfinished = random.Random(1), Path("out/decisions.jsonl"), 0

    def written():
        return log.stat().st_size if log.exists() else 0

    for _ in range(4):
        before = written()
        with subprocess.Popen([OFFERMATCH, *COMMAND], stdout=subprocess.DEVNULL) as process:
            eventually(lambda: written() > before or process.poll() is not None)  # noqa: B023
            time.sleep(pick.uniform(0, 0.1))
            process.kill()
        unfinished += log.read_bytes().count(b"\n") < len(FEED)
    run(*COMMAND)
    assert unfinished >= 2
    assert_whole()


@pytest.mark.servers  # like the stack, it needs a namespace of its own
@pytest.mark.parametrize("size", ["100k", "3m"])
def test_a_full_disk_is_a_clear_error_and_a_later_run_continues(size):
    write_feed("feed", FEED)
    script = f'mkdir out && mount -t tmpfs -o size={size} small out && ! "$@" && cp -r out kept'
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", OFFERMATCH, *COMMAND], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "disk" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    Path("kept").replace("out")
    run(*COMMAND)
    assert read_lines("out/dead-letters.jsonl") == []
    assert_whole()
