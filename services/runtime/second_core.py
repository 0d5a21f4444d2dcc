"""Extraction in a process of its own, since Python runs one thread at a time. This file is also that process."""

import gc
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from offermatch.services.attributes.classifier import Cues
from offermatch.services.attributes.extractor import Extractor, Reader
from offermatch.services.attributes.tagging.tagger import Tagger
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.domain.offers import Offer, Reading

WORTH_SENDING = 200  # offers
_SIZE_BYTES = 4


class Outfit(msgspec.Struct):
    """What makes an extractor."""

    vocabulary: list[str]
    tagger: str
    cues: Cues

    def extractor(self) -> Extractor:
        return Extractor(Vocabulary(list(map(Path, self.vocabulary))), Tagger.load(Path(self.tagger)), self.cues)


class _Offloaded:
    """The process starts with the first large batch. Until it is ready, and if it ever fails, `own` does the work."""

    def __init__(self, own: Reader, outfit: Outfit) -> None:
        self._own, self._outfit = own, outfit
        self._process: subprocess.Popen[bytes] | None = None
        self._free = threading.Lock()
        self._free.acquire()

    def read(self, offers: Sequence[Offer]) -> list[Reading]:
        if len(offers) >= WORTH_SENDING:
            if not self._process:
                self.start()
            elif self._free.acquire(blocking=False) and (reply := self._ask(offers)):
                return msgspec.msgpack.decode(reply, type=list[Reading])
        return self._own.read(offers)

    def start(self) -> threading.Thread:
        """The thread ends once the process is ready."""
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        (outfitting := threading.Thread(target=self._ask, args=[self._outfit], daemon=True)).start()
        return outfitting

    def _ask(self, request: object) -> bytes:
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


@contextmanager
def on_second_core(own: Reader, outfit: Outfit, meanwhile: Callable[[], None] | None = None) -> Iterator[Reader]:
    """Given something to do meanwhile, it starts the process at once and waits for it."""
    offloaded = _Offloaded(own, outfit)
    try:
        if meanwhile:
            outfitting = offloaded.start()
            meanwhile()
            outfitting.join()
        yield offloaded
    finally:
        offloaded.close()


def _send(pipe: IO[bytes], content: object) -> None:
    packed = msgspec.msgpack.encode(content)
    pipe.write(len(packed).to_bytes(_SIZE_BYTES) + packed)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    """Empty once the other side has gone."""
    size = int.from_bytes(pipe.read(_SIZE_BYTES))
    return packed if len(packed := pipe.read(size)) == size else b""


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    extractor = msgspec.msgpack.decode(_receive(requests), type=Outfit).extractor()
    _send(replies, "ready")
    while request := _receive(requests):
        _send(replies, extractor.read(msgspec.msgpack.decode(request, type=list[Offer])))


if __name__ == "__main__":
    gc.set_threshold(100_000)
    _serve(sys.stdin.buffer, sys.stdout.buffer)
