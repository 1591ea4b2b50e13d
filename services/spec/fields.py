"""The experiment spec: what a user asks for, before any data is read."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from featpick.services.spec.base import Cell, Cost, Name, S, Section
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
from featpick.services.spec.outcomes import OutcomeKind
from featpick.services.spec.reading import Read
from featpick.services.spec.sections import (
    Codes,
    ExistingScore,
    Method,
    NamedMethod,
    Panel,
    Preprocessing,
    Recommend,
    RowRule,
    Threshold,
    Validation,
)

ALL_FEATURES = "all_features"
DEFAULT_SELECTORS = ("forward", "elastic_net", "anova", "mutual_information", "rfe")
DEFAULT_CLASSIFIERS = ("logistic", "additive")
USUAL_K = 10  # the length of list from which the recommendation's rule starts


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
