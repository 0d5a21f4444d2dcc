import json
import subprocess
import threading
from pathlib import Path

import pytest
from model_support import EXAM, capable, chat_server, doubts, error, said
from support import OFFERMATCH, eventually, groups, invoke, read_lines, write_feed

from offermatch.services.domain.errors import OffermatchError

CATALOG = ("--catalog", "out")
MODEL = ("--llm-model", "big", *CATALOG)


@pytest.fixture
def matched():
    invoke("match", write_feed("feed.jsonl", doubts(3)), "--out", "out")


def command(*arguments):
    return invoke("model-review", *arguments).stdout


def products():
    return len(groups(read_lines("out/assignments.jsonl")))


def reply_to(request, status=200, body=None):
    response = {"status_code": status, "request_id": "req_1", "body": body or capable()(request["body"])}
    return {"id": "batch_req_1", "custom_id": request["custom_id"], "response": response, "error": None}


@pytest.mark.usefixtures("matched")
def test_a_killed_run_resumes_and_asks_again_only_what_was_under_way(monkeypatch):
    monkeypatch.setenv("OFFERMATCH_LLM_KEY", "sk-made-up")
    hanging, killed = threading.Event(), threading.Event()

    def reply(_):
        if len(server.asked()) == 2:
            hanging.set()
            killed.wait(60)
        return said("match", 1)

    with chat_server(capable(reply)) as server:
        arguments = ("run", "--llm-url", server.url, "--llm-parallel", "1", *MODEL)
        assert "Would ask 83 questions, 80 of them the exam's" in command(*arguments, "--dry-run")
        assert not server.requests
        with subprocess.Popen([OFFERMATCH, "model-review", *arguments]) as process:
            assert hanging.wait(120)
            process.kill()
        killed.set()
        assert products() == 6
        printed = command(*arguments)
    assert ("Asked 2 questions" in printed, "Verdicts: 3 same" in printed, products()) == (True, True, 3)
    assert (len(server.requests), server.requests[0][1]["Authorization"]) == (len(EXAM) + 4, "Bearer sk-made-up")
    status = json.loads(command("status", "--json", *CATALOG))
    assert (status["trusted"], status["verdicts"], status["exam"]["precision"]) == (True, 3, 1)

    invoke("catalog", "export", "--out", "export", *CATALOG)
    assert {each["reviewer"] for each in read_lines("export/verdicts.jsonl")} == {"model:big"}
    invoke("catalog", "import", "--from", "export", "--catalog", "copy.db")
    assert "Withdrew 3 verdicts" in command("withdraw", "--catalog", "copy.db")
    assert ("Withdrew 3 verdicts" in command("withdraw", *CATALOG), products()) == (True, 6)


@pytest.mark.usefixtures("matched")
def test_batch_files_go_out_once_and_failed_lines_go_out_again():
    assert "Wrote 83 questions" in command("write-batch", "first.jsonl", *MODEL)
    *rest, expired, failed = requests = read_lines("first.jsonl")
    assert {(each["method"], each["url"], each["body"]["model"]) for each in requests} == {
        ("POST", "/v1/chat/completions", "big")
    }
    assert "No question" in command("write-batch", "second.jsonl", *MODEL)
    with pytest.raises(OffermatchError, match=r"first\.jsonl exists"):
        command("write-batch", "first.jsonl", *MODEL)

    write_feed("output", map(reply_to, reversed(rest)))
    lost = {"custom_id": expired["custom_id"], "response": None, "error": {"code": "batch_expired", "message": "Late"}}
    write_feed("errors", [lost, reply_to(failed, 500, error("Down")), reply_to(failed) | {"custom_id": "other-1"}])
    Path("cut").write_bytes(Path("output").read_bytes()[:-20])
    for damaged, words in (("cut", "cut, line 81, is not a reply"), ("first.jsonl", "neither a response nor an error")):
        with pytest.raises(OffermatchError, match=words):
            command("read-batch", "output", damaged, *CATALOG)
    assert "80 of its exam's 80 questions have no answer" in command("status", *CATALOG)
    assert ("2 failed, 1 unknown" in command("read-batch", "output", "errors", *CATALOG), products()) == (True, 5)
    assert "81 repeat" in command("read-batch", "output", *CATALOG)

    command("write-batch", "second.jsonl", *MODEL)
    command("write-batch", "third.jsonl", "--again", *MODEL)
    assert read_lines("second.jsonl") == read_lines("third.jsonl") == [expired, failed]
    command("read-batch", write_feed("output", map(reply_to, (expired, failed))), *CATALOG)
    assert products() == 3


@pytest.mark.usefixtures("matched")
def test_there_is_no_default_server_or_model():
    for arguments, words in (
        (["run", *MODEL], "No server is named"),
        (["write-batch", "f", *CATALOG], "No language model"),
    ):
        with pytest.raises(OffermatchError, match=words):
            command(*arguments)


def test_it_follows_a_catalog_that_another_process_owns_and_ends_well_on_sigterm(harness, location):
    first, second = (doubts(2)[at::2] for at in (0, 1))
    harness.send(*first)
    with chat_server(capable(lambda _: harness.send(*second) is None or said("match", 1))) as server:
        arguments = ("run", "--follow", "--llm-url", server.url, "--llm-model", "big", "--catalog", location)
        with subprocess.Popen([OFFERMATCH, "model-review", *arguments], stdout=subprocess.PIPE, text=True) as process:
            try:
                eventually(lambda: harness.catalog.verdicts(["a/1"]))
            finally:
                process.terminate()
            assert ("Verdicts: 2 same" in process.stdout.read(), process.wait(60)) == (True, 0)
    harness.send()
    assert len(groups(harness.decisions.values())) == 2
