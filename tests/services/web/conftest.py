"""Chromium. Every picture comes from a server of these tests, and any other request fails them."""

import shutil
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from web_support import served

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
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
def open_browser(browser):
    """Gives a page in a browser of its own."""
    mishaps = []

    def open_page(client, **options):
        context = stack.enter_context(browser.new_context(base_url=str(client.base_url), **options))
        context.on("request", lambda each: urlsplit(each.url).hostname == "127.0.0.1" or mishaps.append(each.url))
        context.on("console", lambda each: "Content Security Policy" in each.text and mishaps.append(each.text))
        context.on("weberror", lambda each: mishaps.append(each.error))
        return context.new_page()

    with ExitStack() as stack:
        yield open_page
    assert mishaps == []


@pytest.fixture
def sign_in(client, open_browser):
    """Opens the queue as that reviewer."""

    def open_queue(name="ann", **options):
        page = open_browser(client, **options)
        page.goto("/")
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        page.wait_for_url("**/review")
        return page

    return open_queue
