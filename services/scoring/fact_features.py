"""How two offers' attributes agree, as counts for the trees. The judge looks at the best few pairs exactly."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from zlib import crc32

import numpy as np

from offermatch.services.attributes.differences import MARKS
from offermatch.services.loops import loop
from offermatch.services.scoring.terms import Indices, Table, bounds_of, holds
from offermatch.services.scoring.wording import Wording, bucket_of

_GROUPS = {
    "amount": ("storage", "weight", "volume", "pack", "count", "inch size", "signed number"),
    "rating": ("power", "voltage", "battery", "resolution", "spin", "dose"),
    "extent": ("length", "frequency", "data rate", "percentage"),
    "colour": ("colour", "flavour", "scent", "variant"),
    "kind": ("condition", "gender", "size", "edition", "accessory", "bundle"),
    "field": (),
}
_GROUP_OF = {name: at for at, names in enumerate(_GROUPS.values()) for name in names}
_USUAL = {f"{name}={value}" for name, values in MARKS.items() for value in values}
FACT_COLUMNS = ("found_facts", "lacks_facts", "lacks_mark", *(f"differs_{name}" for name in _GROUPS))
_FOUND, _LACKS, _LACKS_MARK, _FIRST_GROUP = range(4)
_SAME, _CONTRADICTED, _UNSTATED, _STATES = range(4)


def compare_facts(facts: Sequence[Sequence[str]], own: Indices, other: Indices) -> tuple[Table, Wording]:
    described = np.frombuffer(b"".join(map(_described, chain.from_iterable(facts))), np.int64).reshape(-1, 4)
    return _compare(described.T.copy(), bounds_of(facts), own, other)


@lru_cache(maxsize=1 << 14)
def _described(fact: str) -> bytes:
    name = fact.partition("=")[0]
    column, is_mark = _FIRST_GROUP + _GROUP_OF.get(name, len(_GROUPS) - 1), name in MARKS and fact not in _USUAL
    return np.array([crc32(fact.encode()), crc32(name.encode()), column, is_mark], np.int64).tobytes()


@loop
def _compare(described: Indices, held: Indices, own: Indices, other: Indices) -> tuple[Table, Wording]:
    hashes, names, columns, marks = described[0], described[1], described[2], described[3]
    table, said = np.zeros((len(own), len(FACT_COLUMNS))), 0
    size = 2 * (held[own + 1] - held[own]).sum()
    sides, buckets = np.empty(size, np.int64), np.empty(size, np.int64)
    for side in range(len(own)):
        for fact in range(held[own[side]], held[own[side] + 1]):
            if holds(hashes, held, other[side], hashes[fact]):
                state = _SAME
                table[side, _FOUND] += 1
            else:
                state = _CONTRADICTED if holds(names, held, other[side], names[fact]) else _UNSTATED
                table[side, _LACKS] += 1
                table[side, _LACKS_MARK] += marks[fact]
                table[side, columns[fact]] += state == _CONTRADICTED
            # The value says what the attribute alone does not, and the attribute covers values that are new.
            for bucket in (bucket_of(hashes[fact], state), bucket_of(names[fact], state + _STATES)):
                sides[said], buckets[said], said = side, bucket, said + 1
    return table, Wording(sides, buckets)
