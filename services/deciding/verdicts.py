"""The standing verdicts that a batch has had to read, as a graph over offer keys."""

from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from typing import Self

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

    @classmethod
    def of(cls, catalog: Catalog) -> Self:
        """To read, outside a batch."""
        return cls(catalog, Changes())

    def recall(self, keys: Collection[str]) -> None:
        """Reads the verdicts on these offers, and on all that people have called the same as them."""
        unread = set(keys) - self.consulted
        while unread:
            self.consulted |= unread
            for verdict in self._catalog.verdicts(unread):
                if verdict.keys not in self._changes.verdicts:
                    self._link(verdict)
            linked = (other for key in unread for other, each in self.on(key).items() if each.same)
            unread = set(linked) - self.consulted

    def on(self, key: str) -> dict[str, StandingVerdict]:
        return self._on.get(key, {})

    def circle(self, key: str) -> dict[str, list[StandingVerdict]]:
        """The offers that verdicts make one with this, itself included, each with the verdicts that lead there."""
        self.recall([key])
        paths: dict[str, list[StandingVerdict]] = {key: []}
        waiting = deque([key])
        while waiting:
            for other, verdict in self.on(reached := waiting.popleft()).items():
                if verdict.same and other not in paths:
                    paths[other] = [*paths[reached][-9:], verdict]  # enough for a message
                    waiting.append(other)
        return paths

    def apart_from(self, keys: Collection[str]) -> set[str]:
        """The offers that must not share a product with these."""
        circles: set[str] = set()
        for key in keys:
            circles.update(() if key in circles else self.circle(key))
        others: set[str] = set()
        for other in [other for key in circles for other, each in self.on(key).items() if not each.same]:
            others.update(() if other in others else self.circle(other))
        return others

    def contradicting(self, left: str, right: str, same: bool) -> list[StandingVerdict]:
        ours, theirs = self.circle(left), self.circle(right)
        if not same:
            return ours.get(right, [])
        parting = ((key, other) for key in ours for other, each in self.on(key).items() if not each.same)
        return next(
            ([*ours[key], self.on(key)[other], *theirs[other]] for key, other in parting if other in theirs), []
        )

    def objection(self, left: str, right: str, same: bool) -> str | None:
        """Why such a verdict cannot stand."""
        return contradiction(against) if (against := self.contradicting(left, right, same)) else None

    def implied(self, left: str, right: str) -> bool | None:
        """Whether the two are the same, if verdicts settle it."""
        return True if right in self.circle(left) else False if right in self.apart_from([left]) else None

    def forbidding(self, parts: Sequence[Collection[str]]) -> list[StandingVerdict]:
        """The verdicts that would break if each part, a set of keys, were one product."""
        place = {key: at for at, part in enumerate(parts) for key in part}
        self.recall(place)
        for key in sorted(filter(self.on, place)):
            bound = (other for other in self.circle(key) if place.get(other, place[key]) != place[key])
            if other := next(bound, None):
                return self.contradicting(key, other, same=False)
            if other := next((other for other in self.apart_from([key]) if place.get(other) == place[key]), None):
                return self.contradicting(key, other, same=True)
        return []

    def add(self, verdict: StandingVerdict) -> None:
        self._link(verdict)
        self._changes.verdicts[verdict.keys] = verdict

    def drop(self, verdict: StandingVerdict) -> None:
        del self._on[verdict.left_key][verdict.right_key], self._on[verdict.right_key][verdict.left_key]
        self._changes.verdicts[verdict.keys] = None

    def _link(self, verdict: StandingVerdict) -> None:
        self._on[verdict.left_key][verdict.right_key] = self._on[verdict.right_key][verdict.left_key] = verdict
