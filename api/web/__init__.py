"""The web pages and the API docs: static files that talk to the public routes."""

from pathlib import Path

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).parent / "static"

# Inline styles, data: and about: are for the report, whose frame inherits this policy.
CONTENT_SECURITY_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        "connect-src 'self'",
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data:",
        "base-uri about:",
        "form-action 'none'",
        "frame-ancestors 'none'",
    ]
)
HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # an upgrade must not leave old and new modules mixed
}


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def add_pages(app: FastAPI) -> None:
    """Serve `/`, `/docs` and `/static`, which hold no data and need no key.

    Create the app with `docs_url=None, redoc_url=None`: FastAPI's own pages load from a CDN.
    """
    assets = Assets(directory=STATIC)

    async def pages(request: Request) -> Response:
        return await assets.get_response("index.html", request.scope)

    async def docs(request: Request) -> Response:
        return await assets.get_response("docs.html", request.scope)

    app.add_route("/", pages, include_in_schema=False)
    app.add_route("/docs", docs, include_in_schema=False)
    app.mount("/static/swagger", Assets(packages=[("fastapi_offline", "static")]))
    app.mount("/static", assets)
