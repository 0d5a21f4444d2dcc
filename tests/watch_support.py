"""The dashboards and rules as data, a worker's endpoint, and a real Prometheus."""

import json
import os
import shutil
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager, suppress

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from support import ROOT, eventually

RULES = ROOT / "infra/prometheus/alerts.yaml"
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def tool(name):
    found = shutil.which(name, path=f"{ROOT / 'build/tools/bin'}{os.pathsep}{os.environ['PATH']}")
    return found or pytest.fail(f"This test needs {name}: run infra/tools.sh.")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def panel_queries():
    return [
        (f"{path.stem}: {panel['title']}: {target['refId']}", target["expr"])
        for path in sorted(ROOT.glob("dashboards/*.json"))
        for panel in json.loads(path.read_text())["panels"]
        for target in panel["targets"]
    ]


def rules():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def troubles(address, probe="readyz"):
    try:
        reply = _open(f"http://{address}/{probe}")
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        found = json.load(reply)["troubles"]
        assert reply.status == (503 if found else 200)
    return found


def scrape(address, name):
    """A metric's values, by its first label."""
    with _open(f"http://{address}/metrics") as reply:
        samples = [each for family in text_string_to_metric_families(reply.read().decode()) for each in family.samples]
    return {next(iter(each.labels.values()), None): each.value for each in samples if each.name == f"offermatch_{name}"}


@contextmanager
def prometheus(folder, targets):
    """Yields a function from a query to its values. It scrapes every second."""
    job = {"job_name": "offermatch", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (folder / "prometheus.yaml").write_text(json.dumps({"scrape_configs": [job], "rule_files": [str(RULES)]}))
    address = free_address()
    flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=series", f"--web.listen-address={address}"]

    def query(expression):
        with _open(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}") as reply:
            return [float(each["value"][1]) for each in json.load(reply)["data"]["result"]]

    def answers():
        assert process.poll() is None, "Prometheus has ended"
        with suppress(OSError):
            return query("vector(1)")

    with subprocess.Popen([tool("prometheus"), *flags, "--log.level=error"], cwd=folder) as process:
        try:
            eventually(answers)
            yield query
        finally:
            process.kill()
