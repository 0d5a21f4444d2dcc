"""The part of Schema Registry's REST API that Confluent's serializers and a worker use, and Debezium's records."""

import json
import threading
import uuid
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from support import ROOT

PASSWORD = "reader:s3cret-of-the-registry"
VOLT = {
    "shop": "volt",
    "currency": "EUR",
    "fields": {
        "offer_id": "sku",
        "title": "name",
        "gtin": "ean",
        "description": "body",
        "updated_at": "modified",
        "deleted": "archived",
        "attributes": "extra",
        "attributes.colour": "colour",
    },
}


def debezium_records(name):
    lines = map(json.loads, (ROOT / f"tests/data/debezium/{name}.jsonl").read_text().splitlines())
    return [tuple(each and json.dumps(each).encode() for each in (line["key"], line["value"])) for line in lines]


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.url, self.schemas, self.asked, self.status = f"http://127.0.0.1:{self.server_port}", [], 0, None

    def answer(self, path, body):
        match path:
            case ["subjects"]:
                return [each["subject"] for each in self.schemas]
            case ["subjects", subject, *versions] if body:
                found = self._find(subject=subject, schema=body["schema"])
                return found or (self._register(subject, body) if versions else None)
            case ["subjects", subject, "versions", version]:
                return self._find(subject=subject, version=int(version))
            case ["schemas", "ids", number]:
                return self._find(id=int(number))
            case ["schemas", "guids", guid]:
                return self._find(guid=guid)

    def _find(self, **wanted):
        return next((each for each in self.schemas if wanted.items() <= each.items()), None)

    def _register(self, subject, body):
        version = 1 + sum(each["subject"] == subject for each in self.schemas)
        ids = {"id": len(self.schemas) + 1, "guid": str(uuid.uuid4())}
        self.schemas.append(body | ids | {"subject": subject, "version": version})
        return self.schemas[-1]


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked += 1
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if self.headers["Authorization"] != f"Basic {b64encode(PASSWORD.encode()).decode()}":
            status, answer = 401, {"error_code": 401, "message": "Unauthorized"}
        elif status := self.server.status:
            answer = {"error_code": status, "message": "as the test says"}
        else:
            answer = self.server.answer([unquote(each) for each in urlsplit(self.path).path.split("/")[1:]], body)
            status, answer = (404, {"error_code": 40403, "message": "Not found"}) if answer is None else (200, answer)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
