"""What a finished experiment found."""

import re
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from featpick.api.access.rules import needs
from featpick.api.http.problems import RefusalError, documented
from featpick.api.routes.experiment_replies import file_stem
from featpick.api.routes.request_context import Context, RequestContext, own_experiment
from featpick.api.routes.schemas import LARGEST_NUMBER
from featpick.services.report.spreadsheets import to_csv
from featpick.services.results.background import Background
from featpick.services.results.document import Results
from featpick.services.results.lists import RankedFeature
from featpick.services.spec.base import Name
from featpick.services.store.access.scopes import Scope
from featpick.services.store.jobs import experiments, features, results
from featpick.services.store.jobs.features import Features
from featpick.services.store.publishing import models

router = APIRouter(
    prefix="/experiments/{id}",
    tags=["results"],
    responses=documented(409),
    dependencies=[Depends(own_experiment)],
)

_CSV = {"text/csv": {"schema": {"type": "string"}}}
REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'"
)


Excel = Annotated[
    bool, Query(description="Start with a byte-order mark, by which Excel knows CSV to be UTF-8.")
]


def _download_name(context: Context, id: str) -> Callable[[str], dict[str, str]]:
    with context.reading() as session:
        stem = file_stem(experiments.get(session, id))
    return lambda ending: {"Content-Disposition": f'inline; filename="{stem}-{ending}"'}


Named = Annotated[Callable[[str], dict[str, str]], Depends(_download_name)]
"""Gives the header that names a download, from the end of its name."""


@router.get("/results", response_model=Results)
@needs(Scope.REPORTS_READ)
def get_results(context: Context, id: str, named: Named) -> Response:
    """The document that `featpick run` writes as results.json."""
    return Response(_document(context, id), 200, named("results.json"), "application/json")


@router.get("/model", response_model=dict[str, Any])
@needs(Scope.REPORTS_READ)
def get_experiment_model(context: Context, id: str, named: Named) -> Response:
    """The model.json that `featpick run` writes. If it saved none, 404 and the reason."""
    with context.reading() as session:
        model = models.of_experiment(session, id)
        if model is None:
            reason = models.why_none(results.load(session, id))
            raise RefusalError(404, "no_model", f"The experiment has no model. {reason}")
    return Response(model, 200, named("model.json"), "application/json")


@router.get("/report", response_class=HTMLResponse)
@needs(Scope.REPORTS_READ)
async def get_report(context: Context, id: str, named: Named) -> Response:
    """One self-contained HTML file."""
    document, background = await to_thread.run_sync(_with_background, context, id)
    page = await context.service.helpers.call("report", document, background)
    return HTMLResponse(
        page, 200, {"Content-Security-Policy": REPORT_POLICY} | named("report.html")
    )


@router.get("/features", response_model=Features, responses={200: {"content": _CSV}})
@needs(Scope.REPORTS_READ)
def get_features(
    context: Context,
    request: Request,
    id: str,
    named: Named,
    selector: Annotated[Name | None, Query()] = None,
    top: Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER)] = None,
    excel: Excel = False,
) -> Response:
    """The recommended features; with `selector`, its whole ranking. CSV by `Accept: text/csv`.

    In CSV, the features that are always included come last, with no rank.
    """
    with context.reading() as session:
        found = features.find(session, id, selector, top)
    vary = {"Vary": "Accept"}
    if not _prefers_csv(request.headers.get("accept", "")):
        return Response(found.model_dump_json(), 200, vary, "application/json")
    columns = [field.name for field in fields(RankedFeature)]
    listed = [*map(asdict, found.features), *({"feature": name} for name in found.always_include)]
    table = to_csv(columns, [[row.get(column) for column in columns] for row in listed])
    return _csv_reply(table, excel, vary | named("features.csv"))


@router.get("/rankings", response_class=Response, responses={200: {"content": _CSV}})
@needs(Scope.REPORTS_READ)
async def get_every_ranking(
    context: Context, id: str, named: Named, excel: Excel = False
) -> Response:
    """Every selector's whole ranking: the features.csv that `featpick run` writes."""
    document = await to_thread.run_sync(_document, context, id)
    table = await context.service.helpers.call("rankings", document)
    return _csv_reply(table, excel, named("rankings.csv"))


def _csv_reply(table: str, excel: bool, headers: dict[str, str]) -> Response:
    return Response(table.encode("utf-8-sig" if excel else "utf-8"), 200, headers, "text/csv")


def _document(context: RequestContext, experiment_id: str) -> str:
    with context.reading() as session:
        return results.document(session, experiment_id)


def _with_background(context: RequestContext, experiment_id: str) -> tuple[str, Background]:
    with context.reading() as session:
        return results.document(session, experiment_id), results.background(session, experiment_id)


def _prefers_csv(accept: str) -> bool:
    weights = {"text/csv": 0.0, "application/json": 0.0}
    for offer in accept.replace(" ", "").lower().split(","):
        weight = re.search(r";q=(\d(\.\d*)?)", offer)
        weights[offer.partition(";")[0]] = float(weight[1]) if weight else 1
    return weights["text/csv"] > weights["application/json"]
