"""A published version's model, and predictions from it. Posted rows are never stored or logged."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError
from pydantic_core import to_json
from sqlalchemy.orm import Session

from featpick.api.access.rules import needs
from featpick.api.http.problems import RefusalError, documented
from featpick.api.routes.rankings import in_service
from featpick.api.routes.request_context import Context, context_of
from featpick.api.routes.schemas import LARGEST_NUMBER
from featpick.services.common.errors import InputError
from featpick.services.common.limits import MAX_POSTED_BYTES, MAX_POSTED_ROWS
from featpick.services.store.access.scopes import Scope
from featpick.services.store.publishing import models, rankings
from featpick.services.store.publishing.models import NoModelError

if TYPE_CHECKING:
    from featpick.services.scoring.rows import RowScorer

router = APIRouter(prefix="/rankings/{name}", tags=["models"])

_QUICK_ROWS = 16  # more are scored on a thread, so that other requests need not wait
_QUICK_BYTES = 2**16
_CURRENT = "By default, the current version."


class Rows(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rows: list[dict[str, Any]] = Field(
        min_length=1,
        max_length=MAX_POSTED_ROWS,
        description="Each has every column of the model, with null for one that was not recorded. "
        "If the model uses codes, `codes` lists the patient's; each table of events is a list "
        "of objects under its name.",
    )
    version: int | None = Field(None, ge=1, le=LARGEST_NUMBER, description=_CURRENT)
    contributions: StrictBool = Field(False, description="Add each feature's share of the score.")


class Flag(BaseModel):
    feature: str
    problem: Literal["out_of_range", "unseen_level", "not_a_number"]


class Prediction(BaseModel):
    """Three or more classes have `prediction_CLASS` each, in place of `prediction`."""

    prediction: float | None = None
    predicted_class: str | None = None
    flags: list[Flag]
    contributions: dict[str, float | dict[str, float]] | None = None


class Predictions(BaseModel):
    version: int
    predictions: list[Prediction]


@router.post(
    "/predictions",
    response_model=Predictions,
    responses=documented(409, 410),
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": Rows.model_json_schema()}},
        }
    },
)
@needs(Scope.PREDICTIONS_RUN, max_body=MAX_POSTED_BYTES, cost=0.1, changes_nothing=True)
async def predict(request: Request, name: str) -> Response:
    """Score rows with the published model. The audit trail records the call, and no value."""
    context = await context_of(request)  # FastAPI's dependencies would take longer than a row does
    lookups = context.service.lookups
    ranking = in_service((await lookups.get(rankings.state, name)).seen_from(context.project))
    text = await request.body()
    body = _parsed(text) if len(text) < _QUICK_BYTES else await to_thread.run_sync(_parsed, text)
    context.version = version = body.version or ranking.current.row.version
    scorer = await lookups.get(_scorer, name, str(version))
    if (
        len(body.rows) <= _QUICK_ROWS
        and not body.contributions
        and (quick := scorer.quickly(body.rows))
    ):
        found = scorer.replies(quick, False)
    else:
        found = await to_thread.run_sync(
            lambda: scorer.replies(scorer.scored(body.rows), body.contributions)
        )
    return Response(
        to_json({"version": version, "predictions": found}), 200, None, "application/json"
    )


@router.get("/model", response_model=dict[str, Any])
@needs(Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH, Scope.PREDICTIONS_RUN)
def get_model(
    context: Context,
    name: str,
    version: Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER, description=_CURRENT)] = None,
) -> Response:
    """The model.json that `featpick predict` takes. A version without one gives 404, and why."""
    with context.reading() as session:
        ranking = rankings.state(session, name).seen_from(context.project)
        context.version = version or in_service(ranking).current.row.version
        try:
            model = models.of_version(session, name, context.version)
        except NoModelError as error:
            raise RefusalError(404, "no_model", str(error)) from None
    return Response(model, 200, None, "application/json")


def _parsed(text: bytes) -> Rows:
    """The message names no key, since a client may have keyed its rows by patient."""
    try:
        return Rows.model_validate_json(text)
    except ValidationError:
        raise InputError(
            f'Send JSON like {{"rows": [{{"age": 71, "sex": "female"}}]}}, with 1 to '
            f"{MAX_POSTED_ROWS:,} rows. It may also have `version` and `contributions`."
        ) from None


def _scorer(session: Session, name: str, version: str) -> "RowScorer":
    # Imported here, so that a service that scores nothing never loads the numeric libraries.
    from featpick.services.scoring.final_model import FinalModel
    from featpick.services.scoring.rows import RowScorer

    return RowScorer(FinalModel.from_json(models.of_version(session, name, int(version))))
