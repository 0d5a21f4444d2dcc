import base64
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import message, offer

from offermatch.schemas.events import Origin, to_json
from offermatch.schemas.inputs import OfferMessage
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message, offer_key, split_key
from offermatch.services.feeds.fields import CLEANERS
from offermatch.services.feeds.prices import parse_price
from offermatch.services.feeds.validation import validate

NOW = 1_800_000_000
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("content", "cause", "named"),
    [
        (b"{not json", "not_json", "JSON"),
        (b"", "not_json", "JSON"),
        (b"[" * 5_000, "not_json", "JSON"),
        (b'{"shop": "a", "offer_id": "1", "title": "\\ud800"}', "not_json", "surrogate"),
        (b'{"title": "caf\xe9"}', "not_utf8", "byte 14"),
        ([1], "wrong_type", "a list"),
        (offer("a"), "missing_field", "title"),
        (offer("a", "  "), "missing_field", "title"),
        (offer("a", 12), "wrong_type", "title is a number"),
        (offer(None, "x"), "missing_field", "shop"),
        (offer("a", "x", ["1"]), "wrong_type", "offer_id"),
        (offer("a", "x", True), "wrong_type", "offer_id"),
        (offer("a", "x", 1.5), "wrong_type", "offer_id"),
        (offer("a", "x", "1\0"), "bad_value", "NUL"),
        (offer("a\0", "x"), "bad_value", "NUL"),
        (offer("a", "x", "é" * 600), "too_large", "offer_id"),
        (offer("a", "x" * 5_001), "too_large", "title"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_is_refused_with_its_cause_and_its_bytes(content, cause, named):
    sent = message(content)
    letter = json.loads(to_json(validate(sent, NOW).letter))
    assert letter["cause"] == cause
    assert named in letter["detail"]
    assert base64.b64decode(letter["original"]) == sent.value


def test_the_dead_letter_of_a_huge_message_fits_kafka():
    key, letter = validate(message(b"\xff" * 3_000_000, key=b"k" * 500_000), NOW)
    assert (letter.cause, letter.truncated) == ("too_large", True)
    assert len(key) + len(to_json(letter)) < 1_000_000


@pytest.mark.parametrize(
    "field",
    [
        {"price": "ask us"},
        {"price": -3},
        {"price": True},
        {"price": "5 €", "currency": "USD"},
        {"brand": ["x"]},
        {"currency": "euros!"},
        {"image_phash": "xyz"},
        {"image_urls": "one"},
        {"attributes": "red"},
        {"updated_at": "yesterday"},
        {"updated_at": "2999-01-01T00:00:00Z"},
        {"deleted": "soon"},
    ],
    ids=str,
)
def test_a_damaged_optional_field_is_dropped_with_a_warning(field):
    update = validate(message(offer("a", "x", **field)), NOW)
    name = next(iter(field))
    assert update.offer.title == "x"
    assert not getattr(update.offer, name, None)
    assert update.updated_at is None
    assert [warning.split()[0] for warning in update.warnings] == [name]


def test_one_damaged_attribute_leaves_the_others():
    update = validate(message(offer("a", "x", attributes={"size": 42, "tags": ["a"], "colour": "red"})), NOW)
    assert update.offer.attributes == {"size": "42", "colour": "red"}
    assert len(update.warnings) == 1


def test_composed_and_decomposed_accents_are_one_title():
    assert validate(message(offer("a", "Cre\u0300me")), NOW).offer.title == "Crème"


@pytest.mark.parametrize(("value", "deleted"), [(True, True), ("Yes", True), (1, True), ("false", False), (0, False)])
def test_spellings_of_a_deletion(value, deleted):
    update = validate(message(offer("a", "x", 4.0, deleted=value)), NOW)
    assert (update.key, update.offer is None, update.warnings) == ("a/4", deleted, [])


def test_every_field_of_the_schema_is_read():
    assert {"shop", "offer_id", "title", "updated_at", "deleted", *CLEANERS} == set(OfferMessage.__struct_fields__)


@pytest.mark.parametrize("time", ["2024-05-01T12:00:00Z", "2024-05-01T14:00:00+02:00", "2024-05-01 12:00", 1714564800])
def test_spellings_of_a_time(time):
    assert validate(message(offer("a", "x", updated_at=time)), NOW).updated_at == 1714564800


@given(st.integers(10**11, NOW * 1000), st.sampled_from([1, 10**3, 10**6]), st.sampled_from([int, str]))
def test_a_time_is_the_same_in_every_unit(milliseconds, finer, spelled):
    iso = (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)).isoformat()
    one, other = (validate(message(offer("a", "x", updated_at=t)), NOW) for t in (iso, spelled(milliseconds * finer)))
    assert one.updated_at == other.updated_at == milliseconds / 1000


@pytest.mark.parametrize(
    ("flags", "deleted"),
    [
        ({"__deleted": "true"}, True),
        ({"__deleted": True, "deleted": False}, True),
        ({"__deleted": "false", "deleted": True}, True),
        ({"__deleted": "false"}, False),
    ],
)
def test_debeziums_flag_is_a_deletion(flags, deleted):
    update = validate(message(offer("a", "x", **flags)), NOW)
    assert (update.offer is None, update.warnings) == (deleted, [])


@pytest.mark.parametrize(
    ("key", "shop"),
    [
        ({"shop": "a", "offer_id": 0}, None),
        ({"offer_id": "0"}, "a"),
        ({"shop": "rival", "offer_id": 0}, "a"),
        ({"schema": {"type": "struct"}, "payload": {"offer_id": 0}}, "a"),
    ],
)
def test_a_tombstones_key_may_be_a_rows_primary_key(key, shop):
    update = validate(Message(None, Origin(), key=json.dumps(key).encode(), shop=shop), NOW)
    assert (update.key, update.offer) == ("a/0", None)


def test_a_primary_key_that_names_no_offer_is_a_dead_letter():
    assert validate(Message(None, Origin(), key=b'{"id": 4}', shop="a"), NOW).letter.cause == "missing_field"


def test_a_tombstone_deletes_the_offer_that_its_key_names():
    update = validate(Message(None, Origin(), key=b"a%2Fb/c/d"), NOW)
    assert (split_key(update.key), update.offer) == (("a/b", "c/d"), None)
    assert validate(Message(None, Origin(), key=b"c/d", shop="a"), NOW).key == "a/c/d"
    assert validate(Message(None, Origin()), NOW).letter.cause == "missing_field"


def test_a_message_cannot_speak_for_another_shop():
    update = validate(message(offer("rival", "x"), shop="mine"), NOW)
    assert (update.key, update.offer.shop, len(update.warnings)) == ("mine/1", "mine", 1)


@given(st.text(), st.text())
def test_a_key_names_one_offer(shop, offer_id):
    assert split_key(offer_key(shop, offer_id)) == (shop, offer_id)


@given(st.dictionaries(st.sampled_from([*CLEANERS, "updated_at", "unknown"]), JSON))
def test_no_optional_field_costs_the_offer(fields):
    assert validate(message(offer("a", "x") | fields), NOW).offer.title == "x"


@given(st.binary())
def test_any_bytes_give_a_dead_letter_that_can_be_sent(content):
    refusal = validate(message(content), NOW)
    assert isinstance(refusal, Refusal)
    assert base64.b64decode(json.loads(to_json(refusal.letter))["original"]) == content


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("12", 12, None),
        ("12.5", 12.5, None),
        ("0,125", 0.125, None),
        ("1234.567", 1234.567, None),
        ("1.299,00 €", 1299, "EUR"),
        ("1\xa0299,-", 1299, None),
        ("1 299,- Kč", 1299, "CZK"),
        ("2.399,-", 2399, None),
        ("USD 1,299.00", 1299, "USD"),
        ("19.99 usd", 19.99, "USD"),
        ("$19.99", 19.99, None),
        ("CHF 1'299.50", 1299.5, "CHF"),
        ("1.234.567", 1234567, None),
        ("₹1,23,456.00", 123456, "INR"),
    ],
)
def test_prices_as_shops_write_them(text, amount, currency):
    assert parse_price(text) == (amount, currency)


@pytest.mark.parametrize(
    "text", ["3.350", "1,299", "10-20", "-5", "1e5", "2 for 5", "1.2.3", "12 50", ".99", "€ .99", "0"]
)
def test_a_price_that_could_be_misread_is_refused(text):
    with pytest.raises(ValueError, match=r"amount|thousands|above|currency"):
        parse_price(text)


@given(st.integers(1, 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_formatted_price_reads_back(cents, marks):
    text = f"{cents // 100:,}.{cents % 100:02}".translate(str.maketrans(",.", marks))
    assert parse_price(text)[0] == cents / 100
