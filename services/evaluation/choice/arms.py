"""The outputs of all fitting steps, gathered by selector, classifier and k."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from featpick.services.evaluation.folds.splits import Part, Split
from featpick.services.evaluation.folds.step_outputs import (
    ClassifierOutput,
    Outputs,
    StoredRanking,
    SweepScores,
    TestName,
)
from featpick.services.evaluation.folds.study import Study
from featpick.services.metrics.held_out import ByTest, HeldOutRows
from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.scorer import Measured
from featpick.services.metrics.stability import selection_frequency, stability
from featpick.services.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class TestResults:
    """The measurements made on one kind of test rows."""

    outputs: Outputs
    splits: list[Split]
    test: TestName
    held_out: HeldOutRows

    def sweeps(self, selector: int, classifier: int) -> list[SweepScores]:
        return [own.sweeps[selector][self.test] for own in self._of(classifier)]

    def reference(self, name: str, classifier: int) -> Replicated:
        """(1, metrics, replicates)."""
        return self.across(
            [own.references[name][self.test].measured for own in self._of(classifier)]
        )

    def predictions(self, reference: str, classifier: int) -> ByTest:
        return [own.references[reference][self.test].predictions for own in self._of(classifier)]

    def across(self, tests: list[Measured]) -> Replicated:
        return self.held_out.scorer.across(tests, self.held_out.folds)

    def _of(self, classifier: int) -> list[ClassifierOutput]:
        return [self.outputs.splits[split.key].classifiers[classifier] for split in self.splits]


@dataclass(frozen=True)
class Arms:
    """An arm is a selector, a classifier and a k."""

    study: Study
    outputs: Outputs

    @cached_property
    def reported(self) -> TestResults:
        study, splits = self.study, self.study.scheme.reporting
        tests: list[Ints] = [
            np.flatnonzero(split.test) for split in splits if split.test is not None
        ]
        held_out = HeldOutRows(study.cohort, tests, study.scheme.reported_folds, study.spec.seed)
        return TestResults(self.outputs, splits, "test", held_out)

    @cached_property
    def external(self) -> TestResults | None:
        if not (cohort := self.study.cohort.external):
            return None
        held_out = HeldOutRows.all_of(cohort, self.study.spec.seed)
        return TestResults(self.outputs, [self.study.scheme.final], "external", held_out)

    @cached_property
    def served(self) -> dict[int, StoredRanking]:
        return self.outputs.splits[self.study.scheme.final.key].rankings

    @property
    def candidates(self) -> Ints:
        return self.outputs.filtered.candidates

    @cached_property
    def ks(self) -> list[Ints]:
        """Each selector's values of k: the grid, capped at the length of its ranking."""
        return [
            np.unique(np.minimum(self.study.grid, len(self.served[s].order)))
            for s in sorted(self.served)
        ]

    @cached_property
    def publishable(self) -> list[int]:
        return [s for s, method in enumerate(self.study.selectors) if not method.ranks_components]

    def sweep(self, tested: TestResults, selector: int, classifier: int) -> Replicated:
        """(k, metrics, replicates)."""
        tests = [own.whole for own in tested.sweeps(selector, classifier) if own.whole]
        return tested.across(tests)[: len(self.ks[selector])]

    def curve(self, selector: int, classifier: int, gappy_list: str | None = None) -> Replicated:
        """The primary metric, (k, replicates); given a list, on the rows that it is judged on."""
        values = [
            own.where_recorded[gappy_list] if gappy_list else own.whole.values[:, 0]
            for own in self.reported.sweeps(selector, classifier)
            if own.whole
        ]
        folds = self.reported.held_out.folds
        return Replicated(np.concatenate(values, axis=-1)[: len(self.ks[selector])], folds)

    def parts(self, parts: list[Part], selector: int, classifier: int) -> list[Measured]:
        """Every k's primary metric and calibration summary in each part."""
        outputs = [self.outputs.splits[split.key].classifiers[classifier] for split, _ in parts]
        return [
            own.sweeps[selector]["test"].part(part.number)
            for own, part in zip(outputs, parts, strict=True)
        ]

    def order(self, split: Split, selector: int) -> Ints:
        return self.outputs.splits[split.key].rankings[selector].order

    def inputs(self, selector: int, k: int) -> Ints:
        """The features that must be collected: components need every candidate."""
        ranked = self.served[selector].order[:k]
        return self.with_fixed(ranked if selector in self.publishable else self.candidates)

    def needs(self, inputs: Ints) -> dict[str, Any]:
        """The fields of a `Performance` that say what these inputs take to collect."""
        measurements, cost = self.study.measurements.bill(inputs)
        return {"inputs_required": len(inputs), "measurements": measurements, "cost": cost}

    def with_fixed(self, features: Ints) -> Ints:
        return np.union1d(self._fixed, features)

    def frequency(self, selector: int, k: int) -> Floats | None:
        """Each feature's selection frequency; None without folds, and for components."""
        if self.reported.held_out.folds is None or selector not in self.publishable:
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
            s: [self.order(split, s) for split in self.reported.splits] for s in self.publishable
        }
