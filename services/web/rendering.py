"""Templates, and the only ways in which a shop's text becomes a link."""

import hashlib
import re
import secrets
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from offermatch.services.domain.offers import offer_key
from offermatch.services.domain.reviewers import MODEL_PREFIX, is_model
from offermatch.services.domain.wording import counted
from offermatch.services.feeds.markup import unescaped
from offermatch.services.review.naming import spelled
from offermatch.services.runtime.settings import Settings

STATIC = Path(__file__).with_name("static")
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
_WEB_LINK = re.compile(r"https?://[^\s\x00-\x1f]+( [^\s\x00-\x1f]+)*", re.IGNORECASE)


def web_link(url: str | None) -> str | None:
    """None for any other scheme, such as javascript: and data:."""
    return url if url and _WEB_LINK.fullmatch(url) else None


def link(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}?{given}" if given else path


def back_to(address: str, /, **query: object) -> str:
    """A page of this site, without the notice that it had. Any other address gives the first page."""
    if not _OWN_PAGE.fullmatch(address):
        address = "/"
    kept = [each for each in parse_qsl(urlsplit(address).query) if each[0] not in ("done", "edit", *query)]
    given = urlencode([*kept, *((name, value) for name, value in query.items() if value)])
    return f"{urlsplit(address).path}?{given}".rstrip("?")


def address_asked(request: Request) -> str:
    """For a form that was sent, the page that it was on."""
    if request.method == "GET":
        path, query = request.scope["raw_path"].decode("latin-1"), request.scope["query_string"].decode("latin-1")
        return back_to(f"{path}?{query}")
    return back_to(re.sub(r"^\w+://[^/]*", "", request.headers.get("referer", "")))


def picture_link(settings: Settings, url: str | None) -> str | None:
    if not (settings.show_pictures and url):
        return None
    return web_link(url) or (link("/picture", path=url) if settings.picture_folder else None)


def product_link(product_id: str, **query: object) -> str:
    return link(f"/products/{quote(product_id, safe='')}", **query)


def offer_link(key: str) -> str:
    """Its slashes are encoded too, or a browser would resolve an id such as "../a"."""
    return f"/offers/{quote(key, safe='')}"


def money(price: float | None, currency: str | None = None) -> str:
    return "no price" if price is None else f"{price:,.2f} {currency or ''}".strip()


def percent(share: float) -> str:
    """Nothing is certain."""
    return "over 99%" if share > 0.99 else "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    each.__name__: each for each in (web_link, link, product_link, offer_link, money, counted, offer_key, spelled)
}
_templates.globals |= {"is_model": is_model, "MODEL_PREFIX": MODEL_PREFIX, "fresh_key": secrets.token_urlsafe}
_templates.globals["edition"] = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(STATIC.iterdir())))).hexdigest()[:8]
# A message's text is stored as it came, with any entities. What they stand for is escaped like all else.
_templates.filters |= {"percent": percent, "unescaped": unescaped}


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    state = request.app.state
    common = {
        "reviewer": request.state.reviewer,
        "with_tokens": state.accounts is not None,
        "picture_link": partial(picture_link, state.site.settings),
        "done": request.query_params.get("done"),
        "here": address_asked(request),
        "sent": request.method == "POST",
        "step": None,
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(common | values), status)


def see(address: str) -> RedirectResponse:
    return RedirectResponse(address, 303)
