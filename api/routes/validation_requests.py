"""A request to validate a model, and the spec under which its job is queued."""

from typing import Annotated, Any

from pydantic import Field

from featpick.api.routes.schemas import LARGEST_NUMBER
from featpick.services.common.errors import InputError
from featpick.services.spec.base import Name, Section
from featpick.services.spec.events import Text
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec


class NewValidation(Section):
    dataset: Annotated[str, Field(min_length=1)] = Field(
        description="An upload's id, or a reference. Without the outcome, only drift is measured."
    )
    codes: Name | None = Field(None, description="The table of codes, if the model uses one.")
    events: dict[str, Text | dict[str, Text]] = Field(
        {}, description="Each table of events that the model uses, by its name, as in a spec."
    )
    version: Annotated[int, Field(ge=1, le=LARGEST_NUMBER)] | None = Field(
        None, description="By default, the current version."
    )


def job_spec(name: str, body: NewValidation, model: dict[str, Any]) -> Spec:
    """A spec that only names the job's datasets, so that the queue fetches and guards them."""
    fields = {
        "name": name,
        "dataset": body.dataset,
        "target": model["population"]["spec"]["target"],
    }
    for source in model["features"]["sources"]:
        if source["name"] == "codes":
            if not body.codes:
                raise InputError("body.codes: this model also needs the table of codes.")
            fields["codes"] = {"dataset": body.codes, "key": source["key"], "code": source["code"]}
        elif source["name"] == "events":
            fields |= _events(body, source, model["features"]["features"])
    return validated(Spec, fields, "body")


def _events(body: NewValidation, source: dict[str, Any], features: list[Any]) -> dict[str, Any]:
    """With the model's mappings and moment, so that a database can cut its rows."""
    used = {feature["event"]["table"] for feature in features if feature.get("event")}
    if lacking := sorted(used - body.events.keys()):
        raise InputError(f"body.events: this model also needs the table {lacking[0]!r}.")
    tables = [
        mapping | {"name": name, "lookup": None, field: body.events[name]}
        for name, mapping in source["mappings"].items()
        for field in mapping.keys() & {"dataset", "omop", "meds"}
        if name in body.events
    ]
    timing = {"time_unit": source["clock"]["unit"], "time_zone": source["clock"]["zone"]}
    return {"events": tables, "predict_at": source["predict_at"], **timing}
