"""Signing in and out, passwords and API tokens. Not part of the API."""

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from milepost import plugins
from milepost.engine.budget import run_caps
from milepost.events import Json
from milepost.interfaces.web.access import Caller, TheSite, in_person
from milepost.interfaces.web.addresses import address
from milepost.interfaces.web.guard import cookie_name
from milepost.interfaces.web.password_attempts import WINDOW_SECONDS
from milepost.interfaces.web.schemas import Body, Grant
from milepost.interfaces.web.site import Site
from milepost.messages import coded, in_each_language
from milepost.runs.accounts import credential_id
from milepost.runs.choices import offered_models

public = APIRouter()
router = APIRouter()


class SignIn(Body):
    link: str = Field("", max_length=200)
    name: str = Field("", max_length=200)
    password: str = Field("", max_length=1000)


class Password(Body):
    present: str = Field("", max_length=1000)
    password: str = Field(max_length=1000)


class Zone(Body):
    name: str = Field(max_length=60)


class NewToken(Body):
    label: str = Field(min_length=1, max_length=100)


@public.post("/sign-in", status_code=204)
def sign_in(request: Request, response: Response, site: TheSite, body: SignIn) -> None:
    if body.link:
        # A link cannot be guessed, so it is not limited: it is the way back in for someone locked out.
        link = site.accounts.find("link", body.link)
        if link is None or not site.accounts.revoke(link):
            raise HTTPException(401, coded("account.link_used"))
        name = link.account
    else:
        name = body.name.strip().lower()
        _check_password(site, name, body.password, HTTPException(401, coded("account.wrong")))
    if before := site.accounts.find("session", request.cookies.get(cookie_name(site), "")):
        site.accounts.revoke(before)
    seconds = site.server.session_days * 24 * 3600
    response.set_cookie(
        cookie_name(site),
        site.accounts.issue("session", name, seconds=seconds),
        max_age=int(seconds),
        httponly=True,
        samesite="strict",
        secure=request.headers.get("origin", address(site.server)).startswith("https:"),
    )


@public.post("/sign-in/whose")
def whose_link(site: TheSite, body: SignIn) -> Json:
    """Without using it up, so that a page can ask before it switches account."""
    link = site.accounts.find("link", body.link)
    return {"name": link and link.account}


@router.post("/sign-out", status_code=204)
def sign_out(response: Response, site: TheSite, caller: Caller) -> None:
    site.accounts.revoke(in_person(caller))
    response.delete_cookie(cookie_name(site))


@router.get("/me")
def me(site: TheSite, caller: Caller) -> Json:
    settings = site.settings()
    problem = not caller.owner and site.config_problem
    return {
        "name": caller.account,
        "is_owner": not caller.owner,
        "needs_model": not settings.model.name and offered_models(settings)[0] == "local",
        "has_password": site.accounts.has_password(caller.account),
        "models": offered_models(settings),
        "approve": settings.approve,
        "plan": settings.plan.enabled,
        "review_plan": settings.plan.review,
        "limits": run_caps(settings.limits),
        "features": [package.rpartition(".")[2] for package in plugins.folders()],
        "zone": site.runs.spending().zone(caller.owner),
        "max_upload_mb": site.server.max_upload_mb,
        "config_problem": in_each_language(problem) if problem else None,
    }


@router.put("/zone", status_code=204)
def set_zone(site: TheSite, caller: Caller, body: Zone) -> None:
    site.runs.spending().set_zone(caller.owner, body.name)


@router.put("/password", status_code=204)
def set_password(site: TheSite, caller: Caller, body: Password) -> None:
    if site.accounts.has_password(in_person(caller).account):
        _check_password(
            site, caller.account, body.present, HTTPException(403, coded("account.wrong_present"))
        )
    site.accounts.set_password(caller.account, body.password)
    for session in site.accounts.credentials(caller.account, "session"):
        if session.id != caller.id:
            site.accounts.revoke(session)


@router.get("/tokens")
def list_tokens(site: TheSite, caller: Caller) -> list[Grant]:
    return [Grant.of(token) for token in site.accounts.credentials(caller.account, "token")]


@router.post("/tokens", status_code=201)
def make_token(site: TheSite, caller: Caller, body: NewToken) -> dict[str, str]:
    secret = site.accounts.issue("token", in_person(caller).account, body.label)
    return {"id": credential_id(secret), "token": secret}


@router.delete("/tokens/{token}", status_code=204)
def revoke_token(site: TheSite, caller: Caller, token: str) -> None:
    for found in site.accounts.credentials(caller.account, "token"):
        if found.id == token:
            site.accounts.revoke(found)


def _check_password(site: Site, name: str, password: str, refusal: HTTPException) -> None:
    """Guesses are counted by name alone: behind a proxy or in an office, everyone has one address."""
    if not site.attempts.take(name):
        wait = {"Retry-After": str(WINDOW_SECONDS)}
        raise HTTPException(429, coded("account.slowed"), wait)
    if not site.accounts.password_matches(name, password):
        raise refusal
    site.attempts.give_back(name)
