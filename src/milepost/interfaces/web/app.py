"""Puts the app together. A feature's routes.py adds its `api` and `ui`; pages are listed in static/app.js."""

from __future__ import annotations

import hashlib
import json
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from milepost import messages, plugins
from milepost.interfaces.web import refusals
from milepost.interfaces.web.access import own_run, previewed_run, shared_run
from milepost.interfaces.web.guard import Guard
from milepost.interfaces.web.routes import (
    account,
    channels,
    claims,
    framed,
    model,
    people,
    reading,
    runs,
    sharing,
    spend,
    steering,
    viewing,
)
from milepost.interfaces.web.schemas import Problem
from milepost.interfaces.web.site import Site
from milepost.messages import coded

STATIC = Path(__file__).with_name("static")
API: list[APIRouter] = [runs.router, spend.router]
"""Mounted under /api/v1, behind credentials."""
UI: list[APIRouter] = [account.router, model.router, people.router, channels.router, claims.owners_router]
"""Mounted under /ui, behind credentials. Only the pages use these, so they may change."""
PUBLIC: list[APIRouter] = [account.public, framed.public]
"""Mounted at the root. Each route checks its own caller."""


class Assets(StaticFiles):
    """Mounted under a hash of them all, so that a browser keeps them until one changes."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if path == "words.js":
            response = Response(_words(), media_type="text/javascript")
        else:
            response = await super().get_response(path, scope)
        # A page left open during an upgrade asks under the old hash, and must not keep what it gets.
        if scope["path_params"]["edition"] == _edition():
            response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


@cache
def shell() -> str:
    return (STATIC / "index.html").read_text(encoding="utf-8").replace('"/static/', f'"/static/{_edition()}/')


@cache
def _words() -> str:
    """The pages' part of the catalogue."""
    chinese = {entry["en"]: entry["zh"] for entry in messages.entries("page").values()}
    return f"export default {json.dumps(chinese, ensure_ascii=False)};"


@cache
def _edition() -> str:
    content = b"".join(file.read_bytes() for file in sorted(STATIC.rglob("*.*")))
    return hashlib.sha256(content + _words().encode()).hexdigest()[:12]


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="Milepost",
        version=version("milepost"),
        lifespan=_lifespan,
        # The stock documentation pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site = site
    app.add_middleware(Guard, site=site)
    for kind in refusals.KINDS:
        app.add_exception_handler(kind, refusals.refuse)

    api = APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={
            "4XX": {
                "description": "Refused",
                "content": {"application/json": {"schema": Problem.model_json_schema()}},
            }
        },
    )
    for router in (*API, *_of_features("api")):
        api.include_router(router)
    for router in (reading.router, steering.router, sharing.api):
        api.include_router(router, prefix="/runs/{run}", dependencies=[Depends(own_run)])
    app.include_router(api, prefix="/api/v1")

    pages = APIRouter()
    for router in (*UI, *_of_features("ui")):
        pages.include_router(router, prefix="/ui")
    pages.include_router(sharing.router, prefix="/ui/runs/{run}", dependencies=[Depends(own_run)])
    gates: dict[str, Callable[..., None]] = {
        "/ui/runs/{run}": own_run,
        "/ui/runs/{run}/as/{shows}": previewed_run,
        "/shared/{token}": shared_run,
    }
    for prefix, gate in gates.items():
        for router in (reading.router, viewing.router, claims.router):
            pages.include_router(router, prefix=prefix, dependencies=[Depends(gate)])
    for router in PUBLIC:
        pages.include_router(router)
    app.include_router(pages, include_in_schema=False)
    app.mount("/static/{edition}", Assets(directory=STATIC))
    app.add_exception_handler(404, _page_or_not_found)
    return app


def _of_features(name: str) -> list[APIRouter]:
    return [getattr(each, name) for each in plugins.modules("routes") if hasattr(each, name)]


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    site: Site = app.state.site
    site.accounts.drop_expired()
    async with site.runs.serving(site.server.patience), AsyncExitStack() as services:
        for service in site.beside:
            await services.enter_async_context(service(site.runs))
        yield


async def _page_or_not_found(request: Request, error: Exception) -> HTMLResponse | JSONResponse:
    """Every page is the same shell, whose script reads the address."""
    is_data = request.url.path.startswith(("/api/", "/ui/", "/shared/", "/frames/", "/static/"))
    if request.method in ("GET", "HEAD") and not is_data:
        return HTMLResponse(shell())
    if not isinstance(error, HTTPException):
        error = HTTPException(404, coded("request.no_route"))
    return await refusals.refuse(request, error)
