"""The ASGI application."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from featpick import __version__
from featpick.api import openapi
from featpick.api.access.rules import Rules
from featpick.api.middleware import AccessMiddleware
from featpick.api.routes import (
    access,
    datasets,
    dictionaries,
    experiments,
    models,
    operations,
    publishing,
    rankings,
    results,
    validations,
)
from featpick.api.service import Service
from featpick.api.web import add_pages

# Rules are tried in order, so the busiest route comes first.
ROUTERS = [
    each.router
    for each in (
        rankings,
        models,
        publishing,
        validations,
        datasets,
        dictionaries,
        experiments,
        results,
        access,
        operations,
    )
]
RULES = Rules(route for router in ROUTERS for route in router.routes)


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
        exception_handlers={
            HTTPException: _leave_to_middleware,
            RequestValidationError: _leave_to_middleware,
        },
        # FastAPI's telemetry would record exceptions' messages.
        telemetry={"logs": False, "tracing": False, "metrics": False, "auto_configure": False},
    )
    for router in ROUTERS:
        app.include_router(router)
    add_pages(app)
    app.add_middleware(AccessMiddleware, service=service, rules=RULES)
    openapi.complete(app.openapi(), RULES)
    return app


async def _leave_to_middleware(_request: Request, error: Exception) -> Response:
    raise error
