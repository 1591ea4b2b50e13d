"""The outputs of all fitting steps, gathered by selector, classifier and k."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import Outputs
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.folds.sweep import EXTERNAL, TEST
from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.stability import selection_frequency, stability
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.selectors.base import Ranking


@dataclass(frozen=True)
class Arm:
    """Positions in the study's selectors and classifiers, and in that selector's values of k."""

    selector: int
    classifier: int
    index: int


@dataclass(frozen=True)
class Trials:
    """The measurements made on one kind of test rows."""

    outputs: Outputs
    splits: list[Split]
    test: str
    folds: int | None

    def __getitem__(self, name: str) -> Replicated:
        parts = [self.outputs[f"{split.key}/{self.test}/{name}"] for split in self.splits]
        return Replicated(np.concatenate(parts, axis=-1), self.folds)

    def reference(self, reference: int, classifier: int) -> Replicated:
        """(1, metrics, replicates)."""
        return self[f"reference{reference}.{classifier}"]

    def pooled(self, name: str) -> Floats:
        """The sum of counts over the first repeat, in which each row is tested once."""
        splits = self.splits[: self.folds]
        total: Floats = np.sum(
            [self.outputs[f"{s.key}/{self.test}/{name}"] for s in splits], axis=0
        )
        return total


@dataclass(frozen=True)
class Arms:
    study: Study
    outputs: Outputs

    @cached_property
    def choosing(self) -> Trials:
        scheme = self.study.scheme
        return Trials(self.outputs, scheme.choosing, TEST, scheme.folds)

    @cached_property
    def reported(self) -> Trials:
        scheme = self.study.scheme
        folds = scheme.folds if scheme.name == "folds" else None
        return Trials(self.outputs, scheme.reporting, TEST, folds)

    @cached_property
    def external(self) -> Trials | None:
        if not self.study.cohort.external:
            return None
        return Trials(self.outputs, [self.study.scheme.final], EXTERNAL, None)

    @cached_property
    def lone_test(self) -> Ints | None:
        """The outcomes of the reported test rows, if they are one split's and not folds'."""
        if self.reported.folds is not None:
            return None
        outcomes: Ints = self.study.cohort.classes.labels[self.reported.splits[0].test]
        return outcomes

    @cached_property
    def served(self) -> list[Ranking]:
        return [self.outputs.ranking(f"final/ranking{s}") for s in range(len(self.study.selectors))]

    @cached_property
    def candidates(self) -> Ints:
        return self.outputs["final/candidates"]

    @cached_property
    def ks(self) -> list[Ints]:
        """Each selector's values of k: the grid, capped at the length of its ranking."""
        return [np.unique(np.minimum(self.study.grid, len(r.order))) for r in self.served]

    @cached_property
    def publishable(self) -> list[int]:
        return [s for s, method in enumerate(self.study.selectors) if not method.ranks_components]

    def sweep(self, trials: Trials, selector: int, classifier: int) -> Replicated:
        """(k, metrics, replicates)."""
        return trials[f"sweep{selector}.{classifier}"][: len(self.ks[selector])]

    def k(self, arm: Arm) -> int:
        return int(self.ks[arm.selector][arm.index])

    def inputs(self, selector: int, k: int) -> Ints:
        """The features that must be collected: components need every candidate."""
        ranked = self.served[selector].order[:k]
        return self.with_fixed(ranked if selector in self.publishable else self.candidates)

    def with_fixed(self, features: Ints) -> Ints:
        return np.union1d(self._fixed, features)

    def frequency(self, selector: int, k: int) -> Floats | None:
        """Each feature's selection frequency; None without folds, and for components."""
        if self.reported.folds is None or selector not in self.publishable:
            return None
        return selection_frequency(self._fold_orders[selector], k, len(self.study.cohort.names))

    def stability(self, selector: int, k: int) -> float:
        frequency = self.frequency(selector, k)
        if frequency is None or k >= len(self.candidates):
            return np.nan
        return stability(frequency, len(self.reported.splits), len(self.candidates))

    @cached_property
    def _fixed(self) -> Ints:
        return self.study.cohort.features(self.study.spec.always_include)

    @cached_property
    def _fold_orders(self) -> dict[int, list[Ints]]:
        return {
            s: [self.outputs[f"{split.key}/ranking{s}/order"] for split in self.reported.splits]
            for s in self.publishable
        }
