"""/metrics, /healthz and /readyz."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from urllib.parse import urlsplit

import orjson
from prometheus_client import MetricsHandler

from offermatch.services.domain.errors import OffermatchError
from offermatch.streams.metrics import Metrics
from offermatch.streams.topics import log
from offermatch.streams.watching.health import Health


@contextmanager
def served(address: str, metrics: Metrics, health: Health) -> Iterator[None]:
    host, _, port = address.rpartition(":")
    probes = {"/healthz": health.stuck, "/readyz": health.unready}

    class Request(MetricsHandler):
        registry = metrics.registry
        timeout = 10

        def do_GET(self) -> None:
            if not (probe := probes.get(urlsplit(self.path).path)):
                return super().do_GET()
            troubles = probe()
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if troubles else HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(orjson.dumps({"ok": not troubles, "troubles": troubles}) + b"\n")
            return None

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, request: object, client_address: object) -> None:
            if not isinstance(sys.exception(), OSError):  # as when a scraper hangs up
                log.exception("a request to %s failed", address)

    try:
        server = Server((host.strip("[]"), int(port)), Request)
    except (OSError, OverflowError) as error:
        raise OffermatchError(
            f"/metrics cannot be served on {address}: {error}", "Give --metrics a free address, or off."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
