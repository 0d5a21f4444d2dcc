"""The pages in Chromium. Every picture comes from a server of these tests, and any other request fails them."""

import shutil
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import DRILL, KETTLE, PHONE, offer
from web_support import doubt, served

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or pytest.fail("This test needs Chromium: install the package chromium.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def shop_site(tmp_path):
    """Another origin, which serves picture.png and whatever else is in this test's folder."""
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "picture.png")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture
def client():
    with served("catalog.db") as opened:
        yield opened


@pytest.fixture
def sign_in(browser, client):
    """Opens the queue in a browser of that reviewer's own."""
    mishaps = []

    def open_queue(name="ann", **options):
        context = stack.enter_context(browser.new_context(base_url=str(client.base_url), **options))
        context.on("request", lambda each: urlsplit(each.url).hostname == "127.0.0.1" or mishaps.append(each.url))
        context.on("console", lambda each: "Content Security Policy" in each.text and mishaps.append(each.text))
        context.on("weberror", lambda each: mishaps.append(each.error))
        page = context.new_page()
        page.goto("/")
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        page.wait_for_url("**/review")
        return page

    with ExitStack() as stack:
        yield open_queue
    assert mishaps == []


def press(page, key, said):
    page.keyboard.press(key)
    expect(page.locator("#said")).to_contain_text(said)


def title_on(page):
    return page.locator(".offer h2").first.inner_text()


def test_one_key_answers_skips_and_undoes(client, sign_in, shop_site):
    first, second = doubt(DRILL, "a", "b", image_url=f"{shop_site}/picture.png")
    client.call("offers", [first, second | {"title": f"{DRILL} blue"}])
    page = sign_in()
    expect(page.locator(".offer mark")).to_have_text(["blue"])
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
    page.get_by_role("button", name="Merge with this").click()
    expect(page.locator(".members > li")).to_have_count(3)
    expect(page.locator(".history")).to_contain_text("c/1 moved from another product")
    page.wait_for_load_state()
    page.keyboard.press("u")
    expect(page.locator(".members > li")).to_have_count(2)

    page.get_by_label("Split off b/1").check()
    page.get_by_role("button", name="Split off").click()
    expect(page.locator(".members > li")).to_have_count(1)
    assert not client.together("a", "b")
    page.get_by_role("button", name="Retract").click()
    expect(page.locator(".notice")).to_contain_text("retracted")
    assert client.site.matcher.catalog.verdicts(["a/1"]) == []

    page.get_by_role("link", name="Look up").click()
    page.get_by_label("Title").fill(KETTLE.upper())
    page.keyboard.press("Enter")
    expect(page.locator(".results > li").first).to_contain_text(KETTLE)
    page.get_by_label("Its shop").fill("d")
    page.get_by_label("Its id").fill("1")
    page.get_by_role("button", name="Add and match").click()
    expect(page.locator(".members > li")).to_have_count(2)
    assert client.together("c", "d")


def test_a_shops_text_stays_text_and_every_page_fits_a_phone(client, sign_in, shop_site, tmp_path):
    markup = "\"'><b id=leak>x</b><script>document.title='ran'</script>" + "W" * 60
    fields = dict.fromkeys(("brand", "category", "description", "availability"), markup)
    fields |= dict.fromkeys(("url", "image_url"), "javascript:document.title='ran'") | {"attributes": {markup: markup}}
    client.call("offers", doubt(f"{DRILL} {markup}", "a", markup, **fields))
    page = sign_in("<b id=leak>", viewport={"width": 360, "height": 700})
    paths = ["/review", "/products", "/offers/a/1", f"/lookup?title={DRILL} {markup}", "/quality", "/docs"]
    for path in [*paths, f"/products/{markup}"]:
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
