"""The recommended list, its quoted score, and how it compares with each reference."""

from pydantic import Field

from featpick.services.common.records import Record
from featpick.services.results.estimates import Basis, Estimate, Metrics
from featpick.services.results.lists import Evaluation
from featpick.services.results.model_tables import Effect, EffectPoint, Equation, ScoreCard
from featpick.services.results.optional_fields import ABSENT_NUMBER, of_classes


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


class RecommendedFeature(Record):
    feature: str
    recorded: float | None  # share of rows with a value
    selection_frequency: float | None
    known_before: bool = False  # declared to be recorded before the outcome
    substitutes: list[Substitute]
    effect: list[EffectPoint]


class NestedValidation(Record):
    """The score of choosing a list this way, with the choice made anew for each test set."""

    score: Estimate
    roc_auc: Estimate = of_classes()
    differences: dict[str, Estimate]  # from each reference
    sizes: list[int]  # the k that each choice had


class Assessment(Record):
    """The one score that is quoted: what new patients will see of a list chosen this way."""

    basis: Basis
    metrics: Metrics
    external: Metrics | None = None
    contrasts: list[Contrast]
    score_without_missing_flags: Estimate | None
    roc_auc_without_missing_flags: Estimate | None = of_classes()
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
    roc_auc_simultaneous_low: float | None = of_classes(ABSENT_NUMBER)  # allows for the pick
    threshold: float | None  # the risk at which the final model calls a row positive
    shrinkage_factor: float = 1  # what the final model's scores were multiplied by
    details: list[RecommendedFeature]
    without_doubtful: WithoutDoubtful | None = None
    nested: NestedValidation | None
    equation: Equation | None  # null where a sum of terms cannot stand for the model
    effects: list[Effect] = Field(default_factory=list)  # of a model that is a sum of terms
    score_card: ScoreCard | None = None
