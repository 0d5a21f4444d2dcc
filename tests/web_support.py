"""`serve` in this process, and as a command."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
from support import OFFERMATCH, eventually, offer

from offermatch.services.runtime.settings import Settings
from offermatch.services.web import server
from offermatch.services.web.site import Outlet, open_site


def doubt(title, left, right, **fields):
    """A price outlier, which waits for a person."""
    return offer(left, title, price=120, **fields), offer(right, title, price=12, **fields)


def question_on(page):
    return next(iter(re.findall(r'name="question" value="(.*?)"', page)), None)


class Client(httpx.Client):
    def call(self, path, body=None, **query):
        """Posts to the API, and returns its answer."""
        response = self.post(f"/api/{path}", json=body, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def read(self, path, **query):
        response = self.get(f"/api/{path}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def product_of(self, shop):
        return self.read(f"offers/{shop}/1")["product_id"]

    def together(self, left, right):
        return self.product_of(left) == self.product_of(right)

    def titles(self, words):
        return [each["title"] for each in self.read("products", q=words)["products"]]


def client_of(address, reviewer="ann"):
    headers = {"X-Reviewer": reviewer} if reviewer else {}
    return Client(base_url=address, headers=headers, trust_env=False, verify=False, timeout=60)


@contextmanager
def served(location, listen_port=0, **settings):
    """A client, with the server's `site`."""
    settings = Settings(listen_port=listen_port, **settings)
    with server.listening(settings) as listener, open_site(settings, location, Outlet()) as site:
        web = server.Server(site, server.accounts_for(settings))
        running = ThreadPoolExecutor(1).submit(web.run, [listener])
        try:
            with client_of(server.address(listener)) as client:
                client.site, client.running = site, running
                eventually(lambda: web.started)
                yield client
        finally:
            web.should_exit = True
            running.result()


@contextmanager
def command(*arguments):
    """A client of `offermatch serve`, which must end well on SIGTERM."""
    with subprocess.Popen(
        [OFFERMATCH, "serve", "--port", "0", *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            with client_of(process.stdout.readline().split()[-1]) as client:
                yield client
        finally:
            process.terminate()
        assert process.wait(60) == 0


def button(page, name):
    return page.get_by_role("button", name=name)


def press(page, key, said):
    from playwright.sync_api import expect

    page.keyboard.press(key)
    expect(page.locator("#said")).to_contain_text(said)


def title_on(page):
    return page.locator(".offer h2").first.inner_text()
