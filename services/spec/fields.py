"""The experiment spec: what a user asks for, before any data is read."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from featpick.services.common.errors import InputError
from featpick.services.spec.dictionary import Dictionary
from featpick.services.spec.events import (
    ALL,
    DEFAULT_SUMMARIES,
    EventTable,
    Moment,
    Summaries,
    TimeUnit,
    Windows,
    named_tables,
    unless_given,
)
from featpick.services.spec.reading import Read
from featpick.services.spec.sections import Cell as Cell
from featpick.services.spec.sections import Section as Section

ALL_FEATURES = "all_features"
DEFAULT_SELECTORS = ("forward", "elastic_net", "anova", "mutual_information", "rfe")
DEFAULT_CLASSIFIERS = ("logistic", "additive")

OutcomeKind = Literal["classes", "continuous", "survival"]

Share = Annotated[float, Field(gt=0, lt=1)]
Cost = Annotated[float, Field(ge=0, le=1e12)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
S = TypeVar("S", bound=Section)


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


class Spec(Section):
    name: Name | None = Field(None, description="The report's title.")
    dataset: str | None = Field(
        None, description="The table: a path or, over HTTP, a dataset's id or a reference."
    )
    read: Read = Field(Read(), description="Overrules what the reader guesses about `dataset`.")
    dictionary: str | Dictionary | None = Field(
        None,
        description="What the columns mean: a file, featpick's own or REDCap's, or the entries "
        "themselves.",
    )
    target: str = Field(description="The outcome column.")
    outcome: OutcomeKind | None = Field(
        None,
        description="Overrules the kind of outcome. By default it is survival with `follow_up`, "
        "continuous for a number with many values, and otherwise classes.",
    )
    follow_up: str | None = Field(
        None, description="The column of times to the event or to the end of follow-up."
    )
    positive: Cell | list[Cell] | None = Field(
        None,
        description="The event. Of two classes it is by default the rarer; with `follow_up`, the "
        "value spelled like one, and it may be a list.",
    )
    competing: list[Cell] = Field(
        [], description="With `follow_up`, the target's values for events that rule the event out."
    )
    horizon: Annotated[float, Field(gt=0, le=1e15)] | None = Field(
        None,
        description="With `follow_up`, the time by which risks are predicted; by default a round "
        "time that most follow-up reaches.",
    )
    skewed: bool | None = Field(
        None,
        description="Whether effects on a continuous outcome multiply, as on a cost; by default, "
        "if it is hardly ever negative and has a long upper tail.",
    )
    classes: dict[str, list[Cell] | Cell] | None = Field(
        None, description='Merges classes. Unlisted ones are dropped, or gathered by `"*"`.'
    )
    rows: list[RowRule] = Field([], description="Keeps only the rows that meet every rule.")
    exclude: list[str] = Field(
        [], description="Columns that are never ranked. A reference set may still use them."
    )
    categorical: list[str] = Field([], description="Columns to read as categories.")
    numeric: list[str] = Field([], description="Columns to read as numbers.")
    missing_values: list[Cell] = Field(
        [], description="Further values that mean not recorded, in any column."
    )
    not_missing: list[Cell] = Field(
        [], description="Values that are real, though they look like codes for not recorded."
    )
    always_include: list[str] = Field(
        [], description="Features in every model, outside k and outside the rankings."
    )
    trusted: list[str] = Field(
        [], description="Columns known before the outcome, so never treated as leaks."
    )
    reference_sets: dict[Name, Annotated[list[str], Field(min_length=1)]] = Field(
        {}, description="The clinicians' lists of features to compare with, by name."
    )
    existing_scores: dict[Name, ExistingScore] = Field(
        {}, description="Scores that are already columns, to compare with, by name."
    )
    codes: Codes | None = Field(
        None, description="A long table of codes, such as diagnoses, to join on."
    )
    events: Annotated[list[EventTable], Field(max_length=50)] = unless_given(
        "Tables of time-stamped events, to summarise up to `predict_at`.", []
    )
    predict_at: Moment | None = unless_given(
        "The moment of prediction: `{column: intime, after: 24h}`, or a number where times are "
        "offsets."
    )
    stay_ends: str | None = unless_given(
        "A column of times. Rows that end before the prediction are dropped and counted."
    )
    outcome_at: str | None = unless_given(
        "A column of times. Rows whose outcome came before the prediction are dropped and counted."
    )
    windows: Windows = unless_given(
        "How far each summary looks back from the prediction, as in `[6h, 365d, all]`.", [ALL]
    )
    summaries: Summaries = unless_given(
        "What is taken of each item's numbers in each window.", list(DEFAULT_SUMMARIES)
    )
    time_unit: TimeUnit | None = unless_given(
        "What offsets count, where a column's name does not say."
    )
    time_zone: Name | None = unless_given(
        "The zone of times that state none, such as `Europe/Berlin`, if others state theirs."
    )
    selectors: Annotated[list[NamedMethod], Field(min_length=1)] = Field(
        [Method(name=name) for name in DEFAULT_SELECTORS],
        description="The ways of ranking features: each a name, or a name with options.",
    )
    classifiers: Annotated[list[NamedMethod], Field(min_length=1)] = Field(
        [Method(name=name) for name in DEFAULT_CLASSIFIERS],
        description="The models that score each list: each a name, or a name with options.",
    )
    k: (
        Literal["auto", "all"] | Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)]
    ) = Field("auto", description="The lengths of list to try; `auto` spaces them from 1 to 50.")
    recommend: Recommend = Field(
        Recommend(), description="What the recommended list may give up, and its limits."
    )
    threshold: Threshold = Field(
        Threshold(),
        description="Where a risk becomes a positive call; by default at Youden's index.",
    )
    subgroups: list[str] = Field(
        [], description="Columns by whose levels the recommendation is also scored."
    )
    preprocessing: Preprocessing = Field(
        Preprocessing(),
        description="Filters, clipping and imputation, each fitted on a fold's training rows.",
    )
    validation: Validation = Field(Validation(), description="How rows are held out for testing.")
    panels: dict[Name, Panel] = Field(
        {}, description="Features that one order yields and that are paid for once, by name."
    )
    costs: dict[str, Cost] = Field(
        {}, description="What each feature costs to collect; 1 by default."
    )
    seed: Annotated[int, Field(ge=0, lt=2**31)] = Field(
        0, description="The same spec, data and software give the same numbers."
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where neural networks run; `auto` uses a GPU if there is one."
    )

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

    @field_validator("competing", mode="before")
    @classmethod
    def _allow_a_single_competing_event(cls, given: Any) -> Any:
        return [given] if isinstance(given, Cell) else given

    @model_validator(mode="after")
    def _fit_the_outcome(self) -> Self:
        if self.outcome == "survival" and not self.follow_up:
            raise ValueError("a survival outcome needs `follow_up`, the column of times")
        if self.follow_up and self.stated_outcome != "survival":
            raise ValueError("`follow_up` makes the outcome survival; remove it or `outcome`")
        if self.follow_up == self.target:
            raise ValueError("`follow_up` is the time; `target` must say who had the event")
        if (self.competing or self.horizon) and not self.follow_up:
            raise ValueError("`competing` and `horizon` need `follow_up`, the column of times")
        if self.skewed is not None and self.stated_outcome != "continuous":
            raise ValueError("`skewed` applies only to a continuous outcome")
        if self.stated_outcome == "continuous" and (self.positive is not None or self.classes):
            raise ValueError("a continuous outcome has no `positive` and no `classes`")
        return self

    @property
    def stated_outcome(self) -> OutcomeKind | None:
        """The kind of outcome, if the spec alone decides it."""
        if self.outcome or self.follow_up:
            return self.outcome or "survival"
        return None if self.skewed is None else "continuous"

    @property
    def outcome_columns(self) -> list[str]:
        return [self.target, self.follow_up] if self.follow_up else [self.target]

    @property
    def positives(self) -> list[Cell]:
        if self.positive is None:
            return []
        return self.positive if isinstance(self.positive, list) else [self.positive]

    @model_validator(mode="after")
    def _need_a_moment(self) -> Self:
        if (self.events or self.stay_ends or self.outcome_at) and not self.predict_at:
            raise ValueError(
                "say when the prediction is made, as in `predict_at: {column: intime, after: 24h}` "
                "or, where times are offsets, `predict_at: 1440`"
            )
        if len(named_tables(self.events)) < len(self.events):
            raise ValueError("two tables of events have the same name")
        return self

    @property
    def key_columns(self) -> list[str]:
        """The main table's columns that events and codes are joined by."""
        keys = [table.main_column for table in self.events]
        return list(dict.fromkeys([*keys, *([self.codes.key] if self.codes else [])]))

    def starting_features(self) -> list[str]:
        """The features of the reference sets that a selector starts from."""
        lists = [getattr(method, "start_from", None) for method in self.selectors]
        return [
            name for key, names in self.reference_sets.items() if key in lists for name in names
        ]

    def datasets(self) -> list[str]:
        """Every file that the spec names, a dictionary included."""
        names: list[str] = []

        def listed(name: str) -> str:
            names.append(name)
            return name

        self.with_datasets(listed)
        return names

    def event_datasets(self) -> set[str]:
        """Those of `datasets()` that only `events` names."""
        own = {name for table in self.events for name in table.parts().values()}
        return own.difference(self.model_copy(update={"events": []}).datasets())

    def with_datasets(self, replace: Callable[[str], str]) -> Self:
        """The spec with each name in `datasets()` passed through `replace`."""
        spec = self.with_sources(lambda name, read: (replace(name), read))
        if isinstance(self.dictionary, str) and self.dictionary:
            return spec.model_copy(update={"dictionary": replace(self.dictionary)})
        return spec

    def with_sources(self, replace: Callable[[str, Read], tuple[str, Read]]) -> Self:
        """The spec with each table's name, and how to read it, passed through `replace`."""

        def replaced(section: S, name: str, read: str) -> S:
            if not getattr(section, name):
                return section
            source = replace(getattr(section, name), getattr(section, read))
            return section.model_copy(update=dict(zip((name, read), source, strict=True)))

        return replaced(self, "dataset", "read").model_copy(
            update={
                "codes": self.codes and replaced(self.codes, "dataset", "read"),
                "validation": replaced(self.validation, "external", "external_read"),
                "events": [table.with_sources(replace) for table in self.events],
            }
        )


_EXAMPLES: dict[object, str] = {
    "read": '{separator: ";", header_row: 3}',
    "classes": "{event: [a, b], other: [c]}",
    "rows": "[{column: age, at_least: 18}]",
    "reference_sets": "{bedside: [age, sex]}",
    "existing_scores": "{apache: {column: aps, cutoff: 70}}",
    "k": "[5, 10, 20]`, `k: auto` or `k: all",
    "panels": "{blood_gas: {features: [pH, PaO2], cost: 25}}",
    "costs": "{lactate: 12}",
    "threshold": "{risk: 0.2}` or `threshold: {sensitivity: 0.9}",
}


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
    return f"{field}: [{', '.join(map(as_yaml, names))}]"


def as_yaml(value: Cell) -> str:
    """One value as a spec would hold it: a bare word where that is safe, and otherwise JSON."""
    plain = re.compile(r"(?!(true|false|null)$)[a-z_][\w-]*", re.I | re.A)
    is_bare = isinstance(value, str) and plain.fullmatch(value)
    return str(value) if is_bare else json.dumps(value, ensure_ascii=False)
