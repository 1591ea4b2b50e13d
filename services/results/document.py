"""The results document: `results.json`, and the body of `GET /experiments/{id}/results`.

It holds no row of data. A patient count of 1 to 10 is null, as is whatever would give one away.
"""

from typing import Any, Literal

from pydantic import Field, model_validator

from featpick.services.common.notices import Exclusion, Notice, Removal
from featpick.services.common.records import Record
from featpick.services.results.events import Definition, Measurement
from featpick.services.results.model_tables import Effect, ScoreCard
from featpick.services.results.upgrade import upgraded
from featpick.services.spec.events import PredictAt
from featpick.services.spec.fields import OutcomeKind, Spec

NOT_RECORDED = "not recorded"
CODE_LEVELS = ("absent", "present")

Basis = Literal["nested", "bias_corrected", "later_rows", "fixed_list", "one_of_many"]
"""How a score was kept apart from the choice of its list.

- nested: each test row was scored by a list and model chosen without it.
- bias_corrected: the same, but the choice read the other test rows' scores, not new inner folds.
- later_rows: chosen before a date, and scored after it.
- fixed_list: nothing was chosen; the list or score was given.
- one_of_many: one point of the curves. Choosing it for its score flatters that score.
"""


class Estimate(Record):
    """A mean with its 95% interval; null where the data do not define it."""

    mean: float | None
    low: float | None = None
    high: float | None = None


Metrics = dict[str, Estimate]


# Stands for a field that only classes have, in the results of another kind of outcome.
_ABSENT = Estimate(mean=None)
_ABSENT_NUMBER = float("nan")


def _of_classes(absent: Any = _ABSENT) -> Any:
    """A field that is written only if it was given, even as null."""
    return Field(default_factory=lambda: absent, exclude_if=lambda value: value is absent)


def _if_given() -> Any:
    return Field(None, exclude_if=lambda value: value is None)


def if_auc(primary_metric: str, **fields: Any) -> dict[str, Any]:
    """The `fields` that are named after the AUC, if that is the primary metric; otherwise none."""
    return fields if primary_metric == "roc_auc" else {}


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
    follow_up: FollowUpSummary | None = _if_given()
    values: ValueSummary | None = _if_given()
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
    basis: Basis
    classifier: str
    metrics: Metrics
    external: Metrics | None = None
    inputs_required: int  # source features to collect, with `always_include`
    measurements: int
    cost: float


class Evaluation(Performance):
    basis: Basis = "one_of_many"
    selector: str
    k: int
    stability: float | None = None


class Reference(Performance):
    """A clinicians' list or all features under one classifier, or an existing score."""

    basis: Basis = "fixed_list"
    name: str
    features: list[str] | None  # null for `all_features`
    column: str | None = None  # of an existing score, whose `classifier` is "none"
    rows: int | None = None  # of an existing score: the tested rows that have it


class SmallestK(Record):
    """Null means "not shown", never "equivalent"."""

    smallest_k_beating: dict[str, int | None]
    smallest_k_near_all: int | None


class Comparison(SmallestK):
    """One selector and classifier over every k, adjusted for the number of arms compared."""

    selector: str
    classifier: str
    curve_area: float  # mean height of the curve of the primary metric against k
    stability: float | None
    gain_needed: dict[str, float | None]  # the least gain over a reference that would count
    exploratory: SmallestK  # the same questions without the adjustment


class NetBenefit(Record):
    """True positives gained for each patient, less false ones weighed by the threshold's odds."""

    threshold: float
    gain: Estimate


class PairedDifference(Record):
    """The recommendation's primary metric minus a reference's, on the rows that have both."""

    rows: int | None = None
    recommended: Estimate | None = None  # its own score on those rows
    difference: Estimate
    without_missing_flags: Estimate | None = None  # the same, were nothing learned from gaps
    net_benefit: NetBenefit | None = None
    confirmed: bool  # better than a list or score both ways; or within the margin of all features


class Contrast(PairedDifference):
    """With external data, the verdict is that of `external`."""

    reference: str
    external: PairedDifference | None = None


class Substitute(Record):
    feature: str
    correlation: float


class EffectPoint(Record):
    """The model's score, against the average patient, at a value or level of one feature."""

    label: str
    value: float | None  # null for a level or "not recorded"
    # By class; only the positive class if there are two.
    log_odds: dict[str, float] = Field(default_factory=dict, exclude_if=lambda given: not given)
    # For other outcomes: the log hazard ratio, the difference in the expected value or, if the
    # outcome is skewed, the log of its ratio.
    change: float | None = _if_given()

    @property
    def size(self) -> float:
        return max(map(abs, [self.change or 0, *self.log_odds.values()]))


class RecommendedFeature(Record):
    feature: str
    recorded: float | None  # share of rows with a value
    selection_frequency: float | None
    known_before: bool = False  # declared to be recorded before the outcome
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

    Their sum is a score on `scale`, for each of `outcomes`:

    - log_odds: of the one class; with several, the sums' softmax gives the risks.
    - log_hazard: the log of the cumulative hazard at the horizon, so the risk is
      1 - exp(-exp(sum)). With competing events, see `baseline`.
    - value: the expected value.
    - log_value: its logarithm, which is cut at `ceiling`.
    """

    scale: Literal["log_odds", "log_hazard", "value", "log_value"] = "log_odds"
    # For each period up to the horizon, the hazards of the event and of the competing events,
    # which exp(sum) multiplies. docs/reference/outcomes.md gives the risk that follows.
    baseline: list[list[float]] | None = _if_given()
    ceiling: float | None = _if_given()
    outcomes: list[str]
    intercept: Scores
    terms: list[Term]
    risk_error: float  # the mean absolute difference from the fitted model's predictions


class NestedValidation(Record):
    """The score of choosing a list this way, with the choice made anew for each test set."""

    score: Estimate
    roc_auc: Estimate = _of_classes()
    differences: dict[str, Estimate]  # from each reference
    sizes: list[int]  # the k that each choice had


class Assessment(Record):
    """The one score that is quoted: what new patients will see of a list chosen this way."""

    basis: Basis
    metrics: Metrics
    external: Metrics | None = None
    contrasts: list[Contrast]
    score_without_missing_flags: Estimate | None
    roc_auc_without_missing_flags: Estimate | None = _of_classes()
    by_class: dict[str, Metrics]  # of three or more classes, each against the rest


class WithoutDoubtful(Record):
    """The answer if the recommended features that may come after the outcome are left out."""

    left_out: list[str]
    features: list[str]
    score: Estimate


class Recommendation(Assessment, Evaluation):
    features: list[str]
    always_include: list[str]
    reason: str
    selection_biased: bool  # whether `basis` is one_of_many
    roc_auc_simultaneous_low: float | None = _of_classes(_ABSENT_NUMBER)  # allows for the pick
    threshold: float | None  # the risk at which the final model calls a row positive
    shrinkage_factor: float = 1  # what the final model's scores were multiplied by
    details: list[RecommendedFeature]
    without_doubtful: WithoutDoubtful | None = None
    nested: NestedValidation | None
    equation: Equation | None  # null where a sum of terms cannot stand for the model
    effects: list[Effect] = Field(default_factory=list)  # of a model that is a sum of terms
    score_card: ScoreCard | None = None


class SampleSize(Record):
    """The patients needed by Riley's criteria, to select among the candidates or fit the list."""

    patients: int
    candidate_parameters: int
    needed_to_select: int
    list_parameters: int | None
    needed_to_fit: int | None
    assumed_score: float | None  # null where 15% of the largest possible R² was assumed
    assumed_auc: float | None = _of_classes(_ABSENT_NUMBER)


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
    score: float
    roc_auc: float = _of_classes(_ABSENT_NUMBER)


Points = list[tuple[float, float]]


class Curves(Record):
    """Binned curves of one model's test predictions, for one class or event against the rest."""

    name: str  # "recommendation", or a reference's name
    outcome: str
    prevalence: float
    roc: Points  # 1 - specificity, sensitivity
    precision_recall: Points  # sensitivity, precision
    calibration: Points  # mean predicted risk, observed share
    net_benefit: Points  # risk threshold, net benefit


class PredictionGroup(Record):
    """Test rows with like predictions: their risk by the horizon, or their mean value."""

    label: str
    rows: int
    predicted: float
    observed: Estimate
    incidence: Points | None = _if_given()  # time, and the share who have had the event by then
    interval: tuple[float, float] | None = _if_given()  # the mean ends of prediction intervals


class HazardCheck(Record):
    """A test of whether a feature's hazard ratio stays the same over follow-up."""

    feature: str
    p_value: float
    changes: bool  # whether `p_value` is below 0.05 divided by the number of features


class Subgroup(Record):
    """The recommendation's test performance in one level of a `subgroups` column."""

    column: str
    level: str
    rows: int | None
    events: int | None
    roc_auc: Estimate | None = _of_classes()
    metrics: Metrics = Field(default_factory=dict)  # the primary one, calibration and any rates


class Pooled(Record):
    """A random-effects summary of one metric over sites."""

    sites: int
    estimate: Estimate
    new_site: Estimate  # the 95% prediction interval
    i_squared: float  # the share of the sites' variation that chance does not explain
    tau: float  # the standard deviation between sites; of logits, for a share such as the AUC


class Sites(Record):
    """The recommendation at each site of `validation.group`, none of whose rows it trained on."""

    column: str
    sites: list[Subgroup]
    pooled: dict[str, Pooled]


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
