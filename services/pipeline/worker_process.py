"""Work in a process of its own, since Python runs one thread at a time. This file is also that process."""

import gc
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from offermatch.services.attributes.extractor import Reader
from offermatch.services.domain.offers import Extraction, Offer
from offermatch.services.domain.packing import pack_extraction, unpack_extraction
from offermatch.services.domain.read_limit import ReadTooMuch, limited_reading
from offermatch.services.pipeline.ranking_ahead import AheadRanker, RankRequest, Report
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel

WORTH_SENDING = 200  # offers
_SIZE_BYTES = 4

Reply = TypeVar("Reply")


class ProcessSetup(msgspec.Struct):
    settings: dict[str, Any]  # those that reading and scoring need
    catalog: str | None = None  # given, it also ranks ahead


class WorkerProcess:
    """The process starts with the first large batch. Until it is ready, and if it ever fails, `own` does the work."""

    def __init__(self, own: Reader, setup: ProcessSetup) -> None:
        self._own, self.setup = own, setup
        self._process: subprocess.Popen[bytes] | None = None
        self._free = threading.Lock()
        self._free.acquire()

    def start(self) -> threading.Thread:
        """The thread ends once the process is ready."""
        self._socket, theirs = socket.socketpair()
        with theirs:
            command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=quiet, stderr=quiet)
        (starting := threading.Thread(target=self._exchange, args=[self.setup], daemon=True)).start()
        return starting

    def read(self, offers: Sequence[Offer]) -> list[Extraction]:
        if len(offers) < WORTH_SENDING:
            return self._own.read(offers)
        if not self._process:
            self.start()
        packed = self._ask(offers, list[bytes])
        return list(map(unpack_extraction, packed)) if packed else self._own.read(offers)

    def rank_ahead(self, rank_request: RankRequest, has_read: Callable[[], None]) -> Report | None:
        """`has_read` is called once the process needs the catalog no more."""
        return self._ask(rank_request, Report, has_read)

    def _ask(self, request: object, kind: type[Reply], halfway: Callable[[], None] | None = None) -> Reply | None:
        reply = self._free.acquire(blocking=False) and self._exchange(request, halfway)
        return msgspec.msgpack.decode(reply, type=kind | None) if reply else None

    def _exchange(self, request: object, halfway: Callable[[], None] | None = None) -> bytes:
        """Frees the process for the next request only if it answers."""
        with suppress(OSError, ValueError):
            _send(self._socket, request)
            if halfway and _receive(self._socket):
                halfway()
            if reply := _receive(self._socket):
                self._free.release()
                return reply
        return b""

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._socket.close()


def _send(peer: socket.socket, content: object) -> None:
    packed = msgspec.msgpack.encode(content)
    peer.sendall(len(packed).to_bytes(_SIZE_BYTES))
    peer.sendall(packed)


def _receive(peer: socket.socket) -> bytes:
    """Empty once the other side has gone. In one call, since a thread waits for the interpreter after each."""
    size = int.from_bytes(peer.recv(_SIZE_BYTES, socket.MSG_WAITALL))
    return packed if size and len(packed := peer.recv(size, socket.MSG_WAITALL)) == size else b""


def _serve(peer: socket.socket) -> None:
    setup = msgspec.msgpack.decode(_receive(peer), type=ProcessSetup)
    loaded = LoadedModel.load(Settings.model_validate(setup.settings))
    extractor, rank_ahead = loaded.extractor, AheadRanker(loaded, setup.catalog) if setup.catalog else None
    gc.freeze()
    _send(peer, "ready")
    while packed := _receive(peer):
        request = msgspec.msgpack.decode(packed, type=list[Offer] | RankRequest)
        if isinstance(request, RankRequest):
            assert rank_ahead
            try:
                with limited_reading(len(request.packed_profiles)):
                    _send(peer, rank_ahead(request, has_read=lambda: _send(peer, "read")))
            except ReadTooMuch:  # the batch will be halved, so it gets no report
                _send(peer, "read")
                _send(peer, None)
        else:
            _send(peer, list(map(pack_extraction, extractor.read(request))))


if __name__ == "__main__":
    gc.set_threshold(700_000)
    _serve(socket.socket(fileno=os.dup(sys.stdin.fileno())))
