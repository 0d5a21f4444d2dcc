import numpy as np
import pytest
from support import made_up_feed, offer, run

from offermatch.services.clustering.policy import Policy
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.runtime.model import SHIPPED
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.training.corrections import no_bolder
from offermatch.services.training.recipe import Recipe
from offermatch.services.training.verdicts import continue_on_verdicts, dataset_from_catalog


@pytest.fixture
def location():
    return "catalog.db"


def teach(harness, products):
    """In this catalog, another brand name on the same model is the same product, and a "refill" is not."""
    offers, verdicts = [], []
    for number, each in enumerate(made_up_feed(products, shops=1)):
        same, title = bool(number % 2), each["title"]
        other = f"{title.partition(' ')[2]} by Ownlabel" if same else f"{title} refill"
        offers += [offer("a", title, str(number)), offer("b", other, str(number))]
        left, right = ({"shop": shop, "offer_id": str(number)} for shop in "ab")
        verdicts.append({"left": left, "right": right, "same": same, "reviewer": "ann"})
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
