"""What a dataset's columns and codes mean, in the terms that other systems use."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from featpick.services.spec import Section, Spec
from featpick.services.store.tables.datasets import Dataset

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


def meanings(session: Session, spec: Spec) -> Callable[[str], Meaning]:
    """Looks up an experiment's features in the dictionaries that its datasets have now."""
    table = session.get(Dataset, spec.dataset)
    long = session.get(Dataset, spec.codes.dataset) if spec.codes else None
    columns = {column["name"] for column in table.profile["columns"]} if table else set()
    codes = _entry(long, spec.codes.code) if spec.codes else Entry()

    def meaning_of(feature: str) -> Meaning:
        if table is None or feature in columns:  # without the table, a code cannot be told
            entry = _entry(table, feature)
            return Meaning(**{field: getattr(entry, field) for field in Meaning.model_fields})
        return codes.of_code(feature)

    return meaning_of


def _entry(dataset: Dataset | None, column: str) -> Entry:
    dictionary = dataset.dictionary if dataset else None
    return Entry.model_validate((dictionary or {}).get(column, {}))
