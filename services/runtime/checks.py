"""What `doctor` asks of each dependency. A check returns a description, or raises an error with the remedy."""

from contextlib import closing
from pathlib import Path

import numpy as np

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.sql import inspect_catalog
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.runtime.connections import milvus_access, open_network
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import Expert


def check_model(settings: Settings) -> str:
    model = Expert.load(settings.model_copy(update={"triton": None})).model
    return f"{settings.model or 'shipped'} ({model.name})"


def check_encoder(settings: Settings) -> str:
    sample = np.array([[11, 12, 13], [14, 15, 0]], np.int32)
    for path, fingerprint, _ in Model.load(settings.model).networks.values():
        local = OnnxNetwork(path).run(sample)
        served = open_network(settings, path, fingerprint).run(sample) if settings.triton else local
        if served.shape != local.shape or not np.allclose(served, local, atol=1e-3):
            cause = f"Triton at {settings.triton} gives other vectors than this process does"
            raise OffermatchError(cause, "Write its repository again with `offermatch triton-repository`.")
    if not settings.triton:
        return "ONNX Runtime, in process"
    return f"Triton at {settings.triton}; its vectors agree with this process's"


def check_index(settings: Settings) -> str:
    if settings.milvus:
        from offermatch.services.candidates.milvus_index import server_version

        return f"Milvus {server_version(settings.milvus, milvus_access(settings))}"
    import faiss

    return f"faiss {faiss.__version__}, in process"


def check_catalog(settings: Settings) -> str:
    location = settings.catalog
    if not location:
        return "not set; `match` and `worker` keep an SQLite file"
    with closing(connect(location)) as database:
        if "://" not in location and not Path(location).exists():
            if not Path(location).parent.is_dir():
                raise OffermatchError(f"The folder of the catalog {location} does not exist", "Create it.")
            return f"{location} will be created"
        return f"{database.name}; {inspect_catalog(database, Model.load(settings.model).fingerprint)}"
