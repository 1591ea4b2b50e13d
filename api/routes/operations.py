"""Probes and metrics."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from featpick.api.access.rules import needs, public
from featpick.api.http.problems import documented
from featpick.api.routes.request_context import Context
from featpick.api.routes.schemas import Health
from featpick.services.store.access.scopes import Scope

router = APIRouter(tags=["operations"])


@router.get("/health")
@public
async def get_health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/ready", responses=documented(503))
@public
async def get_readiness(context: Context) -> Health:
    """The database answers and fits this code, the disk has room, and the audit trail keeps up."""
    await context.service.readiness.require()
    context.service.audit.require_room()
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
@needs(Scope.METRICS_READ, Scope.AUDIT_READ)
def get_metrics(context: Context) -> Response:
    """In Prometheus's text format."""
    return Response(context.service.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
