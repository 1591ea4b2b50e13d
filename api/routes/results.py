"""What a finished experiment found."""

import re
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from featpick.api.access.rules import needs
from featpick.api.http.problems import documented
from featpick.api.routes.request_context import Context, RequestContext
from featpick.api.routes.schemas import LARGEST_NUMBER
from featpick.services.report.tables import to_csv
from featpick.services.results.background import Background
from featpick.services.results.document import RankedFeature, Results
from featpick.services.spec.fields import Name
from featpick.services.store import features, results
from featpick.services.store.features import Features
from featpick.services.store.scopes import Scope

router = APIRouter(prefix="/experiments/{id}", tags=["results"], responses=documented(409))

_CSV = {"text/csv": {"schema": {"type": "string"}}}
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'"
)


@router.get("/results", response_model=Results)
@needs(Scope.REPORTS_READ)
def get_results(context: Context, id: str) -> Response:
    """The document that `featpick run` writes as results.json."""
    return Response(_document(context, id), media_type="application/json")


@router.get("/report", response_class=HTMLResponse)
@needs(Scope.REPORTS_READ)
async def get_report(context: Context, id: str) -> Response:
    """One self-contained HTML file."""
    document, background = await to_thread.run_sync(_with_background, context, id)
    page = await context.service.sandbox.call("report", document, background)
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/features", response_model=Features, responses={200: {"content": _CSV}})
@needs(Scope.REPORTS_READ)
def get_features(
    context: Context,
    request: Request,
    id: str,
    selector: Annotated[Name | None, Query()] = None,
    top: Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER)] = None,
) -> Response:
    """The recommended features; with `selector`, its whole ranking. CSV by `Accept: text/csv`."""
    with context.service.database.read() as session:
        found = features.find(session, id, selector, top)
    if _prefers_csv(request.headers.get("accept", "")):
        rows = [list(row.model_dump().values()) for row in found.features]
        body, media_type = to_csv(list(RankedFeature.model_fields), rows), "text/csv"
    else:
        body, media_type = found.model_dump_json(), "application/json"
    return Response(body, media_type=media_type, headers={"Vary": "Accept"})


@router.get("/rankings", response_class=Response, responses={200: {"content": _CSV}})
@needs(Scope.REPORTS_READ)
async def get_every_ranking(context: Context, id: str) -> Response:
    """Every selector's whole ranking: the features.csv that `featpick run` writes."""
    document = await to_thread.run_sync(_document, context, id)
    return Response(await context.service.sandbox.call("rankings", document), media_type="text/csv")


def _document(context: RequestContext, experiment_id: str) -> str:
    with context.service.database.read() as session:
        return results.document(session, experiment_id)


def _with_background(context: RequestContext, experiment_id: str) -> tuple[str, Background]:
    with context.service.database.read() as session:
        return results.document(session, experiment_id), results.background(session, experiment_id)


def _prefers_csv(accept: str) -> bool:
    weights = {"text/csv": 0.0, "application/json": 0.0}
    for offer in accept.replace(" ", "").lower().split(","):
        weight = re.search(r";q=(\d(\.\d*)?)", offer)
        weights[offer.partition(";")[0]] = float(weight[1]) if weight else 1
    return weights["text/csv"] > weights["application/json"]
