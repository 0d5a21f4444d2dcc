"""A model folder: what it holds, and how it is read and written. Nothing in it is code or a pickle."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from offermatch.services.attributes.classifier import Cues
from offermatch.services.attributes.extractor import Extractor
from offermatch.services.attributes.rules import Rules
from offermatch.services.attributes.tagging.tagger import Tagger
from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.categories.classifier import Classifier
from offermatch.services.clustering.link_model import LinkModel
from offermatch.services.clustering.policy import Policies
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.runtime.model_format_2 import NEW_RULES, links_of_format_2
from offermatch.services.scoring.close_calls import Blend
from offermatch.services.scoring.evidence import EvidenceWeights
from offermatch.services.scoring.pair_model import Trees
from offermatch.services.scoring.pair_network import OUTPUTS

SHIPPED = Path(__file__).with_name("shipped_model")
SHIPPED_NAME = "shipped"  # stands for that folder, unless the user has one of this name
FORMAT = 3
OLDEST_FORMAT = 2
MANIFEST, ENCODER, TREES, WORDS, TAGGER = "model.json", "encoder.onnx", "trees.txt", "words.npy", "tagger.npz"
WORDING, SENTENCES, CROSS_ENCODER, CARD = "wording.npy", "sentences.onnx", "cross-encoder.onnx", "card.md"
PICTURES, PICTURE_HEAD = "pictures.onnx", "pictures.npz"
CATEGORIES = "categories.npz"
PAIRS, PAIR_WEIGHTS = "pairs.onnx", "pairs.npz"  # the pair network to run, and its weights to train on
_REMEDY = "Name a whole folder that `offermatch train` wrote."


def tokenizer_of(network: str) -> str:
    return network.replace(".onnx", ".tokenizer.json")


REQUIRED = (ENCODER, TREES, WORDS, WORDING, TAGGER)
OPTIONAL = (
    PAIRS,
    PAIR_WEIGHTS,
    SENTENCES,
    tokenizer_of(SENTENCES),
    CROSS_ENCODER,
    tokenizer_of(CROSS_ENCODER),
    PICTURES,
    PICTURE_HEAD,
    CATEGORIES,
)


class _Versioned(msgspec.Struct):
    format: int = FORMAT


class Manifest(_Versioned, kw_only=True):
    """All but the checksums may be edited by hand. They catch a damaged or mixed-up folder."""

    checksums: dict[str, str] = {}
    sentence_dimensions: int = 0
    policies: Policies = Policies()
    links: LinkModel = LinkModel()
    evidence: EvidenceWeights = EvidenceWeights()
    blend: Blend | None = None  # None leaves the cross-encoder out
    rules: Rules
    cues: Cues


class NetworkFile(NamedTuple):
    path: Path
    fingerprint: str
    dimensions: int


@dataclass(frozen=True)
class Model:
    folder: Path
    name: str
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        if not folder or (folder == Path(SHIPPED_NAME) and not (folder / MANIFEST).exists()):
            folder = SHIPPED
        try:
            text = (folder / MANIFEST).read_bytes()
            if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
                raise OffermatchError(f"The model {folder} has format {version}, from a later release", "Upgrade.")
            if version < OLDEST_FORMAT:
                cause = f"The model {folder} has format {version}, from before the first release"
                raise OffermatchError(cause, "Make it again with `offermatch train`.")
            model = cls(folder, _checksum(text), msgspec.json.decode(text, type=Manifest))
            if version == 2:
                model.manifest.links = links_of_format_2(text)
                model.manifest.rules.general = NEW_RULES | model.manifest.rules.general
            for name in model._used_files():
                if _checksum((folder / name).read_bytes()) != model.manifest.checksums.get(name):
                    raise ValueError(f"{name} is not the file that {MANIFEST} names")
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise OffermatchError(f"The model {folder} cannot be read: {error}", _REMEDY) from None
        return model

    def _used_files(self) -> list[str]:
        transformers = [name for name in self._network_dimensions() if name not in (ENCODER, PAIRS)]
        held = [name for name in (CATEGORIES, PAIRS, PAIR_WEIGHTS) if name in self.manifest.checksums]
        return [*REQUIRED, *held, *transformers, *map(tokenizer_of, transformers)]

    def _network_dimensions(self) -> dict[str, int]:
        manifest = self.manifest
        every = {ENCODER: DIMENSIONS, SENTENCES: manifest.sentence_dimensions, CROSS_ENCODER: int(bool(manifest.blend))}
        every[PAIRS] = OUTPUTS * (PAIRS in manifest.checksums)
        return {name: dimensions for name, dimensions in every.items() if dimensions}

    @property
    def networks(self) -> dict[str, NetworkFile]:
        return {
            name: NetworkFile(self.folder / name, self.manifest.checksums[name], dimensions)
            for name, dimensions in self._network_dimensions().items()
        }

    @property
    def encoder(self) -> Path:
        return self.folder / ENCODER

    @property
    def fingerprint(self) -> str:
        """Of what makes the vectors: models that share it can share a catalog and an index."""
        parts = [self.manifest.checksums[name] for name in (ENCODER, SENTENCES) if name in self.networks]
        return parts[0] if len(parts) == 1 else _checksum("".join(parts).encode())

    def trees(self) -> Trees:
        return Trees((self.folder / TREES).read_text(), self._array(WORDING))

    def extractor(self, vocabulary: Vocabulary) -> Extractor:
        return Extractor(vocabulary, Tagger.load(self.folder / TAGGER), self.manifest.cues)

    def classifier(self, vocabulary: Vocabulary) -> Classifier | None:
        return Classifier.load(self.folder / CATEGORIES, vocabulary) if CATEGORIES in self.manifest.checksums else None

    def word_prior(self) -> NDArray[np.float32]:
        return self._array(WORDS)

    def _array(self, name: str) -> NDArray[np.float32]:
        array: NDArray[np.float32] = np.load(self.folder / name).astype(np.float32)
        return array


def save_scorer(folder: Path, trees: Trees, word_prior: NDArray[np.float32]) -> None:
    (folder / TREES).write_bytes(trees.text.encode())
    for name, array in ((WORDS, word_prior), (WORDING, trees.wording_weights)):
        np.save(folder / name, array.astype(np.float16))


def seal(folder: Path, manifest: Manifest) -> None:
    """Writes the manifest of a folder that holds all its other files."""
    held = [name for name in (*REQUIRED, *OPTIONAL) if (folder / name).exists()]
    checksums = {name: _checksum((folder / name).read_bytes()) for name in held}
    text = msgspec.json.encode(msgspec.structs.replace(manifest, format=FORMAT, checksums=checksums))
    (folder / MANIFEST).write_bytes(msgspec.json.format(text) + b"\n")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
