import json
from contextlib import closing

import pytest
from support import made_up_feed, offer

from chaos.deployment import Deployment
from chaos.evidence import read_catalog

PRODUCTS, SHOPS, RACES = 200, 10, 40


def keyed(offers):
    return [("offers", f"{each['shop']}/{each['offer_id']}".encode(), json.dumps(each).encode()) for each in offers]


@pytest.mark.servers
def test_offers_that_race_on_three_workers_are_compared(triton, tmp_path):
    def phones(shop, capacity):
        return [
            offer(shop, f"Lumora LX{7919 * number % 9000 + 1000} smartphone{capacity}", f"phone{number}")
            for number in range(RACES)
        ]

    with closing(Deployment(tmp_path, batch_size=32)) as site:
        workers = [site.start_worker() for _ in range(3)]
        site.wait(lambda: all(map(site.is_member, workers)))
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
