"""The choices that `train` offers."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from offermatch.services.categories.taxonomy import Taxonomy
from offermatch.services.domain.errors import OffermatchError

USUAL_PRECISION = 0.98


def has_torch() -> bool:
    return all(map(importlib.util.find_spec, ("torch", "onnx", "onnxscript")))


@dataclass(frozen=True)
class Recipe:
    precision: float = USUAL_PRECISION
    base: Path | None = None
    encoder: str | None = None
    cross_encoder: str | None = None
    general: bool = False  # for catalogs unlike these: whole catalogs are held out, and the default rules stay
    keep_encoder: bool = False  # the shipped one
    taxonomy: Taxonomy | None = None  # in place of the offers' own categories

    def __post_init__(self) -> None:
        if (self.encoder or self.cross_encoder) and not has_torch():
            raise OffermatchError("Tuning a transformer needs torch", "Install offermatch[torch].")
        if self.keep_encoder and (self.base or self.encoder):
            raise OffermatchError("--keep-encoder leaves no choice of encoder", "Give it without --from and --encoder.")
        if self.base and self.encoder:
            raise OffermatchError("--from keeps that model's encoder, so --encoder cannot change it", "Give only one.")
