"""The experiment spec: what a user asks for, before any data is read."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from featpick.services.common.errors import InputError, suggestion

ALL_FEATURES = "all_features"
DEFAULT_SELECTORS = ("forward", "elastic_net", "anova", "mutual_information", "rfe")
DEFAULT_CLASSIFIERS = ("logistic", "additive")

Cell = str | bool | int | float
"""A value as typed in a spec. It matches a cell whatever its letter case or number spelling."""

Share = Annotated[float, Field(gt=0, lt=1)]
Cost = Annotated[float, Field(ge=0, le=1e12)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class Section(BaseModel):
    """A group of settings that refuses unknown fields and suggests the nearest."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any) -> Any:
        """One item stands for a list of it, and a list or section left blank is not given."""
        if not isinstance(given, Mapping) or cls.model_config["extra"] != "forbid":
            return given
        defaults = {field.alias or name: field.default for name, field in cls.model_fields.items()}
        fields = {}
        for name, value in given.items():
            if name not in defaults:
                raise ValueError(f"unknown field {name!r}.{_whereabouts(str(name), defaults)}")
            if value is None and isinstance(defaults[name], list | dict | Section):
                continue
            is_lone = isinstance(defaults[name], list) and type(value) in (str, int, float, dict)
            fields[name] = [value] if is_lone else value
        return fields


def _whereabouts(name: str, defaults: dict[str, Any]) -> str:
    for section, default in defaults.items():
        if isinstance(default, Section) and name in type(default).model_fields:
            return f" It belongs under {section!r}, as in `{section}: {{{name}: ...}}`."
    return suggestion(name, defaults)


class RowRule(Section):
    """Keep the rows that meet every condition given."""

    column: str
    at_least: float | str | None = None
    at_most: float | str | None = None
    in_: list[Cell] | None = Field(None, alias="in")
    not_in: list[Cell] | None = None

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

    dataset: Annotated[str, Field(min_length=1)]
    key: str
    code: str


class Method(Section):
    """A selector or classifier; any further field is one of its options."""

    model_config = ConfigDict(extra="allow")

    name: Name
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
    margin: Annotated[float, Field(ge=0, lt=0.5)] = 0.01
    max_features: Annotated[int, Field(ge=1)] | None = None
    max_cost: Cost | None = None


class Preprocessing(Section):
    max_missing: Annotated[float, Field(gt=0, le=1)] | None = 0.7
    max_correlation: Share | None = None
    min_count: Annotated[int, Field(ge=1, le=10**9)] | None = 11
    max_levels: Annotated[int, Field(ge=2, le=1000)] = 50
    clip: Annotated[float, Field(ge=0, lt=0.5)] | None = 0.005
    impute: Literal["mean", "median", "iterative"] = "median"
    balance: Literal["none", "weights", "smote"] | None = "none"


class TimeSplit(Section):
    """Train before `cutoff - gap` and test from `cutoff` on."""

    column: str
    cutoff: Annotated[
        float | str,
        BeforeValidator(lambda given: given.isoformat() if hasattr(given, "isoformat") else given),
    ]
    gap: Annotated[float, Field(ge=0, description="In days for dates, else the column's unit.")] = 0


class Validation(Section):
    folds: Annotated[int, Field(ge=5, le=100)] = 10
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    group: str | None = None
    holdout: Share | None = None
    time: TimeSplit | None = None
    external: str | None = None
    nested: bool = False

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

    risk: Share | None = None
    sensitivity: Share | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.risk and self.sensitivity:
            raise ValueError("choose either risk or sensitivity")
        return self


class Panel(Section):
    """Features that one order or one measurement yields together."""

    features: Annotated[list[str], Field(min_length=1)]
    cost: Cost = 1


class ExistingScore(Section):
    """A score that is already a column. It is judged as it stands, and is never a feature."""

    column: str
    cutoff: float | None = Field(None, description="A row is called positive from this value on.")
    higher_is: Literal["worse", "better"] = "worse"
    is_risk: bool = Field(False, description="It is a probability, from 0 to 1 or in percent.")


class Spec(Section):
    name: Name | None = None
    dataset: str | None = None
    target: str
    positive: Cell | None = None
    classes: dict[str, list[Cell] | Cell] | None = None
    rows: list[RowRule] = []
    exclude: list[str] = []
    categorical: list[str] = []
    numeric: list[str] = []
    missing_values: list[Cell] = []
    not_missing: list[Cell] = []
    always_include: list[str] = []
    trusted: list[str] = []
    reference_sets: dict[Name, Annotated[list[str], Field(min_length=1)]] = {}
    existing_scores: dict[Name, ExistingScore] = {}
    codes: Codes | None = None
    selectors: Annotated[list[NamedMethod], Field(min_length=1)] = [
        Method(name=name) for name in DEFAULT_SELECTORS
    ]
    classifiers: Annotated[list[NamedMethod], Field(min_length=1)] = [
        Method(name=name) for name in DEFAULT_CLASSIFIERS
    ]
    k: (
        Literal["auto", "all"] | Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)]
    ) = "auto"
    recommend: Recommend = Recommend()
    threshold: Threshold = Threshold()
    subgroups: list[str] = []
    preprocessing: Preprocessing = Preprocessing()
    validation: Validation = Validation()
    panels: dict[Name, Panel] = {}
    costs: dict[str, Cost] = {}
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @field_validator("k", mode="before")
    @classmethod
    def _allow_a_single_k(cls, given: Any) -> Any:
        return [given] if type(given) is int else given

    @model_validator(mode="after")
    def _reserve_all_features(self) -> Self:
        if ALL_FEATURES in {*self.reference_sets, *self.existing_scores}:
            raise ValueError(f"the reference {ALL_FEATURES!r} is built in; rename yours")
        if both := self.reference_sets.keys() & self.existing_scores.keys():
            raise ValueError(f"{min(both)!r} names a reference set and an existing score")
        return self

    def starting_features(self) -> list[str]:
        """The features of the reference sets that a selector starts from."""
        lists = [getattr(method, "start_from", None) for method in self.selectors]
        return [
            name for key, names in self.reference_sets.items() if key in lists for name in names
        ]

    def datasets(self) -> list[str]:
        """Every dataset that the spec names."""
        named = (self.dataset, self.codes and self.codes.dataset, self.validation.external)
        return [name for name in named if name]

    def with_datasets(self, replace: Callable[[str], str]) -> Self:
        """The spec with every dataset name passed through `replace`."""
        changed: dict[str, Any] = {"dataset": self.dataset and replace(self.dataset)}
        if self.codes:
            changed["codes"] = self.codes.model_copy(
                update={"dataset": replace(self.codes.dataset)}
            )
        if external := self.validation.external:
            changed["validation"] = self.validation.model_copy(
                update={"external": replace(external)}
            )
        return self.model_copy(update=changed)


_EXAMPLES: dict[object, str] = {
    "classes": "{event: [a, b], other: [c]}",
    "rows": "[{column: age, at_least: 18}]",
    "reference_sets": "{bedside: [age, sex]}",
    "existing_scores": "{apache: {column: aps, cutoff: 70}}",
    "k": "[5, 10, 20]`, `k: auto` or `k: all",
    "panels": "{blood_gas: {features: [pH, PaO2], cost: 25}}",
    "costs": "{lactate: 12}",
    "threshold": "{risk: 0.2}` or `threshold: {sensitivity: 0.9}",
}

S = TypeVar("S", bound=Section)


def validated(section: type[S], given: object, where: str = "spec") -> S:
    """Build `section`, or raise the first fault as one line that does not echo the input."""
    try:
        return section.model_validate(given)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
        path = ".".join([where, *(str(part) for part in fault["loc"] if "[" not in str(part))])
        message = fault["msg"].removeprefix("Value error, ")
        is_shape = fault["type"].endswith(("_type", "literal_error", "_parsing"))
        if is_shape and fault["loc"] and (example := _EXAMPLES.get(fault["loc"][0])):
            message = f"write it like `{fault['loc'][0]}: {example}`"
        raise InputError(f"{path}: {message}") from None


def spec_line(field: str, *names: str) -> str:
    """The YAML that lists these names under `field`, quoted where they need it."""
    plain = re.compile(r"(?!(true|false|null)$)[a-z_][\w-]*", re.I | re.A)
    spelled = (n if plain.fullmatch(n) else json.dumps(n, ensure_ascii=False) for n in names)
    return f"{field}: [{', '.join(spelled)}]"
