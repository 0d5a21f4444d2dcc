"""The feeds of the shops that a project file names."""

import glob
from collections.abc import Mapping
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.feed import Feed
from offermatch.services.feeds.hints import hints_for
from offermatch.services.runtime.project_settings import Shop


def project_feeds(shops: Mapping[str, Shop]) -> list[Feed]:
    """In the file's order. Every file is found before any is read."""
    return [feed for name, shop in shops.items() for feed in _feeds_of(name, shop)]


def _feeds_of(name: str, shop: Shop) -> list[Feed]:
    columns = [*map("=".join, shop.map.items()), *(f"ignore={column}" for column in shop.ignore)]
    others = ([str(each)] if each else [] for each in (shop.currency, shop.encoding, shop.dialect))
    try:
        [hints] = hints_for([name], columns, *others)
    except OffermatchError as error:
        raise OffermatchError(f"In [shops.{name}]: {error.cause}", error.remedy) from None
    return [Feed(_latest(name, pattern), name, hints) for pattern in shop.file]


def _latest(shop: str, pattern: Path) -> Path:
    """Only * is a wildcard: brackets and question marks occur in downloads' names."""
    fitting = map(Path, glob.glob("*".join(map(glob.escape, str(pattern).split("*")))))
    # Excel keeps a lock file beside a workbook that is open.
    if not (files := [each for each in fitting if each.is_file() and not each.name.startswith("~$")]):
        raise OffermatchError(f"The shop {shop} has no file at {pattern}", "Put its export there. Nothing was changed.")
    return max(files, key=lambda each: (each.stat().st_mtime_ns, each.name))
