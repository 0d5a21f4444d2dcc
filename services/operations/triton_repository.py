"""What `offermatch triton-repository` writes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.encoding.triton_repository import write_repository
from offermatch.services.runtime.model import ENCODER, PICTURES, Model
from offermatch.services.runtime.pictures.picture_network import can_export, picture_network
from offermatch.services.runtime.settings import Settings

PICTURE_BATCH = 64


def write_networks(settings: Settings, repository: Path, gpu: bool = False) -> Iterator[Path]:
    """Yields each one's folder. A network keeps its name in half precision, since its vectors barely change."""
    model = Model.load(settings.model)
    pictured = settings.images or PICTURES in model.manifest.checksums
    if gpu and (pictured or len(model.networks) > 1) and not can_export():
        raise OffermatchError("Half precision needs torch", "Install offermatch[torch], or leave --gpu out.")
    for name, each in model.networks.items():
        yield write_repository(each.path, each.fingerprint, repository, each.dimensions, gpu and name != ENCODER)
    if pictured and (network := picture_network(settings, model)):
        with tempfile.TemporaryDirectory() as scratch:
            path = network.path
            if gpu:  # the model's own file computes in 8 bits, which suits only a CPU
                from offermatch.services.pictures.exporting import export_network

                export_network(network.head.network, path := Path(scratch, PICTURES), quantised=False)
            yield write_repository(path, network.fingerprint, repository, network.features, gpu, PICTURE_BATCH)
