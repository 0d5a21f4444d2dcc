"""The pair network's input, and its score. It judges each token by how it fares in the other offer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from offermatch.services.attributes.lexicon import KINDS
from offermatch.services.attributes.tokenizer import shown
from offermatch.services.domain.offers import Profile
from offermatch.services.domain.ports import Network
from offermatch.services.encoding.encoder import checked_run, lanes_of
from offermatch.services.scoring import tokens as token
from offermatch.services.scoring.alignment import FULL, SIGNS, Signs, align
from offermatch.services.scoring.statistics import TOKEN_STATISTICS, Statistics
from offermatch.services.scoring.terms import Indices, Pairs, Texts
from offermatch.services.scoring.tokens import Tokens, listed_tokens

TOPIC_BUCKETS = 1 << 10
# A token's row: its signs, its own form, the catalog's statistics, the catalog's convention, and its hashed topic.
FIRST_STATISTIC = len(SIGNS) + len(token.SHAPES) + len(KINDS) + 4
CONVENTION = FIRST_STATISTIC + TOKEN_STATISTICS
TOPIC, WIDTH = CONVENTION + 1, CONVENTION + 2
OUTPUTS = 5  # the log-odds; for each offer how much its most blamed token takes off; and the places of those two
NOTABLE_BLAME = 0.5  # log-odds
PAIRS_A_CALL = 128  # so that the network's tables stay in the processor's cache


def sample_table() -> Signs:
    """Two pairs of a valid form, to export or check a network with."""
    rows = np.arange(2 * 4 * WIDTH, dtype=np.int32).reshape(2, 4, WIDTH) % FULL
    rows[..., 0] = [[1, 1, 2, 2], [1, 2, 2, 0]]
    return rows.reshape(2, -1)


@dataclass(frozen=True)
class TokenPairs:
    pairs: Pairs
    tokens: Tokens
    details: Texts
    own: Signs  # the part of each token's row that is the same in any pair

    @classmethod
    def of(cls, pairs: Pairs, statistics: Statistics, joins_colours: NDArray[np.bool_]) -> Self:
        """`joins_colours` says for each offer whether its catalog counts the colours of a model as one product."""
        tokens = Tokens.of(pairs.profiles)
        rows, counts = tokens.rows, np.diff(tokens.held)
        places = np.arange(len(rows)) - np.repeat(tokens.held[:-1], counts)
        shares = (
            rows[:, token.SHAPE, None] == np.array(token.SHAPES),
            rows[:, token.LISTS, None] >> np.arange(len(KINDS)) & 1,
            rows[:, token.LENGTH].clip(0, 14) / 14,
            rows[:, token.FROM_FIELD],
            places.clip(0, 20) / 20,
            places == 0,
            statistics.of_tokens(tokens),
            np.repeat(joins_colours, counts),
        )
        own = (FULL * np.column_stack(shares), rows[:, token.TOPIC] % TOPIC_BUCKETS)
        details = Texts.of([each.extraction.detail for each in pairs.profiles])
        return cls(pairs, tokens, details, np.column_stack(own).astype(np.int32))

    def lengths(self) -> Indices:
        counts = np.diff(self.tokens.held)
        lengths: Indices = counts[self.pairs.left] + counts[self.pairs.right]
        return lengths

    def rows(self, chosen: Indices, starts: Indices, size: int) -> Signs:
        """The rows of the chosen pairs' tokens, each pair's from its start."""
        out = np.zeros((size, WIDTH), np.int32)
        align(self.tokens, self.details, self.own, self.pairs.left[chosen], self.pairs.right[chosen], starts, out)
        return out

    def scored_by(self, network: Network) -> NDArray[np.float32]:
        """A row of `OUTPUTS` for each pair. Pairs of like length go together, so that little time goes into padding."""
        lengths, lanes = self.lengths(), lanes_of(network)
        order, scores = np.argsort(lengths, kind="stable"), np.empty((len(lengths), OUTPUTS), np.float32)

        def run(start: int) -> None:
            chosen = order[start : start + PAIRS_A_CALL]
            longest = int(lengths[chosen[-1]])
            table = self.rows(chosen, longest * np.arange(len(chosen)), longest * len(chosen))
            scores[chosen] = checked_run(network, table.reshape(len(chosen), -1), OUTPUTS)

        with ThreadPoolExecutor(lanes) as calls:
            list((calls.map if lanes > 1 else map)(run, range(0, len(order), PAIRS_A_CALL)))
        return scores


def blamed_tokens(own: Profile, other: Profile, outputs: Sequence[float]) -> tuple[str, str]:
    """Of each offer, the token that counts most against the pair, if one that the other lacks does."""
    ours, theirs = listed_tokens(own), listed_tokens(other)
    first, second = (
        shown(word) if blame >= NOTABLE_BLAME and (word := (ours + theirs)[int(place)]) not in unsaid else ""
        for blame, place, unsaid in zip(outputs[1:3], outputs[3:], (theirs, ours), strict=True)
    )
    return first, second
