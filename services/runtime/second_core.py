"""Work in a process of its own, since Python runs one thread at a time. This file is also that process."""

import gc
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import msgspec

from offermatch.services.attributes.extractor import Reader
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Offer, Reading
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.scouting import Errand, Report, Scout

WORTH_SENDING = 200  # offers
_SIZE_BYTES = 4

Reply = TypeVar("Reply")


class Outfit(msgspec.Struct):
    model: str
    vocabulary: list[str]
    catalog: str | None = None  # given, it also scouts


class SecondCore:
    """The process starts with the first large batch. Until it is ready, and if it ever fails, `own` does the work."""

    def __init__(self, own: Reader, outfit: Outfit) -> None:
        self._own, self.outfit = own, outfit
        self._process: subprocess.Popen[bytes] | None = None
        self._free = threading.Lock()
        self._free.acquire()

    def start(self) -> threading.Thread:
        """The thread ends once the process is ready."""
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        (outfitting := threading.Thread(target=self._exchange, args=[self.outfit], daemon=True)).start()
        return outfitting

    def read(self, offers: Sequence[Offer]) -> list[Reading]:
        if len(offers) < WORTH_SENDING:
            return self._own.read(offers)
        if not self._process:
            self.start()
        return self._ask(offers, list[Reading]) or self._own.read(offers)

    def scout(self, errand: Errand) -> Report | None:
        return self._ask(errand, Report)

    def _ask(self, request: object, kind: type[Reply]) -> Reply | None:
        reply = self._free.acquire(blocking=False) and self._exchange(request)
        return msgspec.msgpack.decode(reply, type=kind) if reply else None

    def _exchange(self, request: object) -> bytes:
        """Frees the process for the next request only if it answers."""
        process = cast(Any, self._process)
        with suppress(OSError, ValueError):
            _send(process.stdin, request)
            if reply := _receive(process.stdout):
                self._free.release()
                return reply
        return b""

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError), self._process:
                pass


def _send(pipe: IO[bytes], content: object) -> None:
    packed = msgspec.msgpack.encode(content)
    pipe.write(len(packed).to_bytes(_SIZE_BYTES) + packed)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    """Empty once the other side has gone."""
    size = int.from_bytes(pipe.read(_SIZE_BYTES))
    return packed if len(packed := pipe.read(size)) == size else b""


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    outfit = msgspec.msgpack.decode(_receive(requests), type=Outfit)
    model = Model.load(Path(outfit.model))
    extractor = model.extractor(Vocabulary(list(map(Path, outfit.vocabulary))))
    scout = Scout(model, outfit.catalog, extractor) if outfit.catalog else None
    gc.freeze()
    _send(replies, "ready")
    while packed := _receive(requests):
        request = msgspec.msgpack.decode(packed, type=list[Offer] | Errand)
        _send(replies, (scout and scout(request)) if isinstance(request, Errand) else extractor.read(request))


if __name__ == "__main__":
    gc.set_threshold(100_000)
    _serve(sys.stdin.buffer, sys.stdout.buffer)
