"""What the results say of the patients: how many, their outcomes and their features."""

from pydantic import Field

from featpick.services.common.notices import Removal
from featpick.services.common.records import Record
from featpick.services.results.optional_fields import ABSENT_NUMBER, if_given, of_classes


class FollowUpSummary(Record):
    """A time to an event. Times are in the unit of the spec's `follow_up`."""

    event: str
    competing: list[str]
    horizon: float
    unit: str | None  # such as "days", where the column's name or the dictionary gives it
    events: int | None
    competing_events: int | None
    censored: int | None
    median_time: float | None  # to the event or to the end of follow-up


class ValueSummary(Record):
    """A continuous outcome."""

    mean: float
    standard_deviation: float
    quartiles: tuple[float, float, float] | None
    skewed: bool  # whether the models are of the logarithm of its expected value


class DatasetSummary(Record):
    rows: int
    features: int
    classes: dict[str, int | None] = Field(default_factory=dict)  # empty for other outcomes
    positive: str | None = None
    follow_up: FollowUpSummary | None = if_given()
    values: ValueSummary | None = if_given()
    patients: int | None = None
    removed: list[Removal] = Field(default_factory=list)
    sha256: str


class SampleSize(Record):
    """The patients needed by Riley's criteria, to select among the candidates or fit the list."""

    patients: int
    candidate_parameters: int
    needed_to_select: int
    list_parameters: int | None
    needed_to_fit: int | None
    assumed_score: float | None  # null where 15% of the largest possible R² was assumed
    assumed_auc: float | None = of_classes(ABSENT_NUMBER)


class Distribution(Record):
    """One feature in one group of rows."""

    quartiles: tuple[float, float, float] | None  # of a number, rounded
    levels: dict[str, int | None]  # of anything else, the rows with each common level
    not_recorded: int | None


class Characteristic(Record):
    feature: str
    overall: Distribution
    by_class: dict[str, Distribution]
    external: Distribution | None
