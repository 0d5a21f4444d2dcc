"""An upgrade, its rollback and a restore, with worker processes on all four servers and the example consumer."""

import itertools
import json
import runpy
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
from catalog_support import mirrored_model, vectors_of
from pymilvus import MilvusClient
from support import (
    ROOT,
    as_bytes,
    create_database,
    deletion,
    drop_database,
    eventually,
    groups,
    made_up_feed,
    offer,
    server,
)
from tritonclient.grpc import InferenceServerClient
from typer.testing import CliRunner

from chaos.deployment import Deployment
from offermatch.cli.main import app
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.domain.offers import offer_key, unpack_vectors
from offermatch.services.encoding.triton_repository import write_repository
from offermatch.services.maintenance import reindexing
from offermatch.services.runtime.model import SHIPPED, Model

pytestmark = pytest.mark.servers
CatalogCopy = runpy.run_path(str(ROOT / "examples" / "catalog_copy.py"))["CatalogCopy"]


class Site(Deployment):
    def __init__(self, folder):
        super().__init__(folder, batch_size=64)
        self.sent, self._feed = {}, iter(made_up_feed(3_000))
        self.copy = CatalogCopy(self.cluster.address, self.cluster.prefix)

    def command(self, *arguments):
        settings = {name: server(name) for name in ("KAFKA", "TRITON", "MILVUS")}
        settings |= {"CATALOG": self.catalog, "TOPIC_PREFIX": self.cluster.prefix}
        environment = {f"OFFERMATCH_{name}": value for name, value in settings.items()}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    def publish(self, contents):
        keyed = [(offer_key(each["shop"], each["offer_id"]), each) for each in contents]
        self.send([("offers", key, as_bytes(each)) for key, each in keyed])
        self.sent |= keyed

    def traffic(self):
        """New offers, a new price, a new title and a deletion."""
        known = [each for each in list(self.sent.values())[-30::10] if "title" in each and each["shop"] != "lost"]
        edits = (
            lambda each: each | {"price": each["price"] + 1},
            lambda each: each | {"title": f"{each['title']} new"},
            lambda each: deletion(each["shop"], each["offer_id"]),
        )
        self.publish(
            [*itertools.islice(self._feed, 10), *(edit(each) for edit, each in zip(edits, known, strict=False))]
        )

    @contextmanager
    def under_load(self):
        stop = threading.Event()

        def keep_sending():
            while not stop.wait(0.3):
                self.traffic()

        with ThreadPoolExecutor(1) as background:
            sending = background.submit(keep_sending)
            try:
                yield
            finally:
                stop.set()
                sending.result()

    def check(self, model):
        """Nothing that was sent is lost, the consumer has the catalog, and Milvus has the catalog's vectors."""
        with closing(WholeCatalog.existing(self.catalog, guest=True)) as catalog:
            self.wait(lambda: self.unfinished() == (0, 0) and not catalog.retired_entries(1))
            self.wait(lambda: not len(catalog.entries_after(catalog.head().watermark, 1)[0]))
            records = {each.product_id: (each.sequence, each.status) for each in catalog.product_records()}
            collection = f"offermatch_{catalog.catalog_id}_{Model.load(model).fingerprint}"
        stored = vectors_of(self.catalog, model)
        live = {key: (each["title"], each["price"]) for key, each in self.sent.items() if "title" in each}
        assert {each.key: (each.offer.title, each.offer.price) for each in stored} == live
        expected = {each.key: (each.product_id, each.offer.title, each.offer.price) for each in stored}, records
        eventually(lambda: self.copied() == expected, 30)
        rows = MilvusClient(server("MILVUS")).query(collection, "entry > 0", ["vector"], consistency_level="Strong")
        indexed, entries = {row["entry"]: row["vector"] for row in rows}, [each for each in stored if each.entry]
        assert indexed.keys() == {each.entry for each in entries}
        assert np.allclose([indexed[each.entry] for each in entries], unpack_vectors([each.vector for each in entries]))

    def copied(self):
        self.copy.poll(0.1)
        offers = {key: (each["product_id"], each["title"], each["price"]) for key, each in self.copy.offers().items()}
        return offers, {key: (each["sequence"], each["status"]) for key, each in self.copy.latest["products"].items()}


@pytest.fixture(scope="module")
def site(tmp_path_factory, triton):
    with closing(Site(tmp_path_factory.mktemp("workers"))) as site, closing(site.copy):
        site.start_worker()
        yield site


def test_an_upgrade_and_its_rollback_under_load_lose_nothing_and_never_mix_spaces(site, tmp_path, monkeypatch):
    other = Model.load(mirrored_model(tmp_path / "model"))
    served = write_repository(other.encoder, other.fingerprint, Path(server("TRITON_REPOSITORY")))
    InferenceServerClient(server("TRITON")).load_model(served.name)
    reread = reindexing.reread_products

    def checked_first(catalog, loaded, progress):
        vectors_of(site.catalog, loaded.model.folder)  # reading again would mend what the switch got wrong
        return reread(catalog, loaded, progress)

    monkeypatch.setattr(reindexing, "reread_products", checked_first)
    for model in (other.folder, SHIPPED):
        [old] = site.workers
        with site.under_load(), ThreadPoolExecutor(1) as background:
            site.wait(lambda: site.copy.poll(0.1))
            site.command("catalog", "reindex", "--model", model, "--no-switch")
            monkeypatch.setenv("OFFERMATCH_MODEL", str(model))
            starting = background.submit(site.start_worker)
            site.wait(lambda: len(site.workers) == 2 and "stands by" in site.workers[1].log.read_text())
            site.workers.remove(old)
            site.command("catalog", "reindex")
            assert old.process.wait(60) == 1
            assert "has switched to the encoder" in old.log.read_text()
            starting.result()
        site.check(model)
    # Across both switches, offers still found their partners: an id is a product's label.
    rows = site.copy.offers().values()
    assert len(groups(rows)) <= 1.05 * len({each["offer_id"] for each in rows})
    assert not site.records("dead-letters")


def test_after_a_restore_the_consumer_ends_equal_though_a_worker_starts_before_the_republish(site):
    site.traffic()
    site.check(SHIPPED)
    subprocess.run(["pg_dump", "--format=custom", "--file=backup.dump", site.catalog], check=True)
    site.publish([offer("lost", "Zephyra ZX-9000 ceiling fan", price=5)])
    for _ in range(5):
        site.traffic()
    site.check(SHIPPED)
    lost = site.copy.offers()["lost/1"]["product_id"]
    site.end_worker(worker := site.workers[0], signal.SIGTERM)
    worker.process.wait(60)
    drop_database(site.catalog)
    create_database(site.catalog)
    subprocess.run(["pg_restore", "--single-transaction", f"--dbname={site.catalog}", "backup.dump"], check=True)
    site.command("shop", "block", "lost")  # so that consumers hold an offer that the input does not bring back
    del site.sent["lost/1"]

    worker = site.start_worker()
    site.wait(lambda: "catalog republish" in worker.log.read_text())
    with site.under_load():
        site.command("catalog", "republish")
        site.command("catalog", "rematch", "--shop", "shop-1")
    site.check(SHIPPED)
    assert site.copy.latest["products"][lost]["status"] == "removed"
    assert [json.loads(each.value)["cause"] for each in site.records("dead-letters")] == ["blocked"]
