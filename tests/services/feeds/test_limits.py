"""Each stated limit from both sides, and fuzzing of what reads shops' text."""

import json
import math
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import DRILL, as_bytes, message, offer

from offermatch.schemas.events import Origin, to_json
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message
from offermatch.services.feeds import fields, validation
from offermatch.services.feeds.prices import HIGHEST_PRICE, parse_price
from offermatch.services.feeds.validation import validate
from offermatch.services.feeds.verdicts import validate_verdict

NOW = 1_800_000_000
KAFKA_RECORD = 1_000_000
VERDICT = {"left": offer("a"), "right": offer("b", offer_id=2), "same": False, "reviewer": "ann"}
RICH = offer("a", DRILL, price="1.299,00 €", gtin=4012345000788, updated_at="2024-05-01", attributes={"size": "42"})
WORDS = "12 128 0.0 1,5 1.000 1e9 gb TB ml l kg oz mm inch mAh W pcs pack of for set black XL size EU used zł USD מל"
PIECES = [*WORDS.split(), *"017½²٣９①.,'-–/x×*+%()\"€$ \0\n\u200b\u0301ßİ😀", "9" * 400, "0" * 40]
SHOP_TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=1, max_size=12).map("".join)
NAMES = st.sampled_from(["colour", "size", "weight", "storage", "volume", "pack", "model", "brand"]) | SHOP_TEXT


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def padded(size):
    return as_bytes(offer("a", "x")).ljust(size)


def names(count):
    return {f"name {number}": "x" for number in range(count)}


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        (validation.LARGEST_MESSAGE, padded),
        (validation.DEEPEST_NESTING, lambda levels: offer("a", "x", unknown=nested(levels - 1))),
        (validation.LONGEST_TITLE, lambda length: offer("a", "x" * length)),
        (validation.LONGEST_SHOP, lambda length: offer("a" * length, "x")),
        (validation.LONGEST_OFFER_ID, lambda length: offer("a", "x", "1" * length)),
    ],
)
def test_a_message_past_a_limit_is_refused_with_the_limit(limit, make):
    assert validate(message(make(limit)), NOW).offer
    letter = validate(message(make(limit + 1)), NOW).letter
    assert letter.cause == "too_large"
    assert f"{limit:,}" in letter.detail


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        (fields.LONGEST_DESCRIPTION, lambda length: {"description": "x" * length}),
        (fields.LONGEST_TEXT, lambda length: {"brand": "x" * length}),
        (fields.LONGEST_TEXT, lambda length: {"attributes": {"name": "x" * length}}),
        (fields.LONGEST_TEXT, lambda length: {"attributes": {"x" * length: "value"}}),
        (fields.LONGEST_URL, lambda length: {"url": "x" * length}),
        (fields.MOST_IMAGES, lambda count: {"image_urls": ["x"] * count}),
        (fields.MOST_ATTRIBUTES, lambda count: {"attributes": names(count)}),
    ],
)
def test_a_field_past_a_limit_is_dropped_with_the_limit(limit, make):
    assert validate(message(offer("a", "x", **make(limit))), NOW).warnings == []
    update = validate(message(offer("a", "x", **make(limit + 1))), NOW)
    [warning], [name] = update.warnings, make(1)
    assert f"{limit:,}" in warning
    assert not getattr(update.offer, name)


def test_the_events_of_the_largest_offers_fit_kafka(harness):
    wide = "\x01"  # six bytes in JSON
    texts = dict.fromkeys(("brand", "category", "availability", "mpn", "gtin"), wide * 1_000)
    harness.send(
        *(
            offer(
                shop * 256,
                DRILL + wide * 4_900,
                url=wide * 4_000,
                image_url=wide * 4_000,
                attributes={f"{shop}{at}".ljust(1_000, "n"): "v" * 1_000 for at in range(32)}
                | {f"{at}{wide * 40}": [] for at in range(468)},
                **texts,
            )
            for shop in "abcdefghijklmnopqrst"
        )
    )
    assert len(harness.decisions) == 20
    assert max(len(to_json(event)) for _, event in harness.events) < KAFKA_RECORD


@settings(max_examples=400)
@given(st.data(), st.sampled_from([(RICH, lambda sent: validate(sent, NOW)), (VERDICT, validate_verdict)]))
def test_a_damaged_message_is_read_or_refused(data, kind):
    content, read = as_bytes(kind[0]), kind[1]
    junk = st.binary(max_size=3) | st.sampled_from([b"null", b"[]", b"{}", b"1e999", b"-", b"9" * 30, b'"', b"\\u0000"])
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content = content[:at] + data.draw(junk) + content[at + data.draw(st.integers(0, 15)) :]
    result = read(message(content))
    assert json.loads(to_json(result))
    assert not isinstance(result, Refusal) or result.letter.original == content


@settings(max_examples=1_000)
@given(SHOP_TEXT | st.text("0123456789.,' -€", max_size=14) | st.floats() | st.integers())
def test_any_price_is_a_sound_amount_or_refused(value):
    with suppress(ValueError):
        amount, currency = parse_price(value)
        assert 0 < amount <= HIGHEST_PRICE
        assert currency is None or (len(currency), currency.isupper()) == (3, True)


@pytest.mark.parametrize("location", ["catalog.db"])
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(SHOP_TEXT, SHOP_TEXT, st.dictionaries(NAMES, SHOP_TEXT, max_size=4), st.sampled_from(list(fields.CLEANERS)))
def test_any_text_is_read_compared_and_stored(harness, title, text, attributes, field):
    """Both offers are near the earlier ones, so that what was read from them is compared too."""
    sent = [offer("a", f"{DRILL} {title}", attributes=attributes), offer("b", f"{DRILL} {text}") | {field: text}]
    harness.send(*sent)
    assert {"a/1", "b/1"} == harness.decisions.keys()
    assert not harness.dead_letters
    assert all(math.isfinite(each.get("probability", 0)) for each in harness.decisions.values())


def test_a_verdict_is_read():
    for same in (True, False, None):
        read = validate_verdict(message(VERDICT | {"same": same}))
        assert read == Verdict(OfferReference("a", "1"), OfferReference("b", "2"), same, "ann")


@pytest.mark.parametrize(
    ("sent", "cause", "named"),
    [
        (Message(None, Origin()), "missing_field", "tombstone"),
        (message({name: VERDICT[name] for name in ("left", "right", "reviewer")}), "missing_field", "same"),
        (message(VERDICT | {"same": "no"}), "wrong_type", "same"),
        (message(VERDICT | {"left": None}), "missing_field", "left"),
        (message(VERDICT | {"left": "a/1"}), "wrong_type", "left"),
        (message(VERDICT | {"right": {"shop": "b"}}), "missing_field", "right.offer_id"),
        (message(VERDICT | {"right": offer("a")}), "bad_value", "the same offer"),
        (message(VERDICT | {"reviewer": "a\0"}), "bad_value", "reviewer"),
        (message(VERDICT | {"reviewer": "a" * 257}), "too_large", "reviewer"),
        (message(VERDICT, failure="it broke"), "failed", "it broke"),
    ],
)
def test_a_bad_verdict_is_refused_with_its_cause(sent, cause, named):
    letter = validate_verdict(sent).letter
    assert letter.cause == cause
    assert named in letter.detail
