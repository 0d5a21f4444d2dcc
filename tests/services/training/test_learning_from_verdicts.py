from dataclasses import replace

import numpy as np
import pytest
from support import made_up_feed, offer, run, verdict

from offermatch.services.clustering.graph import Edges, Graph
from offermatch.services.clustering.link_model import LinkModel
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.clustering.policy import Policy
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.runtime.model import SHIPPED
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.training.corrections import no_bolder
from offermatch.services.training.recipe import Recipe
from offermatch.services.training.verdict_pairs import dataset_from_catalog
from offermatch.services.training.verdicts import continue_on_verdicts
from offermatch.services.training.vouching import Fold, lowest_vouched


@pytest.fixture
def location():
    return "catalog.db"


def teach(harness, products, reviewer="ann"):
    """In this catalog, another brand name on the same model is the same product, and a "refill" is not."""
    offers, verdicts = [], []
    for number, each in enumerate(made_up_feed(products, shops=1)):
        same, title = bool(number % 2), each["title"]
        other = f"{title.partition(' ')[2]} by Ownlabel" if same else f"{title} refill"
        offers += [offer("a", title, str(number)), offer("b", other, str(number))]
        left, right = ({"shop": shop, "offer_id": str(number)} for shop in "ab")
        verdicts.append({"left": left, "right": right, "same": same, "reviewer": reviewer})
    harness.send(*offers, *verdicts)


def scores(loaded):
    titles = ["zomovo QT-8812 toaster", "QT-8812 toaster by Ownlabel", "zomovo QT-8812 toaster refill"]
    own, *others = loaded.profiles([Offer(str(at), "1", title) for at, title in enumerate(titles)])
    return np.array(
        [each.log_odds for each in loaded.scorer.score([(own, each) for each in others], loaded.statistics)]
    )


def test_train_learns_from_a_catalog_that_is_in_use(harness, location, loaded, tmp_path):
    teach(harness, 120)
    said = run("train", "--from", SHIPPED, "--catalog", location, "--out", "model").stdout
    assert "120 verdicts, 60 of them 'same'" in said
    taught = LoadedModel.load(Settings(model=tmp_path / "model"))
    same, refill = scores(taught) - scores(loaded)
    assert same - refill > 1
    assert taught.model.fingerprint == loaded.model.fingerprint
    assert len(dataset_from_catalog(location).pairs) == 120


def test_a_few_answers_change_little(harness, location, loaded, tmp_path):
    with pytest.raises(OffermatchError, match="no verdict"):
        continue_on_verdicts(Settings(), location, Recipe(), tmp_path / "model")
    teach(harness, 3)
    continue_on_verdicts(Settings(), location, Recipe(), tmp_path / "model")
    taught = LoadedModel.load(Settings(model=tmp_path / "model"))
    assert np.abs(scores(taught) - scores(loaded)).max() < 1
    assert taught.model.manifest.policies == loaded.model.manifest.policies


def test_careful_gets_no_bolder():
    before, careful = np.linspace(-5, 5, 1000), Policy(0.9, 0.7)
    assert no_bolder(careful, float, before, before - 1) == careful
    assert no_bolder(careful, float, before, before + 1).match_at == pytest.approx(0.961, abs=0.002)


def test_a_language_model_s_verdicts_teach_and_are_called_model_labelled(harness, location, loaded, tmp_path):
    teach(harness, 420, "model:big")
    card = continue_on_verdicts(Settings(), location, Recipe(), tmp_path / "model")
    assert "model-labelled" in card.sources[0]
    same, refill = scores(LoadedModel.load(Settings(model=tmp_path / "model"))) - scores(loaded)
    assert same - refill > 1


def test_a_person_outranks_a_model_on_pairs_that_read_alike(harness, location):
    harness.send(*(offer(shop, title) for shop, title in zip("abcd", ["Kettle", "Water boiler"] * 2, strict=True)))
    harness.send(verdict("a", "b", True, "model:big"), verdict("c", "d", False))
    assert [same for *_, same in dataset_from_catalog(location).pairs] == [False]


@pytest.mark.parametrize(("count", "claimed", "expected"), [(1000, 0.9, 0.86), (1000, 0.99, 0.88), (90, 0.9, None)])
def test_a_threshold_falls_only_as_far_as_verdicts_vouch_for_it(loaded, count, claimed, expected):
    """Lone pairs with log-odds from 0 to 4, which are the same from 2 (88%) on."""
    log_odds, left = np.linspace(0, 4, count), 2 * np.arange(count)
    edges = Edges(left, left + 1, log_odds, np.zeros(count, np.int64))
    offers = OfferGraph(Graph.of(edges, np.arange(2 * count)), edges, lambda *_: False)
    fold = Fold(offers, [(at, at + 1, bool(score >= 2)) for at, score in zip(left, log_odds, strict=True)])
    vouched = lowest_vouched([fold], replace(loaded.judge, links=LinkModel()), Policy(0.95, 0.6), claimed)
    assert (vouched and vouched.match_at) == (expected and pytest.approx(expected, abs=0.012))
