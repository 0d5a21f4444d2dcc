import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from catalog_support import listening, load, places, sources
from support import DRILL, KETTLE, PHONE, made_up_feed, offer, run, server, verdict

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.maintenance import upgrading
from offermatch.services.maintenance.reindexing import reindex
from offermatch.services.runtime.model import SHIPPED, Model, seal
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import Expert, open_matcher


@pytest.fixture(params=["faiss", pytest.param("milvus", marks=pytest.mark.servers)])
def servers(request):
    return {"milvus": server("MILVUS")} if request.param == "milvus" else {}


@pytest.fixture
def other_model(tmp_path):
    """Its encoder has another fingerprint. Protocol buffers let a field be added at the end: 6 is `doc_string`."""
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    with (folder / "encoder.onnx").open("ab") as file:
        file.write(b"\x32\x05other")
    seal(folder, Model.load().manifest)
    return folder


def fill(location, **settings):
    load(location, sources({"P-1": {"title": PHONE}}))
    with open_matcher(Settings(**settings), location) as matcher:
        harness = listening(matcher)
        harness.send(*made_up_feed(8), offer("a", DRILL), offer("b", DRILL), offer("c", KETTLE))
        harness.send(verdict("a", "b", False), verdict("a", "c", True))
        return list(matcher.catalog.assignments()), matcher.catalog.head()


def check(location, assignments, before, **settings):
    with open_matcher(Settings(policy="best-guess", **settings), location) as matcher:
        head = matcher.catalog.head()
        if "://" not in location:  # beside PostgreSQL, faiss has no file, and each start fills it
            assert matcher.index.reach(head) == (head.index_id, head.last_entry)
        assert head.index_id != before.index_id
        assert list(matcher.catalog.assignments()) == assignments
        late = made_up_feed(8)[0] | {"shop": "late"}
        decisions = listening(matcher).send(late, offer("p", PHONE), offer("d", DRILL), offer("c", f"{KETTLE} now"))
        found = places(matcher.catalog)
    assert (decisions[0]["outcome"], found["p"]) == ("match", "P-1")
    assert found["c"] == found["a"] != found["b"]


@pytest.mark.parametrize("moves", [False, True])
def test_products_and_verdicts_hold_through_it(servers, other_model, moves):
    state, model = fill("catalog.db", **servers), {"model": other_model} if moves else {}
    assert (reindex(Settings(**servers, **model), "catalog.db").reread is not None) == moves
    check("catalog.db", *state, **servers, **model)


def test_a_move_that_is_interrupted_leaves_the_old_model_working_and_carries_on(location, other_model, monkeypatch):
    state, settings = fill(location), Settings(model=other_model)
    with pytest.raises(OffermatchError, match="catalog reindex"), open_matcher(settings, location):
        pass

    def stop(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(upgrading, "OFFERS_AT_ONCE", 10)
    with pytest.raises(KeyboardInterrupt):
        reindex(settings, location, progress=stop)
    with pytest.raises(OffermatchError, match="did not finish"), open_matcher(settings, location):
        pass
    with open_matcher(Settings(), location) as matcher:
        assert list(matcher.catalog.assignments()) == state[0]
    steps = []
    reindex(settings, location, progress=steps.append)
    assert [each for each in steps if "encoded" in each][-1] == "18 offers encoded"  # of 28
    check(location, *state, model=other_model)


def test_every_vector_is_the_new_encoders(other_model, monkeypatch):
    state, expert = fill("catalog.db"), Expert.load(Settings(model=other_model))
    ngrams = expert.encode.ngrams

    class Mirrored:
        def run(self, tokens):
            return ngrams.run(tokens)[:, ::-1]

    expert = replace(expert, encode=replace(expert.encode, ngrams=Mirrored()))
    monkeypatch.setattr(Expert, "load", lambda _: expert)
    reindex(Settings(), "catalog.db")
    with open_matcher(Settings(), "catalog.db") as matcher:
        stored = matcher.catalog.members({row["product_id"] for row in state[0]} | {"P-1"}, None).values()
    assert [each.vector for each in stored] == [each.vector for each in expert.profiles([s.offer for s in stored])]
    check("catalog.db", *state)


def test_a_new_vocabulary_reaches_records_and_verdicts():
    with open_matcher(Settings(), "catalog.db") as matcher:
        [first, *_] = listening(matcher).send(
            offer("a", f"{KETTLE} zwart"), offer("b", DRILL), verdict("a", "b", False)
        )
    Path("nl.toml").write_text('[values.colour]\nblack = ["zwart"]\n')
    Path("offermatch.toml").write_text('vocabulary = ["nl.toml"]\n')
    run("catalog", "reindex", "--reread", "--catalog", "catalog.db")
    with open_matcher(Settings(), "catalog.db") as matcher:
        assert listening(matcher).products[first["product_id"]]["attributes"]["colour"] == "black"
        assert matcher.catalog.verdicts(["a/1"])[0].left_item.attributes["colour"] == ("black",)
