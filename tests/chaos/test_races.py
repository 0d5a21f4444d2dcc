import itertools
import json
import math
import time
from contextlib import closing

import psycopg
import pytest
from support import made_up_feed, offer
from tritonclient.grpc import InferenceServerClient
from watch_support import panel_queries, prometheus, troubles

from chaos.deployment import Deployment
from chaos.evidence import read_catalog
from offermatch.services.encoding.triton_repository import served_name

pytestmark = pytest.mark.servers

PRODUCTS, SHOPS, RACES = 200, 10, 40
JUDGED_SAMPLE = """insert into questions (question_id, left_key, right_key, kind, gist, probability, usefulness,
    left_shop, right_shop, reasons, state, since)
    values ('q', 'a/1', 'b/1', 'sample', 0, 1, -1, 'a', 'b', '', 'same', 0)"""


def keyed(offers):
    return [("offers", f"{each['shop']}/{each['offer_id']}".encode(), json.dumps(each).encode()) for each in offers]


@pytest.fixture(scope="module")
def site(triton, tmp_path_factory):
    with closing(Deployment(tmp_path_factory.mktemp("site"), batch_size=32)) as opened:
        workers = [opened.start_worker() for _ in range(3)]
        opened.wait(lambda: all(map(opened.is_member, workers)))
        with psycopg.connect(opened.catalog) as connection:
            connection.execute(JUDGED_SAMPLE)
        yield opened


@pytest.fixture(scope="module")
def query(site, tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("prometheus"), [each.metrics for each in site.workers]) as ask:
        yield ask


@pytest.mark.usefixtures("query")  # Prometheus starts to scrape only after five seconds
def test_offers_that_race_on_three_workers_are_compared(site):
    def phones(shop, capacity):
        return [
            offer(shop, f"Lumora LX{7919 * number % 9000 + 1000} smartphone{capacity}", f"phone{number}")
            for number in range(RACES)
        ]

    site.send(keyed(phones("vague", "")))
    site.wait(lambda: not site.unfinished()[0])
    racers = [*made_up_feed(PRODUCTS, SHOPS), *phones("small", " 128GB"), *phones("large", " 256GB")]
    site.send(keyed(sorted(racers, key=lambda each: each["offer_id"])))
    site.wait(lambda: not site.unfinished()[0])
    product = {key: each["product_id"] for key, each in read_catalog(site.catalog).offers.items()}

    made = [{product[f"shop-{shop}", str(number)] for shop in range(SHOPS)} for number in range(PRODUCTS)]
    assert ({len(each) for each in made}, len(set().union(*made))) == ({1}, PRODUCTS)
    for number in range(RACES):
        vague, small, large = (product[shop, f"phone{number}"] for shop in ("vague", "small", "large"))
        assert small != large
        assert vague in (small, large)


def test_prometheus_has_data_for_every_panel_and_the_catalogs_figures_once(site, query):
    rounds, empty = itertools.count(1), dict(panel_queries())

    def answered(expression):
        return any(map(math.isfinite, query(expression.replace("$__rate_interval", "1m").replace("$shop", ".+"))))

    def load_and_ask():
        number = next(rounds)
        assert number < 100, f"no data for {list(empty)}"
        title = f"Brandwerk QX-{5000 + 13 * number} cordless drill"
        site.send(keyed(offer(shop, title, f"drill{number}", price=50) for shop in ("vague", "a", "b", "c", "d")))
        for sources in [sources for sources, expression in empty.items() if answered(expression)]:
            del empty[sources]
        time.sleep(0.5)
        return not empty

    site.wait(load_and_ask)
    site.wait(lambda: query("sum(offermatch_lag_messages)") == [0])
    site.wait(lambda: query("sum by (duty) (offermatch_on_duty)") == [1, 1, 1])
    assert query("offermatch_precision_samples") == [1]


def test_idle_workers_notice_that_triton_has_lost_their_encoder(site, triton, loaded):
    client, name = InferenceServerClient(triton), served_name(loaded.model.fingerprint)
    site.wait(lambda: site.unfinished() == (0, 0) and not any(troubles(each.metrics) for each in site.workers))
    client.unload_model(name)
    try:
        site.wait(lambda: all(troubles(each.metrics).keys() == {"triton"} for each in site.workers))
    finally:
        client.load_model(name)
