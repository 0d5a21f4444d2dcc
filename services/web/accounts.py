"""Who holds a token or a session, and who has guessed too often."""

import math
import secrets
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from offermatch.services.web.problems import Problem
from offermatch.services.web.tokens import digest, read_reviewers

SESSION_SECONDS = 12 * 3600
SESSIONS_EACH = 20
MOST_FAILURES = 10  # from one address
FAILURE_SECONDS = 60
REMEMBERED_FAILURES = 10_000


class _Session(NamedTuple):
    digest: str  # of the token that began it, so that it ends with the token
    ends: float


class Accounts:
    """For the event loop's thread alone."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._path, self._clock = path, clock
        self._version: object = None
        self._names: dict[str, str] = {}  # by digest
        self._sessions: dict[str, _Session] = {}
        self._failures = deque[tuple[float, str]](maxlen=REMEMBERED_FAILURES)
        self._reread()

    def __len__(self) -> int:
        return len(self._names)

    def holder(self, token: str, address: str) -> str:
        """Raises if the token is wrong, or if this address has lately sent too many that were."""
        now = self._clock()
        while self._failures and self._failures[0][0] <= now - FAILURE_SECONDS:
            self._failures.popleft()
        if len(own := [at for at, each in self._failures if each == address]) >= MOST_FAILURES:
            wait = str(math.ceil(own[0] + FAILURE_SECONDS - now))
            raise Problem(429, f"Too many wrong tokens. Try again in {wait} seconds.", Retry_After=wait)
        if name := self._name(digest(token)):
            return name
        self._failures.append((now, address))
        raise Problem(401, "That token is not known.", WWW_Authenticate="Bearer")

    def sign_in(self, token: str, address: str) -> str:
        """Returns the session's secret."""
        self.holder(token, address)
        own, secret = digest(token), secrets.token_urlsafe(32)
        for oldest in [key for key, each in self._sessions.items() if each.digest == own][: 1 - SESSIONS_EACH]:
            self.sign_out(oldest)
        self._sessions[secret] = _Session(own, self._clock() + SESSION_SECONDS)
        return secret

    def signed_in(self, secret: str) -> str | None:
        session = self._sessions.get(secret)
        return self._name(session.digest) if session and session.ends > self._clock() else None

    def sign_out(self, secret: str) -> None:
        self._sessions.pop(secret, None)

    def _name(self, digested: str) -> str | None:
        self._reread()
        return self._names.get(digested)

    def _reread(self) -> None:
        """A reviewer who is removed is out at once. While the file cannot be read, this raises, and all are."""
        status = self._path.stat() if self._path.exists() else None
        if not status or (status.st_ino, status.st_mtime_ns) != self._version:
            self._names = {digested: name for name, digested in read_reviewers(self._path).items()}
            self._version = status and (status.st_ino, status.st_mtime_ns)
