"""What speaks against a merge, a move or a split, and may be overruled once the reviewer has seen it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from offermatch.services.clustering.judge import Judge
from offermatch.services.deciding.verdicts import Verdicts, contradiction
from offermatch.services.domain.errors import EditRefused
from offermatch.services.domain.offers import Profile
from offermatch.services.domain.products import ProductSummary, StandingVerdict


class Consent(NamedTuple):
    conflicts: bool = True
    lift: Collection[tuple[str, str]] | Literal["any"] = ()  # the verdicts' keys


class Side(NamedTuple):
    """Offers that are to join others: all their values, and one of them."""

    summary: ProductSummary
    offer: Profile


class Conflict(NamedTuple):
    attribute: str
    left: str
    right: str
    left_title: str
    right_title: str


class Objection(EditRefused):
    def __init__(self, conflicts: Sequence[Conflict], verdicts: Sequence[StandingVerdict]) -> None:
        causes = [f"{each.attribute} differs: {each.left}, {each.right}" for each in conflicts]
        causes += [contradiction(verdicts[:20])] if verdicts else []
        super().__init__(f"That cannot stand: {'; '.join(causes)}", "Nothing has changed.")
        self.conflicts, self.verdicts = conflicts, verdicts


def insist(consent: Consent, conflicts: Sequence[Conflict], verdicts: Sequence[StandingVerdict]) -> None:
    lifted = consent.lift == "any" or all(each.keys in consent.lift for each in verdicts)
    if not lifted or (conflicts and not consent.conflicts):
        raise Objection(conflicts, verdicts)


def conflicts_between(judge: Judge, left: Side, right: Side) -> Iterator[Conflict]:
    titles = left.summary.canonical.title, right.summary.canonical.title
    for each in (*judge.clashes(left.summary, right.summary), *judge.examine(left.offer, right.offer).conflicts):
        values = (" + ".join(side) or "not stated" for side in (each.left, each.right))
        yield Conflict(each.attribute, next(values), next(values), *titles)


def conflicts_among(judge: Judge, sides: Sequence[Side]) -> list[Conflict]:
    """One for each two values."""
    found = (each for pair in combinations(sides, 2) for each in conflicts_between(judge, *pair))
    return list({(each.attribute, frozenset((each.left, each.right))): each for each in found}.values())


def ties(verdicts: Verdicts, leaving: Collection[str], staying: Collection[str]) -> list[StandingVerdict]:
    """People's verdicts that hold the leaving offers to the others. They are dropped from `verdicts`."""
    verdicts.recall(leaving)
    found = []
    for key in sorted(leaving):
        for other, verdict in verdicts.on(key, models=False).items():
            # A verdict outlasts a deletion, so a tie may lead through an offer that has gone.
            if verdict.same and other not in leaving and any(map(staying.__contains__, verdicts.circle(other, False))):
                found.append(verdict)
    for verdict in found:
        verdicts.drop(verdict)
    return found


def partings(verdicts: Verdicts, keys: Collection[str]) -> list[StandingVerdict]:
    """People's verdicts that keep these offers from being one product."""
    verdicts.recall(keys)
    bound = set[str]()
    for key in keys:
        bound.update(() if key in bound else verdicts.circle(key, models=False))
    own = (each for key in sorted(bound) for each in verdicts.on(key, models=False).values() if each.left_key == key)
    return [each for each in own if not each.same and each.right_key in bound]
