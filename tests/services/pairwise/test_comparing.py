import json

from support import DRILL, run

from offermatch.services.domain.offers import Offer
from offermatch.services.pairwise.comparing import compare


def probabilities(loaded, offers, pairs):
    return [answer.probability for answer in compare(loaded, offers, pairs)]


def test_a_better_offer_from_the_same_shop_counts_against_a_pair(loaded):
    mine, vague = (
        Offer("mine", "1", "Valdoro Classico olive oil 750 ml"),
        Offer("rival", "1", "Valdoro olive oil 750 ml"),
    )
    exact, unrelated = Offer("rival", "2", "VALDORO Classico Olive Oil 0,75 l"), Offer("rival", "2", DRILL)
    [alone] = probabilities(loaded, [mine, vague, unrelated], [(0, 1)])
    there, back = probabilities(loaded, [mine, vague, exact], [(0, 1), (1, 0)])
    assert there == back < alone - 0.1


def test_compare_shows_what_moved_the_score():
    titles = ["Aquaro KT7710 glass kettle", "Aquaro KT7710 descaler tablets"]
    moved = {each["text"]: each for each in json.loads(run("compare", *titles, "--json").stdout)["influences"]}
    assert (moved["KT7710"]["held_by"], moved["descaler"]["held_by"]) == ("both", "second")
    assert moved["KT7710"]["log_odds"] > 0 > moved["descaler"]["log_odds"]
    assert '"KT7710", in both' in run("compare", *titles).stdout
