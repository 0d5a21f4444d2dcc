"""The pages and the API as one ASGI app."""

from http import HTTPStatus
from importlib.metadata import version

import msgspec
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from offermatch.services.catalog.fence import Fenced
from offermatch.services.domain.errors import OffermatchError, Unavailable
from offermatch.services.review.editing import Unreadable
from offermatch.services.review.recording import KeyReused, Unknown
from offermatch.services.web import (
    activity_pages,
    api_page,
    browse_pages,
    catalog_api,
    comparison_pages,
    edit_api,
    edit_pages,
    lookup_pages,
    picture_files,
    quality_pages,
    review_api,
    review_pages,
    sign_in_pages,
)
from offermatch.services.web.accounts import Accounts
from offermatch.services.web.bodies import components, described, reply
from offermatch.services.web.chores import log
from offermatch.services.web.guard import Guard, is_api, to_sign_in
from offermatch.services.web.problems import Problem
from offermatch.services.web.rendering import STATIC, page
from offermatch.services.web.site import Served, Site

_OUTAGE = "A server that this needs is unavailable. The log says which; try again soon."
_STATUSES = ((Fenced, 503), (Unknown, 404), (KeyReused, 422), (Unreadable, 422))
_CREDENTIALS = {
    "token": {"type": "http", "scheme": "bearer", "description": "For every call, where the server has --reviewers."},
    "name": {"type": "apiKey", "in": "header", "name": "X-Reviewer", "description": "For writes, where it has none."},
}

router = APIRouter(tags=["probes"])


class Health(msgspec.Struct):
    status: str = "ok"


@router.get("/healthz", **described(Health))
async def live() -> Response:
    """The process answers."""
    return reply(Health())


@router.get("/readyz", **described(Health))
def ready(site: Served) -> Response:
    """The catalog answers, and is still this process's to use. Otherwise 503."""
    try:
        site.matcher.catalog.head()
    except OffermatchError:
        raise Problem(503, "The catalog is unavailable. The log says why.") from None
    return reply(Health())


def create_app(site: Site, accounts: Accounts | None) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(title="offermatch", version=version("offermatch"), docs_url=None, redoc_url=None)
    app.state.site, app.state.accounts = site, accounts
    for pages in (review_pages, browse_pages, comparison_pages, lookup_pages, sign_in_pages, picture_files):
        app.include_router(pages.router, include_in_schema=False)
    for pages in (edit_pages, activity_pages, quality_pages, api_page):
        app.include_router(pages.router, include_in_schema=False)
    for api in (catalog_api.router, review_api.router, edit_api.router, router):
        app.include_router(api)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HTTPException, RequestValidationError, OffermatchError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, accounts=accounts, pictures=site.settings.show_pictures, refuse=_refuse)
    app.openapi().update(
        components={"schemas": components, "securitySchemes": _CREDENTIALS},
        security=[{"token": []}, {"name": []}, {}],
    )
    api_page.describe_refusals(app.openapi())
    return app


def _refuse(request: Request, error: Exception) -> Response:
    problem = _as_problem(request, error)
    if is_api(request):
        return JSONResponse({"detail": problem.detail}, problem.status_code, problem.headers)
    if problem.status_code == HTTPStatus.UNAUTHORIZED:
        return to_sign_in(request)
    heading = "Not found" if problem.status_code == HTTPStatus.NOT_FOUND else "That did not work"
    return page(request, "problem", problem.status_code, heading=heading, detail=problem.detail)


def _as_problem(request: Request, error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        return Problem(422, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors()[:5]))
    # Servers' addresses and files' paths are not for whoever has yet to sign in.
    if isinstance(error, Unavailable) or (request.app.state.accounts is not None and not request.state.reviewer):
        log.warning("%s", error)
        return Problem(503, _OUTAGE, Retry_After="5")
    return Problem(next((status for kind, status in _STATUSES if isinstance(error, kind)), 409), str(error))
