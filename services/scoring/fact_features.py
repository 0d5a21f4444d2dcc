"""How two offers' attributes agree, as counts for the trees. The judge looks at the best few pairs exactly."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.attributes.differences import MARKS
from offermatch.services.domain.offers import Reading
from offermatch.services.scoring.terms import Indices, PerPair, Terms, numbered
from offermatch.services.scoring.wording import Side, joined, wording_of
from offermatch.services.scoring.words import hashed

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


class Facts:
    def __init__(self, readings: Sequence[Reading]) -> None:
        self._facts = Terms([reading.facts for reading in readings])
        names = [fact.partition("=")[0] for fact in self._facts.spellings]
        self._hashes = hashed(self._facts.spellings)
        distinct_names, self._names = numbered(names)
        self._name_hashes = hashed(distinct_names)
        self._name_held_by = self._facts.holdings(self._names)
        self._groups = np.array([_GROUP_OF.get(name, len(_GROUPS) - 1) for name in names], np.int64)
        self._marks = np.array(
            [name in MARKS and fact not in _USUAL for name, fact in zip(names, self._facts.spellings, strict=True)],
            bool,
        )

    def side(self, own: Indices, other: Indices) -> Side:
        pair, _, fact = self._facts.of(own)
        each, group = PerPair(pair, len(own)), self._groups[fact]
        found = self._facts.held_by(other[pair], fact)
        contradicted = ~found & self._name_held_by(other[pair], self._names[fact])
        columns = {
            "found_facts": each.total(found),
            "lacks_facts": each.total(~found),
            "lacks_mark": each.total(~found & self._marks[fact]),
            **{f"differs_{name}": each.total(contradicted & (group == at)) for at, name in enumerate(_GROUPS)},
        }
        # The value says what the attribute alone does not, and the attribute covers values that are new.
        state = 2 - 2 * found - contradicted
        of_names = wording_of(pair, self._name_hashes[self._names[fact]], state + 3)
        return Side(columns, joined([wording_of(pair, self._hashes[fact], state), of_names]))
