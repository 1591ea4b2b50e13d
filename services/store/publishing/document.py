"""The document of a published ranking, as other systems read it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.results.document import ValidationSummary
from featpick.services.results.estimates import Basis, Metrics
from featpick.services.results.events import Definition
from featpick.services.results.lists import Comparison, Reference
from featpick.services.results.patients import DatasetSummary
from featpick.services.results.recommendation import Contrast
from featpick.services.spec.dictionary import Coding
from featpick.services.store.publishing.models import ModelNote


class DescribedFeature(Record):
    """With no `codings`, a feature is unmapped."""

    feature: str
    label: str | None
    unit: str | None
    window: str | None
    aggregation: str | None
    codings: list[Coding]
    definition: Definition | None = Field(
        None,
        description="For a summary of events, how to make it.",
        exclude_if=lambda given: given is None,
    )


class PublishedFeature(DescribedFeature):
    rank: int
    score: float | None
    selection_frequency: float | None


class RecalibratedOn(Record):
    """The validation that a version's model was recalibrated on, and that `metrics` are from."""

    validation: str
    version: int = Field(description="The version that was validated.")
    rows: int
    sha256: str


class Evidence(Record):
    """How the procedure that gave these features did on rows that it had not seen."""

    status: Literal["internally_validated", "externally_validated"]
    primary_metric: str = "roc_auc"
    basis: Basis | None = Field(
        None, description="How it was scored. Absent if 0.1.0 published it."
    )
    metrics: Metrics
    external: Metrics | None
    contrasts: list[Contrast] = Field([], description="The recommendation against each reference.")
    recommended: bool
    recommended_k: int | None
    selection_biased: bool
    stability: float | None
    score_type: str | None
    frequency_k: int | None
    inputs_required: int
    measurements: int
    cost: float
    comparison: Comparison | None
    references: list[Reference]
    dataset: DatasetSummary
    validation: ValidationSummary
    warnings: list[Notice]
    acknowledged: list[str]
    approximations: list[str]
    recalibrated_on: RecalibratedOn | None = None


class Origin(Record):
    experiment: str
    dataset_sha256: str
    spec: dict[str, Any] = Field(description='Cell values in it are `{"withheld": true}`.')
    spec_sha256: str | None = Field(description="Null if anything is withheld from the spec.")
    software: dict[str, str]
    prior_runs: int = Field(description="Experiments that had finished earlier on the same data.")
    replaces: int | None = Field(None, description="The version that was current until this one.")
    published_by: str
    published_by_id: str
    published_at: datetime
    reason: str


class PublishedRanking(Record):
    schema_version: Literal[1] = 1
    name: str
    version: int
    target: str
    positive: str | None
    selector: str | None = Field(description="Null where a reference was published.")
    reference: str | None
    classifier: str
    k: int
    always_include: list[DescribedFeature] = Field(description="Needed as well as the k.")
    features: list[PublishedFeature]
    model: ModelNote | None = None
    evidence: Evidence
    provenance: Origin
