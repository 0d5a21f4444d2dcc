"""The HTTP API, and what the pages are made of."""

import json
import re
import sqlite3
from contextlib import closing

import jsonschema
import pytest
from catalog_support import load, sources
from hypothesis import given
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, deletion, eventually, offer, read_lines, verdict
from web_support import command, doubt, question_on, served

from offermatch.services.attributes.marking import marked
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.review.audit import audit_catalog
from offermatch.services.runtime.settings import Settings
from offermatch.services.web import chores

TITLES = st.text("aB01 ,-/+<é%")


@pytest.fixture
def client(location):
    with served(location) as opened:
        yield opened


def test_every_call_answers_as_its_description_says(client):
    api, called = client.get("/openapi.json").json(), set()

    def call(method, path, body=None, **parts):
        described = api["paths"][path][method]
        if body:
            jsonschema.validate(body, described["requestBody"]["content"]["application/json"]["schema"] | api)
        response = client.request(method, path.format(**parts), json=body)
        assert response.status_code == 200, response.text
        jsonschema.validate(
            response.json(), described["responses"]["200"]["content"]["application/json"]["schema"] | api
        )
        called.add((method, path))
        return response.json()

    results = call("post", "/api/offers", [*doubt(DRILL, "a", "b"), offer("c", KETTLE), offer("d")])
    assert [each["outcome"] for each in results["decisions"]] == ["new", "review", "new"]
    assert [each["origin"]["line"] for each in results["dead_letters"]] == [4]
    asked = call("post", "/api/questions/next")["question_id"]
    call("post", "/api/questions/{question_id}/skip", question_id=asked)
    assert call("post", "/api/undo")["question_id"] == asked
    assert call("post", "/api/answers", [{"question_id": asked, "same": False}])["settled"]
    assert call("post", "/api/undo")["question_id"] == asked
    assert call("post", "/api/questions/{question_id}/answer", {"same": True}, question_id=asked)["settled"]
    halves = {"product_id": client.product_of("a"), "other_product_id": client.product_of("c")}
    whole = call("post", "/api/merge", halves)["product_id"]
    view = call("get", "/api/products/{product_id}", product_id=whole)
    assert [each["key"] for each in view["offers"]] == ["a/1", "b/1", "c/1"]
    assert {each["reviewer"] for each in view["verdicts"]} == {"ann"}
    call("post", "/api/undo")
    assert not client.together("a", "c")
    assert client.post("/api/split", json={"offers": [{"shop": "b", "offer_id": "1"}]}).status_code == 409
    call("post", "/api/verdicts", verdict("a", "b", None))
    client.call("offers", [offer("e", KETTLE)])
    assert call("post", "/api/split", {"offers": [{"shop": "e", "offer_id": "1"}]})["product_id"] != client.product_of(
        "c"
    )
    assert "ann says" in call("get", "/api/offers/{key}", key="e/1")["grounds"]["reasons"][0]["text"]
    moved = call("post", "/api/move", {"offers": [{"shop": "e", "offer_id": "1"}], "product_id": whole})["edit_id"]
    assert call("get", "/api/edits")["edits"][0]["edit_id"] == moved
    for method in ("get", "post"):
        assert call(method, "/api/edits/{edit_id}/undo", edit_id=moved)["moves"][0]["keys"] == ["e/1"]
    assert call("post", "/api/edits/undo", {"reviewer": "bob"}) == {"undone": 0, "refused": {}}
    assert call("post", "/api/lookup", {"title": DRILL})["products"][0]["product"]["title"] == DRILL
    call("get", "/api/similar/{product_id}", product_id=whole)
    for path in ("/api/products", "/api/quality", "/healthz", "/readyz"):
        call("get", path)
    assert called == {(method, path) for path, calls in api["paths"].items() for method in calls}


def test_a_look_up_says_what_matching_would_and_writes_nothing(client):
    client.call("offers", [offer("a", f"{DRILL} 2 Ah"), offer("b", f"{DRILL} 4 Ah"), offer("c", KETTLE)])
    head, sought = client.site.matcher.catalog.head(), offer("d", f"{DRILL} 4Ah", gtin="123")
    found = client.call("lookup", sought)
    assert client.site.matcher.catalog.head() == head
    best, other = found["products"][:2]
    assert (other["product"]["product_id"], other["reasons"][0]["code"]) == (client.product_of("a"), "conflict")
    [decision] = client.call("offers", sought)["decisions"]
    assert (found["outcome"], best["product"]["product_id"]) == ("match", decision["product_id"])
    assert (best["reasons"], found["warnings"]) == (decision["reasons"], decision["warnings"])


def test_history_is_bounded_keeps_the_reasons_and_goes_with_the_offer(client):
    client.call("offers", [offer("a", DRILL), offer("b", DRILL, price=100), offer("b", DRILL, price=101)])
    first = client.read("offers/b/1")
    assert [(each["outcome"], each["price"]) for each in first["history"]] == [("updated", 101), ("match", 100)]
    for price in range(102, 125):
        client.call("offers", offer("b", DRILL, price=price))
    last = client.read("offers/b/1")
    assert [each["price"] for each in last["history"][:10]] == list(range(124, 114, -1))
    assert len(last["history"]) < 20
    assert last["grounds"] == first["grounds"]
    assert "similar" in [each["code"] for each in last["grounds"]["reasons"]]
    client.call("offers", deletion("b"))
    assert client.get("/api/offers/b/1").status_code == 404
    client.call("offers", offer("b", KETTLE))
    assert [each["outcome"] for each in client.read("offers/b/1")["history"]] == ["new"]


def test_a_sampled_match_is_judged_blind_by_a_majority_and_gives_the_precision():
    with served("catalog.db", opinions=3) as client:
        client.call("offers", [offer("a", DRILL), offer("b", DRILL)])
        assert "Not measured yet" in client.get("/quality").text
        audit_catalog(Settings(), "catalog.db", 1, lambda _: None, 0)
        for reviewer, said in (("ann", "waits for more"), ("bob", "Answered: the same")):
            client.headers["X-Reviewer"] = reviewer
            page = client.get("/review").text
            assert DRILL in page
            assert "The model gives it" not in page
            form = {"question": question_on(page), "action": "same"}
            assert said in client.post("/review", data=form, follow_redirects=True).text
        assert "20.6% to 100.0%" in client.get("/quality").text


def test_imported_products_have_pages_whatever_their_ids():
    own = "a/b ?#%é"
    load("catalog.db", sources({own: {"title": DRILL}, "2": {"title": KETTLE}}, [("2", offer("a", KETTLE))]))
    with served("catalog.db") as client:
        [link] = re.findall(r'href="(/products/[^"]+)"', client.get("/products", params={"q": own}).text)
        assert "from the imported record" in client.get(link).text
        assert client.read(link[1:])["offers"] == []
        assert client.call("lookup", {"title": DRILL})["products"][0]["product"]["product_id"] == own
        client.call("offers", offer("b", DRILL))
        assert client.product_of("b") == own


def test_it_answers_nothing_from_another_encoders_vectors_and_stops(monkeypatch):
    monkeypatch.setattr(chores, "PAUSE_SECONDS", 60)

    def switch_under_it(client):
        client.call("offers", offer("a", DRILL))
        with closing(sqlite3.connect("catalog.db")) as connection, connection:
            connection.execute("update state set encoder = 'another'")
        assert "switched" in client.post("/api/lookup", json={"title": DRILL}).json()["detail"]
        assert client.post("/api/offers", json=offer("b", DRILL)).status_code == 503
        assert client.get("/readyz").status_code == 503
        client.site.chores["fence"].wake()
        eventually(client.running.done)

    with pytest.raises(OffermatchError, match="switched"), served("catalog.db") as client:
        switch_under_it(client)


def test_words_are_marked_however_they_are_spelled():
    left, right = "Lumora DX-540T 128GB (Black)", "LUMORA dx540t, 128 gb, white"
    assert [each.text for each in marked(left, right) if each.differs] == ["Black"]
    assert [each.text for each in marked(right, left) if each.differs] == ["white"]


@given(TITLES, TITLES)
def test_marking_keeps_the_title_and_marks_nothing_against_itself(title, other):
    assert "".join(each.text for each in marked(title, other)) == title
    plain = "".join(each for each in title if each.isascii() and (each.isalnum() or each == " "))
    assert not any(each.differs for each in marked(plain, plain))


def test_the_command_keeps_a_folders_results_going():
    with command("--out", "out") as client:
        lines = "\r\n".join(map(json.dumps, doubt(DRILL, "a", "b")))
        client.post("/api/offers", content=lines, headers={"Content-Type": "application/x-ndjson"}).raise_for_status()
        client.call(f"questions/{client.call('questions/next')['question_id']}/answer", {"same": True})
    assert [each["outcome"] for each in read_lines("out/decisions.jsonl")] == ["new", "review", "moved"]
    assert len({each["product_id"] for each in read_lines("out/assignments.jsonl")}) == 1


def test_a_products_undo_button_takes_back_only_its_own_change(client):
    client.call("offers", [*doubt(KETTLE, "d", "e"), offer("a", DRILL), offer("b", DRILL)])
    shown = client.post("/split", data={"key": "b/1"}, follow_redirects=True)
    asked = client.call("questions/next")
    assert any("price" in each for each in asked["reasons"])
    client.call(f"questions/{asked['question_id']}/answer", {"same": True})
    button = re.search(r'action="(/edits/.*?)"', shown.text)[1]
    assert [client.post(button).status_code for _ in range(2)] == [303, 409]
    assert "That has been undone since" in client.get(shown.url, follow_redirects=True).text
    assert client.together("a", "b")
    assert client.together("d", "e")


def test_a_refused_change_says_why_without_a_script(client):
    client.call("offers", [offer("a", DRILL), offer("b", DRILL), offer("c", DRILL)])
    client.call("verdicts", verdict("a", "b", True))
    for keys, cause in (([], "some, but not all"), (["a/1"], "Retract 1 verdict and split")):
        shown = client.post("/split", data={"key": keys})
        assert (shown.status_code, cause in shown.text) == (409, True)
    assert client.together("a", "b")


def test_an_offer_is_found_as_people_write_it(client):
    client.call("offers", [offer("A/S 100%", DRILL, "x/1"), offer("b", DRILL, "../2")])
    assert client.titles("A/S 100%/x/1") == [DRILL]
    product = client.read("offers/A/S 100%25/x/1")["product_id"]
    client.site.review_queue.rule("A%2FS 100%25/x/1", "b/../2", True, "ann")
    links = re.findall(r'href="(/offers/.*?)".*?>(.*?)<', client.get(f"/products/{product}").text)
    assert {text for _, text in links} == {"A/S 100%/x/1", "b/../2"}
    assert {client.get(link).headers["location"] for link, _ in links} == {f"/products/{product}"}


def test_json_lines_under_another_type_get_the_remedy(client):
    sent = client.post("/api/offers", content="{}\n{}", headers={"Content-Type": "application/json"})
    assert (sent.status_code, "application/x-ndjson" in sent.text) == (422, True)


def test_every_write_with_a_key_is_done_once_and_answers_alike(client):
    api, called, keys = client.get("/openapi.json").json(), set(), iter(range(100))

    def twice(path, body=None, **parts):
        headers = {"Idempotency-Key": f"key {next(keys)}"}
        first = client.post(path.format(**parts), json=body, headers=headers)
        state = client.site.matcher.catalog.head().revision, client.read("edits", count=100)
        second = client.post(path.format(**parts), json=body, headers=headers)
        assert (first.status_code, second.status_code, first.json()) == (200, 200, second.json()), second.text
        assert (client.site.matcher.catalog.head().revision, client.read("edits", count=100)) == state
        called.add(path)
        return first.json()

    assert len(twice("/api/offers", [*doubt(DRILL, "a", "b"), offer("c", KETTLE), offer("d", PHONE)])["decisions"]) == 4
    asked, offers = client.call("questions/next")["question_id"], [{"shop": "c", "offer_id": "1"}]
    twice("/api/questions/{question_id}/skip", question_id=asked)
    twice("/api/undo")
    edit_id = twice("/api/answers", [{"question_id": asked, "same": False}])["edit_id"]
    twice("/api/edits/{edit_id}/undo", edit_id=edit_id)
    twice("/api/questions/{question_id}/answer", {"same": True}, question_id=asked)
    twice("/api/merge", {"product_id": client.product_of("a"), "other_product_id": client.product_of("c")})
    twice("/api/split", {"offers": offers, "lift": True})
    twice("/api/move", {"offers": offers, "product_id": client.product_of("d")})
    twice("/api/verdicts", verdict("a", "d", False))
    assert twice("/api/edits/undo", {"reviewer": "ann"}) == {"undone": 5, "refused": {}}
    writes = {path for path, calls in api["paths"].items() if "post" in calls}
    assert writes - called == {"/api/lookup", "/api/questions/next"}
    for path, body in (("/api/offers", []), ("/api/verdicts", verdict("a", "d", True))):
        key = "key 0" if body == [] else "key 9"
        assert client.post(path, json=body, headers={"Idempotency-Key": key}).status_code == 422
