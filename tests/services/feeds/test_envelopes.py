"""Debezium's own records, and rows of shops' tables."""

import json
from base64 import b64encode
from decimal import Decimal

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from registry_support import VOLT, debezium_records

from offermatch.schemas.events import Origin
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import FieldMapping, Message, Offer, Update
from offermatch.services.feeds.validation import validate
from offermatch.services.runtime.settings import load_settings

NOW = 1_800_000_000
ROW = {"offer_id": "1", "title": "Kettle"}


def read(content, columns=None, key=None, **mapping):
    value = content if isinstance(content, bytes | None) else json.dumps(content).encode()
    mapped = FieldMapping(columns or {}, **mapping) if columns or mapping else None
    return validate(Message(value, Origin("topic", 0, 0), key=key, shop="volt", mapping=mapped), NOW)


def captured(name, **more):
    return [read(value, VOLT["fields"] | more, key, currency="EUR") for key, value in debezium_records(name)]


@pytest.mark.parametrize("name", ["envelope", "envelope-with-schema", "unwrapped-with-schema"])
def test_debeziums_records_become_offers_and_deletions(name):
    snapshot, inserted, repriced, deleted, *rest = captured(name)
    assert snapshot.offer == Offer(
        *("volt", "v-1", "Lumora Edge 7 128GB Black", ("A phone. " * 300).strip()),
        gtin="4012345000788",
        price=449.9,
        currency="EUR",
        attributes={"colour": "black", "weight": "180 g"},
    )
    assert (snapshot.updated_at, snapshot.warnings, inserted.offer.price) == (1_714_564_800, [], 12.34)
    assert (repriced.offer.price, repriced.offer.description) == (429, None)
    assert "REPLICA IDENTITY FULL" in repriced.warnings[0]
    assert deleted == Update("volt/v-2", None, None, [])
    assert captured(name, price="sale")[0].offer.price == 399.5
    if rest:
        assert (rest[0], "truncated" in rest[1].letter.detail) == (deleted, True)


def test_a_decimal_without_its_scale_is_refused_unless_it_carries_one():
    *priced, deleted, _, _ = captured("envelope-precise")
    assert all("decimal.handling.mode=double" in each.letter.detail for each in priced)
    assert (deleted.offer, captured("envelope-precise", price="sale")[0].offer.price) == (None, 399.5)


@given(st.integers(1, 10**12), st.integers(0, 6))
@example(88_121, 2)  # AVg5
def test_a_decimal_is_its_value_or_a_dead_letter_and_never_another_price(unscaled, scale):
    text = b64encode(unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True)).decode()
    typed = {"field": "price", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": str(scale)}}
    whole = read({"schema": {"fields": [typed]}, "payload": ROW | {"price": text}})
    assert whole.offer.price == float(Decimal(unscaled).scaleb(-scale))
    assert read(ROW | {"price": text, "__deleted": "false"}).letter.cause == "bad_value"


def test_a_deletion_that_did_not_log_the_offers_id_deletes_no_other():
    letter = read({"op": "d", "before": {"id": 7, "number": 0}}, {"offer_id": "number"}).letter
    assert letter.detail == "offer_id is missing or empty"


@pytest.mark.parametrize(
    ("row", "columns", "mapping", "price"),
    [
        ({"cents": 1299}, {"price": "cents"}, {"price_divisor": 100, "currency": "CZK"}, (12.99, "CZK")),
        ({"price": "1299", "currency": "PLN"}, {}, {"price_divisor": 100, "currency": "CZK"}, (12.99, "PLN")),
        ({"price": "5 €"}, {}, {"currency": "CZK"}, (5, "EUR")),
        ({"prices": {"gross": 5}, "price": 4}, {"price": "prices.gross"}, {}, (5, None)),
        ({"prices": '{"gross": 5}'}, {"price": "prices.gross"}, {}, (5, None)),
        ({"prices.gross": 5}, {"price": "prices.gross"}, {}, (5, None)),
        ({"price": 4}, {"price": ""}, {}, (None, None)),
        ({"m": {"currency_code": "USD", "units": "3", "nanos": 990_000_000}}, {"price": "m"}, {}, (3.99, "USD")),
    ],
)
def test_a_price_is_read_where_the_mapping_says(row, columns, mapping, price):
    offer = read(ROW | row, columns, **mapping).offer
    assert (offer.price, offer.currency) == price


@pytest.mark.parametrize(
    ("field", "value", "deleted"),
    [("active", 0, True), ("active", True, False), ("active", None, False), ("deleted_at", "2024-05-01", True)],
)
def test_a_row_may_say_that_it_is_withdrawn(field, value, deleted):
    assert (read(ROW | {"state": value}, {field: "state"}).offer is None) == deleted
    assert read(ROW | {field: value}, {"title": "title"}).offer, "only a mapping gives these names a meaning"


def test_a_plain_offer_is_no_envelope_whatever_else_it_holds():
    assert read(ROW | {"op": "d", "before": {}, "schema": None, "payload": {}}).offer.title == "Kettle"


_NAMES = ["schema", "payload", "op", "before", "after", "fields", "field", "name", "parameters", "scale", "value"]
_NAMES += ["price", "units", "nanos", "attributes", "offer_id", "title", "__deleted", "currency_code"]
_LEAVES = st.sampled_from(
    [None, 0, 2, -1, 1e300, True, "", "c", "d", "AK++", "{", "org.apache.kafka.connect.data.Decimal"]
)
_ANYTHING = st.recursive(_LEAVES, lambda each: st.lists(each) | st.dictionaries(st.sampled_from(_NAMES), each))


@given(st.dictionaries(st.sampled_from(_NAMES), _ANYTHING), st.sampled_from([1, 100]))
def test_any_envelope_is_an_update_or_a_dead_letter(content, divisor):
    for value, key in ((content, None), (None, json.dumps(content).encode())):
        assert isinstance(read(value, {"brand": "after.name"}, key, price_divisor=divisor), Update | Refusal)


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ('fields.prise = "p"', "prise is not a field of an offer; the nearest is price"),
        ('shops = "volt"', "topics > volt.products > shops is not valid"),
        ('[topics.volt.public.products]\nshop = "volt"', "volt > public is not valid.*quotes around the whole name"),
        ('currency = "money"', "'money' is not a currency code"),
    ],
)
def test_a_slip_in_a_mapping_is_named(table, named, tmp_path):
    (tmp_path / "offermatch.toml").write_text(f'[topics."volt.products"]\n{table}')
    with pytest.raises(OffermatchError, match=named):
        load_settings()
