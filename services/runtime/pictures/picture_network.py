"""Where the image network comes from: the model folder if it was trained on pictures, or else the user's cache."""

import hashlib
import importlib.util
import logging
import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.pictures.head import DEFAULT_NETWORK, Head
from offermatch.services.runtime.model import PICTURE_HEAD, PICTURES, Model
from offermatch.services.runtime.settings import Settings

HASHES_ONLY = "none"

log = logging.getLogger("offermatch.pictures")


class PictureNetwork(NamedTuple):
    path: Path
    fingerprint: str  # of the network alone, which is what Triton serves
    head: Head
    space: str  # of the network and the head

    @property
    def features(self) -> int:
        return len(self.head.mean)


def can_export() -> bool:
    return all(map(importlib.util.find_spec, ("torch", "transformers", "onnx", "onnxscript")))


def cache_folder(settings: Settings) -> Path:
    return settings.image_cache or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "offermatch")


def picture_network(settings: Settings, model: Model | None) -> PictureNetwork | None:
    """None where pictures are only hashed."""
    named = settings.image_network
    if model and PICTURES in model.manifest.checksums:
        network = network_in(model.folder)
        if (network.fingerprint, _checksum(model.folder / PICTURE_HEAD)) != tuple(
            map(model.manifest.checksums.get, (PICTURES, PICTURE_HEAD))
        ):
            raise OffermatchError(
                f"The picture files of {model.folder} are not those it was trained with",
                "Copy the whole model folder again.",
            )
        if named not in (None, network.head.network):
            cause = f"The model was trained with the image network {network.head.network}, not {named}"
            raise OffermatchError(cause, "Leave --image-network out, or train again with it.")
        return network
    if named == HASHES_ONLY:
        return None
    folder = _export_folder(settings, named or DEFAULT_NETWORK)
    if not folder.exists():
        if named and named.startswith(("/", ".", "~")) and not Path(named).is_dir():
            raise OffermatchError(f"There is no folder {named} for the image network", "Check --image-network.")
        if can_export():
            _export(named or DEFAULT_NETWORK, folder)
        elif named:
            raise OffermatchError("Preparing an image network needs torch", "Install offermatch[torch].")
        else:
            log.warning("Pictures are only hashed: install offermatch[torch] to compare what they show.")
            return None
    return network_in(folder)


def _export_folder(settings: Settings, name: str) -> Path:
    """A folder's network is prepared again when its files change."""
    files = sorted(Path(name).resolve().iterdir()) if Path(name).is_dir() else []
    identity = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files] or name
    return cache_folder(settings) / "networks" / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]


def _export(name: str, folder: Path) -> None:
    from offermatch.services.pictures.exporting import export_network

    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.exists():
            log.warning("Downloading and preparing the image network %s. This is done only once.", name)
            (draft := Path(scratch, "draft")).mkdir()
            features = export_network(name, draft / PICTURES)
            Head(name, np.zeros(features, np.float32)).save(draft / PICTURE_HEAD)
            shutil.move(draft, folder)


def network_in(folder: Path) -> PictureNetwork:
    try:
        fingerprint, head = _checksum(folder / PICTURES), Head.load(folder / PICTURE_HEAD)
        return PictureNetwork(
            folder / PICTURES, fingerprint, head, fingerprint[:8] + _checksum(folder / PICTURE_HEAD)[:8]
        )
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise OffermatchError(
            f"The image network in {folder} cannot be read: {error}",
            "If that folder is in image_cache, delete it. If it is your model, copy it again.",
        ) from None


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
