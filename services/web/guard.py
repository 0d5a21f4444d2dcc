"""What every request passes before any of its body is read, and the headers of every response."""

import ipaddress
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.web.accounts import Accounts
from offermatch.services.web.problems import Problem
from offermatch.services.web.rendering import address_asked, link, see
from offermatch.services.web.tokens import reviewer_name

SESSION_COOKIE, NAME_COOKIE = "offermatch_session", "offermatch_reviewer"
LARGEST_FORM = 1024 * 1024
LARGEST_BODY = 16 * 1024 * 1024
PROBES = ("/healthz", "/readyz")
_PUBLIC = ("/sign-in", "/static/")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; img-src 'self'"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/") or request.scope["path"] in (*PROBES, "/openapi.json"))


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


class Guard:
    def __init__(
        self, app: ASGIApp, accounts: Accounts | None, pictures: bool, refuse: Callable[[Request, Exception], Response]
    ) -> None:
        self._app, self._accounts, self._refuse = app, accounts, refuse
        self._headers = {
            "content-security-policy": _POLICY + (" https: http:" if pictures else ""),
            "referrer-policy": "same-origin",
            "x-content-type-options": "nosniff",
            "cross-origin-resource-policy": "same-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "max-age=86400" if scope["path"].startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(self._headers | {"cache-control": caching})
            await send(message)

        request.state.reviewer = None
        try:
            answer = self._admit(request)
        except (Problem, OffermatchError) as error:
            answer = self._refuse(request, error)
        limited = RequestBodyLimitMiddleware(answer or self._app, LARGEST_BODY if is_api(request) else LARGEST_FORM)
        return await limited(scope, receive, send_guarded)

    def _admit(self, request: Request) -> Response | None:
        path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
        if path in PROBES:
            return None
        if "\0" in path or "%00" in query:
            raise Problem(400, "The address holds a NUL.")
        if self._accounts is None:
            _require_local(request)
        _require_own_site(request)
        request.state.reviewer = self._reviewer(request)
        if self._accounts is None or request.state.reviewer or path.startswith(_PUBLIC):
            return None
        if is_api(request):
            raise Problem(401, "Send a token as `Authorization: Bearer TOKEN`.", WWW_Authenticate="Bearer")
        return to_sign_in(request)

    def _reviewer(self, request: Request) -> str | None:
        if self._accounts is None:
            return reviewer_name(unquote(request.headers.get("x-reviewer") or request.cookies.get(NAME_COOKIE, "")))
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._accounts.holder(token, address_of(request))
        return self._accounts.signed_in(request.cookies.get(SESSION_COOKIE, ""))


def to_sign_in(request: Request) -> Response:
    """A form that came with no session is not carried out, and the page says so."""
    unsaved = request.method == "POST" and request.scope["path"] != "/sign-out"
    return see(link("/sign-in", then=address_asked(request), done="unsaved" * unsaved))


def _require_local(request: Request) -> None:
    """A name that only resolves to this machine may be anybody's: that is DNS rebinding."""
    try:
        host = urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        host = None
    if not is_loopback(host or "") or any(name in request.headers for name in ("forwarded", "x-forwarded-for")):
        raise Problem(403, "Without --reviewers, this server answers only as localhost, and through no proxy.")


def _require_own_site(request: Request) -> None:
    """Browsers say where a request comes from, and a page cannot change that. Other clients say nothing."""
    headers, own_image = request.headers, request.scope["path"].startswith(("/static/", "/picture"))
    site, origin, host = map(headers.get, ("sec-fetch-site", "origin", "host"))
    foreign = site not in ("same-origin", "none") if site else origin and origin.partition("://")[2] != host
    if request.method in ("GET", "HEAD"):
        # A link may lead here. A shop's picture may not, since opening the queue takes a question.
        purpose = headers.get("sec-fetch-dest", "document")
        foreign = purpose != "document" if foreign else purpose == "image" and not own_image
    if foreign:
        raise Problem(403, "The request came from another site.")
