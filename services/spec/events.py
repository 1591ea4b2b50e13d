"""The spec's tables of time-stamped events, and the moment of prediction that cuts them."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from featpick.services.spec.base import Section
from featpick.services.spec.reading import Read

ALL = "all"
Summary = Literal["first", "last", "min", "max", "mean", "sum", "slope", "count", "time_since"]
DEFAULT_SUMMARIES: tuple[Summary, ...] = ("first", "last", "min", "max", "mean", "count")
TimeUnit = Literal["seconds", "minutes", "hours", "days"]
SECONDS: dict[str, int] = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86_400),
    **dict.fromkeys(("y", "year", "years"), 365 * 86_400),
}
OmopTable = Literal[
    "measurement",
    "observation",
    "condition_occurrence",
    "drug_exposure",
    "procedure_occurrence",
    "device_exposure",
    "visit_occurrence",
    "person",
    "death",
    "concept",
]
MedsTable = Literal["data", "codes"]

_SPAN = re.compile(r"([-+]?\d{1,12}(?:\.\d+)?) ?([a-z]*)")
_MAPPED = ("time", "available", "item", "value", "values", "unit", "lookup", "prefix")
Text = Annotated[str, Field(min_length=1, max_length=2000)]
Replace = Callable[[str, Read], tuple[str, Read]]


def unless_given(description: str, default: Any = None) -> Any:
    """A field that a saved spec leaves out while it has its default."""
    return Field(default, description=description, exclude_if=lambda given: given == default)


def span_parts(span: float | str) -> tuple[float, int | None]:
    """A length of time as a number and the seconds in its unit, which a bare number lacks."""
    if not isinstance(span, str):
        return span, None
    found = _SPAN.fullmatch(span.strip().casefold())
    if not found or (found[2] and found[2] not in SECONDS):
        raise ValueError("write a length of time like 90min, 6h or 365d, or as a number")
    return float(found[1]), SECONDS.get(found[2])


def _span(given: float | str) -> float | str:
    number, seconds = span_parts(given)
    if abs(number * (seconds or 1)) > 1e12:
        raise ValueError("it is too long")
    if seconds:
        return str(given).casefold().replace(" ", "")
    return int(number) if number == int(number) else number


def _window(given: float | str) -> float | str:
    if given != ALL and span_parts(given)[0] <= 0:
        raise ValueError("a window looks back, so give a length above zero")
    return given if given == ALL else _span(given)


def _listed(given: Any) -> Any:
    return given if given is None or isinstance(given, list | tuple) else [given]


Span = Annotated[int | float | str, AfterValidator(_span)]
Window = Annotated[int | float | str, AfterValidator(_window)]
Windows = Annotated[list[Window], Field(min_length=1, max_length=12), BeforeValidator(_listed)]
Summaries = Annotated[list[Summary], Field(min_length=1, max_length=20), BeforeValidator(_listed)]


class PredictAt(Section):
    """When each row's prediction is made. Only events before it count."""

    column: Text | None = unless_given("The main table's column of times to count from.")
    date: Text | None = unless_given("One date to count from for every row, in place of `column`.")
    after: Annotated[list[Span], Field(min_length=1, max_length=8)] = Field(
        [0], description="How long after it, as in `24h`. Several moments are compared."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.column and self.date:
            raise ValueError("choose either column or date")
        if len({span_parts(span)[1] is None for span in self.after if span}) > 1:
            raise ValueError("give every moment a unit, or none")
        return self

    def moments(self) -> list[Self]:
        """One for each of `after`, the earliest first."""
        by_length = {
            number * (unit or 1): s for s in self.after for number, unit in [span_parts(s)]
        }
        return [self.model_copy(update={"after": [by_length[n]]}) for n in sorted(by_length)]

    def __str__(self) -> str:
        after, origin = " or ".join(map(str, self.after)), self.column or self.date
        if not origin:
            return f"{after} from the start" if isinstance(self.after[0], str) else f"time {after}"
        return origin if self.after == [0] else f"{after} after {origin}"


def _as_section(given: Any) -> Any:
    """A length of time, a date, a column, or a list of moments with one origin."""
    if isinstance(given, list | tuple) and given:
        parts = [_as_section(each) for each in given]
        if not all(isinstance(part, Mapping) for part in parts):
            return given
        origins = [{**part, "after": None} for part in parts]
        if any(origin != origins[0] for origin in origins):
            raise ValueError("several moments must count from the same column")
        return origins[0] | {"after": [s for part in parts for s in _listed(part.get("after", 0))]}
    if isinstance(given, date) or (isinstance(given, str) and re.match(r"\d{4}-\d\d-\d\d", given)):
        return {"date": str(given)}
    if isinstance(given, str) and not re.match(r"[-+]?\d", given):
        return {"column": given}
    return {"after": given} if type(given) in (str, int, float) else given


Moment = Annotated[
    PredictAt,
    BeforeValidator(
        _as_section, json_schema_input_type=PredictAt | float | str | list[PredictAt | float | str]
    ),
]


class Lookup(Section):
    """A table that names the items."""

    dataset: Text = Field(description="The table, with a row for each item.")
    key: Text | None = unless_given("Its column of items; by default named like `item`.")
    label: Text = Field("label", description="Its column of names.")
    code: Text | None = unless_given("Its column of standard codes, such as LOINC's.")
    system: Text | None = unless_given("The URI of those codes' terminology.")
    read: Read = unless_given("How to read it.", Read())

    @model_validator(mode="after")
    def _code_has_a_system(self) -> Self:
        if bool(self.code) != bool(self.system):
            raise ValueError("give both code and system, as in `system: http://loinc.org`")
        return self


class EventTable(Section):
    """One table of events, or a whole OMOP or MEDS data set."""

    name: str | None = unless_given(
        "What a saved model calls it; by default `events`, or `events_1`, `events_2` and so on."
    )
    dataset: Text | None = unless_given("A file, or a folder of Parquet parts.")
    omop: Text | dict[OmopTable, Text] | None = unless_given(
        "An OMOP CDM 5.3 or 5.4: its folder or schema, or each table by its name."
    )
    meds: Text | dict[MedsTable, Text] | None = unless_given(
        "A MEDS data set: its folder or one file, or its `data` and its `codes`."
    )
    key: Text | None = unless_given("The column that says whose event it is.")
    main_key: Text | None = unless_given("That column in the main table, if it is named otherwise.")
    time: Text | None = unless_given("When it happened: a timestamp, or an offset.")
    available: Text | None = unless_given("When its result became known, if that is later.")
    item: Text | None = unless_given("The column that says what was measured, given or found.")
    value: Text | None = unless_given("The item's result. Without it, events are only counted.")
    values: list[Text] = unless_given("In a wide table, the columns that are each an item.", [])
    unit: Text | None = unless_given("The column of units. Two units are never summarised as one.")
    lookup: Lookup | None = unless_given("A table that names the items.")
    prefix: list[Annotated[int, Field(ge=1, le=50)] | Literal["all"]] = unless_given(
        "Rolls codes up to so many first letters and digits; `all` also keeps them whole.", []
    )
    windows: Windows | None = unless_given("Overrules the spec's `windows` for this table.")
    summaries: Summaries | None = unless_given("Overrules the spec's `summaries` for this table.")
    read: Read = unless_given("How to read it.", Read())

    @field_validator("name")
    @classmethod
    def _usable_as_an_argument(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch(r"[A-Za-z]\w{0,39}", given):
            raise ValueError("use up to 40 letters, digits and underscores, as in `lab_results`")
        if given in ("main", "codes", "data", "details", "contributions", "self"):
            raise ValueError("that name is taken; choose another")
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.dataset, self.omop, self.meds))) != 1:
            raise ValueError("give one of dataset, omop and meds")
        if not self.dataset:
            if mapped := [name for name in _MAPPED if getattr(self, name)]:
                raise ValueError(f"omop and meds need no mapping of columns; remove {mapped[0]}")
        elif not (self.key and self.time):
            raise ValueError("name its `key` and `time` columns")
        elif bool(self.item) == bool(self.values):
            raise ValueError("give either item, for a long table, or values, for a wide one")
        elif self.values and (self.value or self.unit or self.lookup or self.prefix):
            raise ValueError("value, unit, lookup and prefix belong with item, not with values")
        elif self.prefix and self.value:
            raise ValueError("prefix would pool different items' values; remove it, or value")
        elif self.unit and not self.value:
            raise ValueError("unit needs value")
        return self

    @property
    def format(self) -> Literal["table", "omop", "meds"]:
        return "omop" if self.omop else "meds" if self.meds else "table"

    @property
    def main_column(self) -> str:
        """The main table's column that it joins on."""
        return self.main_key or self.key or ("person_id" if self.omop else "subject_id")

    def parts(self) -> dict[str, str]:
        """Its datasets by role. A whole table or folder has the empty role."""
        given = self.dataset or self.omop or self.meds or ""
        parts = {"": given} if isinstance(given, str) else {str(k): v for k, v in given.items()}
        return parts | ({"lookup": self.lookup.dataset} if self.lookup else {})

    def with_sources(self, replace: Replace) -> Self:
        """As `Spec.with_sources`."""
        field = "dataset" if self.dataset else self.format
        changed: dict[str, Any] = {}
        if isinstance(given := getattr(self, field), str):
            changed[field], changed["read"] = replace(given, self.read)
        else:
            changed[field] = {role: replace(name, self.read)[0] for role, name in given.items()}
        if self.lookup:
            name, read = replace(self.lookup.dataset, self.lookup.read)
            changed["lookup"] = self.lookup.model_copy(update={"dataset": name, "read": read})
        return self.model_copy(update=changed)


def named_tables(tables: list[EventTable]) -> dict[str, EventTable]:
    """The spec's event tables, each by its `name` or else by its place."""
    return {
        table.name or ("events" if len(tables) == 1 else f"events_{place}"): table
        for place, table in enumerate(tables, 1)
    }
