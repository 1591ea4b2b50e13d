"""The results document: `results.json`, and the body of `GET /experiments/{id}/results`.

It holds no row of data. A patient count of 1 to 10 is null, as is whatever would give one away.
"""

from typing import Literal

from pydantic import Field

from featpick.services.common.notices import Exclusion, Notice, Removal
from featpick.services.common.records import Record
from featpick.services.spec.fields import Spec

NOT_RECORDED = "not recorded"
CODE_LEVELS = ("absent", "present")

METRICS = (
    "roc_auc",
    "average_precision",
    "accuracy",
    "balanced_accuracy",
    "precision",
    "npv",
    "sensitivity",
    "specificity",
    "f1",
    "brier",
    "calibration_slope",
    "calibration_intercept",
    "train_accuracy",
)
RATES = ("balanced_accuracy", "precision", "npv", "sensitivity", "specificity", "f1")


class Estimate(Record):
    """A mean with its 95% interval; null where the data do not define it."""

    mean: float | None
    low: float | None = None
    high: float | None = None


Metrics = dict[str, Estimate]


class DatasetSummary(Record):
    rows: int
    features: int
    classes: dict[str, int | None]
    positive: str | None = None
    patients: int | None = None
    removed: list[Removal] = Field(default_factory=list)
    sha256: str


class RankedFeature(Record):
    rank: int
    feature: str
    score: float | None
    selection_frequency: float | None  # share of folds that put it in their top `frequency_k`


class SelectorSummary(Record):
    method: str
    score_type: str
    publishable: bool  # false where the ranking is of components
    frequency_k: int


class Itemset(Record):
    items: list[str]
    support: float


class Performance(Record):
    classifier: str
    metrics: Metrics
    external: Metrics | None = None
    inputs_required: int  # source features to collect, with `always_include`
    measurements: int
    cost: float


class Evaluation(Performance):
    selector: str
    k: int
    stability: float | None = None


class Reference(Performance):
    name: str
    features: list[str] | None  # null for `all_features`


class SmallestK(Record):
    """Null means "not shown", never "equivalent"."""

    smallest_k_beating: dict[str, int | None]
    smallest_k_near_all: int | None


class Comparison(SmallestK):
    """One selector and classifier over every k, adjusted for the number of arms compared."""

    selector: str
    classifier: str
    curve_area: float  # mean height of the AUC-against-k curve
    stability: float | None
    gain_needed: dict[str, float | None]  # the least AUC gain over a reference that would count
    exploratory: SmallestK  # the same questions without the adjustment


class Contrast(Record):
    """The recommendation's AUC minus a reference's, with the same classifier."""

    reference: str
    difference: Estimate
    confirmed: bool  # by max-T: better than a list, or within the margin of `all_features`


class Substitute(Record):
    feature: str
    correlation: float


class EffectPoint(Record):
    """The model's log-odds, against the average patient, at a value or level of one feature."""

    label: str
    value: float | None  # null for a level or "not recorded"
    log_odds: dict[str, float]  # by class; only the positive class if there are two


class RecommendedFeature(Record):
    feature: str
    recorded: float | None  # share of rows with a value
    selection_frequency: float | None
    substitutes: list[Substitute]
    effect: list[EffectPoint]


Scores = list[float]  # one for each of an equation's outcomes


class Term(Record):
    """What one feature adds to the score: a number by its `knots`, anything else by its `levels`.

    Between two knots the score is interpolated, and beyond the last it stays the same.
    """

    feature: str
    knots: list[tuple[float, Scores]]
    levels: dict[str, Scores]
    other: Scores | None  # of a value that no knot or level covers
    not_recorded: Scores | None  # null for a code, which is absent instead


class Equation(Record):
    """The final model, preparation included, as an intercept and a term for each feature.

    With one outcome, their sum is its log-odds; with several, the sums' softmax gives the risks.
    """

    outcomes: list[str]
    intercept: Scores
    terms: list[Term]
    risk_error: float  # the mean absolute difference from the fitted model's risks


class NestedValidation(Record):
    """The recommendation rule's score, with the pick made anew on each split's training rows."""

    roc_auc: Estimate
    differences: dict[str, Estimate]  # from each reference
    sizes: list[int]  # the k that each split picked


class Recommendation(Evaluation):
    features: list[str]
    always_include: list[str]
    reason: str
    selection_biased: bool  # its score is flattered by its having been picked among many
    roc_auc_simultaneous_low: float | None
    roc_auc_without_missing_flags: Estimate | None
    threshold: float | None  # the risk at which the final model calls a row positive
    contrasts: list[Contrast]
    details: list[RecommendedFeature]
    nested: NestedValidation | None
    by_class: dict[str, Metrics]  # of three or more classes, each against the rest
    equation: Equation | None  # null where a sum of terms cannot stand for the model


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


class FrontierPoint(Record):
    """An arm that no cheaper arm outscores."""

    selector: str
    classifier: str
    k: int
    measurements: int
    cost: float
    roc_auc: float


Points = list[tuple[float, float]]


class Curves(Record):
    """Binned curves of one model's test predictions, for one class against the rest."""

    name: str  # "recommendation", or a reference's name
    outcome: str
    prevalence: float
    roc: Points  # 1 - specificity, sensitivity
    precision_recall: Points  # sensitivity, precision
    calibration: Points  # mean predicted risk, observed share
    net_benefit: Points  # risk threshold, net benefit


class Subgroup(Record):
    """The recommendation's test performance in one level of a `subgroups` column."""

    column: str
    level: str
    rows: int | None
    events: int | None
    roc_auc: Estimate | None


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


class Results(Record):
    schema_version: Literal[1] = 1
    spec: Spec
    dataset: DatasetSummary
    validation: ValidationSummary
    excluded: list[Exclusion]
    warnings: list[Notice]
    approximations: list[str]
    selectors: dict[str, SelectorSummary]
    rankings: dict[str, list[RankedFeature]]
    itemsets: list[Itemset]
    evaluations: list[Evaluation]
    references: list[Reference]
    comparisons: list[Comparison]
    recommendation: Recommendation | None  # null if none is publishable, or none affordable
    frontier: list[FrontierPoint]
    curves: list[Curves]
    subgroups: list[Subgroup]
    characteristics: list[Characteristic]
    captions: dict[str, str]  # by feature, the variable labels of a SAS, SPSS or Stata file
    provenance: Provenance
