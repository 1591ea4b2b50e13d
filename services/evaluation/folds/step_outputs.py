"""What steps hand to later steps: rankings, statistics and predictions, never a row's values."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from featpick.services.common.notices import Exclusion, Notice
from featpick.services.common.records import Record
from featpick.services.common.stored_arrays import StoredArray
from featpick.services.metrics.predictions import Correction, Predictions
from featpick.services.metrics.scorer import Measured
from featpick.services.results.diagnostics import HazardCheck
from featpick.services.results.lists import Itemset
from featpick.services.results.model_tables import Effect, Equation
from featpick.services.results.recommendation import RecommendedFeature
from featpick.services.scoring.final_model import FinalModel
from featpick.services.selectors.base import Ranking

TestName = Literal["test", "external"]


class StoredRanking(Record):
    order: StoredArray
    scores: StoredArray
    loadings: StoredArray | None

    @classmethod
    def of(cls, ranking: Ranking, depth: int | None) -> Self:
        """Its first `depth` features, or all."""
        order, scores = ranking.order[:depth], ranking.scores[:depth]
        return cls(order=order, scores=scores, loadings=ranking.loadings)


class SweepScores(Record):
    """How every k of one ranking and classifier did on one test set."""

    whole: Measured | None  # None for an inner split
    parts: list[Measured]  # the primary metric alone in each part, if `whole` does not give it
    # The primary metric, (k, weightings), on the rows that best record each list that has gaps.
    where_recorded: dict[str, StoredArray]

    def part(self, number: int) -> Measured:
        return self.parts[number] if self.parts or not self.whole else self.whole


class ReferenceScores(Record):
    measured: Measured
    predictions: Predictions


class ClassifierOutput(Record):
    """One classifier on one split."""

    settings: dict[str, StoredArray]  # see `Classifier.settings`
    sweeps: list[dict[TestName, SweepScores]]  # by selector
    references: dict[str, dict[TestName, ReferenceScores]]


class Filtered(Record):
    """What the filters made of the features, on the rows that the served rankings come from."""

    candidates: StoredArray
    widths: StoredArray  # each feature's number of encoded columns
    scarce: StoredArray  # two-valued features with a small count on one side
    columns: list[Exclusion]
    codes: int  # counted and not listed: there may be thousands


class SplitOutput(Record):
    """Selectors and classifiers are numbered as in the study."""

    rankings: dict[int, StoredRanking] = Field(default_factory=dict)
    classifiers: dict[int, ClassifierOutput] = Field(default_factory=dict)


class Pick(Record):
    """An arm: a selector, a classifier and a k."""

    selector: int
    classifier: int
    k: int
    correction: Correction
    instead_of: tuple[int, int] | None  # the default selector and classifier, if it left them
    among: int  # the arms within the user's limits


class Picks(Record):
    served: Pick
    trials: list[Pick]
    doubtful: list[int]  # served features that may be recorded only after the outcome


class Refit(Record):
    """What a pick, fitted on its own features alone, says of some rows."""

    predictions: Predictions
    blind: Predictions | None  # without its missing flags, if it has any
    without_doubtful: Predictions | None
    without_list: Predictions | None  # from the `always_include` features alone, if there are any


class FinalFit(Record):
    threshold: float | None
    features: list[RecommendedFeature]
    equation: Equation | None
    without_doubtful: list[str]
    hazard_checks: list[HazardCheck]
    external: Refit | None
    model: FinalModel | None
    effects: list[Effect]


class StepOutput(Record):
    """Each kind of step fills its own fields."""

    key: str
    device: str
    splits: dict[str, SplitOutput] = Field(default_factory=dict)
    filtered: Filtered | None = None
    picks: Picks | None = None
    refits: dict[int, Refit] = Field(default_factory=dict)  # by trial
    final: FinalFit | None = None
    warnings: list[Notice] = Field(default_factory=list)
    approximations: list[str] = Field(default_factory=list)
    itemsets: list[Itemset] = Field(default_factory=list)


class Outputs:
    """The outputs of many steps, gathered."""

    def __init__(self, packed: Iterable[bytes]) -> None:
        self.steps = sorted(map(StepOutput.model_validate_json, packed), key=lambda step: step.key)
        self.splits: dict[str, SplitOutput] = {}
        for step in self.steps:
            for key, output in step.splits.items():
                gathered = self.splits.setdefault(key, SplitOutput())
                gathered.rankings.update(output.rankings)
                gathered.classifiers.update(output.classifiers)
        self.refits = {trial: refit for step in self.steps for trial, refit in step.refits.items()}
        self.picks = next((step.picks for step in self.steps if step.picks), None)

    @property
    def filtered(self) -> Filtered:
        return next(step.filtered for step in self.steps if step.filtered)

    @property
    def final(self) -> FinalFit:
        return next(step.final for step in self.steps if step.final)
