"""The ASGI application."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from featpick import __version__
from featpick.api import openapi
from featpick.api.middleware import Gate
from featpick.api.routes import access, datasets, experiments, operations, rankings, results
from featpick.api.service import Service
from featpick.api.web import add_pages


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="featpick",
        version=__version__,
        description="Upload a cohort, run an experiment, and publish the ranking that it "
        "recommends. Errors are RFC 9457 problem documents. No route returns a patient's row.",
        lifespan=lambda _: service.running(),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _leave_to_gate, RequestValidationError: _leave_to_gate},
        # FastAPI's telemetry would record exceptions' messages.
        telemetry={"logs": False, "tracing": False, "metrics": False, "auto_configure": False},
    )
    for module in (rankings, datasets, experiments, results, access, operations):
        app.include_router(module.router)
    add_pages(app)
    app.add_middleware(Gate, service=service)
    openapi.complete(app.openapi())
    return app


async def _leave_to_gate(_request: Request, error: Exception) -> Response:
    raise error
