import os
import uuid
from contextlib import ExitStack, closing

import hypothesis
import pytest
from support import Harness, create_database, drop_database, server

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.encoding.triton_repository import write_repository
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher
from offermatch.streams.topics import Cluster

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in os.environ:
        if name.startswith("OFFERMATCH_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def loaded():
    return LoadedModel.load(Settings())


@pytest.fixture
def postgres():
    """The URL of an empty database."""
    database = f"{server('POSTGRES').rpartition('/')[0]}/test_{uuid.uuid4().hex}"
    create_database(database)
    yield database
    drop_database(database)


@pytest.fixture(scope="session")
def triton():
    """The address of a Triton that serves the shipped networks."""
    from pathlib import Path

    from tritonclient.grpc import InferenceServerClient

    for network in Model.load().networks.values():
        folder = write_repository(network.path, network.fingerprint, Path(server("TRITON_REPOSITORY")))
        InferenceServerClient(server("TRITON")).load_model(folder.name)
    return server("TRITON")


@pytest.fixture
def empty_catalog():
    with closing(SqlCatalog(connect("catalog.db"), "encoder")) as opened:
        yield opened


@pytest.fixture
def cluster():
    return Cluster(server("KAFKA"), f"test-{uuid.uuid4().hex[:8]}.")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def location(request, tmp_path):
    return request.getfixturevalue("postgres") if request.param == "postgres" else str(tmp_path / "catalog.db")


@pytest.fixture
def open_harness(location):
    """Opens the catalog, closing it first if it is open."""
    with ExitStack() as stack:

        def reopen(**settings):
            stack.close()
            return Harness(stack.enter_context(open_matcher(Settings(**settings), location)))

        yield reopen


@pytest.fixture
def harness(open_harness):
    return open_harness()
