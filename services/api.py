"""The embedded matcher, for Python programs. Only the names in `__all__` are kept stable."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from offermatch.schemas.events import DeadLetter, Origin
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import REFERENCE_SHOP, Message, offer_key
from offermatch.services.feeds.converting import as_message
from offermatch.services.feeds.files import Feed, updates
from offermatch.services.feeds.hints import hints_for
from offermatch.services.indexer import Indexer
from offermatch.services.pipeline.folder import matcher_in, results_in
from offermatch.services.pipeline.synchronous import Results, SynchronousDriver
from offermatch.services.relay import Relay
from offermatch.services.runtime.settings import Settings, load_settings

__all__ = ["Matcher", "OffermatchError", "Results", "read_feed"]

OfferName = tuple[str, str]  # a shop and an offer id


class Matcher:
    """Owns a folder like that of `offermatch match --out`, until it is closed. Use it from one thread at a time."""

    def __init__(self, folder: str | os.PathLike[str], **settings: Any) -> None:
        """The keywords are the settings, such as `policy`, `model` and `catalog`."""
        if unknown := settings.keys() - Settings.model_fields.keys() - {"config"}:
            raise OffermatchError(f"There is no setting {min(unknown)}", "See docs/settings.md.")
        loaded = load_settings(**settings)
        with ExitStack() as stack:
            self._matcher = stack.enter_context(matcher_in(Path(folder), loaded))
            self._sink = stack.enter_context(results_in(Path(folder), self._matcher))
            self._driver = SynchronousDriver(self._matcher, loaded.batch_size)
            self._follow()
            self._open: ExitStack | None = stack.pop_all()

    def match(self, offers: Iterable[Mapping[str, Any]]) -> Results:
        """New, changed and deleted offers, as offer messages. Many in one call are much faster than one in each."""
        if isinstance(offers, Mapping):
            raise OffermatchError("`match` was given one offer", "Give it a list of offers.")
        return self._apply(Message(_encoded(each), Origin(line=line)) for line, each in enumerate(offers, start=1))

    def judge(self, left: OfferName, right: OfferName, same: bool | None, reviewer: str) -> Results:
        """A person's verdict, or with None its retraction. Raises OffermatchError if it cannot stand."""
        verdict = Verdict(OfferReference(*left), OfferReference(*right), same, reviewer)
        results = self._apply([Message(_encoded(verdict), Origin(), verdict=True)])
        if results.dead_letters:
            raise OffermatchError(f"The verdict is refused: {results.dead_letters[0].detail}", "Nothing was changed.")
        return results

    def product_of(self, shop: str, offer_id: str) -> str | None:
        """The id of the offer's product as it is now; None if the catalog has no such offer."""
        self._require_open()
        key = offer_key(shop, offer_id)
        stored = self._matcher.catalog.offers([key]).get(key)
        return stored.product_id if stored and shop != REFERENCE_SHOP else None

    def close(self) -> None:
        """Saves the index and writes the result files. Every call before it was already durable."""
        stack, self._open = self._open, None
        if stack:
            stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if not self._open:
            raise OffermatchError("This matcher is closed", "Make a new one on the same folder.")

    def _apply(self, messages: Iterable[Message]) -> Results:
        self._require_open()
        return self._driver.apply(messages, self._follow)

    def _follow(self) -> None:
        matcher = self._matcher
        Indexer(matcher.catalog, matcher.index, matcher.step).catch_up()
        relay = Relay(matcher.catalog, self._sink, matcher.step)
        while relay.advance():
            pass


def read_feed(
    path: str | os.PathLike[str],
    shop: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    currency: str | None = None,
    encoding: str | None = None,
    dialect: str | os.PathLike[str] | None = None,
    on_bad_row: Callable[[DeadLetter], None] | None = None,
) -> Iterator[dict[str, Any]]:
    """A feed's offers, as `offermatch convert` gives them. With no `on_bad_row`, a bad row raises OffermatchError."""
    mapped = [f"{name}={column}" for name, column in (columns or {}).items()]
    [hints] = hints_for([""], mapped, *([os.fspath(each)] if each else [] for each in (currency, encoding, dialect)))
    for update in updates([Feed(Path(path), shop, hints)], on_bad_row or _raise):
        yield msgspec.json.decode(as_message(update))


def _raise(letter: DeadLetter) -> None:
    raise OffermatchError(f"{letter.origin.file}, line {letter.origin.line}: {letter.detail}", "Give on_bad_row.")


def _plain(value: object) -> object:
    if isinstance(value, np.generic):  # as a table's cells often are
        return value.item()
    raise TypeError


_ENCODER = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")


def _encoded(value: object) -> bytes:
    try:
        return _ENCODER.encode(dict(value) if isinstance(value, Mapping) else value)
    except (TypeError, ValueError, RecursionError):
        return ascii(value).encode()  # it becomes a dead letter that shows it
