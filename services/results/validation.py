"""The document of `featpick validate`: a frozen model on new data.

Like the results, it holds no row of data, and no figure that would give a count of 1 to 10 away.
"""

from typing import Literal

from pydantic import Field

from featpick.services.common.notices import Notice, Removal
from featpick.services.common.records import Record
from featpick.services.results.diagnostics import Curves, Sites, Subgroup
from featpick.services.results.estimates import Metrics

VerdictCode = Literal[
    "check_data", "worse", "miscalibrated", "inconclusive", "holds", "drifted", "no_drift"
]
"""The last two are of data without an outcome."""


class Verdict(Record):
    code: VerdictCode
    message: str


class Drift(Record):
    """One feature in the new rows against the training rows. A share is null if it is withheld."""

    feature: str
    psi: float | None = Field(description="The population stability index of recorded values.")
    values_shifted: bool
    median_before: float | None
    median: float | None
    missing_before: float
    missing: float | None
    missingness_shifted: bool
    out_of_range: float | None = Field(description="Or, of a category, with an unseen level.")
    changed_unit: str | None = Field(description="What suggests that it is in another unit.")


class Recalibration(Record):
    """The recalibrated model's scores are the frozen model's times `slope`, plus `shifts`."""

    slope: float
    shifts: list[float]
    threshold: float | None


class Validation(Record):
    schema_version: Literal[1] = 1
    name: str | None = Field(description="Of the experiment that made the model.")
    target: str
    rows: int
    removed: list[Removal] = Field(default_factory=list)
    sha256: str
    primary_metric: str
    verdict: Verdict
    metrics: Metrics | None = Field(None, description="Null without an outcome column.")
    published: Metrics
    subgroups: list[Subgroup] = Field(default_factory=list)
    published_subgroups: list[Subgroup]
    sites: Sites | None = None
    curves: list[Curves] = Field(default_factory=list)
    drift: list[Drift]
    warnings: list[Notice]
    recalibration: Recalibration | None = None
