"""Whether a buyer can have an offer now. Shops say so in their own words."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path

from anyascii import anyascii

_PATTERNS = tomllib.loads(Path(__file__).with_name("unavailable.toml").read_text("utf-8"))["patterns"]
_UNAVAILABLE = re.compile("|".join(_PATTERNS))


@lru_cache(maxsize=1_024)
def in_stock(availability: str | None) -> bool:
    """True if the shop says nothing, since many feeds list only what they have."""
    return not _UNAVAILABLE.search(" ".join(re.findall("[a-z0-9]+", anyascii(availability or "").lower())))
