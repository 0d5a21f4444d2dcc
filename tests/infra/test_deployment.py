"""The deployment files, by their own tools. `infra/tools.sh` fetches those."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml
from support import ROOT, server
from typer.main import get_command
from watch_support import RULES, rules, tool

from offermatch.cli.main import app
from offermatch.services.runtime.settings import Settings

pytestmark = pytest.mark.servers

PASSWORDS = {f"{name}_PASSWORD": f"of-{name}" for name in ("POSTGRES", "MILVUS", "GRAFANA")}


def call(*command, status=0, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": os.defpath} | variables)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout or done.stderr


def compose(*flags, status=0, passwords=PASSWORDS):
    files = ["--file", ROOT / "infra/compose.yaml", "--env-file", os.devnull]
    return call(tool("docker-compose"), *files, *flags, "config", "--format", "json", status=status, **passwords)


def assert_understood(arguments, variables):
    """By the command itself, so that a renamed flag or setting shows here."""
    name, *flags = arguments
    get_command(app).commands[name].make_context(name, flags)
    ours = {each.removeprefix("OFFERMATCH_").lower() for each in variables if each.startswith("OFFERMATCH_")}
    assert ours <= Settings.model_fields.keys()


def test_each_alert_fires_and_keeps_quiet_when_all_is_well():
    cases = RULES.with_suffix(".test.yaml")
    call(tool("promtool"), "check", "config", RULES.with_name("prometheus.yaml"))
    call(tool("promtool"), "test", "rules", cases)
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == {r["alert"] for r in rules() if "alert" in r}


@pytest.mark.parametrize(("flags", "triton"), [((), "triton"), (("--profile", "gpu"), "triton-gpu")])
def test_compose_has_one_triton_pinned_images_and_no_port_beyond_loopback(flags, triton):
    services = json.loads(compose(*flags))["services"]
    assert services.keys() & {"triton", "triton-gpu"} == {triton}
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert all(re.search(r":v?\d+\.\d+", each["image"]) for each in services.values() if "build" not in each)
    mounted = [v["source"] for each in services.values() for v in each.get("volumes", ()) if v["type"] == "bind"]
    built = [
        Path(each["build"]["context"], each["build"]["dockerfile"]) for each in services.values() if "build" in each
    ]
    assert all(map(os.path.exists, mounted + built))
    assert all("\nUSER 10001" in each.read_text() for each in built)
    for name in ("worker", "serve", "triton-repository"):
        assert_understood(services[name]["command"], services[name]["environment"])


def test_the_etcd_in_milvus_compacts():
    milvus = json.loads(compose())["services"]["milvus"]
    inside = Path(milvus["environment"]["ETCD_CONFIG_PATH"])
    [folder] = (each["source"] for each in milvus["volumes"] if each["target"] == str(inside.parent))
    settings = yaml.safe_load(Path(folder, inside.name).read_text())
    assert settings["auto-compaction-mode"] == "revision"
    assert int(settings["auto-compaction-retention"]) > 0
    # The local stack's Milvus has the same file. Its etcd shows that the file was read.
    with urlopen(server("MILVUS").replace("19530", "2379") + "/metrics") as reply:
        [quota] = re.findall(r"^etcd_server_quota_backend_bytes (.+)", reply.read().decode(), re.MULTILINE)
    assert float(quota) == settings["quota-backend-bytes"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_compose_has_no_default_password(missing):
    assert missing in compose(status=1, passwords=PASSWORDS | {missing: ""})


def test_the_kubernetes_manifests_fit_its_schemas_and_confine_every_pod():
    built = call(tool("kustomize"), "build", ROOT / "infra/kubernetes")
    Path("built.yaml").write_text(built)
    call(Path(sys.executable).with_name("kubernetes-validate"), "--strict", "built.yaml")
    objects = list(yaml.safe_load_all(built))
    [settings] = (each for each in objects if each["kind"] == "ConfigMap")
    pods = {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]
        for each in objects
        if "template" in each.get("spec", ())
    }
    assert pods.keys() == {"worker", "serve", "triton"}
    assert not any(each["kind"] == "Secret" or "type" in each.get("spec", ()) for each in objects)
    for pod in pods.values():
        [main] = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert main.keys() >= {"startupProbe", "livenessProbe", "readinessProbe", "resources"}
        [ours] = (each for each in (main, *pod.get("initContainers", ())) if "args" in each)
        assert ours["envFrom"] == [{"configMapRef": {"name": settings["metadata"]["name"]}}]
        assert_understood(ours["args"], [*settings["data"], *(each["name"] for each in ours.get("env", ()))])
