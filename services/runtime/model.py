"""A model folder: what it holds, and how it is read and written. Nothing in it is code or a pickle."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import msgspec
import numpy as np
from numpy.typing import NDArray

from offermatch.services.attributes.classifier import Cues
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import Rules
from offermatch.services.attributes.tagging.tagger import Tagger
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.deciding.policy import Policies
from offermatch.services.domain.errors import OffermatchError

SHIPPED = Path(__file__).with_name("shipped_model")
FORMAT = 1
MANIFEST, ENCODER, TREES, WORDS, TAGGER = "model.json", "encoder.onnx", "trees.txt", "words.npy", "tagger.npz"
_REMEDY = "Give --model a whole folder that `offermatch train` wrote."


class _Versioned(msgspec.Struct):
    format: int


class Manifest(_Versioned):
    """Policies, rules and cues may be edited by hand. The checksums catch a damaged or mixed-up folder."""

    checksums: dict[str, str]
    policies: Policies
    rules: Rules
    cues: Cues


@dataclass(frozen=True)
class Model:
    folder: Path
    name: str
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        folder = folder or SHIPPED
        try:
            text = (folder / MANIFEST).read_bytes()
            if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
                raise OffermatchError(f"The model {folder} has format {version}, from a later release", "Upgrade.")
            manifest = msgspec.json.decode(text, type=Manifest)
            for name in (ENCODER, TREES, WORDS, TAGGER):
                if _checksum((folder / name).read_bytes()) != manifest.checksums.get(name):
                    raise ValueError(f"{name} is not the file that {MANIFEST} names")
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise OffermatchError(f"The model {folder} cannot be read: {error}", _REMEDY) from None
        return cls(folder, _checksum(text), manifest)

    @property
    def encoder(self) -> Path:
        return self.folder / ENCODER

    @property
    def fingerprint(self) -> str:
        """Of the encoder alone: models that share it can share a catalog and an index."""
        return self.manifest.checksums[ENCODER]

    def trees(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=(self.folder / TREES).read_text())

    def extractor(self, vocabulary: Vocabulary) -> Extractor:
        return Extractor(vocabulary, Tagger.load(self.folder / TAGGER), self.manifest.cues)

    def word_prior(self) -> NDArray[np.float32]:
        prior: NDArray[np.float32] = np.load(self.folder / WORDS).astype(np.float32)
        return prior


def save_model(
    folder: Path, trees: lightgbm.Booster, word_prior: NDArray[np.float32], rules: Rules, cues: Cues
) -> None:
    """Completes a folder that already holds its encoder and tagger."""
    (folder / TREES).write_bytes(trees.model_to_string().encode())
    np.save(folder / WORDS, word_prior.astype(np.float16))
    checksums = {name: _checksum((folder / name).read_bytes()) for name in (ENCODER, TREES, WORDS, TAGGER)}
    manifest = msgspec.json.encode(Manifest(FORMAT, checksums, Policies(), rules, cues))
    (folder / MANIFEST).write_bytes(msgspec.json.format(manifest) + b"\n")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
