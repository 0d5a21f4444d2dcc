"""A catalog manager's jobs, in Chromium."""

import re

import pytest
from playwright.sync_api import expect
from support import DRILL, KETTLE, PHONE, message, offer, verdict
from web_support import button, doubt, press, served

pytestmark = pytest.mark.browser


def test_a_product_in_35_pieces_is_joined_in_four_steps_and_the_query_stays(client, sign_in):
    client.call("offers", [offer("a", f"Memora card {count} pack", str(count)) for count in range(2, 37)])
    page = sign_in()
    page.get_by_role("link", name="Browse").click()
    page.get_by_role("searchbox").fill("memora")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=memora")
    expect(page.locator(".results > li")).to_have_count(35)
    button(page, "Tick all").click()
    button(page, "Merge the ticked").click()
    expect(page.locator("dialog")).to_contain_text("These conflict")
    assert client.read("edits")["edits"] == []
    button(page, "Merge anyway").click()
    expect(page.locator("#said")).to_contain_text("You merged 35 products")
    expect(page.locator(".pinned")).to_contain_text("35 offers")
    expect(page.get_by_role("searchbox")).to_have_value("memora")
    press(page, "u", "You undid the merge")
    assert len(client.read("products", q="memora", count=100)["products"]) == 35


def test_a_products_neighbours_merge_at_once_and_offers_move_in_one_step(client, sign_in):
    small, large = f"{PHONE} 32 GB", f"{PHONE} 256 GB"
    client.call("offers", [offer("a", small, price=120), offer("b", small, price=120), offer("c", small, price=12)])
    client.call("offers", [offer("d", large), offer("e", KETTLE)])
    page = sign_in()
    page.goto("/offers/a/1")
    expect(page.locator("#neighbours h2")).to_contain_text(["May be the same", "Variants"])
    for title in (small, large):
        page.get_by_label(f"Merge {title}").check()
    button(page, "Merge the ticked with this one").click()
    expect(page.locator("dialog mark")).to_have_text(["32 GB", "256 GB"])
    page.keyboard.press("Escape")
    page.get_by_label(f"Merge {large}").uncheck()
    button(page, "Merge the ticked with this one").click()
    expect(page.locator(".members > li")).to_have_count(3)
    page.keyboard.press("u")
    expect(page.locator(".members > li")).to_have_count(2)

    page.get_by_label("Tick b/1").check()
    button(page, "Move the ticked offers here").first.click()
    expect(page.locator("#said")).to_contain_text("You moved 1 offer")
    assert (client.together("b", "c"), client.together("a", "b")) == (True, False)

    page.get_by_label("Tick b/1").check()
    button(page, "Move them to another product").click()
    expect(page.locator("h1")).to_have_text("Move 1 offer to which product?")
    page.get_by_role("searchbox").fill("kettle")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=kettle")
    button(page, "Move here").click()
    button(page, "Retract 1 verdict and move").click()
    expect(page.locator(".members > li")).to_have_count(2)
    assert (client.together("b", "e"), client.together("b", "c")) == (True, False)


def test_several_candidates_are_answered_together(client, sign_in):
    client.call("offers", [*doubt(DRILL, "a", "b"), offer("c", DRILL, price=2400)])
    page = sign_in()
    expect(page.locator(".candidates > li")).to_have_count(2)
    page.keyboard.press("s")
    expect(page.locator("#status")).to_contain_text("Tick those")
    page.locator(".candidates > li", has_text="12.00").get_by_role("checkbox").check()
    button(page, "Same").click()
    expect(page.locator("#said")).to_have_text("Answered: 1 the same, 1 different.")
    assert (client.together("a", "b"), client.together("a", "c")) == (True, False)
    press(page, "u", "open again")
    page.keyboard.press("1")
    page.keyboard.press("2")
    press(page, "s", "2 the same")
    press(page, "u", "open again")
    page.get_by_role("link", name="Ask about pairs").click()
    expect(page.locator(".offer")).to_have_count(2)


def test_history_names_people_models_and_the_matcher_and_anybody_undoes_from_it(client, sign_in):
    client.call("offers", [offer("a", DRILL), offer("b", DRILL), offer("c", DRILL), *doubt(KETTLE, "d", "e")])
    client.call("split", {"offers": [{"shop": "b", "offer_id": "1"}]})
    client.call("verdicts", verdict("c", "a", False))
    matcher = client.site.matcher
    matcher.settle(matcher.prepare([message(verdict("d", "e", True, "model:big"))]))
    page = sign_in("bob")
    page.goto("/offers/d/1")
    expect(page.locator(".edit .deed")).to_have_text("big language model gave a verdict")
    expect(page.locator(".history")).to_contain_text("The matcher started a product with d/1")
    for shop in "ab":
        page.goto(f"/offers/{shop}/1")
        expect(page.locator(".edit", has_text="ann split off 1 offer")).to_contain_text("UTC")
    page.locator(".edit", has_text="ann split").get_by_role("link", name="Undo").click()
    expect(page.locator("#preview")).to_contain_text("1 offer from")
    assert client.read("edits", reviewer="bob")["edits"] == []
    button(page, "Undo").click()
    expect(page.locator("#said")).to_contain_text("You undid the split by ann")

    page.get_by_role("link", name="Activity").click()
    expect(page.locator(".edit")).to_have_count(4)
    page.get_by_role("link", name="ann").first.click()
    expect(page.locator(".edit")).to_have_count(2)
    button(page, "Undo all").click()
    button(page, "Undo 1 edit").click()
    expect(page.locator(".edit.undone")).to_have_count(2)
    assert (client.together("a", "b"), client.together("a", "c"), client.together("d", "e")) == (True, True, True)


def test_shops_pictures_load_with_no_referrer_and_a_broken_one_is_covered(client, sign_in, shop_site):
    first, second = doubt(DRILL, "a", "b", image_url=f"{shop_site}/picture.png")
    client.call("offers", [first, second | {"image_url": f"{shop_site}/gone.png"}])
    page = sign_in()
    expect(page.locator(".offer img").last).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".offer img").first).to_have_attribute("src", "/static/no-picture.svg")
    for path in ("/products", "/offers/a/1"):
        with page.expect_request("**/picture.png") as asked:
            page.goto(path)
        assert not asked.value.all_headers().get("referer")
        expect(page.locator('img[src$="picture.png"]').first).to_have_js_property("naturalWidth", 40)


def test_hidden_pictures_are_never_asked_for(open_browser, shop_site):
    with served("hidden.db", show_pictures=False) as client:
        client.call("offers", doubt(DRILL, "a", "b", image_url=f"{shop_site}/picture.png"))
        page, asked = open_browser(client, extra_http_headers={"X-Reviewer": "ann"}), []
        page.on("request", lambda each: asked.append(each.url))
        for path in ("/review", "/products", "/offers/a/1"):
            page.goto(path)
        assert [each for each in asked if each.startswith(shop_site)] == []


def test_three_reviewers_settle_a_question_and_an_undo_takes_the_majority_away(open_browser):
    with served("opinions.db", opinions=3) as client:
        client.call("offers", doubt(DRILL, "a", "b"))
        pages = {name: open_browser(client, extra_http_headers={"X-Reviewer": name}) for name in ("ann", "bob", "cy")}
        for page in pages.values():
            page.goto("/review")
        press(pages["ann"], "s", "waits for more")
        press(pages["bob"], "d", "waits for more")
        press(pages["cy"], "s", "Answered: the same")
        pages["bob"].goto("/offers/a/1")
        expect(pages["bob"].locator("main")).to_contain_text(re.compile("ann, cy says"))
        press(pages["ann"], "u", "open again")
        assert not client.together("a", "b")
        press(pages["ann"], "d", "Answered: different")
        assert [each.reviewer for each in client.site.matcher.catalog.verdicts(["a/1"])] == ["bob, ann"]
