"""What `offermatch triton-repository` writes."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.encoding.triton_repository import Serving, write_repository
from offermatch.services.runtime.connections import triton_network
from offermatch.services.runtime.model import ENCODER, PAIRS, PICTURES, Model
from offermatch.services.runtime.pictures.picture_network import can_export, picture_network
from offermatch.services.runtime.settings import Settings

PICTURE_BATCH = 64


def write_networks(
    settings: Settings, repository: Path, serving: Serving | None = None, load: bool = False
) -> Iterator[Path]:
    """Yields each one's folder once it is written and, with `load`, once the running Triton serves it."""
    if load and not settings.triton:
        raise OffermatchError("--load needs a running Triton", "Name it with --triton HOST:PORT.")
    for fingerprint, folder in _written(settings, repository, serving or Serving()):
        if load:
            triton_network(settings, fingerprint).load()
        yield folder


def _written(settings: Settings, repository: Path, serving: Serving) -> Iterator[tuple[str, Path]]:
    """A network keeps its name in half precision, since its vectors barely change."""
    model, gpu = Model.load(settings.model), serving.gpu
    write = partial(write_repository, repository=repository, serving=serving)
    pictured = settings.images or PICTURES in model.manifest.checksums
    transformers = model.networks.keys() - {ENCODER, PAIRS}  # the others are too small to gain
    if gpu and (pictured or transformers) and not can_export():
        raise OffermatchError("Half precision needs torch", "Install offermatch[torch], or leave --gpu out.")
    for name, (path, fingerprint, dimensions) in model.networks.items():
        yield fingerprint, write(path, fingerprint, dimensions=dimensions, half=gpu and name in transformers)
    if pictured and (network := picture_network(settings, model)):
        with tempfile.TemporaryDirectory() as scratch:
            path, fingerprint = network.path, network.fingerprint
            if gpu:  # the model's own file computes in 8 bits, which suits only a CPU
                from offermatch.services.pictures.exporting import export_network

                export_network(network.head.network, path := Path(scratch, PICTURES), quantised=False)
            yield (
                fingerprint,
                write(path, fingerprint, dimensions=network.features, half=gpu, largest_batch=PICTURE_BATCH),
            )
