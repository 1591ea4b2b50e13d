"""The results document: `results.json`, and the body of `GET /experiments/{id}/results`.

It holds no row of data. A patient count of 1 to 10 is null, as is whatever would give one away.
"""

from typing import Any, Literal

from pydantic import Field, model_validator

from featpick.services.common.notices import Exclusion, Notice, Removal
from featpick.services.common.records import Record
from featpick.services.results.upgrade import upgraded
from featpick.services.spec.fields import Spec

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
    curve_area: float  # mean height of the AUC-against-k curve
    stability: float | None
    gain_needed: dict[str, float | None]  # the least AUC gain over a reference that would count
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
    """The model's log-odds, against the average patient, at a value or level of one feature."""

    label: str
    value: float | None  # null for a level or "not recorded"
    log_odds: dict[str, float]  # by class; only the positive class if there are two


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

    With one outcome, their sum is its log-odds; with several, the sums' softmax gives the risks.
    """

    outcomes: list[str]
    intercept: Scores
    terms: list[Term]
    risk_error: float  # the mean absolute difference from the fitted model's risks


class NestedValidation(Record):
    """The score of choosing a list this way, with the choice made anew for each test set."""

    roc_auc: Estimate
    differences: dict[str, Estimate]  # from each reference
    sizes: list[int]  # the k that each choice had


class Assessment(Record):
    """The one score that is quoted: what new patients will see of a list chosen this way."""

    basis: Basis
    metrics: Metrics
    external: Metrics | None = None
    contrasts: list[Contrast]
    roc_auc_without_missing_flags: Estimate | None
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
    roc_auc_simultaneous_low: float | None  # a lower limit that allows for the pick
    threshold: float | None  # the risk at which the final model calls a row positive
    shrinkage_factor: float = 1  # what the final model's log-odds were multiplied by
    details: list[RecommendedFeature]
    without_doubtful: WithoutDoubtful | None = None
    nested: NestedValidation | None
    equation: Equation | None  # null where a sum of terms cannot stand for the model


class SampleSize(Record):
    """The patients needed by Riley's criteria, to select among the candidates or fit the list."""

    patients: int
    candidate_parameters: int
    needed_to_select: int
    list_parameters: int | None
    needed_to_fit: int | None
    assumed_auc: float | None  # null where 15% of the largest possible R² was assumed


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
    metrics: Metrics = Field(default_factory=dict)  # also calibration, sensitivity and specificity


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


class Results(Record):
    schema_version: Literal[1, 2] = 2  # the version that it was written in
    spec: Spec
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
    subgroups: list[Subgroup]
    external_subgroups: list[Subgroup] = Field(default_factory=list)
    sites: Sites | None = None
    external_sites: Sites | None = None
    characteristics: list[Characteristic]
    captions: dict[str, str]  # by feature, the variable labels of a SAS, SPSS or Stata file
    provenance: Provenance

    @model_validator(mode="before")
    @classmethod
    def _from_any_release(cls, given: Any) -> Any:
        return upgraded(given) if isinstance(given, dict) else given
