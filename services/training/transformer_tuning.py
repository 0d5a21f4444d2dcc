"""What fine-tuning the two transformers has in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.encoding.wordpieces import SECOND_TEXT, Wordpieces
from offermatch.services.runtime.model import tokenizer_of
from offermatch.services.scoring.terms import Indices

WARMING_SHARE = 0.1


@contextmanager
def loading(name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:  # the last, from a hub that cannot be reached
        cause = f"The pretrained model {name} cannot be loaded: {str(error).strip().splitlines()[0]}"
        raise OffermatchError(cause, "Give a model's name on Hugging Face, or a folder that holds one.") from None


def keep_tokenizer(tokenizer: Any, network: Path) -> Wordpieces:
    path = network.with_name(tokenizer_of(network.name))
    tokenizer.backend_tokenizer.save(str(path))
    return Wordpieces(path)


def piece_ids(tokens: torch.Tensor, padding: int) -> torch.Tensor:
    return torch.where(tokens > 0, tokens.long() % SECOND_TEXT - 1, padding)


def stepper(groups: Sequence[dict[str, Any]], steps: int) -> Callable[[torch.Tensor], None]:
    """AdamW, with a rate that rises and then falls to nothing over `steps`."""
    optimizer = torch.optim.AdamW(list(groups), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: max(0.0, min((step + 1) / (WARMING_SHARE * steps + 1), 1 - step / (steps + 1)))
    )

    def step(loss: torch.Tensor) -> None:
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()

    return step


def trimmed(table: Any, rows: Indices | slice, device: str) -> torch.Tensor:
    tokens = torch.from_numpy(table[rows])
    return tokens[:, : max(int((tokens > 0).sum(1).max()), 1)].to(device)
