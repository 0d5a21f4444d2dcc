"""A verdict is a language model's if its reviewer is `model:NAME`. The mark so goes wherever the name does."""

MODEL_PREFIX = "model:"


def is_model(reviewer: str) -> bool:
    return reviewer.startswith(MODEL_PREFIX)
