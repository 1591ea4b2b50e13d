"""The groups of settings within a spec, besides those of reading, events and dictionaries."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from featpick.services.spec.base import Cell, Cost, Name, Section, Share
from featpick.services.spec.reading import Read


class RowRule(Section):
    """Keep the rows that meet every condition given."""

    column: str = Field(description="The column to test.")
    at_least: float | str | None = Field(
        None, description="The smallest number or earliest date kept."
    )
    at_most: float | str | None = Field(None, description="The largest number or latest date kept.")
    in_: list[Cell] | None = Field(None, alias="in", description="The values kept.")
    not_in: list[Cell] | None = Field(
        None, description="The values dropped. Rows with no value are kept."
    )

    @field_validator("in_", "not_in", mode="before")
    @classmethod
    def _allow_a_single_value(cls, given: Any) -> Any:
        return [given] if isinstance(given, Cell) else given

    @model_validator(mode="after")
    def _need_a_condition(self) -> Self:
        if (self.at_least, self.at_most, self.in_, self.not_in) == (None,) * 4:
            raise ValueError("give one of at_least, at_most, in and not_in")
        return self


class Codes(Section):
    """A long table with one row per patient and code."""

    dataset: Annotated[str, Field(min_length=1)] = Field(description="The long table.")
    key: str = Field(description="The column that both tables have, to join by.")
    code: str = Field(description="The column of codes. Each code becomes one sparse feature.")
    read: Read = Field(Read(), description="How to read the long table.")


class Method(Section):
    """A selector or classifier; any further field is one of its options."""

    model_config = ConfigDict(extra="allow")

    name: Name = Field(description="The selector or classifier.")
    label: Name | None = Field(None, description="Its name in the results; by default `name`.")

    @property
    def title(self) -> str:
        return self.label or self.name


NamedMethod = Annotated[
    Method,
    BeforeValidator(
        lambda given: {"name": given} if isinstance(given, str) else given,
        json_schema_input_type=str | Method,
    ),
]


class Recommend(Section):
    margin: Annotated[float, Field(ge=0, lt=0.5)] = Field(
        0.01, description="The score that may be given up for a shorter list."
    )
    max_features: Annotated[int, Field(ge=1)] | None = Field(
        None, description="The longest list to recommend."
    )
    max_cost: Cost | None = Field(None, description="The most that the list may cost.")


class Preprocessing(Section):
    max_missing: Annotated[float, Field(gt=0, le=1)] | None = Field(
        0.7, description="A feature missing in at least this share of rows is not ranked."
    )
    max_correlation: Share | None = Field(
        None,
        description="Of two features with a larger absolute Pearson r, the less often recorded is"
        " not ranked.",
    )
    min_count: Annotated[int, Field(ge=1, le=10**9)] | None = Field(
        11,
        description="The rows that a flag or code needs on each side, and a level needs to escape"
        " being pooled.",
    )
    max_levels: Annotated[int, Field(ge=2, le=1000)] = Field(
        50,
        description="A category's most frequent levels get a column each, and the rest share one.",
    )
    clip: Annotated[float, Field(ge=0, lt=0.5)] | None = Field(
        0.005, description="Numbers are bounded at this quantile at each end."
    )
    impute: Literal["mean", "median", "iterative"] = Field(
        "median",
        description="How a missing number is filled. Flags and categories take their most "
        "frequent value.",
    )
    balance: Literal["none", "weights", "smote"] | None = Field(
        "none", description="How classes of unequal size are evened out in training."
    )


class TimeSplit(Section):
    """Train before `cutoff - gap` and test from `cutoff` on."""

    column: str = Field(description="A column of dates or numbers.")
    cutoff: Annotated[
        float | str,
        BeforeValidator(lambda given: given.isoformat() if hasattr(given, "isoformat") else given),
    ] = Field(description="The first date or number of the test rows.")
    gap: Annotated[float, Field(ge=0, description="In days for dates, else the column's unit.")] = 0


class Validation(Section):
    folds: Annotated[int, Field(ge=5, le=100)] = Field(
        10, description="The folds of the cross-validation."
    )
    repeats: Annotated[int, Field(ge=1, le=100)] = Field(
        1, description="How often it is run, each time with new folds."
    )
    group: str | None = Field(
        None,
        description="A column, such as the hospital, whose rows stay together. By default, the "
        "patient.",
    )
    holdout: Share | None = Field(
        None, description="One split that tests on this share of rows, in place of folds."
    )
    time: TimeSplit | None = Field(
        None, description="Choose on the earlier rows and test on the later, in place of folds."
    )
    external: str | None = Field(
        None,
        description="A second dataset, scored once by the final models. It influences nothing.",
    )
    external_read: Read = Field(Read(), description="How to read the external dataset.")
    nested: bool = Field(False, description="Also cross-validate the choice of the list.")

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if self.holdout and self.time:
            raise ValueError("choose either holdout or time")
        if self.nested and self.time:
            raise ValueError("time already keeps the pick off the test rows; remove nested")
        if self.repeats > 1 and (self.holdout or self.time):
            raise ValueError("repeats applies to folds, not to holdout or time")
        return self


class Threshold(Section):
    """Where a risk becomes a positive call. With neither field, Youden's index decides."""

    risk: Share | None = Field(None, description="A row is called positive from this risk on.")
    sensitivity: Share | None = Field(
        None, description="The sensitivity that the threshold must reach."
    )

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.risk and self.sensitivity:
            raise ValueError("choose either risk or sensitivity")
        return self


class Panel(Section):
    """Features that one order or one measurement yields together."""

    features: Annotated[list[str], Field(min_length=1)] = Field(
        description="The columns that it yields."
    )
    cost: Cost = Field(1, description="Paid once, however many of them are used.")


class ExistingScore(Section):
    """A score that is already a column. It is judged as it stands, and is never a feature."""

    column: str = Field(description="The column that holds it.")
    cutoff: float | None = Field(None, description="A row is called positive from this value on.")
    higher_is: Literal["worse", "better"] = Field("worse", description="What a higher value means.")
    is_risk: bool = Field(False, description="It is a probability, from 0 to 1 or in percent.")
