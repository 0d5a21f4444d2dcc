"""Listening, until a signal comes."""

import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.settings import Settings
from offermatch.services.web.accounts import Accounts
from offermatch.services.web.app import create_app
from offermatch.services.web.guard import is_loopback
from offermatch.services.web.site import Site

DRAIN_SECONDS = 20


def accounts_for(settings: Settings) -> Accounts | None:
    """Raises if the address would let strangers in."""
    accounts = Accounts(settings.reviewers) if settings.reviewers else None
    if not is_loopback(settings.listen_host) and not accounts:
        raise OffermatchError(
            f"Anybody who can reach {settings.listen_host!r} could change the catalog, and no reviewer has a token",
            "Run `offermatch reviewer add NAME --reviewers FILE`, and give `serve` the same --reviewers.",
        )
    return accounts


@contextmanager
def listening(settings: Settings) -> Iterator[socket.socket]:
    host, port = settings.listen_host, settings.listen_port
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise OffermatchError(f"Cannot listen on {host}, port {port}: {error}", "Check --host and --port.") from None
    with listener:
        # Connections inherit it. Without it, a reply's body waits 40 ms for its head to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """It stops, and `run` raises, once the catalog is no longer this process's to use."""

    def __init__(self, site: Site, accounts: Accounts | None) -> None:
        app, self._site = create_app(site, accounts), site
        config = uvicorn.Config(app, ws="none", lifespan="off", log_config=None, access_log=False, server_header=False)
        config.timeout_graceful_shutdown = DRAIN_SECONDS
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or bool(self._site.ousted)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run(sockets)
        if self._site.ousted:
            raise self._site.ousted


def stop_on_signals(server: uvicorn.Server) -> None:
    """uvicorn raises its signal again once it has stopped, which would end the process before the results are out."""
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: setattr(server, "should_exit", True))
