import json

import jsonschema
import pytest
from support import DRILL, deletion, offer

from offermatch.schemas.generate import FOLDER, schema_files


def schema(name):
    return json.loads((FOLDER / f"{name}.schema.json").read_text())


def test_the_files_are_what_the_types_generate():
    assert {path: path.read_bytes() for path in FOLDER.iterdir()} == schema_files(), "run `make schemas`"


def test_an_offer_needs_a_title_unless_it_is_deleted():
    jsonschema.validate(offer("a", "x", price="1,50"), schema("offer"))
    jsonschema.validate(deletion("a"), schema("offer"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(offer("a"), schema("offer"))


def test_every_kind_of_event_fits_its_schema(harness):
    harness.send(offer("a", DRILL, price=100), offer("b", DRILL), offer("c", DRILL, price=9), b"\xff")
    harness.send(offer("a", DRILL, price=90), offer("b", "Oak table"), deletion("c"))
    outcomes = {event["outcome"] for topic, event in harness.events if topic == "decisions"}
    assert outcomes == {"new", "match", "review", "updated", "moved", "removed"}
    for topic, event in harness.events:
        jsonschema.validate(event, schema(topic.removesuffix("s")))
