"""What `doctor` asks of each dependency. A check returns a description, or raises an error with the remedy."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.fence import Standby
from offermatch.services.catalog.opened import inspect_catalog
from offermatch.services.catalog.rights import try_writing
from offermatch.services.catalog.statistics import standing
from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Vectors
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.matcher import Matcher
from offermatch.services.operations.devices import device_reader
from offermatch.services.runtime.connections import open_network
from offermatch.services.runtime.model import ENCODER, PAIRS, Model
from offermatch.services.runtime.own_model import described
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.pair_network import sample_table

_TOKENS = np.array([[11, 12, 13], [14, 15, 0]], np.int32)
_LEAST_COSINE = 0.9


def check_model(settings: Settings) -> str:
    model = LoadedModel.load(settings.model_copy(update={"triton": None})).model
    return described(model)


def check_encoder(settings: Settings) -> str:
    for name, (path, fingerprint, _) in Model.load(settings.model).networks.items():
        slack = 1e-3 if name == ENCODER else 2e-2  # a transformer may be served in half precision
        local, served = _here_and_served(settings, path, fingerprint, sample_table() if name == PAIRS else _TOKENS)
        if served.shape != local.shape or not np.allclose(served, local, rtol=slack, atol=slack):
            raise _other_vectors(settings)
    if not settings.triton:
        return "ONNX Runtime, in process"
    return f"Triton at {settings.triton}; its vectors agree with this process's"


def check_pictures(settings: Settings) -> str:
    from offermatch.services.pictures.decoding import SIDE
    from offermatch.services.runtime.pictures.picture_network import picture_network

    if not (network := picture_network(settings, Model.load(settings.model))):
        return "hashed only"
    ramp = np.arange(SIDE * SIDE, dtype=np.int32)[None]
    local, served = _here_and_served(settings, network.path, network.fingerprint, ramp)
    # Eight-bit arithmetic differs from one processor to the next, so only the direction is compared.
    if served.shape != local.shape or np.vdot(served, local) < _LEAST_COSINE * np.vdot(local, local):
        raise _other_vectors(settings)
    return f"{network.head.network}, {'on Triton' if settings.triton else 'in process'}"


def _here_and_served(
    settings: Settings, path: Path, fingerprint: str, table: NDArray[np.int32]
) -> tuple[Vectors, Vectors]:
    local = OnnxNetwork(path).run(table)
    return local, open_network(settings, path, fingerprint).run(table) if settings.triton else local


def _other_vectors(settings: Settings) -> OffermatchError:
    cause = f"Triton at {settings.triton} computes different vectors than this process does"
    return OffermatchError(cause, "Write its repository again with `offermatch triton-repository`.")


def check_devices(settings: Settings) -> str:
    return ", ".join(f"{network} on {device.upper()}" for network, device in device_reader(settings)().items())


def check_index(settings: Settings) -> str:
    if settings.milvus:
        from offermatch.services.operations.milvus_checks import server_version

        return f"Milvus {server_version(settings, settings.milvus)}"
    import faiss

    return f"faiss {faiss.__version__}, in process"


def check_search(settings: Settings) -> str:
    from offermatch.services.operations.milvus_checks import search_catalog

    if not (settings.milvus and settings.catalog) or is_absent(settings.catalog):
        return "not tried: --catalog names no existing catalog"
    return search_catalog(settings, settings.milvus, settings.catalog)


def check_catalog(settings: Settings) -> str:
    location = settings.catalog
    if not location:
        return "not set; `match` and `worker` keep an SQLite file"
    with closing(connect(location)) as database:
        if is_absent(location):
            if not Path(location).parent.is_dir():
                raise OffermatchError(
                    f"The folder of the catalog {location} does not exist",
                    "Create the folder, or give another --catalog.",
                )
            return f"{location} will be created"
        try:
            found = inspect_catalog(database, Model.load(settings.model).fingerprint)
        except Standby:
            found = "a worker with this model stands by"
        state = standing(database)
        if state.awaits_republishing:
            cause = f"The catalog {database.name} was restored or lost commits, and consumers hold a later state"
            raise OffermatchError(cause, "Run `offermatch catalog republish`.")
        if state.next_encoder:
            found += f"; `catalog reindex` has not switched to the encoder {state.next_encoder} yet"
        try_writing(database)
        return f"{database.name}; {found}; a write was rolled back"


def check_consumers(location: str, highest_sent: int) -> str:
    """A catalog that was lost or restored looks sound by itself. Read the topics first, since workers go on."""
    with closing(connect(location)) as database:
        sequence = 0 if is_absent(location) else standing(database).sequence
    if highest_sent > sequence:
        cause = f"Kafka's consumers have events up to {highest_sent:,}, and the catalog only up to {sequence:,}"
        restore = "" if sequence else "restore a backup and "
        raise OffermatchError(
            cause, f"Check --catalog and --topic-prefix, or {restore}run `offermatch catalog republish`."
        )
    return "the topics hold nothing newer than the catalog"


def is_absent(location: str) -> bool:
    return "://" not in location and not Path(location).exists()


def probes(settings: Settings, matcher: Matcher, catalog: str) -> dict[str, Callable[[], object]]:
    """By server: the cheapest real request, on the connection that the matcher itself uses."""
    asks: dict[str, Callable[[], object]] = {"postgres" if "://" in catalog else "sqlite": matcher.catalog.head}
    if settings.triton:
        asks["triton"] = lambda: matcher.encode.ngrams.run(_TOKENS)
    if settings.milvus:
        asks["milvus"] = lambda: matcher.index.reach(Head(0, "", 0, 0))
    return asks
