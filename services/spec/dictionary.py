"""A data dictionary: what each column means, and how it must be read."""

from typing import Annotated, Any, Literal

from pydantic import Field

from featpick.services.spec.base import Cell, Section

Text = Annotated[str, Field(min_length=1, max_length=2000)]


def _unless_given(description: str | None = None) -> Any:
    return Field(None, description=description, exclude_if=lambda given: given is None)


class Coding(Section):
    """A code of a terminology, as in FHIR."""

    system: Text = Field(description="The terminology's URI.", examples=["http://loinc.org"])
    code: Text = Field(description="The code in it.", examples=["3094-0"])
    version: Text | None = _unless_given("The terminology's version.")
    display: Text | None = _unless_given("The terminology's name for the code.")


class Meaning(Section):
    """What a feature is, in the terms that other systems use."""

    label: Text | None = Field(None, description="Its name for people.")
    unit: Text | None = Field(None, description="A UCUM unit.", examples=["mg/dL"])
    window: Text | None = Field(None, description="When it is measured.", examples=["first 24 h"])
    aggregation: Text | None = Field(
        None, description="How several values became one.", examples=["last"]
    )
    codings: list[Coding] = Field([], description="None means that it is unmapped.")

    def caption(self, name: str) -> str | None:
        """Such as "Urea nitrogen (mg/dL)", if the column `name` has a label or a unit."""
        return f"{self.label or name} ({self.unit})" if self.unit else self.label


class Entry(Meaning):
    """One column. What is given here is not guessed."""

    type: Literal["numeric", "categorical", "date", "text", "bookkeeping"] | None = _unless_given(
        "What it holds. Only a `numeric` or `categorical` column can be a feature."
    )
    levels: dict[Text, Text] | None = _unless_given(
        "The label of each code, as in `{1: Male, 2: Female}`. It makes the column categorical. "
        "With `type: numeric`, the number for each result in words, as in `{faint: 0.5}`."
    )
    missing: list[Cell] | None = _unless_given(
        "Its codes for a value that was not recorded; no others are guessed. `[]` says it has none."
    )
    identifier: Literal["patient", "record", "site", "personal", "none"] | None = _unless_given(
        "What it identifies. Rows that share a `patient` or `record` stay together; `personal` is "
        "for a name or an address; `none` keeps a column that only looks like an identifier."
    )
    known: Literal["before", "after"] | None = _unless_given(
        "Whether it is known `before` the outcome, as with `trusted`, or only `after`, which sets "
        "it aside."
    )
    system: Text | None = Field(
        None, description="For a long table's code column: the terminology of every code."
    )
    codes: dict[Text, Meaning] = Field(
        {}, description="For a long table's code column: what single codes mean."
    )

    def of_code(self, code: str) -> Meaning:
        """What one code in this column means."""
        meaning = self.codes.get(code, Meaning())
        if self.system and not meaning.codings:
            return meaning.model_copy(update={"codings": [Coding(system=self.system, code=code)]})
        return meaning


Dictionary = dict[str, Entry]
"""Entries by column name."""
