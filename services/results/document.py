"""The results document: `results.json`, and the body of `GET /experiments/{id}/results`.

It holds no row of data. A patient count of 1 to 10 is null, as is whatever would give one away.
"""

from typing import Any, Literal

from pydantic import Field, model_validator

from featpick.services.common.notices import Exclusion, Notice
from featpick.services.common.records import Record
from featpick.services.results.diagnostics import (
    Curves,
    HazardCheck,
    PredictionGroup,
    Sites,
    Subgroup,
)
from featpick.services.results.estimates import Basis, Metrics
from featpick.services.results.events import Definition, Measurement
from featpick.services.results.lists import (
    Comparison,
    Evaluation,
    FrontierPoint,
    Itemset,
    MethodDescription,
    RankedFeature,
    Reference,
    SelectorSummary,
)
from featpick.services.results.patients import Characteristic, DatasetSummary, SampleSize
from featpick.services.results.recommendation import Assessment, Recommendation
from featpick.services.results.upgrade import upgraded
from featpick.services.spec.events import PredictAt
from featpick.services.spec.fields import Spec
from featpick.services.spec.outcomes import OutcomeKind


class ValidationSummary(Record):
    scheme: Literal["folds", "holdout", "time"]
    folds: int | None
    repeats: int
    group: str | None  # the column whose rows were kept together
    interval: Literal["nadeau_bengio", "bootstrap"]
    test_rows: int | None = None  # of a single split
    external: DatasetSummary | None = None


class Provenance(Record):
    spec_sha256: str
    software: dict[str, str]
    device: str | None = None  # what the steps ran on: cpu, cuda, or cpu and cuda


class Moment(Record):
    """The answer at one of several moments of prediction, on the rows still under way then."""

    predict_at: PredictAt
    rows: int | None  # null if another moment's would give away the few who dropped out
    measurements: list[Measurement]  # none if nothing is recommended
    basis: Basis | None
    metrics: Metrics
    external: Metrics | None


class Results(Record):
    schema_version: Literal[1, 2] = 2  # the version that it was written in
    spec: Spec
    outcome: OutcomeKind = "classes"
    primary_metric: str
    dataset: DatasetSummary
    validation: ValidationSummary
    excluded: list[Exclusion]
    warnings: list[Notice]
    approximations: list[str]
    methods: list[MethodDescription] = Field(default_factory=list)  # empty in earlier results
    selectors: dict[str, SelectorSummary]
    rankings: dict[str, list[RankedFeature]]
    itemsets: list[Itemset]
    evaluations: list[Evaluation]
    references: list[Reference]
    comparisons: list[Comparison]
    recommendation: Recommendation | None  # null if none is publishable, affordable or real
    rejected: Assessment | None = None  # of a pick that was not shown to beat chance
    sample_size: SampleSize | None = None
    frontier: list[FrontierPoint]
    curves: list[Curves]
    prediction_groups: list[PredictionGroup] = Field(default_factory=list)
    external_prediction_groups: list[PredictionGroup] = Field(default_factory=list)
    proportional_hazards: list[HazardCheck] = Field(default_factory=list)
    subgroups: list[Subgroup]
    external_subgroups: list[Subgroup] = Field(default_factory=list)
    sites: Sites | None = None
    external_sites: Sites | None = None
    characteristics: list[Characteristic]
    captions: dict[str, str]  # by feature, the variable labels of a SAS, SPSS or Stata file
    definitions: dict[str, Definition] = Field(default_factory=dict)  # of summaries of events
    measurements: list[Measurement] = Field(default_factory=list)  # recommended, if from events
    moments: list[Moment] = Field(default_factory=list)  # if several; all else is of the last
    provenance: Provenance

    @model_validator(mode="before")
    @classmethod
    def _from_any_release(cls, given: Any) -> Any:
        return upgraded(given) if isinstance(given, dict) else given
