"""An HTML file with all that it loads from its workspace, for a sandboxed frame. Not part of the API."""

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import HTMLResponse, Response, StreamingResponse

from milepost.interfaces.web import files, previews, receipts
from milepost.interfaces.web.access import TheSite
from milepost.interfaces.web.frames import PREFIX
from milepost.media_types import type_of
from milepost.messages import coded
from milepost.reports.figure_marks import PAGES

public = APIRouter()


@public.get(PREFIX + "{token}/{path:path}")
def framed_file(request: Request, site: TheSite, token: str, path: str) -> Response:
    held = site.passes.find(token)
    # In a tab of its own, a page could navigate away and take its pass along.
    in_a_tab = request.headers.get("sec-fetch-dest") == "document"
    if held is None or in_a_tab or not site.accounts.is_live(held.holder):
        raise HTTPException(404, coded("file.unknown.in_workspace"))
    path += "index.html" if path.endswith("/") or not path else ""
    entry = files.stored_file(held.view.listing(held.at), path)
    # Behind a proxy the scheme is not known.
    own = " ".join(f"{scheme}://{request.headers['host']}{PREFIX}{token}/" for scheme in ("http", "https"))
    headers = {
        "Content-Security-Policy": f"sandbox allow-scripts; default-src {own} data: blob: 'unsafe-inline' "
        "'unsafe-eval'; form-action 'none'; frame-ancestors 'self'",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "Access-Control-Allow-Origin": "*",
    }
    if previews.suffix(path) in PAGES:
        traced = receipts.traced_in(held.view, path, held.at)
        return HTMLResponse(previews.page(held.view.contents(), entry, traced), headers=headers)
    media_type = type_of(path)
    return StreamingResponse(
        files.chunks(held.view.contents(), entry.digest), media_type=media_type, headers=headers
    )
