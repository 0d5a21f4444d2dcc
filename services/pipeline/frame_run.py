"""The matcher on a frame: its rows as messages, and where each row's offer is afterwards."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from offermatch.schemas.events import Origin
from offermatch.services.bisecting import Settled
from offermatch.services.catalog.reading_views import placements
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, Update
from offermatch.services.domain.ports import Catalog
from offermatch.services.feeds.files import Tallies, messages
from offermatch.services.feeds.frames import FrameFeed
from offermatch.services.feeds.hints import hints_for

_FRAME = "The frame"
_MAP_IN_PYTHON = 'In Python, write --map FIELD=COLUMN as columns={"FIELD": "COLUMN"}.'
_AT_ONCE = 2_048


class Placed(NamedTuple):
    product_id: str | None = None
    outcome: str = "skipped"
    probability: float | None = None
    error: str | None = None


ARROW_TYPES = dict(zip(Placed._fields, ("string", "string", "double", "string"), strict=True))


def frame_messages(
    frame: Any, shop: str | None, columns: Mapping[str, str] | None, currency: str | None
) -> Iterator[Message]:
    mapped = [f"{name}={column}" for name, column in (columns or {}).items()]
    [hints] = hints_for([""], mapped, [currency] if currency else [], [])
    tallies = Tallies()
    try:
        for message in messages([FrameFeed(Path(_FRAME), shop, hints, frame=frame)], None, tallies):
            if tallies[_FRAME].guessed_shop:
                raise OffermatchError("The frame has no column that names the shop", "Add `shop`, or give shop=NAME.")
            yield message
    except OffermatchError as error:
        if "--map" in error.remedy:  # the readers speak of flags
            raise OffermatchError(error.cause, f"{error.remedy} {_MAP_IN_PYTHON}") from None
        raise


def placed_rows(count: int, settled: Iterable[Settled], catalog: Catalog) -> list[Placed]:
    """From the catalog once all is settled, since a repeat gives no decision and a later row can move an earlier."""
    placed, keys = [Placed()] * count, dict[int, str]()
    for part in settled:
        keys |= {_row(message.origin): each.key for message, each in part.batch if isinstance(each, Update)}
        for _, letter in part.refusals:
            placed[_row(letter.origin)] = Placed(outcome="dead_letter", error=letter.detail)
            keys.pop(_row(letter.origin), None)
    for some in batched(keys.items(), _AT_ONCE):
        found = placements(catalog, {key for _, key in some})
        for row, key in some:
            placed[row] = Placed(*found[key]) if key in found else Placed(outcome="removed")
    return placed


def _row(origin: Origin) -> int:
    return (origin.line or 1) - 1
