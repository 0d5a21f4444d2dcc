"""In Chromium: double clicks, lost replies, restarts, and pages that must say what is so."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import DRILL, KETTLE, PHONE, offer, verdict
from web_support import button, doubt, press, served, title_on

from offermatch.services.web.tokens import add_reviewer

pytestmark = pytest.mark.browser


def actions(client):
    return [each["action"] for each in reversed(client.read("edits")["edits"])]


def click_twice(page, control, milliseconds):
    """At one spot, whatever is there by then. The browser is not told that the two belong together."""
    control.hover()
    box = control.bounding_box()
    for pause in (milliseconds, 0):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(pause)


def lose_the_next_reply(page):
    page.route("**/review", lambda route: (route.fetch(), route.abort()), times=1)


@pytest.mark.parametrize(("milliseconds", "script"), [(100, True), (250, True), (250, False)])
def test_a_double_click_on_same_gives_one_verdict(client, sign_in, milliseconds, script):
    client.call("offers", [*doubt(DRILL, "a", "b"), *doubt(KETTLE, "c", "d")])
    page = sign_in(java_script_enabled=script)
    click_twice(page, button(page, "Same"), milliseconds)
    expect(page.locator("#said")).to_contain_text("the same")
    page.wait_for_load_state("networkidle")
    assert (actions(client), page.locator(".offer").count()) == (["answer"], 2)


@pytest.mark.parametrize("script", [True, False])
def test_a_double_click_on_merge_split_or_add_succeeds_with_undo(client, sign_in, script):
    client.call("offers", [offer("a", DRILL), offer("b", DRILL), offer("c", KETTLE), offer("d", PHONE)])
    page = sign_in(java_script_enabled=script)

    def twice(name, said):
        click_twice(page, button(page, name), 20)
        expect(page.locator("#said")).to_contain_text(said)
        expect(page.locator("#said").get_by_role("button", name="Undo")).to_be_visible()

    page.goto("/products")
    for title in (KETTLE, PHONE):
        page.get_by_label(f"Merge {title}").check()
    twice("Merge the ticked", "You merged 2 products")
    page.goto("/offers/a/1")
    page.get_by_label("Tick b/1").check()
    twice("Split off", "You split off 1 offer")
    page.goto("/lookup?title=Garden+hose&shop=e&offer_id=1")
    twice("Add and match", "You added an offer")
    button(page, "Undo").click()
    expect(page.locator("#said")).to_contain_text("You undid the added offer")
    assert (actions(client), client.get("/api/offers/e/1").status_code) == (["merge", "split", "add", "undo"], 404)


def test_an_undo_whose_reply_is_lost_undoes_one_step_when_tried_again(client, sign_in):
    client.call("offers", [*doubt(DRILL, "a", "b"), *doubt(KETTLE, "c", "d")])
    page = sign_in()
    press(page, "s", "the same")
    press(page, "d", "different")
    lose_the_next_reply(page)
    page.keyboard.press("u")
    expect(page.locator("#status")).to_contain_text("may not be saved")
    press(page, "u", "open again")
    assert actions(client) == ["answer", "answer", "undo"]
    expect(page.locator("#status")).to_be_hidden()


def test_a_shop_filter_counts_that_shop_and_undo_under_it_shows_the_question_again(client, sign_in):
    client.call("offers", [*doubt(DRILL, "a", "b"), *doubt(KETTLE, "c", "d"), *doubt(PHONE, "e", "f")])
    page = sign_in()
    expect(page.locator("#waiting")).to_have_text("3 questions waiting")
    page.goto("/review?shop=a")
    press(page, "s", "the same")
    expect(page.locator("h1")).to_have_text("Nothing to review")
    expect(page.locator("#waiting")).to_have_text("0 questions waiting in this filter")
    page.goto("/review?shop=c")
    expect(page.locator("#waiting")).to_have_text("1 question waiting in this filter")
    press(page, "u", "open again")
    assert title_on(page) == DRILL
    press(page, "d", "different")
    assert (title_on(page), client.site.matcher.catalog.verdicts(["a/1"])[0].same) == (KETTLE, False)


def test_add_takes_the_price_as_it_is_now_and_ids_without_their_spaces(client, sign_in):
    page = sign_in()
    page.goto(f"/lookup?title={DRILL}&price=10")
    for label, text in (("Price", "99"), ("Shop", "a "), ("Its id in that shop", " 1 ")):
        page.get_by_label(label, exact=True).fill(text)
    button(page, "Add and match").click()
    expect(page.locator(".members .amount")).to_have_text("99.00")
    assert client.read("offers/a/1")["offer"]["price"] == 99


def test_after_a_merge_is_undone_each_old_address_leads_to_its_own_offers(client, sign_in):
    client.call("offers", [offer("a", DRILL), offer("b", KETTLE)])
    page, old = sign_in(), {title: client.product_of(shop) for shop, title in (("a", DRILL), ("b", KETTLE))}
    client.call("merge", {"product_id": old[DRILL], "other_product_id": old[KETTLE]})
    client.call("undo")
    for title, product_id in old.items():
        page.goto(f"/products/{product_id}")
        expect(page.locator(".members > li")).to_have_text([re.compile(title)])
        expect(page.locator(".edit .deed")).to_have_text([re.compile("undid the merge"), re.compile("undone by ann")])


def test_a_retracted_verdict_leaves_the_offers_why(client, sign_in):
    client.call("offers", [offer("a", DRILL, price=120), offer("b", DRILL, price=12)])
    client.call("verdicts", verdict("a", "b", True))
    client.call("offers", offer("b", DRILL, price=119))
    client.call("offers", offer("b", f"{DRILL} new", price=119))
    page = sign_in()
    page.goto("/offers/b/1")
    expect(page.locator(".members")).to_contain_text("ann says")
    button(page, "Retract").click()
    expect(page.locator("#said")).to_contain_text("retracted")
    page.goto("/offers/b/1")
    assert not re.search("ann|verdict on|verdict makes", page.locator(".members").text_content())
    assert [each["code"] for each in client.read("offers/b/1")["grounds"]["reasons"]].count("verdict") == 0


def test_a_step_taken_signed_out_or_across_a_restart_is_said_not_to_be_saved(open_browser):
    reviewers = Path("reviewers.json")
    token = add_reviewer(reviewers, "ann")

    def sign_in(said=None):
        if said:
            expect(page.locator("main")).to_contain_text(said)
        page.get_by_label("Your token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(".who")).to_contain_text("ann")
        if said:
            expect(page.locator("main")).to_contain_text(said)
        page.wait_for_load_state()

    with served("own.db", reviewers=reviewers) as client:
        client.headers["Authorization"] = f"Bearer {token}"
        client.call("offers", [*doubt(DRILL, "a", "b"), offer("c", KETTLE)])
        page = open_browser(client)
        page.goto("/review?shop=a")
        sign_in()
    page.keyboard.press("s")
    expect(page.locator("#status")).to_contain_text("may not be saved")
    with served("own.db", client.base_url.port, reviewers=reviewers) as client:
        client.headers["Authorization"] = f"Bearer {token}"
        button(page, "Same").click()
        sign_in("was not saved")
        assert ("shop=a" in page.url, title_on(page), actions(client)) == (True, DRILL, [])
        press(page, "s", "the same")

        page.goto("/products")
        page.context.clear_cookies()
        button(page, "Tick all").click()
        button(page, "Merge the ticked").click()
        sign_in("was not saved")
        assert ("/products" in page.url, actions(client)) == (True, ["answer"])


def test_a_split_offers_to_lift_verdicts_by_title_and_keeps_the_ticks(client, sign_in):
    client.call("offers", [offer("a", DRILL), offer("b", KETTLE), offer("c", PHONE)])
    for shop in "ac":
        client.call("verdicts", verdict(shop, "b", True))
    page = sign_in("bob")
    page.goto("/offers/b/1")
    page.get_by_label("Tick b/1").check()
    button(page, "Split off").click()
    expect(page.locator("dialog li")).to_have_text([re.compile(f"ann.*{DRILL}.*{KETTLE}", re.S), re.compile(PHONE)])
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_label("Tick b/1")).to_be_checked()
    button(page, "Split off").click()
    button(page, "Retract 2 verdicts and split").click()
    expect(page.locator(".members > li")).to_have_text([re.compile(KETTLE)])


def test_a_model_code_that_both_name_is_marked_as_agreeing(client, sign_in):
    first, second = doubt("Lumora SM-G991B smartphone", "a", "b")
    client.call("offers", [first, second | {"title": "Lumora SMG991B smartphone genuine"}])
    page = sign_in()
    expect(page.locator(".reasons").last).to_contain_text("both name the model SMG991B")
    expect(page.locator("main mark")).to_have_text(["genuine"])
    rows = [" ".join(each.split()) for each in page.locator(".attributes tbody tr").all_inner_texts()]
    assert [each for each in rows if "991" in each] == ["model SMG991B SMG991B"]


def test_keys_work_on_a_cyrillic_layout_and_a_slow_request_shows_a_sign(client, sign_in):
    client.call("offers", doubt(DRILL, "a", "b"))
    page, held = sign_in(), []
    page.route("**/review", lambda route: held.append(route), times=1)
    page.dispatch_event("body", "keydown", {"key": "\N{CYRILLIC SMALL LETTER YERU}", "code": "KeyS"})
    expect(page.locator("#status")).to_have_text("Saving…")
    held[0].continue_()
    expect(page.locator("#said")).to_contain_text("the same")
    expect(page.locator("#status")).to_be_hidden()


@pytest.mark.parametrize("width", [360, 800])
def test_the_buttons_stay_put_and_the_menu_fits_large_text(client, sign_in, width):
    client.call("offers", [*doubt(DRILL, "a", "b"), *doubt(f"{KETTLE} {'with a lid ' * 20}", "c", "d")])
    page = sign_in(viewport={"width": width, "height": 700})
    place = button(page, "Same").bounding_box()
    for key, said in (("s", "the same"), ("d", "different")):
        press(page, key, said)
        assert button(page, "Same").bounding_box() == place
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
