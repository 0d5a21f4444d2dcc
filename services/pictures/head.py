"""What `train` learns on top of an image network: a linear map of its features, and the weight of a cosine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from offermatch.services.domain.offers import Scale, Vectors

DEFAULT_NETWORK = "google/siglip2-base-patch16-224"
# With no labels to tell how far one product's photos lie apart, only near copies count, and nothing against.
CAUTIOUS = Scale(even=0.9, slope=40.0, least=0.0, most=4.0)


@dataclass(frozen=True)
class Head:
    network: str  # its name on the hub, or its folder
    mean: Vectors
    weights: Vectors | None = None
    scale: Scale = CAUTIOUS

    @property
    def dimensions(self) -> int:
        return len(self.mean) if self.weights is None else int(self.weights.shape[1])

    def __call__(self, features: Vectors) -> Vectors:
        mapped = features - self.mean if self.weights is None else (features - self.mean) @ self.weights
        vectors: Vectors = mapped / np.maximum(np.linalg.norm(mapped, axis=1, keepdims=True), 1e-9)
        return vectors

    def save(self, path: Path) -> None:
        weights = np.empty(0) if self.weights is None else self.weights
        scale = msgspec.json.encode(self.scale).decode()
        with path.open("wb") as file:
            np.savez(file, network=self.network, mean=self.mean, weights=weights.astype(np.float32), scale=scale)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as saved:
            weights = saved["weights"] if saved["weights"].size else None
            return cls(
                str(saved["network"]), saved["mean"], weights, msgspec.json.decode(str(saved["scale"]), type=Scale)
            )
