"""Another encoder's vectors and index are built beside the live ones, and take their place in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from offermatch.services.candidates.pictured_index import JOINER
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.next_vectors import NextVectors
from offermatch.services.catalog.stored_model import write_model
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import unpack_vectors
from offermatch.services.domain.ports import VectorIndex
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.maintenance.rereading import read_again
from offermatch.services.runtime.own_model import copy_of
from offermatch.services.runtime.wiring import LoadedModel

OFFERS_AT_ONCE = 1_024
LEFT_FOR_THE_SWITCH = 1_024  # offers that may be encoded while the workers wait


@dataclass
class Upgrade:
    catalog: WholeCatalog
    vectors: NextVectors
    loaded: LoadedModel
    index: VectorIndex | None  # None for one in a process, which is filled after the switch
    progress: Callable[[str], None]

    def run(self, switch: bool) -> None:
        index_id = self._build()
        while True:
            watermark = self._catch_up()
            if self._index_id() != index_id:
                raise Unavailable("The new index", "it was dropped during the build", "Run the command again.")
            if not switch or self._switch(index_id, watermark):
                return

    def _index_id(self) -> str:
        return self.index.reach(self.catalog.head())[0] if self.index else ""

    def _build(self) -> str:
        state, done = self.catalog.state(), 0
        last = state.built_to
        if state.next_index_id != self._index_id():
            last = ""
            if self.index:
                self.index.clear()  # it may be left from the last time that this encoder was live
        index_id = self._index_id()
        while keys := self.vectors.keys_after(last, OFFERS_AT_ONCE):
            self._encode(keys)
            last, done = keys[-1], done + len(keys)
            with self.vectors.locked() as (connection, _):
                self.vectors.note_progress(connection, index_id, last)
            self.progress(f"{done:,} offers encoded")
        return index_id

    def _catch_up(self) -> int:
        """One pass over what workers have changed. Returns the entry up to which the new index shows everything."""
        watermark, last = self.catalog.head().last_entry, ""
        while keys := self.vectors.overdue(last, OFFERS_AT_ONCE):
            self._encode(keys)
            last = keys[-1]
            self.progress("catching up with the workers")
            if len(keys) < OFFERS_AT_ONCE:
                break
        if self.index:
            while entries := self.vectors.retired(OFFERS_AT_ONCE):
                self.index.remove(np.array(entries, np.int64))
                self.vectors.forget(entries)
                if len(entries) < OFFERS_AT_ONCE:
                    break
            self.index.sync()
        return watermark

    def _encode(self, keys: Sequence[str]) -> None:
        read_at = self.catalog.head().revision
        for vectors, entries in in_parts(self._vectors_of, keys):
            if self.index and entries:
                self.index.add(np.array(list(entries), np.int64), unpack_vectors(list(entries.values())))
            with self.vectors.locked() as (connection, _):
                self.vectors.store(connection, vectors, read_at)

    def _vectors_of(self, keys: Sequence[str]) -> tuple[dict[str, bytes | None], dict[int, bytes]]:
        """By key, with None for a deleted offer; and by entry."""
        offers = sorted(self.catalog.offers(keys).values(), key=lambda each: each.entry or 0)
        encoded = {profile.key: profile.vector for profile in read_again(self.loaded, offers)}
        return {key: encoded.get(key) for key in keys}, {each.entry: encoded[each.key] for each in offers if each.entry}

    def _switch(self, index_id: str, watermark: int) -> bool:
        """What it encodes under the lock lies above the watermark, and is left to the workers' indexer."""
        with self.vectors.locked() as (connection, state):
            keys = self.vectors.overdue("", LEFT_FOR_THE_SWITCH + 1)
            if len(keys) > LEFT_FOR_THE_SWITCH:
                return False
            # All reading comes first: it takes other connections, which a write of SQLite's could keep waiting.
            for vectors, _ in list(in_parts(self._vectors_of, keys) if keys else ()):
                self.vectors.store(connection, vectors, state.revision)
            _, joiner, pictures = state.index_id.partition(JOINER)
            if joiner:  # the pictures' indexes stay, and share the watermark
                watermark = min(watermark, state.watermark)
            write_model(connection, copy_of(self.loaded.model))
            self.vectors.switch(connection, index_id + joiner + pictures, watermark if self.index else 0)
        return True
