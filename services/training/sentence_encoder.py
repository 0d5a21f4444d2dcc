"""Fine-tunes a sentence-transformers model, whose vectors then stand beside the n-gram encoder's."""

from collections.abc import Callable
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

from offermatch.services.training.contrastive import Partners, batches, contrastive_loss
from offermatch.services.training.export import device, export
from offermatch.services.training.transformer_tuning import keep_tokenizer, loading, piece_ids, stepper, trimmed

BATCH = 32
LEARNING_RATE = 5e-5
MOST_PAIRS = {"cpu": 2_000, "cuda": 200_000}


class SentenceEncoder(torch.nn.Module):
    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model, self._padding = model, model.tokenizer.pad_token_id or 0

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        given = {"input_ids": piece_ids(tokens, self._padding), "attention_mask": (tokens > 0).long()}
        return torch.nn.functional.normalize(self.model(given)["sentence_embedding"], dim=1)


def fit_sentence_encoder(name: str, partners: Partners, path: Path, progress: Callable[[str], None]) -> int:
    """Returns the length of its vectors."""
    torch.manual_seed(7)
    with loading(name):
        model = SentenceTransformer(name, device=device(), model_kwargs={"attn_implementation": "eager"})
    pieces, encoder = keep_tokenizer(model.tokenizer, path), SentenceEncoder(model).train()
    pairs = partners.pairs()[: MOST_PAIRS[device()]]
    step = stepper([{"params": encoder.parameters(), "lr": LEARNING_RATE}], len(pairs) // BATCH + 1)
    for number, batch in enumerate(batches(pairs, BATCH)):
        progress(f"tuning the sentence encoder: {number * BATCH:,} of {len(pairs):,} pairs")
        table = pieces.of_texts([partners.texts[at] for at in batch.T.ravel().tolist()])
        left, right = encoder(trimmed(table, slice(None), device())).chunk(2)
        step(contrastive_loss(left, right, partners.products[batch[:, 0]]))
    export(encoder, path)
    return int(encoder(torch.ones((1, 2), dtype=torch.int32)).shape[1])
