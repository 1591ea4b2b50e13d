"""What a dataset's columns and codes mean, in the terms that other systems use."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError
from featpick.services.spec.fields import Section, Spec
from featpick.services.store.tables.datasets import Dataset
from featpick.services.store.tables.jobs import ExperimentRow
from featpick.services.store.tables.results import ResultDictionary

Text = Annotated[str, Field(min_length=1, max_length=2000)]


class Coding(Section):
    """A code of a terminology, as in FHIR."""

    system: Text = Field(examples=["http://loinc.org"])
    code: Text = Field(examples=["3094-0"])
    version: Text | None = Field(None, exclude_if=lambda given: given is None)
    display: Text | None = Field(None, exclude_if=lambda given: given is None)


class Meaning(Section):
    label: Text | None = None
    unit: Text | None = Field(None, description="A UCUM unit.", examples=["mg/dL"])
    window: Text | None = Field(None, description="When it is measured.", examples=["first 24 h"])
    aggregation: Text | None = Field(None, examples=["last"])
    codings: list[Coding] = Field([], description="None means that it is unmapped.")


class Entry(Meaning):
    """One column. `system` and `codes` are for the code column of a long table."""

    system: Text | None = Field(None, description="The terminology of every code in the column.")
    codes: dict[Text, Meaning] = Field({}, description="What single codes mean.")

    def of_code(self, code: str) -> Meaning:
        meaning = self.codes.get(code, Meaning())
        if self.system and not meaning.codings:
            return meaning.model_copy(update={"codings": [Coding(system=self.system, code=code)]})
        return meaning


def meanings(session: Session, experiment_id: str, spec: Spec) -> Callable[[str], Meaning]:
    """Looks up an experiment's features in the latest dictionaries of its datasets."""
    columns, codes = _columns_and_codes(session, experiment_id, spec)

    def meaning_of(feature: str) -> Meaning:
        if feature in columns:
            entry = Entry.model_validate(columns[feature])
            return Meaning(**{field: getattr(entry, field) for field in Meaning.model_fields})
        return codes.of_code(feature)

    return meaning_of


def captions(session: Session, experiment_id: str, spec: Spec) -> dict[str, str]:
    """Such as "Urea nitrogen (mg/dL)", for each feature that has a label or a unit."""
    columns, codes = _columns_and_codes(session, experiment_id, spec)
    described = codes.codes | {name: Entry.model_validate(given) for name, given in columns.items()}
    return {
        feature: (meaning.label or feature) + (f" ({meaning.unit})" if meaning.unit else "")
        for feature, meaning in described.items()
        if meaning.label or meaning.unit
    }


def leave_with_results(session: Session, dataset: Dataset) -> None:
    """Before a dataset goes, give its dictionary to each experiment that can be published."""
    named = ExperimentRow.spec["dataset"], ExperimentRow.spec["codes", "dataset"]
    heirs = select(ExperimentRow.id).filter_by(status="succeeded")
    heirs = heirs.where(or_(*(name.as_string() == dataset.id for name in named)))
    entries = _entries(dataset)
    session.add_all(
        ResultDictionary(experiment_id=heir, dataset_id=dataset.id, entries=entries)
        for heir in session.scalars(heirs.with_for_update(read=True)).all()
    )


def _columns_and_codes(
    session: Session, experiment_id: str, spec: Spec
) -> tuple[dict[str, Any], Entry]:
    codes = Entry()
    if spec.codes:
        long = _latest(session, experiment_id, spec.codes.dataset)
        codes = Entry.model_validate(long.get(spec.codes.code, {}))
    return _latest(session, experiment_id, str(spec.dataset)), codes


def _latest(session: Session, experiment_id: str, dataset_id: str) -> dict[str, Any]:
    if dataset := session.get(Dataset, dataset_id):
        return _entries(dataset)
    left = session.get(ResultDictionary, (experiment_id, dataset_id))
    if left is None:
        raise ConflictError("the experiment has just been deleted")
    return left.entries


def _entries(dataset: Dataset) -> dict[str, Any]:
    described = dataset.dictionary or {}
    names = (column["name"] for column in dataset.profile["columns"])
    return {name: described.get(name, {}) for name in names}
