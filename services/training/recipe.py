"""The choices that `train` offers."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError


def has_torch() -> bool:
    return all(map(importlib.util.find_spec, ("torch", "onnx", "onnxscript")))


@dataclass(frozen=True)
class Recipe:
    precision: float = 0.98
    base: Path | None = None
    encoder: str | None = None
    cross_encoder: str | None = None
    general: bool = False  # for catalogs unlike these: whole catalogs are held out, and the default rules stay

    def __post_init__(self) -> None:
        if (self.encoder or self.cross_encoder) and not has_torch():
            raise OffermatchError("Tuning a transformer needs torch", "Install offermatch[torch].")
        if self.base and self.encoder:
            raise OffermatchError("--from keeps that model's encoder, so --encoder cannot change it", "Give only one.")
