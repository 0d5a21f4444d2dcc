"""Signing in: with a token where reviewers have them, and otherwise with a name."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Request, Response

from offermatch.services.web.accounts import SESSION_SECONDS, Accounts
from offermatch.services.web.guard import NAME_COOKIE, SESSION_COOKIE, address_of
from offermatch.services.web.problems import Problem
from offermatch.services.web.rendering import back_to, page, see
from offermatch.services.web.tokens import NAME_RULE, reviewer_name

NAME_SECONDS = 365 * 24 * 3600

router = APIRouter()
Text = Annotated[str, Form()]


@router.get("/sign-in")
async def ask(request: Request, then: str = "/") -> Response:
    return page(request, "sign_in", then=then, trouble=None)


@router.post("/sign-in")
async def sign_in(request: Request, name: Text = "", token: Text = "", then: Text = "/") -> Response:
    accounts: Accounts | None = request.app.state.accounts
    try:
        if accounts is not None:
            cookie, value, seconds = SESSION_COOKIE, accounts.sign_in(token, address_of(request)), SESSION_SECONDS
        elif known := reviewer_name(name):
            cookie, value, seconds = NAME_COOKIE, quote(known, safe=""), NAME_SECONDS
        else:
            raise Problem(422, NAME_RULE)
    except Problem as problem:
        refusal = page(request, "sign_in", problem.status_code, then=then, trouble=problem.detail)
        refusal.headers.update(problem.headers or {})
        return refusal
    response = see(back_to(then, done=request.query_params.get("done")))
    response.set_cookie(cookie, value, seconds, secure=request.url.scheme == "https", httponly=True, samesite="lax")
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    if request.app.state.accounts is not None:
        request.app.state.accounts.sign_out(request.cookies.get(SESSION_COOKIE, ""))
    response = see("/sign-in")
    for cookie in (SESSION_COOKIE, NAME_COOKIE):
        response.delete_cookie(cookie)
    return response
