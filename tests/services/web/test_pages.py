"""The pages in Chromium."""

import pytest
from playwright.sync_api import expect
from support import DRILL, KETTLE, PHONE, offer
from web_support import button, doubt, press, title_on

pytestmark = pytest.mark.browser


def test_one_key_answers_skips_and_undoes(client, sign_in, shop_site):
    first, second = doubt(DRILL, "a", "b", image_url=f"{shop_site}/picture.png")
    client.call("offers", [first, second | {"title": f"{DRILL} genuine"}])
    page = sign_in()
    expect(page.locator(".offer mark")).to_have_text(["genuine"])
    expect(page.locator(".offer img").last).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".price")).to_have_text(["12.00", "120.00"])
    press(page, "s", "the same")
    assert client.together("a", "b")
    expect(page.locator("h1")).to_have_text("Nothing to review")
    press(page, "u", "Undone")
    assert not client.together("a", "b")
    press(page, "k", "Skipped")
    expect(page.locator(".offer")).to_have_count(0)
    press(page, "u", "Undone")
    press(page, "D", "different")
    assert [(each.same, each.reviewer) for each in client.site.matcher.catalog.verdicts(["a/1"])] == [(False, "ann")]
    press(page, "u", "Undone")
    press(page, "u", "nothing to undo")


def test_two_reviewers_at_once_never_get_one_question(client, sign_in):
    client.call(
        "offers", [*doubt(DRILL, "a", "b"), *doubt(KETTLE, "c", "d"), *doubt(PHONE, "e", "f", category="Phones")]
    )
    ann, bob = sign_in("ann"), sign_in("bob")
    asked = {title_on(ann): "ann", title_on(bob): "bob"}
    assert len(asked) == 2
    for page in (ann, bob):
        page.keyboard.press("s")
    for page in (ann, bob):
        expect(page.locator("#said")).to_contain_text("the same")
    [lucky] = [page for page in (ann, bob) if page.locator(".offer").count()]
    assert title_on(lucky) not in asked
    catalog = client.site.matcher.catalog
    verdicts = catalog.verdicts(["a/1", "c/1", "e/1"])
    assert {catalog.offers(each.keys)[each.left_key].offer.title: each.reviewer for each in verdicts} == asked


def test_the_queue_is_filtered_and_answered_without_script(client, sign_in):
    client.call("offers", [*doubt(DRILL, "a", "b", category="Tools"), *doubt(KETTLE, "c", "d", category="Kitchen")])
    page = sign_in(java_script_enabled=False)
    for category, title in (("Kitchen", KETTLE), ("Tools", DRILL)):
        page.goto("/review")
        page.get_by_label("Category").select_option(category)
        page.get_by_role("button", name="Filter").click()
        expect(page.locator(".offer h2").first).to_have_text(title)
        page.get_by_role("button", name="Same").click()
        expect(page.locator(".empty")).to_contain_text("fits this filter")
    assert client.together("a", "b")


def test_search_merge_split_and_look_up(client, sign_in):
    client.call("offers", [offer("a", DRILL, price=99), offer("b", DRILL, price=109), offer("c", KETTLE, price=90)])
    page = sign_in()

    def search(words):
        page.get_by_role("searchbox").fill(words)
        page.keyboard.press("Enter")
        page.wait_for_url(f"**q={words}")
        expect(page.locator(".results > li")).to_have_count(1)

    page.get_by_role("link", name="Browse").click()
    search("dx540t")
    page.get_by_role("link", name=DRILL).click()
    expect(page.locator(".plot circle.now")).to_have_count(2)
    page.get_by_text("Matched: why").click()
    expect(page.get_by_text("both name the model DX540T")).to_be_visible()
    page.get_by_role("link", name="Merge with another").click()
    search("kettle")
    page.get_by_label(f"Merge {KETTLE}").check()
    button(page, "Merge the ticked").click()
    expect(page.locator(".members > li")).to_have_count(3)
    expect(page.locator(".history")).to_contain_text("ann merged 2 products")
    page.wait_for_load_state()
    page.keyboard.press("u")
    expect(page.locator(".members > li")).to_have_count(2)

    page.get_by_label("Tick b/1").check()
    page.get_by_role("button", name="Split off").click()
    expect(page.locator(".members > li")).to_have_count(1)
    assert not client.together("a", "b")
    page.get_by_role("button", name="Retract").click()
    expect(page.locator("#said")).to_contain_text("retracted")
    assert client.site.matcher.catalog.verdicts(["a/1"]) == []

    page.get_by_role("link", name="Look up").click()
    page.get_by_label("Title").fill(KETTLE.upper())
    page.keyboard.press("Enter")
    expect(page.locator(".results > li").first).to_contain_text(KETTLE)
    page.get_by_label("Shop", exact=True).fill("d")
    page.get_by_label("Its id").fill("1")
    page.get_by_role("button", name="Add and match").click()
    expect(page.locator(".members > li")).to_have_count(2)
    assert client.together("c", "d")


def test_a_shops_text_stays_text_and_every_page_fits_a_phone(client, sign_in, shop_site, tmp_path):
    markup = "\"'><b id=leak>x</b><script>document.title='ran'</script>" + "W" * 60
    fields = dict.fromkeys(("brand", "category", "description", "availability"), markup)
    fields |= dict.fromkeys(("url", "image_url"), "javascript:document.title='ran'") | {"attributes": {markup: markup}}
    client.call("offers", doubt(f"{DRILL} {markup}", "a", markup, **fields))
    client.call("offers", [offer("c", f"{KETTLE} {markup}"), offer("d", f"{PHONE} {markup}")])
    halves = {"product_id": client.product_of("c"), "other_product_id": client.product_of("d")}
    undo = f"/edits/{client.call('merge', halves)['edit_id']}/undo"
    page = sign_in("<b id=leak>", viewport={"width": 360, "height": 700})
    paths = ["/review", "/products", "/offers/a/1", f"/lookup?title={DRILL} {markup}", "/quality", "/docs", "/activity"]
    for path in [*paths, undo, "/activity/undo?reviewer=ann", "/offers/c/1", f"/products/{markup}"]:
        page.goto(path)
        assert page.locator("#leak, main script, [href^=javascript], [src^=javascript]").count() == 0, path
        assert page.title().endswith("offermatch")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert ("<b id=leak>x" in page.inner_text("main")) == (path != "/docs"), path

    action = client.base_url.join("/review")
    (tmp_path / "form.html").write_text(
        f'<form method=post action="{action}"><button name=action value=undo>Go</button>'
    )
    page.goto(f"{shop_site}/form.html")
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_have_text("The request came from another site.")
