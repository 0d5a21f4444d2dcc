"""Who may use `serve`, from where, and with what."""

from pathlib import Path

import pytest
from support import DRILL, offer, run, verdict
from web_support import client_of, doubt, served

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.settings import Settings
from offermatch.services.web import accounts, guard
from offermatch.services.web.problems import Problem
from offermatch.services.web.rendering import web_link
from offermatch.services.web.server import accounts_for
from offermatch.services.web.tokens import add_reviewer, remove_reviewer

REVIEWERS = Path("reviewers.json")
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with served(str(tmp_path_factory.mktemp("served") / "catalog.db")) as opened:
        opened.call("offers", [offer("a", DRILL), offer("b", DRILL)])
        yield opened


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_only_loopback_is_allowed_until_somebody_has_a_token(host):
    """It opens no socket."""
    add_reviewer(REVIEWERS, "ann")
    assert accounts_for(Settings(listen_host=host, reviewers=REVIEWERS))
    remove_reviewer(REVIEWERS, "ann")
    for reviewers in (None, REVIEWERS):
        with pytest.raises(OffermatchError, match="reviewer add"):
            accounts_for(Settings(listen_host=host, reviewers=reviewers))


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://shop.example"},
        {"Origin": "null"},
        {"Host": "shop.example", "Origin": "http://shop.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.shop.example"},
        {"Host": "[oops"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_another_site_cannot_write(client, headers):
    assert client.post("/split", data={"key": "a/1"}, headers=headers).status_code == 403
    assert client.post("/api/verdicts", json=verdict("a", "b", False), headers=headers).status_code == 403
    assert client.together("a", "b")


def test_another_site_may_link_here_but_cannot_read_or_embed(client):
    def status(**headers):
        return client.get(
            "/review", headers={f"Sec-Fetch-{name}": value for name, value in headers.items()}
        ).status_code

    assert status(Site="cross-site", Dest="document") == 200
    assert status(Site="cross-site", Dest="iframe") == status(Site="same-origin", Dest="image") == 403
    assert client.get("/api/products", headers={"Host": "shop.example"}).status_code == 403


def test_a_write_needs_a_name(client):
    with client_of(client.base_url, reviewer=None) as nobody:
        assert nobody.post("/api/offers", json=[]).status_code == 401
        assert nobody.post("/api/verdicts", json=verdict("a", "b", False, None)).status_code == 422
        assert nobody.post("/split", data={"key": "a/1"}).headers["location"].startswith("/sign-in")
        assert nobody.post("/sign-in", data={"name": " "}).status_code == 422
        for elsewhere in ("//shop.example", "/\\shop.example", "https://shop.example", "/\t/shop.example"):
            assert nobody.post("/sign-in", data={"name": "Zoë", "then": elsewhere}).headers["location"] == "/"
        assert "Zoë" in nobody.get("/review").text
    assert client.together("a", "b")


@pytest.mark.parametrize(
    ("path", "content", "headers", "status"),
    [
        ("/api/lookup", b'{"title": "x"}', {"Content-Type": "text/plain"}, 415),
        ("/api/lookup", b'{"title": 5}', JSON, 422),
        ("/api/lookup", b'{"title": "\xff"}', JSON, 422),
        ("/api/lookup", b'{"title": "\\ud800"}', JSON, 422),
        ("/api/lookup", b'{"a":' * 100_000, JSON, 422),
        ("/api/lookup", b'\xef\xbb\xbf{"title": "x"}', JSON, 200),
        ("/api/offers", b"[" * 100_000, JSON, 422),
        ("/api/offers", b"", JSON, 422),
        ("/api/offers", b"[%s0]" % (b"0," * 10_000), JSON, 413),
        ("/api/offers", b" " * (guard.LARGEST_BODY + 1), JSON, 413),
        ("/api/verdicts", b"{}", JSON, 422),
        ("/api/merge", b'{"product_id": "x", "other_product_id": "y"}', JSON, 404),
        ("/api/questions/gone/answer", b'{"same": true}', JSON, 409),
        ("/split", iter([b"a" * guard.LARGEST_FORM, b"="]), {"Content-Type": "application/x-www-form-urlencoded"}, 413),
        ("/review", b"", {}, 422),
        ("/api/answers", b"[]", JSON, 409),
        ("/api/move", b'{"offers": [{"shop": "a", "offer_id": "1"}], "product_id": "x"}', JSON, 404),
        ("/api/edits/gone/undo", b"", {}, 404),
        ("/api/edits/undo", b'{"reviewer": ""}', JSON, 422),
        ("/api/undo", b"", {"Idempotency-Key": "k" * 256}, 422),
        ("/merge", b"lift=[", {"Content-Type": "application/x-www-form-urlencoded"}, 422),
        ("/merge", b"", {}, 409),
        ("/offers", b"title=x", {"Content-Type": "application/x-www-form-urlencoded"}, 422),
        ("/products%00", b"", {}, 400),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_body_is_refused(client, path, content, headers, status):
    response = client.post(path, content=content, headers=headers)
    assert response.status_code == status, response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", " JavaScript://http://a", "data:text/html,x", "//a", "ht\ntp://a"]
)
def test_only_web_links_are_links(url):
    assert (web_link(url), web_link("HTTPS://shop.example/a b")) == (None, "HTTPS://shop.example/a b")


def test_tokens_let_reviewers_in_until_they_are_removed():
    token = run("reviewer", "add", "ann").stdout.strip()
    assert token not in REVIEWERS.read_text()
    with served("catalog.db", reviewers=REVIEWERS) as client, client_of(client.base_url) as browser:
        assert [
            client.get(path).status_code for path in ("/api/products", "/openapi.json", "/products", "/readyz")
        ] == [*(401, 401, 303, 200)]
        client.headers.update({"Authorization": f"Bearer {token}", "X-Reviewer": "bob", "Host": "review.example"})
        client.call("offers", [offer("a", DRILL), offer("b", DRILL)])
        client.call("verdicts", verdict("a", "b", False, "eve"))
        assert [each.reviewer for each in client.site.matcher.catalog.verdicts(["a/1"])] == ["ann"]

        assert browser.post("/sign-in", data={"name": "ann", "token": "guess"}).status_code == 401
        assert "httponly" in browser.post("/sign-in", data={"token": token}).headers["set-cookie"].lower()
        session = dict(browser.cookies)
        assert browser.get("/products").status_code == 200
        browser.post("/sign-out")
        browser.cookies = session
        assert browser.get("/products").status_code == 303

        browser.cookies = {}
        browser.post("/sign-in", data={"token": token})
        assert browser.get("/products").status_code == 200
        remove_reviewer(REVIEWERS, "ann")
        assert (browser.get("/products").status_code, client.get("/api/products").status_code) == (303, 401)
        REVIEWERS.write_text("damaged")
        assert client.get("/api/products").status_code == 503


def test_guessing_is_slowed_and_sessions_end():
    token, now = add_reviewer(REVIEWERS, "ann"), [0.0]
    known = accounts.Accounts(REVIEWERS, lambda: now[0])
    for _ in range(accounts.MOST_FAILURES):
        with pytest.raises(Problem, match="401"):
            known.holder("guess", "here")
    with pytest.raises(Problem, match="429"):
        known.holder(token, "here")
    session = known.sign_in(token, "there")
    now[0] += accounts.FAILURE_SECONDS
    assert known.holder(token, "here") == known.signed_in(session) == "ann"
    now[0] += accounts.SESSION_SECONDS
    assert known.signed_in(session) is None


def test_a_second_token_for_a_name_says_that_the_first_has_ended():
    assert ["no longer works" in run("reviewer", "add", "ann").stderr for _ in range(2)] == [False, True]


def test_pictures_are_served_from_below_their_folder_alone(tmp_path):
    (folder := tmp_path / "feed").mkdir()
    for path in (folder / "a b.jpg", folder / "a.svg", folder / "feed.csv", tmp_path / "outside.jpg"):
        path.write_bytes(b"content")
    as_image = {"sec-fetch-site": "same-origin", "sec-fetch-dest": "image"}
    with served("c.db", picture_folder=folder) as client:
        client.call("offers", list(doubt(DRILL, "a", "b", image_url="a b.jpg")))
        assert 'src="/picture?path=a+b.jpg"' in client.get("/review").text
        shown = client.get("/picture?path=a+b.jpg", headers=as_image)
        assert (shown.content, shown.headers["content-type"]) == (b"content", "image/jpeg")
        for path in ("a.svg", "feed.csv", "../outside.jpg", str(tmp_path / "outside.jpg"), "https://a/a.jpg"):
            assert client.get("/picture", params={"path": path}).status_code == 404
    with served("c.db") as client:
        assert "Its picture is not shown" in client.get("/review").text
        assert client.get("/picture?path=feed/a+b.jpg").status_code == 404
