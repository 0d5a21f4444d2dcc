import pytest
from support import DRILL, KETTLE, PHONE, deletion, message, offer

from offermatch.services.candidates import finder
from offermatch.services.domain.errors import Unavailable
from offermatch.services.records.membership import REPRESENTATIVES

GTIN = "4012345000788"


def outcomes(decisions):
    return [decision["outcome"] for decision in decisions]


def codes(decision):
    return [reason["code"] for reason in decision["reasons"]]


@pytest.mark.parametrize("place", ["batch", "tail", "index"])
def test_an_earlier_offer_is_found_wherever_it_is(harness, place):
    # No code, so that only its vector can find it.
    first, second = (
        offer("a", "Valdoro extra virgin olive oil 0,75 l"),
        offer("b", "VALDORO Olive Oil Extra Virgin 750ml"),
    )
    if place == "batch":
        decisions = harness.send(first, second)
    else:
        decisions = harness.send(first, index=place == "index") + harness.send(second)
    assert outcomes(decisions) == ["new", "match"]
    assert decisions[0]["product_id"] == decisions[1]["product_id"] == decisions[1]["candidates"][0]["product_id"]
    product = harness.products[decisions[0]["product_id"]]
    assert (product["offer_count"], product["shop_count"], product["attributes"]) == (2, 2, {"volume": "750 ml"})


def test_a_barcode_finds_what_no_title_would(harness):
    harness.send(offer("a", "Brandwerk cordless drill", gtin=GTIN))
    [decision] = harness.send(offer("b", "Akkuschrauber", gtin=f"0{GTIN}"))
    assert "same_gtin" in codes(decision)
    assert decision["outcome"] in ("match", "review")


def test_one_barcode_on_conflicting_offers_is_a_question(harness):
    _, decision = harness.send(offer("a", f"{PHONE} 128GB", gtin=GTIN), offer("b", f"{PHONE} 256GB", gtin=GTIN))
    assert decision["outcome"] == "review"
    assert decision["reasons"][0] == {"code": "conflict", "text": "storage differs: 128 GB, 256 GB"}


def test_a_vague_offer_bridges_no_conflict(open_harness):
    harness = open_harness(policy="best-guess")
    harness.send(offer("a", f"{PHONE} 128GB"), offer("b", PHONE))
    assert harness.shops() == {"ab"}
    harness.send(offer("c", f"{PHONE} 256GB"))
    assert harness.shops() in ({"ab", "c"}, {"a", "bc"}, {"a", "b", "c"})


def test_titles_with_no_letters_do_not_match(open_harness):
    assert outcomes(open_harness(policy="best-guess").send(offer("a", "???"), offer("b", "!!!"))) == ["new", "new"]


def test_a_price_outlier_waits_in_a_provisional_product(harness):
    known, doubted = harness.send(offer("a", DRILL, price=120), offer("b", DRILL, price=12))
    assert (doubted["outcome"], doubted["price_status"]) == ("review", "outlier")
    assert doubted["review_id"]
    assert doubted["product_id"] != known["product_id"]
    assert harness.products[doubted["product_id"]]["status"] == "provisional"


def test_best_guess_never_asks(open_harness):
    _, decision = open_harness(policy="best-guess").send(offer("a", DRILL, price=120), offer("b", DRILL, price=12))
    assert (decision["outcome"], decision["price_status"], decision["review_id"]) == ("match", "outlier", None)


def test_a_review_closes_when_the_other_product_is_gone(harness):
    _, doubted = harness.send(offer("a", DRILL, price=120), offer("b", DRILL, price=12))
    removed, released = harness.send(deletion("a"))
    assert (released["shop"], released["outcome"], released["review_id"]) == ("b", "updated", None)
    assert harness.products[doubted["product_id"]]["status"] == "live"
    assert harness.products[removed["previous_product_id"]]["status"] == "removed"


def test_a_new_price_is_checked_but_not_matched_again(harness):
    first, _ = harness.send(offer("a", DRILL, price=120, currency="EUR"), offer("b", DRILL, price=125, currency="EUR"))
    sent = len(harness.events)
    decisions = harness.send(
        *(
            offer("a", DRILL, price=price, currency=currency)
            for price, currency in [(110, "EUR"), (11, "EUR"), (2900, "CZK")]
        )
    )
    assert [each["price_status"] for each in decisions] == ["ok", "outlier", "unchecked"]
    assert {(each["outcome"], each["product_id"]) for each in decisions} == {("updated", first["product_id"])}
    assert "reasons" not in decisions[0]
    assert len(harness.events) == sent + 3  # the product's record did not change


def test_a_retitled_offer_moves_to_the_product_that_it_now_is(harness):
    drill, _, kettle = harness.send(offer("a", DRILL), offer("b", DRILL.upper()), offer("c", KETTLE))
    [moved] = harness.send(offer("a", KETTLE))
    assert (moved["outcome"], moved["product_id"]) == ("moved", kettle["product_id"])
    assert moved["previous_product_id"] == drill["product_id"]
    assert harness.products[drill["product_id"]]["title"] == DRILL.upper()


@pytest.mark.parametrize(
    ("title", "keeps"),
    [
        (f"{PHONE} 128GB unlocked", True),
        (f"{PHONE} 256GB", False),
        ("Lumora Edge 8 smartphone 128GB", False),
        (KETTLE, False),
    ],
)
def test_a_lone_offer_keeps_its_product_unless_it_becomes_another_item(harness, title, keeps):
    [before] = harness.send(offer("a", f"{PHONE} 128GB"))
    [after] = harness.send(offer("a", title))
    assert after["candidates"] == []
    assert (after["product_id"] == before["product_id"], after["outcome"]) == (keeps, "updated" if keeps else "moved")
    assert harness.products[after["product_id"]]["title"] == title


@pytest.mark.parametrize("together", [True, False])
def test_a_deleted_offer_is_no_candidate_and_its_product_id_is_not_reused(harness, together):
    contents = [offer("a", DRILL), deletion("a"), offer("b", DRILL)]
    decisions = harness.send(*contents) if together else [harness.send(each)[0] for each in contents]
    assert outcomes(decisions) == ["new", "removed", "new"]
    assert decisions[0]["product_id"] == decisions[1]["previous_product_id"] != decisions[2]["product_id"]


def test_a_product_is_still_found_after_all_its_representatives_left(harness):
    shops = [f"shop-{number}" for number in range(REPRESENTATIVES + 3)]
    first = harness.send(*(offer(shop, DRILL) for shop in shops))[0]
    assert harness.catalog.head().last_entry == REPRESENTATIVES
    harness.send(*map(deletion, shops[:REPRESENTATIVES]))
    [late] = harness.send(offer("late", DRILL))
    assert late["product_id"] == first["product_id"]


def test_repeats_and_stale_versions_are_counted_and_change_nothing(harness):
    harness.send(offer("a", DRILL, updated_at=100), offer("b", KETTLE, updated_at=100), deletion("b", updated_at=300))
    assert not harness.send(offer("a", DRILL, updated_at=200), deletion("never-seen", updated_at=200))
    assert harness.outcomes == {"repeat": 2}
    assert not harness.send(*(offer(shop, PHONE, updated_at=150) for shop in ("a", "b", "never-seen")))
    assert harness.outcomes == {"stale": 3}
    assert len(harness.send(offer("a", DRILL, price=1, updated_at=200), offer("a", DRILL, price=2))) == 2


def test_a_batch_prepared_ahead_is_sorted_out_again(harness):
    harness.send(offer("a", DRILL))
    away, back = (harness.matcher.prepare([message(offer("a", title))]) for title in (KETTLE, DRILL))
    assert not back.profiles
    assert [each["title"] for each in harness.settle(away) + harness.settle(back)] == [KETTLE, DRILL]


def test_a_replay_changes_nothing(harness):
    contents = [offer("a", DRILL), b"bad", offer("a", KETTLE)]
    messages = [message(content, source="topic", offset=offset) for offset, content in enumerate(contents)]
    harness.send(*messages)
    sent = len(harness.events)
    harness.send(*messages)
    assert (len(harness.events), harness.outcomes) == (sent, {"repeat": 3})


def test_a_batch_that_is_overtaken_is_decided_again(harness, monkeypatch):
    commit = harness.catalog.commit

    def overtake(*arguments):
        monkeypatch.setattr(harness.catalog, "commit", commit)
        harness.matcher.settle(harness.matcher.prepare([message(offer("quick", DRILL))]))
        commit(*arguments)

    monkeypatch.setattr(harness.catalog, "commit", overtake)
    assert outcomes(harness.send(offer("slow", DRILL))) == ["new", "match"]


def test_matching_waits_when_the_index_is_far_behind(harness, monkeypatch):
    monkeypatch.setattr(finder, "LONGEST_TAIL", 1)
    harness.send(offer("a", DRILL), offer("a", KETTLE, "2"), index=False)
    with pytest.raises(Unavailable, match="behind"):
        harness.send(offer("b", DRILL))


def test_a_reopened_catalog_carries_on(open_harness):
    [first] = open_harness().send(offer("a", DRILL))
    [second] = open_harness().send(offer("b", DRILL))
    assert second["product_id"] == first["product_id"]
    assert second["sequence"] > first["sequence"]


def test_two_barcodes_may_be_one_product_so_a_person_is_asked(harness):
    _, decision = harness.send(offer("a", DRILL, gtin=GTIN), offer("b", DRILL, gtin="4006381000123"))
    assert (decision["outcome"], "other_gtin" in codes(decision)) == ("review", True)


def test_one_shops_vague_title_twice_is_not_taken_for_one_product(harness):
    title = "Built in fully integrated dishwasher"
    assert harness.send(offer("a", title), offer("a", title, "2"))[1]["outcome"] != "match"


def test_one_shop_is_evidence_against_a_match_but_no_veto(harness):
    reworded = "Brandwerk DX540T drill 18 volt, cordless, brushless"
    _, again, own = harness.send(offer("a", DRILL), offer("a", DRILL.upper(), "2"), offer("a", reworded, "3"))
    harness.send(deletion("a", "3"))
    [other] = harness.send(offer("b", reworded))
    assert again["outcome"] == "match"
    assert 0 < own["probability"] < other["probability"]


@pytest.mark.parametrize(
    ("settings", "joined"),
    [
        ({}, [False, False]),
        ({"rules": {"colour": "ignored"}}, [True, True]),
        ({"category_rules": {"DRILLS": {"Color": "ignored"}}}, [True, False]),
    ],
)
def test_settings_override_which_attributes_separate(open_harness, settings, joined):
    harness = open_harness(policy="best-guess", **settings)
    for category, title, expected in zip(("Drills", "Kettles"), (DRILL, KETTLE), joined, strict=True):
        red, blue = harness.send(
            *(offer(colour, f"{title} {colour}", category, category=category) for colour in ("red", "blue"))
        )
        assert (red["product_id"] == blue["product_id"]) == expected


@pytest.mark.parametrize(
    "title", ["Case for Kestrel Z7 camera", "Replacement for Kestrel Z7 camera", "Kestrel Z7 camera, used"]
)
def test_even_a_best_guess_keeps_parts_and_used_goods_apart(open_harness, title):
    decisions = open_harness(policy="best-guess").send(offer("a", "Kestrel Z7 camera"), offer("b", title))
    assert (outcomes(decisions), codes(decisions[1])[0]) == (["new", "new"], "conflict")


def test_a_setting_can_make_a_doubt_a_conflict(open_harness):
    harness = open_harness(policy="best-guess", rules={"brand": "separates"})
    _, decision = harness.send(offer("a", DRILL, brand="Millbrook"), offer("b", DRILL, brand="Hofgut"))
    assert decision["reasons"][0] == {"code": "conflict", "text": "brand differs: millbrook, hofgut"}


def test_a_multipack_under_the_single_items_barcode_is_a_question(harness):
    _, decision = harness.send(offer("a", KETTLE, gtin=GTIN), offer("b", f"{KETTLE}, set of 2", gtin=GTIN))
    assert decision["outcome"] == "review"


@pytest.mark.parametrize(
    ("identifier", "shops", "code"),
    [({"image_phash": "bd73c33cc6c0322d"}, "bcde", "same_picture"), ({"gtin": GTIN}, "zzzz", "same_gtin")],
)
def test_an_identifier_counts_until_it_proves_to_be_a_placeholder(harness, identifier, shops, code):
    _, rare = harness.send(offer("a", DRILL, **identifier), offer("z", "Brandwerk drill", **identifier))
    assert code in codes(rare)
    titles = ["Oak table 120 cm", "Puppy training pads 40 pcs", KETTLE, f"{PHONE} 64GB"]
    harness.send(*(offer(shop, title, title, **identifier) for shop, title in zip(shops, titles, strict=True)))
    decisions = harness.send(offer("z", "Brandwerk hammer drill", "9", **identifier))
    [common] = [each for each in decisions if each["offer_id"] == "9"]
    assert code not in codes(common)
    assert common["outcome"] != "match"


def test_the_reasons_name_the_word_that_decided(harness):
    sides = [offer(side, f"Autolux AX4471 door mirror {side}") for side in ("left", "right")]
    _, decision = harness.send(*sides)
    assert {"code": "other_words", "text": "only this offer says: right"} in decision["reasons"]
    assert decision["outcome"] != "match"
