import socket
from pathlib import Path

import pytest
from catalog_support import listening, load, mirrored_model, places, sources, vectors_of
from support import DRILL, KETTLE, PHONE, deletion, made_up_feed, message, offer, run, server, verdict

from offermatch.services.catalog.databases import GUEST
from offermatch.services.catalog.fence import Fenced
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.maintenance import reindexing, upgrading
from offermatch.services.maintenance.reindexing import abandon_build, reindex
from offermatch.services.operations.checks import check_catalog
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher


@pytest.fixture(params=["faiss", pytest.param("milvus", marks=pytest.mark.servers)])
def servers(request):
    return {"milvus": server("MILVUS")} if request.param == "milvus" else {}


@pytest.fixture
def other_model(tmp_path):
    return mirrored_model(tmp_path / "model")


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
    with pytest.raises(OffermatchError, match="has not switched"), open_matcher(settings, location):
        pass
    with open_matcher(Settings(), location) as matcher:
        assert list(matcher.catalog.assignments()) == state[0]
    steps = []
    reindex(settings, location, progress=steps.append)
    assert [each for each in steps if "encoded" in each][-1] == "18 offers encoded"  # of 28
    check(location, *state, model=other_model)


def test_what_changes_behind_a_build_is_in_the_new_space_at_the_switch(other_model, monkeypatch):
    fill("catalog.db")
    assert not reindex(Settings(model=other_model), "catalog.db", switch=False).live
    with open_matcher(Settings(), "catalog.db") as matcher:
        listening(matcher).send(
            offer("a", "Garden hose 20 m"), deletion("b"), offer("z", DRILL), offer("c", KETTLE, price=9)
        )
    monkeypatch.setattr(reindexing, "reread_products", lambda *_: 0)  # it would mend what the switch got wrong
    with open_matcher(Settings(), "catalog.db", GUEST) as old:
        late = old.prepare([message(offer("late", DRILL))])
        reindex(Settings(model=other_model), "catalog.db")
        assert not len(old.catalog.entries_after(0, 10)[0])
        with pytest.raises(Fenced, match="has switched"):
            old.settle(late)
    assert len(vectors_of("catalog.db", other_model)) == 28


def test_an_abandoned_build_leaves_the_live_encoder(location, other_model):
    fill(location)
    reindex(Settings(model=other_model), location, switch=False)
    assert abandon_build(Settings(), location) == Model.load(other_model).fingerprint
    with pytest.raises(OffermatchError, match="holds vectors"), open_matcher(Settings(model=other_model), location):
        pass
    assert vectors_of(location, None)


def test_a_forgotten_model_does_not_switch_the_workers_encoder(other_model):
    theirs = Settings(model=other_model, catalog="catalog.db")
    fill("catalog.db")
    reindex(theirs, "catalog.db")
    assert reindex(Settings(), "catalog.db").encoder == Model.load(other_model).fingerprint
    assert "has not switched" not in check_catalog(theirs)
    built = reindex(Settings(model="shipped"), "catalog.db", switch=False).encoder
    assert f"has not switched to the encoder {built}" in check_catalog(theirs)
    assert "stands by" in check_catalog(Settings(model="shipped", catalog="catalog.db"))
    assert reindex(theirs, "catalog.db").waiting == built
    assert reindex(Settings(model="shipped"), "catalog.db").live
    assert reindex(Settings(), "catalog.db").encoder == built


def test_no_build_begins_for_an_encoder_that_triton_does_not_serve(other_model):
    fill("catalog.db")
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(OffermatchError, match="Triton"):
        reindex(Settings(model=other_model, triton=address), "catalog.db")
    assert abandon_build(Settings(), "catalog.db") is None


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
