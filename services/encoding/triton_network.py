"""The network on a Triton server."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tritonclient.grpc as triton
from numpy.typing import NDArray
from tritonclient.grpc.model_config_pb2 import ModelInstanceGroup
from tritonclient.utils import InferenceServerException

from offermatch.services.domain.errors import OffermatchError, Refused, Unavailable
from offermatch.services.domain.offers import Vectors
from offermatch.services.encoding.triton_repository import served_name

TIMEOUT_SECONDS = 30
LOAD_SECONDS = 600
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 2_000),  # by default it grows to two minutes
]
_DENIALS = ("StatusCode.NOT_FOUND", "StatusCode.UNAUTHENTICATED", "StatusCode.PERMISSION_DENIED")


class Tls(NamedTuple):
    ca: Path | None = None  # without it, gRPC's own roots
    certificate: Path | None = None  # this client's, if the server asks for one
    key: Path | None = None


class TritonNetwork:
    lanes = 3  # so that the next request is there when the server has finished one

    def __init__(self, address: str, fingerprint: str, tls: Tls | None = None) -> None:
        self._name, self._model = f"Triton at {address}", served_name(fingerprint)
        self._remedy = (
            f"Check --triton, and that it serves {self._model}. "
            "After an upgrade, run `offermatch triton-repository --load`."
        )
        ca, certificate, key = tls or Tls()
        self._client = triton.InferenceServerClient(
            address,
            ssl=tls is not None,
            root_certificates=ca,
            certificate_chain=certificate,
            private_key=key,
            channel_args=_CHANNEL,
        )

    def run(self, tokens: NDArray[np.int32]) -> Vectors:
        given = triton.InferInput("tokens", list(tokens.shape), "INT32").set_data_from_numpy(tokens)
        with self._explained():
            reply = self._client.infer(self._model, [given], client_timeout=TIMEOUT_SECONDS)
        vectors = np.asarray(reply.as_numpy("vectors"), np.float32)
        # A broken backend reports success and sends nothing.
        if vectors.ndim != 2 or len(vectors) != len(tokens) or not vectors.size or not np.isfinite(vectors).all():
            raise Refused(self._name, "its reply is not one vector for each offer", self._remedy)
        return vectors

    def instances(self) -> Counter[str]:
        """How many run on `cpu`, and on `gpu`. A GPU instance that cannot use its GPU does not start."""
        with self._explained():
            config = self._client.get_model_config(self._model, client_timeout=TIMEOUT_SECONDS).config
        found = Counter[str]()
        for group in config.instance_group:
            found["gpu" if group.kind == ModelInstanceGroup.KIND_GPU else "cpu"] += group.count * (len(group.gpus) or 1)
        return found

    def load(self) -> None:
        """Returns once the server answers with the files that are now in its repository."""
        with self._explained():
            self._client.is_server_live(client_timeout=TIMEOUT_SECONDS)
        try:
            self._client.load_model(self._model, client_timeout=LOAD_SECONDS)
        except InferenceServerException as error:
            cause = f"{self._name} did not load {self._model}: {' '.join(error.message().split())}"
            remedy = "Check that Triton reads the folder of --out, and runs with --model-control-mode=explicit."
            raise OffermatchError(cause, remedy) from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InferenceServerException as error:
            kind = Refused if error.status() in _DENIALS else Unavailable
            raise kind(self._name, error.message(), self._remedy) from None
