"""Which device runs each of a model's networks."""

from collections.abc import Callable
from pathlib import Path

from offermatch.services.runtime.connections import triton_network
from offermatch.services.runtime.model import PICTURES, Model
from offermatch.services.runtime.settings import Settings


def device_reader(settings: Settings) -> Callable[[], dict[str, str]]:
    """The reader returns `cpu`, `gpu` or `cpu+gpu` by network. It asks Triton each time, since that can change."""
    model = Model.load(settings.model)
    fingerprints = {Path(name).stem: each.fingerprint for name, each in model.networks.items()}
    if settings.images:
        from offermatch.services.runtime.pictures.picture_network import picture_network

        if pictures := picture_network(settings, model):
            fingerprints[Path(PICTURES).stem] = pictures.fingerprint
    if not settings.triton:
        return lambda: dict.fromkeys(fingerprints, "cpu")
    served = {name: triton_network(settings, fingerprint) for name, fingerprint in fingerprints.items()}
    return lambda: {name: "+".join(sorted(network.instances())) for name, network in served.items()}
