"""Probes and metrics."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy import select

from featpick.api.http.problems import documented
from featpick.api.routes.request_context import ThisVisit
from featpick.api.routes.schemas import Health
from featpick.services.store import schema

router = APIRouter(tags=["operations"])


@router.get("/health")
async def get_health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/ready", responses=documented(503))
def get_readiness(visit: ThisVisit) -> Health:
    """The database answers, its schema fits this code, and the audit trail is being written."""
    with visit.service.database.read() as session:
        session.execute(select(1))  # first, as the schema's error would give the database's URL
    schema.check(visit.service.database)
    visit.service.audit.require_room()
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(visit: ThisVisit) -> Response:
    """In Prometheus's text format."""
    return Response(visit.service.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
