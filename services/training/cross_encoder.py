"""Fine-tunes a pretrained transformer on the pairs that the trees are unsure about."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from offermatch.services.encoding.wordpieces import ECHOED, SECOND_TEXT
from offermatch.services.scoring.close_calls import Blend
from offermatch.services.scoring.terms import Indices, Mask
from offermatch.services.training.contrastive import batches
from offermatch.services.training.export import device, export
from offermatch.services.training.logistic import Floats, fit_logistic, log_loss
from offermatch.services.training.transformer_tuning import keep_tokenizer, loading, piece_ids, stepper, trimmed

BATCH = 16
EPOCHS = 3
MOST_PAIRS = {"cpu": 2_500, "cuda": 200_000}
PRETRAINED_RATE, FRESH_RATE = 1e-4, 1e-3
WIDE = 512  # a model with more dimensions than this needs a gentler rate
HELD_OUT_EVERY = 6
BLEND_PULL = 5.0


class CrossEncoder(torch.nn.Module):
    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body
        self.body.get_input_embeddings().requires_grad_(False)  # few pairs see few words
        self.echoes = torch.nn.Embedding(4, body.get_input_embeddings().embedding_dim)
        torch.nn.init.normal_(self.echoes.weight, std=0.02)
        self.head = torch.nn.Linear(body.config.hidden_size, 1)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        present = tokens > 0
        words = self.body.get_input_embeddings()(piece_ids(tokens, 0)) + self.echoes(tokens.long() // ECHOED)
        has_segments = getattr(self.body.config, "type_vocab_size", 0) > 1
        segments = {"token_type_ids": tokens.long() // SECOND_TEXT % 2} if has_segments else {}
        states = self.body(inputs_embeds=words, attention_mask=present.long(), **segments).last_hidden_state
        log_odds: torch.Tensor = self.head((states * present[..., None]).sum(1) / present.sum(1, keepdim=True))
        return log_odds


def fit_cross_encoder(
    name: str,
    pairs: Sequence[tuple[str, str]],
    first_opinions: Floats,
    answers: Mask,
    products: Indices,
    path: Path,
    progress: Callable[[str], None],
) -> tuple[Blend, float, float]:
    """Returns the blend, and the loss on held-out products' pairs without it and with it."""
    torch.manual_seed(7)
    random = np.random.default_rng(7)
    with loading(name):
        pieces = keep_tokenizer(AutoTokenizer.from_pretrained(name), path)
        network = CrossEncoder(AutoModel.from_pretrained(name, attn_implementation="eager")).to(device())
    order, most = random.permutation(len(pairs)), MOST_PAIRS[device()]
    held = np.unique(products, return_inverse=True)[1][order] % HELD_OUT_EVERY == 0
    kept = np.concatenate([order[held][: most // 4], order[~held][:most]])
    checked, taught = np.split(np.arange(len(kept)), [min(held.sum(), most // 4)])
    tables = [pieces.of_pairs([(pairs[at][first], pairs[at][1 - first]) for at in kept]) for first in (0, 1)]
    lengths, truth = np.count_nonzero(tables[0], axis=1), torch.tensor(answers[kept], device=device()).float()

    rate = PRETRAINED_RATE / (4 if network.body.config.hidden_size > WIDE else 1)
    fresh = [*network.echoes.parameters(), *network.head.parameters()]
    groups = [{"params": network.body.parameters(), "lr": rate}, {"params": fresh, "lr": FRESH_RATE}]
    step = stepper(groups, EPOCHS * (len(taught) // BATCH + 1))
    network.train()
    for epoch in range(EPOCHS):
        # Pairs of like length share a batch, so that little time goes into padding.
        grouped = list(batches(taught[np.argsort(lengths[taught] * random.uniform(0.9, 1.1, len(taught)))], BATCH))
        for number, at in enumerate(random.permutation(len(grouped))):
            progress(f"tuning the cross-encoder, pass {epoch + 1} of {EPOCHS}: {number / len(grouped):.0%}")
            log_odds = network(trimmed(tables[random.integers(2)], grouped[at], device()))[:, 0]
            step(torch.nn.functional.binary_cross_entropy_with_logits(log_odds, truth[grouped[at]]))

    network.eval()
    with torch.no_grad():
        opinions = [
            each
            for rows in batches(checked, BATCH)
            for each in network(trimmed(tables[0], rows, device()))[:, 0].tolist()
        ]
    export(network, path)
    return _blend(first_opinions[kept[checked]], np.array(opinions), answers[kept[checked]])


def _blend(trees: Floats, opinions: Floats, answers: Mask) -> tuple[Blend, float, float]:
    """Adds only what the trees' score does not foretell, and keeps its scale: the thresholds were chosen for it."""
    plain = np.column_stack([trees, np.ones(len(trees))])
    foretold = np.linalg.lstsq(plain, opinions)[0]
    full = np.column_stack([plain, opinions - plain @ foretold])
    without, blended = (fit_logistic(rows, answers, np.eye(rows.shape[1])[0], BLEND_PULL) for rows in (plain, full))
    share = max(blended[2], 0) / max(blended[0], 0.5)
    blend = Blend(*np.round([1 - share * foretold[0], share, -share * foretold[1]], 3).tolist())
    return blend, float(log_loss(plain @ without, answers).mean()), float(log_loss(full @ blended, answers).mean())
