import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import DRILL, KETTLE, PHONE, ROOT, deletion, groups, made_up_feed, offer, read_lines, run, write_feed

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.model import SHIPPED
from offermatch.services.runtime.settings import load_settings


def results():
    return {path.name: path.read_bytes() for path in Path("out").glob("*.jsonl")}


def test_the_demo_explains_each_outcome_and_ignores_servers_that_are_set(monkeypatch):
    monkeypatch.setenv("OFFERMATCH_CATALOG", "real.db")
    printed = run("demo").stdout
    for expected in ("NEW", "MATCH", "REVIEW", "UPDATED", "REMOVED", "DEAD LETTER", "storage differs: 128 GB, 256 GB"):
        assert expected in printed
    assert "serve --out results" in printed.partition("What to try next")[2]
    assert not list(Path().iterdir())


def test_bad_lines_become_dead_letters_and_a_second_run_changes_nothing():
    bad = [b"{oops", b"\xff\xfe", offer("a"), offer("a", ["x"]), offer("a", "x", "1\0")]
    write_feed("feed", [offer("a", KETTLE), offer("a", DRILL), *bad, offer("b", DRILL)])
    assert "5 dead letter" in run("match", "feed", "--out", "out").stdout
    assert groups(read_lines("out/assignments.jsonl")) == {frozenset({("a", "1"), ("b", "1")})}
    assert [(each["origin"]["line"], each["cause"]) for each in read_lines("out/dead-letters.jsonl")] == list(
        enumerate(["not_json", "not_utf8", "missing_field", "wrong_type", "bad_value"], start=3)
    )
    first = results()
    assert len(first) == 4
    assert "8 repeat" in run("match", "feed", "--out", "out").stdout
    assert results() == first


def test_later_runs_continue_the_catalog_even_with_an_earlier_file():
    write_feed("monday", [offer(None, DRILL), offer(None, KETTLE, "2")])
    write_feed("tuesday", [offer("b", DRILL), deletion("a", "2")])
    for feed in ("a=monday", "tuesday", "a=monday"):
        run("match", feed, "--out", "out")
    assert [each["outcome"] for each in read_lines("out/decisions.jsonl")] == ["new", "new", "match", "removed", "new"]
    products = [(each["status"], each["offer_count"]) for each in read_lines("out/products.jsonl")]
    assert sorted(products) == [("live", 1), ("live", 2), ("removed", 0)]


def test_a_feed_may_be_a_pipe():
    lines = "\n".join(map(json.dumps, made_up_feed(30)))
    summary = json.loads(run("match", "/dev/stdin", "--out", "out", "--batch-size", "7", "--json", input=lines).stdout)
    assert summary["outcomes"] == {"new": 30, "match": 60}


@pytest.mark.parametrize(("name", "may_miss"), [("cases", 0.1), ("cases-fields", 0.2), ("more_cases", 0.1)])
def test_the_hard_cases_pass(name, may_miss):
    cases = [
        ROOT / "tools/check_cases.py",
        ROOT / f"tests/data/{name}.jsonl",
        Path(sys.executable).with_name("offermatch"),
    ]
    checked = subprocess.run([sys.executable, *cases], capture_output=True, text=True)
    wrong, missed, wanted = map(int, re.findall(r"\d+", checked.stdout.splitlines()[-1]))
    assert (wrong, missed <= may_miss * wanted) == (0, True), checked.stdout


def test_compare_explains_two_titles_and_keeps_their_text_inert():
    assert "storage differs: 128 GB, 256 GB" in run("compare", f"{PHONE} 128GB", f"{PHONE} 256GB").stdout
    printed = run("compare", f"{DRILL} \x1b", DRILL).stdout
    assert printed.startswith("Same product")
    assert "\x1b" not in printed


def test_compare_answers_pairs_in_order_and_from_either_side():
    write_feed("offers", [offer("a", DRILL), offer("b", "Brandwerk drill DX540T with LED"), offer("c", KETTLE)])
    Path("pairs").write_text("left_shop,left_offer_id,right_shop,right_offer_id\na,1,b,1\na,1,c,1\nb,1,a,1\n")
    printed = run("compare", "--offers", "offers", "--pairs", "pairs", "--policy", "best-guess").stdout
    answers = list(map(json.loads, printed.splitlines()))
    assert [each["match"] for each in answers] == [True, False, True]
    assert answers[0]["probability"] == answers[2]["probability"]
    assert all(each["reasons"] for each in answers)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("match gone.jsonl --out out", "no file at gone.jsonl"),
        ("match table.csv --out out", "No line was an offer"),
        ("match feed --out feed", "feed"),
        ("match feed --out out --policy brave", "'careful' or 'best-guess'"),
        ("match feed --out out --model nowhere", "model nowhere cannot be read"),
        ("match feed --out out --model damaged", "trees.txt is not the file"),
        ("match feed --out out --catalog table.csv", "not a database"),
        ("match feed --out out --catalog mysql://db", "postgresql://"),
        ("match feed --out out --config table.csv", "settings file"),
        ("compare one", "two quoted titles"),
        ("compare --offers feed --pairs table.csv", "no header"),
        ("train --offers feed --out model", "too few"),
        ("worker", "--kafka"),
        ("publish feed --kafka nowhere", "HOST:PORT"),
    ],
)
def test_an_error_names_its_cause(arguments, named):
    write_feed("feed", [offer("a", DRILL)])
    Path("table.csv").write_text("shop,offer_id,title\n" * 100)
    shutil.copytree(SHIPPED, "damaged")
    Path("damaged/trees.txt").write_text("tree")
    assert named in run(*arguments.split(), status=1).stderr


def test_doctor_names_each_server_that_is_down_and_no_password():
    assert "FAILED" not in run("doctor").stdout
    with socket.socket() as unheard:  # bound, so that it is ours, but not listening
        unheard.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{unheard.getsockname()[1]}"
        servers = ["--kafka", down, "--triton", down, "--milvus", f"http://{down}"]
        done = run("doctor", *servers, "--catalog", f"postgresql://me:secret@{down}/db", status=1)
    failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert failed == ["encoder", "index", "catalog", "kafka"]
    assert "secret" not in done.stdout + done.stderr


def test_a_flag_outranks_a_variable_which_outranks_the_file(monkeypatch):
    Path("offermatch.toml").write_text('batch-size = 1\npartitions = 1\npolicy = "best-guess"')
    monkeypatch.setenv("OFFERMATCH_BATCH_SIZE", "2")
    monkeypatch.setenv("OFFERMATCH_PARTITIONS", "2")
    settings = load_settings(batch_size=3, policy=None)
    assert (settings.batch_size, settings.partitions, settings.policy) == (3, 2, "best-guess")
    assert settings.metrics.startswith("127.0.0.1:")
    with monkeypatch.context() as misspelling:
        misspelling.setenv("OFFERMATCH_POLCY", "careful")
        with pytest.raises(OffermatchError, match="mean OFFERMATCH_POLICY"):
            load_settings()
    Path("offermatch.toml").write_text('polcy = "careful"')
    with pytest.raises(OffermatchError, match="unknown setting polcy"):
        load_settings()


def test_the_embedded_path_imports_no_servers_client():
    write_feed("feed", [offer("a", DRILL)])
    commands = [
        "match feed --out out",
        "catalog rematch --all --catalog out",
        "catalog export --catalog out --out export",
        "evaluate --labels out/assignments.jsonl --assignments out",
        "doctor --catalog out/catalog.db",
    ]
    unused = {"torch", "faust", "aiokafka", "confluent_kafka", "pymilvus", "tritonclient", "grpc", "psycopg", "pandas"}
    script = (
        "import sys; from offermatch.cli.main import app;"
        f"[app(each.split(), standalone_mode=False) for each in {commands}];"
        "import offermatch.services.api, offermatch.services.web.server;"
        f"print({unused} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_a_new_catalog_path_that_ends_in_a_slash_is_a_results_folder():
    Path("products.csv").write_text(f"product_id,title\n1001,{DRILL}\n")
    run("catalog", "import", "--products", "products.csv", "--catalog", "site/")
    write_feed("feed", [offer("a", DRILL)])
    run("match", "feed", "--out", "site")
    assert [each["product_id"] for each in read_lines("site/assignments.jsonl")] == ["1001"]
