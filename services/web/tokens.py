"""The file of reviewers: JSON, from each name to the SHA-256 of its token. Tokens are random, so that is enough."""

import hashlib
import re
import secrets
from pathlib import Path

import filelock
import msgspec

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.results import replacing

LONGEST_NAME = 60
_NAME = re.compile(rf"[^\x00-\x1f\x7f-\x9f]{{1,{LONGEST_NAME}}}")
NAME_RULE = f"A name has 1 to {LONGEST_NAME} characters, on one line."


def reviewer_name(text: str | None) -> str | None:
    """None if it cannot be one."""
    return name if _NAME.fullmatch(name := (text or "").strip()) else None


def digest(token: str) -> str:
    return hashlib.sha256(token.strip().encode()).hexdigest()


def read_reviewers(path: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, str])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        cause = f"The reviewers in {path} cannot be read: {error}"
        raise OffermatchError(cause, "Make the file with `offermatch reviewer add NAME`.") from None


def add_reviewer(path: Path, name: str) -> str:
    """Returns the token, which replaces any that the name had."""
    if reviewer_name(name) != name:
        raise OffermatchError(f"{name!r} cannot name a reviewer", NAME_RULE)
    token = f"om_{secrets.token_urlsafe(32)}"
    with filelock.FileLock(f"{path}.lock"):
        _write(path, (read_reviewers(path) if path.exists() else {}) | {name: digest(token)})
    return token


def remove_reviewer(path: Path, name: str) -> None:
    with filelock.FileLock(f"{path}.lock"):
        reviewers = read_reviewers(path)
        if reviewers.pop(name, None) is None:
            raise OffermatchError(f"{path} has no reviewer {name}", "See `offermatch reviewer list`.")
        _write(path, reviewers)


def _write(path: Path, reviewers: dict[str, str]) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(reviewers)) + b"\n")
