"""The standing verdicts that a batch has had to read, as a graph over offer keys.

A language model's verdicts bind the clustering too, but never object to a person's, nor settle a question for one.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from typing import Self

from msgspec.structs import replace

from offermatch.services.domain.changes import Changes
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import StandingVerdict

ANSWERS = {True: "the same", False: "different"}


def contradiction(against: Sequence[StandingVerdict]) -> str:
    named = (f"{each.left_key} and {each.right_key} are {ANSWERS[each.same]} ({each.reviewer})" for each in against)
    return f"it contradicts standing verdicts, so retract one first: {'; '.join(named)}"


class Verdicts:
    def __init__(self, catalog: Catalog, changes: Changes) -> None:
        self._catalog, self._changes = catalog, changes
        self._on: dict[str, dict[str, StandingVerdict]] = defaultdict(dict)  # by either key, and then the other
        self.consulted: set[str] = set()
        self.watch()

    @classmethod
    def of(cls, catalog: Catalog) -> Self:
        """To read, outside a batch."""
        return cls(catalog, Changes())

    def recall(self, keys: Collection[str]) -> None:
        """Reads the verdicts on these offers, and on all that verdicts have called the same as them."""
        unread = set(keys) - self.consulted
        while unread:
            self.consulted |= unread
            for verdict in self._catalog.verdicts(unread):
                if verdict.keys not in self._changes.verdicts:
                    self._link(verdict)
            linked = (other for key in unread for other, each in self.on(key).items() if each.same)
            unread = set(linked) - self.consulted

    def on(self, key: str, models: bool = True) -> dict[str, StandingVerdict]:
        """Without `models`, only people's."""
        found = self._on.get(key, {})
        return found if models else {other: each for other, each in found.items() if not each.by_model}

    def circle(self, key: str, models: bool = True) -> dict[str, list[StandingVerdict]]:
        """The offers that verdicts make one with this, itself included, each with the verdicts that lead there."""
        self.recall([key])
        paths: dict[str, list[StandingVerdict]] = {key: []}
        waiting = deque([key])
        while waiting:
            for other, verdict in self.on(reached := waiting.popleft(), models).items():
                if verdict.same and other not in paths:
                    # Ten are enough for a message. A model's is kept, since a person's may overrule it.
                    path = paths[reached]
                    paths[other] = [*[each for each in path[:-9] if each.by_model][:1], *path[-9:], verdict]
                    waiting.append(other)
        return paths

    def apart_from(self, keys: Collection[str], models: bool = True) -> set[str]:
        """The offers that must not share a product with these."""
        circles: set[str] = set()
        for key in keys:
            circles.update(() if key in circles else self.circle(key, models))
        others: set[str] = set()
        for other in [other for key in circles for other, each in self.on(key, models).items() if not each.same]:
            others.update(() if other in others else self.circle(other, models))
        return others

    def contradicting(self, left: str, right: str, same: bool, models: bool = False) -> list[StandingVerdict]:
        ours, theirs = self.circle(left, models), self.circle(right, models)
        if not same:
            return ours.get(right, [])
        parting = ((key, other) for key in ours for other, each in self.on(key, models).items() if not each.same)
        return next(
            ([*ours[key], self.on(key)[other], *theirs[other]] for key, other in parting if other in theirs), []
        )

    def objection(self, left: str, right: str, same: bool) -> str | None:
        """Why a person's verdict cannot stand."""
        return contradiction(against) if (against := self.contradicting(left, right, same)) else None

    def implied(self, left: str, right: str) -> bool | None:
        """Whether the two are the same, if people's verdicts settle it."""
        if right in self.circle(left, models=False):
            return True
        return False if right in self.apart_from([left], models=False) else None

    def forbidding(self, parts: Sequence[Collection[str]]) -> list[StandingVerdict]:
        """People's verdicts that would break if each part, a set of keys, were one product."""
        place = {key: at for at, part in enumerate(parts) for key in part}
        self.recall(place)
        for key in sorted(filter(self.on, place)):
            bound = (other for other in self.circle(key, models=False) if place.get(other, place[key]) != place[key])
            if other := next(bound, None):
                return self.contradicting(key, other, same=False)
            apart = (other for other in self.apart_from([key], models=False) if place.get(other) == place[key])
            if other := next(apart, None):
                return self.contradicting(key, other, same=True)
        return []

    def watch(self) -> tuple[list[StandingVerdict], list[StandingVerdict]]:
        """Two lists, which from now on get the verdicts that are given and those that cease to stand."""
        self._given, self._lifted = list[StandingVerdict](), list[StandingVerdict]()
        return self._given, self._lifted

    def add(self, verdict: StandingVerdict) -> None:
        if replaced := self.on(verdict.left_key).get(verdict.right_key):
            self._lifted.append(replaced)
        self._given.append(verdict)
        self._link(verdict)
        self._changes.verdicts[verdict.keys] = verdict

    def outdate(self, key: str, stamp: int) -> None:
        """The offer has lost its edges, so its verdicts are older than its anchor even if their stamp is back."""
        self.recall([key])
        for verdict in [replace(each, stamp=0) for each in self.on(key).values() if each.stamp == stamp]:
            self._link(verdict)
            self._changes.verdicts[verdict.keys] = verdict

    def drop(self, verdict: StandingVerdict) -> None:
        del self._on[verdict.left_key][verdict.right_key], self._on[verdict.right_key][verdict.left_key]
        self._changes.verdicts[verdict.keys] = None
        self._lifted.append(verdict)

    def _link(self, verdict: StandingVerdict) -> None:
        self._on[verdict.left_key][verdict.right_key] = self._on[verdict.right_key][verdict.left_key] = verdict
