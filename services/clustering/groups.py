"""Groups of nodes as linked lists in arrays, for the compiled loop to join."""

from typing import NamedTuple

from offermatch.services.clustering.link_cache import mixed
from offermatch.services.loops import step
from offermatch.services.scoring.terms import Indices, Mask


class Groups(NamedTuple):
    """Of each node; all but the first two only while it leads its group."""

    leader: Indices
    next: Indices  # member, or -1
    last: Indices
    nodes: Indices
    offers: Indices
    oldest: Indices
    version: Indices
    anchor: Indices
    imported: Indices
    split_off: Mask
    hashes: Indices  # of the members and their edges, in order


@step
def by_seniority(groups: Groups, one: int, other: int) -> tuple[int, int]:
    """The two nodes' leaders. The smaller group is the junior, or else the younger."""
    one, other = int(groups.leader[one]), int(groups.leader[other])
    ours, theirs = groups.offers[one], groups.offers[other]
    junior = ours < theirs or (ours == theirs and groups.oldest[one] > groups.oldest[other])
    return (one, other) if junior else (other, one)


@step
def join(groups: Groups, junior: int, senior: int) -> None:
    member = junior
    while member >= 0:
        groups.leader[member], member = senior, groups.next[member]
    groups.next[groups.last[senior]], groups.last[senior], groups.version[junior] = junior, groups.last[junior], -1
    groups.hashes[senior] = mixed(groups.hashes[senior], groups.hashes[junior])
    groups.nodes[senior] += groups.nodes[junior]
    groups.offers[senior] += groups.offers[junior]
    groups.oldest[senior] = min(groups.oldest[senior], groups.oldest[junior])
    groups.anchor[senior] = groups.anchor[senior] or groups.anchor[junior]
    groups.imported[senior] = groups.imported[senior] or groups.imported[junior]
    groups.split_off[senior] &= groups.split_off[junior]
