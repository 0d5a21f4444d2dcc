"""Ids for products and reviews."""

import itertools
import secrets
import time
from collections.abc import Iterator


def fresh_ids() -> Iterator[str]:
    """Never reused, even after a restore. The time comes first only to keep the catalog's indexes compact."""
    stem = f"{time.time_ns() // 1_000_000:011x}{secrets.token_hex(4)}"
    return (f"{stem}{count:03x}" for count in itertools.count())
