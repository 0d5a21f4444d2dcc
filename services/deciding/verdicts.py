"""The standing verdicts that a batch has had to read, as a graph over offer keys."""

from collections import defaultdict, deque
from collections.abc import Collection

from offermatch.services.deciding.excerpt import Excerpts
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.products import StandingVerdict


class Verdicts:
    def __init__(self, read: Excerpts, changes: Changes) -> None:
        self._read, self._changes = read, changes
        self._on: dict[str, dict[str, StandingVerdict]] = defaultdict(dict)  # by either key, and then the other
        self.consulted: set[str] = set()

    def recall(self, keys: Collection[str]) -> None:
        """Reads the verdicts on these offers, and on all that people have called the same as them."""
        unread = set(keys) - self.consulted
        while unread:
            self.consulted |= unread
            for verdict in self._read.verdicts(unread):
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

    def add(self, verdict: StandingVerdict) -> None:
        self._link(verdict)
        self._changes.verdicts[verdict.keys] = verdict

    def drop(self, verdict: StandingVerdict) -> None:
        del self._on[verdict.left_key][verdict.right_key], self._on[verdict.right_key][verdict.left_key]
        self._changes.verdicts[verdict.keys] = None

    def _link(self, verdict: StandingVerdict) -> None:
        self._on[verdict.left_key][verdict.right_key] = self._on[verdict.right_key][verdict.left_key] = verdict
