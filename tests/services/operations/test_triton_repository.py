"""Writing a repository, and what a running Triton makes of it."""

import os
import re
import shutil
import uuid
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from google.protobuf import text_format
from support import invoke, run, server
from tritonclient.grpc import InferenceServerClient
from tritonclient.grpc.model_config_pb2 import ModelConfig

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.encoding.ngrams import tokens
from offermatch.services.encoding.triton_network import TritonNetwork
from offermatch.services.encoding.triton_placement import place
from offermatch.services.encoding.triton_repository import Serving, served_name, write_repository
from offermatch.services.operations.checks import check_devices
from offermatch.services.runtime.settings import Settings

# Triton gives no instance a GPU on a machine without one, so the model is told that it has one.
AS_IF_ON_A_GPU = """
_initialize = TritonPythonModel.initialize
TritonPythonModel.initialize = lambda self, args: _initialize(self, args | {"model_instance_kind": "GPU"})
"""


@pytest.fixture
def serve(loaded):
    """Writes the shipped encoder under a name of its own, and returns its folder and a client."""
    fingerprint, repository = uuid.uuid4().hex, Path(server("TRITON_REPOSITORY"))

    def write(**serving):
        folder = write_repository(loaded.model.encoder, fingerprint, repository, serving=Serving(**serving))
        return folder, TritonNetwork(server("TRITON"), fingerprint)

    yield write
    InferenceServerClient(server("TRITON")).unload_model(served_name(fingerprint))
    shutil.rmtree(repository / served_name(fingerprint))


@pytest.mark.servers
def test_a_load_serves_what_was_last_written_with_the_servers_cores_shared_out(serve, loaded):
    for instances in (1, 2):
        folder, network = serve(instances=instances)
        network.load()
        assert network.instances() == {"cpu": instances}
        table = tokens(["glass kettle"])
        np.testing.assert_allclose(network.run(table), loaded.encode.ngrams.run(table), atol=1e-5)
        log = Path(server("DATA"), "logs/triton.log").read_text()
        threads = re.findall(rf"{folder.name}\w* runs on CPU\w+, threads: (\d+)", log)[-instances:]
        assert threads == [str(max(1, len(os.sched_getaffinity(0)) // instances))] * instances


@pytest.mark.servers
def test_a_gpu_instance_that_cannot_use_cuda_does_not_start(serve):
    folder, network = serve(instances=1)
    with (folder / "1/model.py").open("a") as file:
        file.write(AS_IF_ON_A_GPU)
    with pytest.raises(OffermatchError, match="was given a GPU, but ONNX Runtime cannot use CUDA"):
        network.load()


@pytest.mark.servers
def test_a_repository_for_a_gpu_does_not_load_without_one(serve):
    with pytest.raises(OffermatchError, match="KIND_GPU but no GPUs"):
        serve(gpu=True)[1].load()


@pytest.mark.servers
def test_the_command_loads_and_doctor_names_the_device(triton):
    written = run("triton-repository", "--out", server("TRITON_REPOSITORY"), "--load", "--triton", triton).stdout
    assert written.startswith("Wrote and loaded")
    assert check_devices(Settings(triton=triton)) == "encoder on CPU, pairs on CPU"


@pytest.mark.parametrize("place", [0, 1])
def test_the_onnxruntime_backends_configuration_fits_each_network(place):
    written = invoke("triton-repository", "--out", "models", "--backend", "onnxruntime").stdout.split()[1::2][place]
    config = text_format.Parse(Path(written, "config.pbtxt").read_text(), ModelConfig())
    [network] = Path(written, "1").iterdir()
    assert (config.name, config.backend) == (Path(written).name, "onnxruntime")
    assert config.default_model_filename == network.name
    assert not config.input[0].allow_ragged_batch
    session = onnxruntime.InferenceSession(network)
    types = {"tensor(int32)": "TYPE_INT32", "tensor(float)": "TYPE_FP32"}
    for [stated], [real] in ((config.input, session.get_inputs()), (config.output, session.get_outputs())):
        assert stated.name == real.name
        assert types[real.type] in str(stated)
        assert [-1, *stated.dims] == [each if isinstance(each, int) else -1 for each in real.shape]


@pytest.mark.parametrize("exists", [False, True])
def test_a_write_that_fails_leaves_the_repository_as_it_was(tmp_path, monkeypatch, exists):
    def contents():
        return {path: path.is_dir() or path.read_bytes() for path in tmp_path.rglob("*") if path.suffix != ".lock"}

    def fill_the_disk(descriptor):
        if os.fstat(descriptor).st_size > 3:
            assert {path for path in tmp_path.rglob("*") if path.is_dir()} <= before.keys()  # all that Triton sees
            raise OSError(28, "No space")

    if exists:
        place(tmp_path / "model", {"1/weights": b"old", "config": b"old"})
    before = contents()
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        place(tmp_path / "model", {"1/weights": b"new", "config": b"too long"})
    assert contents() == before


def test_writing_again_touches_only_what_changed_and_clears_a_killed_runs_draft(tmp_path):
    place(folder := tmp_path / "model", {"1/weights": b"same", "config": b"old"})
    weights = (folder / "1/weights").stat()
    (tmp_path / ".offermatch-draft/1").mkdir(parents=True)
    place(folder, {"1/weights": b"same", "config": b"new"})
    assert (folder / "1/weights").stat().st_ino == weights.st_ino
    assert (folder / "config").read_bytes() == b"new"
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [folder]
