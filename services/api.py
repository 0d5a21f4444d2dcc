"""The embedded matcher, for Python programs. Only the names in `__all__` are kept stable."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import msgspec

from offermatch.schemas.events import DeadLetter, Origin
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.catalog.reading_views import open_questions, placements
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, offer_key
from offermatch.services.domain.questions import Kind
from offermatch.services.feeds.converting import as_message
from offermatch.services.feeds.files import Feed, updates
from offermatch.services.feeds.frames import is_frame, plain_value, rereadable, with_columns
from offermatch.services.feeds.hints import hints_for
from offermatch.services.indexer import Indexer
from offermatch.services.interpreter import tuned_for_batches
from offermatch.services.maintenance.shadowing import shadow_of
from offermatch.services.pipeline.driver import Driver, Results
from offermatch.services.pipeline.folder import matcher_in, results_in, settings_for
from offermatch.services.pipeline.frame_run import ARROW_TYPES, frame_messages, placed_rows
from offermatch.services.pipeline.pool import worker_pool
from offermatch.services.relay import Relay
from offermatch.services.runtime.settings import Settings, load_settings
from offermatch.services.web.lookup import LookUp, look_up
from offermatch.services.web.problems import Problem

__all__ = ["LookUp", "Matcher", "OffermatchError", "Question", "Results", "read_feed"]

OfferName = tuple[str, str]  # a shop and an offer id
Frame = TypeVar("Frame")


class Question(msgspec.Struct):
    """Are these two offers the same? `judge(question.left, question.right, ...)` answers it."""

    kind: Kind
    probability: float
    left: OfferName
    right: OfferName
    left_title: str
    right_title: str


class Matcher:
    """Owns a folder like that of `offermatch match --out`, until it is closed. Use it from one thread at a time."""

    def __init__(
        self, folder: str | os.PathLike[str], *, shadow: str | os.PathLike[str] | None = None, **settings: Any
    ) -> None:
        """The keywords are the settings, such as `policy`, `model` and `catalog`.

        With `shadow`, it starts from that catalog or folder, and leaves it as it is.
        """
        if unknown := settings.keys() - Settings.model_fields.keys() - {"config"}:
            raise OffermatchError(f"There is no setting {min(unknown)}", "See docs/settings.md.")
        loaded = load_settings(**settings)
        with ExitStack() as stack:
            if shadow:
                loaded = stack.enter_context(shadow_of(os.fspath(shadow), Path(folder), loaded))
            self._matcher = stack.enter_context(matcher_in(Path(folder), loaded))
            self._sink = stack.enter_context(results_in(Path(folder), self._matcher))
            pool = stack.enter_context(worker_pool(self._matcher, settings_for(Path(folder), loaded)))
            self._driver = Driver(self._matcher, loaded, pool)
            self._follow()
            # A program that never closes it still gets its result files, before the interpreter takes itself apart.
            self._close = weakref.finalize(self, stack.pop_all().close)

    def match(
        self,
        offers: Iterable[Mapping[str, Any]] | Any,
        shop: str | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        currency: str | None = None,
    ) -> Results:
        """New, changed and deleted offers, as offer messages or as a frame. Many in one call are much faster.

        The other arguments are for a frame, and are those of `read_feed`.
        """
        if is_frame(offers):
            return self._apply(frame_messages(offers, shop, columns, currency))
        if isinstance(offers, Mapping):
            raise OffermatchError("`match` was given one offer", "Give it a list of offers.")
        if isinstance(offers, str | os.PathLike) or hasattr(type(offers), "columns"):
            remedy = "Give a file to `read_feed` first, and collect a lazy frame."
            raise OffermatchError(f"`match` cannot take a {type(offers).__name__}", remedy)
        if shop or columns or currency:
            raise OffermatchError("`shop`, `columns` and `currency` are for frames", "Put them in each offer.")
        return self._apply(Message(_encoded(each), Origin(line=line)) for line, each in enumerate(offers, start=1))

    def assign(
        self,
        frame: Frame,
        shop: str | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        currency: str | None = None,
        prefix: str = "",
    ) -> Frame:
        """Matches a frame, and returns it with the columns `product_id`, `outcome`, `probability` and `error`."""
        self._require_open()
        if not is_frame(frame):
            remedy = "Give a pandas or Polars frame or an Arrow table, and collect a lazy one."
            raise OffermatchError(f"`assign` cannot take a {type(frame).__name__}", remedy)
        table, names = rereadable(frame)
        if taken := [prefix + name for name in ARROW_TYPES if prefix + name in names]:
            raise OffermatchError(f"The frame has a column {taken[0]} already", 'Give a prefix, as in prefix="new_".')
        settled = self._driver.settled(frame_messages(table, shop, columns, currency), self._follow)
        with tuned_for_batches():
            placed = placed_rows(len(table), (part for each in settled for part in each.settled), self._matcher.catalog)
        added = {prefix + name: (kind, [getattr(each, name) for each in placed]) for name, kind in ARROW_TYPES.items()}
        return cast(Frame, with_columns(table, added))

    def look_up(self, offer: str | Mapping[str, Any]) -> LookUp:
        """The products that a title, or an offer with no id, would compete for. Nothing is written."""
        self._require_open()
        try:
            fields = msgspec.json.decode(_encoded({"title": offer} if isinstance(offer, str) else offer), type=dict)
            return look_up(self._matcher, fields)
        except msgspec.DecodeError:
            raise OffermatchError("The offer cannot be read", "Give a title, or a dict of plain values.") from None
        except Problem as problem:
            raise OffermatchError(problem.detail.rstrip("."), "Fix that field, and call it again.") from None

    def questions(self, limit: int | None = None) -> list[Question]:
        """What waits for a person, the likeliest match first. Nothing is written, and none is leased."""
        self._require_open()
        return [
            Question(
                row["kind"],
                row["probability"],
                (row["shop"], row["offer_id"]),
                (row["other_shop"], row["other_offer_id"]),
                row["title"],
                row["other_title"],
            )
            for row in open_questions(self._matcher.catalog, limit)
        ]

    def judge(self, left: OfferName, right: OfferName, same: bool | None, reviewer: str) -> Results:
        """A person's verdict, or with None its retraction. Raises OffermatchError if it cannot stand."""
        verdict = Verdict(_reference(left), _reference(right), same, reviewer)
        results = self._apply([Message(_encoded(verdict), Origin(), verdict=True)])
        if results.dead_letters:
            raise OffermatchError(f"The verdict is refused: {results.dead_letters[0].detail}", "Nothing was changed.")
        return results

    def product_of(self, shop: str, offer_id: str) -> str | None:
        """The id of the offer's product as it is now; None if the catalog has no such offer, or it is unmatched."""
        self._require_open()
        key = offer_key(shop, offer_id)
        placed = placements(self._matcher.catalog, [key]).get(key)
        return placed[0] if placed else None

    def close(self) -> None:
        """Saves the index and writes the result files. Every call before it was already durable."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if not self._close.alive:
            raise OffermatchError("This matcher is closed", "Make a new one on the same folder.")

    def _apply(self, messages: Iterable[Message]) -> Results:
        self._require_open()
        with tuned_for_batches():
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


def _reference(name: OfferName) -> OfferReference:
    if isinstance(name, str | Mapping) or not isinstance(name, Sized) or len(name) != 2:
        raise OffermatchError(f"{name!r} names no offer", 'Give its shop and its id, as in ("volt", "1").')
    return OfferReference(*name)


def _raise(letter: DeadLetter) -> None:
    raise OffermatchError(f"{letter.origin.file}, line {letter.origin.line}: {letter.detail}", "Give on_bad_row.")


def _plain(value: object) -> object:
    if (plain := plain_value(value)) is value:
        raise TypeError
    return plain


_ENCODER = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")


def _encoded(value: object) -> bytes:
    try:
        return _ENCODER.encode(dict(value) if isinstance(value, Mapping) else value)
    except (TypeError, ValueError, RecursionError):
        return ascii(value).encode()  # it becomes a dead letter that shows it
