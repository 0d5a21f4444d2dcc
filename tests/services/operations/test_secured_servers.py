"""The commands against a second stack, in which every server asks for TLS and for proof of who is calling."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from kafka_rights import SHOP, UNABLE_TO_READ_BACK, unsigned_token
from support import DRILL, OFFERMATCH, ROOT, eventually, offer, server, write_feed

pytestmark = pytest.mark.servers

STACK = ROOT / "infra/stack/stack.sh"
WRONG = "not-the-password"
SET_MILVUS_PASSWORD = """
import sys, pymilvus
client = pymilvus.MilvusClient("https://127.0.0.1:19530", token="root:Milvus", server_pem_path=sys.argv[1])
client.update_password("root", "Milvus", sys.argv[2])
"""
PRINT_OUTCOMES = """
import kafka_support
from offermatch.services.runtime.settings import load_settings
from offermatch.streams.topics import Cluster
print(*(each["outcome"] for each in kafka_support.read_topic(Cluster.of(load_settings()), "decisions")))
"""
BESIDE_A_TOKEN_SERVER = """
import http.server, json, pathlib, subprocess, sys, threading
class Request(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": pathlib.Path("jwt").read_text()}).encode())
threading.Thread(target=http.server.HTTPServer(("127.0.0.1", 21080), Request).serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[1:]))
"""


class Secured:
    def __init__(self, data):
        self.keys = data / "keys"
        self.stack = {"STACK_DATA": str(data), "STACK_SECURE": "1", "STACK_TRITON_MODELS": server("TRITON_REPOSITORY")}

    @property
    def password(self):
        return (self.keys / "password").read_text().strip()

    def settings(self, ca="ca.pem", password=None, kafka_user="offermatch"):
        ca, password = self.keys / ca, password or self.password
        kafka = {"security.protocol": "SASL_SSL", "sasl.mechanism": "SCRAM-SHA-512", "sasl.username": kafka_user}
        Path("token").write_text(f"root:{password}\n")
        values = {
            "kafka": "127.0.0.1:9094",
            "kafka_options": json.dumps(kafka | {"ssl.ca.location": str(ca)}),
            "kafka_password": password,
            "triton": "127.0.0.1:8001",
            "triton_ca": ca,
            "triton_certificate": self.keys / "client.pem",
            "triton_key": self.keys / "client.key",
            "milvus": "https://127.0.0.1:19530",
            "milvus_ca": ca,
            "milvus_token_file": "token",
            "catalog": f"postgresql://offermatch:{password}@127.0.0.1/offermatch?sslmode=verify-full&sslrootcert={ca}",
            "metrics": "off",
        }
        return {f"OFFERMATCH_{name.upper()}": str(value) for name, value in values.items()}

    def start(self, settings, *command):
        environment = os.environ | self.stack | settings
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([STACK, "run", *command], env=environment, **output)

    def finish(self, process, status=0):
        try:
            output, _ = process.communicate(timeout=120)
        finally:
            process.kill()
        assert process.returncode == status, output
        assert not [each for each in (self.password, WRONG, "Traceback", "PRIVATE KEY") if each in output], output
        return output

    def run(self, settings, *arguments, status=0):
        return self.finish(self.start(settings, OFFERMATCH, *arguments), status)


@pytest.fixture(scope="module")
def secured(triton):
    # PostgreSQL runs as another user, who cannot enter pytest's folders.
    data = Path(tempfile.mkdtemp(prefix="offermatch-secured-", dir="/var/tmp"))
    data.chmod(0o755)
    stack = Secured(data)
    try:
        subprocess.run([STACK, "up"], env=os.environ | stack.stack, check=True)
        stack.finish(stack.start({}, sys.executable, "-c", SET_MILVUS_PASSWORD, stack.keys / "ca.pem", stack.password))
        stack.finish(stack.start({}, sys.executable, ROOT / "tests/kafka_rights.py", stack.password))
        yield stack
    finally:
        subprocess.run([STACK, "down"], env=os.environ | stack.stack, check=True)
        shutil.rmtree(data, ignore_errors=True)


def failures(output):
    return {line.split()[1]: line for line in output.splitlines() if line.startswith("FAILED")}


def test_a_worker_with_the_documented_rights_matches_through_four_secured_servers_and_keeps_its_guards(secured):
    settings, shop = secured.settings(kafka_user="worker"), secured.settings(kafka_user=SHOP)
    secured.run(settings, "doctor")
    secured.run(secured.settings(), "publish", write_feed("feed", [offer("a", DRILL)]))
    secured.run(shop, "publish", f"{SHOP}=feed", "--shop-topic")
    assert "authorization failed" in secured.run(shop, "publish", "feed", status=1).lower()
    # With librdkafka's own account of its settings and of logging in.
    talkative = json.loads(settings["OFFERMATCH_KAFKA_OPTIONS"]) | {"debug": "conf,security"}
    with open("log", "w") as log:
        environment = os.environ | secured.stack | settings | {"OFFERMATCH_KAFKA_OPTIONS": json.dumps(talkative)}
        worker = subprocess.Popen([STACK, "run", OFFERMATCH, "worker"], env=environment, stderr=log)
    try:
        eventually(lambda: "takes the leader role index" in Path("log").read_text() or worker.poll() is not None)
        extraction = ("env", f"--chdir={ROOT / 'tests'}", sys.executable, "-c", PRINT_OUTCOMES)
        del settings["OFFERMATCH_MILVUS_TOKEN_FILE"]
        eventually(lambda: secured.finish(secured.start(settings, *extraction)).split() == ["new", "match"])
        worker.terminate()
        assert worker.wait(60) == 0
    finally:
        worker.kill()
    logged = Path("log").read_text()
    assert "sasl.password" in logged
    assert secured.password not in logged
    assert "at most 10 vectors in a search; at most 1,024 hits" in secured.run(secured.settings(), "doctor")
    assert not re.search(r" (WARNING|ERROR) ", logged)

    settings = secured.settings(kafka_user="worker")
    assert "Kafka has them" in secured.run(settings, "catalog", "republish")
    assert "ids would all change" in secured.run(settings, "worker", "--catalog", "lost.db", status=1)


def test_a_worker_that_cannot_read_the_output_topics_refuses_to_start(secured):
    output = secured.run(secured.settings(kafka_user=UNABLE_TO_READ_BACK), "worker", "--catalog", "new.db", status=1)
    assert "Give this user Read on offermatch.decisions and offermatch.products" in output
    output = secured.run(secured.settings(kafka_user=UNABLE_TO_READ_BACK), "doctor", status=1)
    assert "lacks Read on offermatch.decisions, Read on offermatch.products." in failures(output)["rights"]


def test_a_token_from_a_file_or_from_openid_connect_logs_in(secured):
    trust = {"ssl.ca.location": str(secured.keys / "ca.pem")}
    settings = {"OFFERMATCH_KAFKA": "127.0.0.1:9094", "OFFERMATCH_KAFKA_OPTIONS": json.dumps(trust)}
    feed, from_file = write_feed("feed", [offer("a", DRILL)]), settings | {"OFFERMATCH_KAFKA_TOKEN_FILE": "jwt"}
    Path("jwt").write_text(expired := unsigned_token(SHOP, -60))
    refusal = secured.run(from_file, "publish", f"{SHOP}={feed}", "--shop-topic", status=1)
    assert ("invalid_token" in refusal, expired in refusal) == (True, False)
    Path("jwt").write_text(unsigned_token(SHOP, 600))
    secured.run(from_file, "publish", f"{SHOP}={feed}", "--shop-topic")

    oidc = {"method": "oidc", "client.id": SHOP, "client.secret": WRONG, "token.endpoint.url": "http://127.0.0.1:21080"}
    options = {"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER", "sasl": {"oauthbearer": oidc}}
    settings["OFFERMATCH_KAFKA_OPTIONS"] = json.dumps(trust | options)
    command = sys.executable, "-c", BESIDE_A_TOKEN_SERVER, OFFERMATCH, "publish", f"{SHOP}={feed}", "--shop-topic"
    secured.finish(secured.start(settings, *command))
    Path("jwt").write_text("no token")
    assert "OAUTHBEARER token" in secured.finish(secured.start(settings, *command), status=1)


def test_doctor_names_each_wrong_password(secured):
    failed = failures(secured.run(secured.settings(password=WRONG), "doctor", status=1))
    assert failed.keys() == {"kafka", "index", "catalog"}
    assert "invalid credentials" in failed["kafka"]
    assert "milvus_token" in failed["index"]
    assert "password authentication failed" in failed["catalog"]


def test_doctor_trusts_no_server_that_a_stranger_vouches_for(secured):
    failed = failures(secured.run(secured.settings(ca="stranger.pem"), "doctor", status=1))
    assert failed.keys() == {"kafka", "encoder", "index", "catalog"}
    assert all("certificate" in line.lower() for line in failed.values()), failed


@pytest.mark.parametrize("command", [["worker"], ["publish", "feed"]], ids=["worker", "publish"])
def test_a_wrong_kafka_password_ends_a_command(secured, command):
    write_feed("feed", [offer("a", DRILL)])
    output = secured.run(secured.settings() | {"OFFERMATCH_KAFKA_PASSWORD": WRONG}, *command, status=1)
    assert "Authentication failed" in output
    assert "kafka_password" in output


def test_a_wrong_milvus_token_ends_a_workers_start(secured):
    settings = secured.settings()
    Path("token").write_text(f"root:{WRONG}")
    assert "milvus_token" in secured.run(settings, "worker", status=1)
