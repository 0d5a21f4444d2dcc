"""The pair network in torch: its definition and its training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from offermatch.services.scoring.alignment import FULL, SIGNS
from offermatch.services.scoring.pair_network import (
    CONVENTION,
    FIRST_STATISTIC,
    TOPIC,
    TOPIC_BUCKETS,
    WIDTH,
)
from offermatch.services.scoring.statistics import BY_CATALOG_SIZE
from offermatch.services.scoring.terms import Indices, Mask
from offermatch.services.training.export import device
from offermatch.services.training.logistic import Floats

SAME, SYNONYM = SIGNS.index("same"), SIGNS.index("synonym")
HIDDEN, EMBEDDING, NEIGHBOUR = 48, 12, 12
BATCH, BATCHES_SORTED_TOGETHER = 256, 16
# Against learning the examples by heart. The first two are shares of the pairs.
WITHOUT_STATISTICS, WITHOUT_TOPICS, NOISE, DROPOUT, DECAY = 0.12, 0.5, 0.03, 0.08, 0.08


class PairNetwork(nn.Module):
    """Each token is judged alone, then beside its neighbours and both offers as wholes. Either offer may come first."""

    votes: Tensor

    def __init__(self, hidden: int = HIDDEN) -> None:
        super().__init__()
        columns = torch.arange(1, TOPIC)
        votes = (columns >= FIRST_STATISTIC + BY_CATALOG_SIZE) & (columns < CONVENTION)
        self.register_buffer("votes", votes.float(), persistent=False)
        # Words have no vectors of their own: those learn the training titles by heart.
        self.topics = nn.Embedding(TOPIC_BUCKETS, EMBEDDING)
        nn.init.zeros_(self.topics.weight)
        self.token = nn.Linear(TOPIC - 1 + EMBEDDING, hidden)
        self.alone = nn.Linear(hidden + 2 * NEIGHBOUR, hidden)
        self.wholes = nn.Linear(4 * hidden, hidden)
        self.together = nn.Linear(hidden, hidden)
        self.offer = nn.Linear(3 * hidden, hidden)
        self.blame = nn.Linear(hidden, 1)
        self.pair = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, table: Tensor) -> Tensor:
        rows = table.reshape(table.shape[0], -1, WIDTH)
        sides = torch.stack([rows[..., 0] == 1, rows[..., 0] == 2], 1).float()  # pair, side, token
        signs = rows[..., 1:TOPIC].float() / FULL
        # What the catalog says of a token matters only where the other offer lacks it.
        lacked = 1 - signs[..., SAME - 1 : SYNONYM].sum(-1, keepdim=True)
        signs = signs * (1 - self.votes * (1 - lacked))
        topics = self.topics(rows[..., TOPIC])
        if self.training:
            signs[..., FIRST_STATISTIC - 1 : CONVENTION - 1] *= torch.rand_like(signs[:, :1, :1]) > WITHOUT_STATISTICS
            younger = (3 * torch.rand_like(signs[:, :1, :1])).clamp(max=1)  # as if the catalog were smaller
            signs[..., FIRST_STATISTIC - 1 :][..., :BY_CATALOG_SIZE] *= younger
            topics = topics * (torch.rand_like(topics[:, :1, :1]) > WITHOUT_TOPICS)
            signs = signs + NOISE * torch.randn_like(signs[:, :1])
        state = self.token(torch.cat([signs, topics], -1)).relu()
        state = self.alone(torch.cat([state, *_neighbours(state, rows[..., :1])], -1)).relu()
        state = state * nn.functional.dropout(torch.ones_like(state[:, :1]), DROPOUT) if self.training else state
        totals = sides @ state / 8
        pooled = torch.cat([totals, _highest(state, sides)], -1)
        context = sides.transpose(1, 2) @ self.wholes(torch.cat([pooled, pooled.flip(1)], -1))
        state = (self.together(state) + context).relu()
        offers = self.offer(torch.cat([totals, sides @ state / 8, _highest(state, sides)], -1)).relu()
        # The whole can speak only a little against a pair. The rest must be laid on tokens, and so can be named.
        whole = 2 * nn.functional.elu(self.pair(torch.cat([offers.amax(1), offers.amin(1)], -1)))
        blames = nn.functional.softplus(self.blame(state) - 3).transpose(1, 2) * sides
        worst, places = blames.max(2)
        return torch.cat([whole - blames.sum((1, 2))[:, None], worst, places.float()], 1)


def _neighbours(state: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
    """A part of the state of the token before, and of the one after, within one offer."""
    adjacent = (side[:, 1:] == side[:, :-1]).to(state.dtype)
    before, after = state[:, :-1, :NEIGHBOUR] * adjacent, state[:, 1:, :NEIGHBOUR] * adjacent
    return nn.functional.pad(before, (0, 0, 1, 0)), nn.functional.pad(after, (0, 0, 0, 1))


def _highest(state: Tensor, sides: Tensor) -> Tensor:
    """Over each side's tokens. Only a part, since this costs more than a sum."""
    return (state[:, None] * sides[..., None]).amax(2)


@dataclass
class Examples:
    """Pairs of several sources, with their tokens' rows end to end."""

    rows: NDArray[np.uint16]
    bounds: Indices
    answers: Mask
    sources: Indices

    def table(self, chosen: Indices) -> Tensor:
        starts, lengths = self.bounds[chosen, None], (self.bounds[chosen + 1] - self.bounds[chosen])[:, None]
        places = np.arange(lengths.max())
        rows = self.rows[np.where(places < lengths, starts + places, 0)] * (places < lengths)[..., None]
        return torch.from_numpy(rows.astype(np.int32).reshape(len(chosen), -1)).to(device())

    def in_batches(self, chosen: Indices) -> list[Indices]:
        """Of like length."""
        ordered = chosen[np.argsort(self.bounds[chosen + 1] - self.bounds[chosen], kind="stable")]
        return [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]


def fit(
    network: PairNetwork,
    examples: Examples,
    chances: Floats,
    noisy: Sequence[bool],
    steps: int,
    rate: float,
    progress: Callable[[str], None],
) -> None:
    """Pairs are drawn by their `chances`. Each `noisy` source learns its own base rate and share of wrong labels."""
    random, cumulative = np.random.default_rng(1), np.cumsum(chances) / chances.sum()
    torch.manual_seed(1)
    free = torch.tensor(noisy, dtype=torch.float32, device=device())
    quirks = nn.Parameter(torch.tensor([[0.0, -3.5, -5.0]] * len(noisy), device=device()))
    groups: list[dict[str, Any]] = [
        {"params": network.to(device()).train().parameters()},
        {"params": [quirks], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, rate, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1, cycle_momentum=False)
    batches: list[Indices] = []
    for number in range(steps):
        if not batches:
            batches = examples.in_batches(np.searchsorted(cumulative, random.random(BATCH * BATCHES_SORTED_TOGETHER)))
            random.shuffle(batches)
            progress(f"training the pair network, step {number:,} of {steps:,}")
        chosen = batches.pop()
        sources = torch.from_numpy(examples.sources[chosen]).to(device())
        shift, missed, spurious = quirks[sources].T
        same = torch.sigmoid(network(examples.table(chosen))[:, 0] + shift * free[sources])
        missed, spurious = (torch.sigmoid(each) * free[sources] + 1e-4 for each in (missed, spurious))
        labelled = same * (1 - missed) + (1 - same) * spurious
        optimizer.zero_grad()
        answers = torch.from_numpy(examples.answers[chosen]).to(device(), torch.float32)
        nn.functional.binary_cross_entropy(labelled, answers).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
    network.eval()


@torch.no_grad()
def predict(network: PairNetwork, examples: Examples, chosen: Indices) -> Floats:
    scores = np.zeros(len(examples.answers))
    for batch in examples.in_batches(chosen):
        scores[batch] = network(examples.table(batch))[:, 0].cpu().numpy()
    return scores[chosen]
