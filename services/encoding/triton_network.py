"""The network on a Triton server."""

import numpy as np
import tritonclient.grpc as triton
from numpy.typing import NDArray
from tritonclient.utils import InferenceServerException

from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Vectors
from offermatch.services.encoding.triton_repository import served_name

TIMEOUT_SECONDS = 30


class TritonNetwork:
    def __init__(self, address: str, fingerprint: str) -> None:
        self._address, self._model = address, served_name(fingerprint)
        self._client = triton.InferenceServerClient(address)

    def run(self, tokens: NDArray[np.int32]) -> Vectors:
        given = triton.InferInput("tokens", list(tokens.shape), "INT32").set_data_from_numpy(tokens)
        try:
            reply = self._client.infer(self._model, [given], client_timeout=TIMEOUT_SECONDS)
        except InferenceServerException as error:
            remedy = f"Check --triton, and that it serves {self._model}, which `offermatch triton-repository` writes."
            raise Unavailable(f"Triton at {self._address}", error.message(), remedy) from None
        return np.asarray(reply.as_numpy("vectors"), np.float32)
