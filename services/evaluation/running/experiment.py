"""An experiment as steps that any process can run, and the results that their outputs make."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import call
from typing import Any, NamedTuple, Self

import numpy as np

from featpick.services.cohort.building import load_cohort
from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.name_matching import match_features
from featpick.services.common.errors import InputError
from featpick.services.dictionaries.datasets import opened
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.choice.choice_step import ChoiceStep
from featpick.services.evaluation.final.refit_step import RefitStep
from featpick.services.evaluation.folds.fold import tested_rows
from featpick.services.evaluation.folds.fold_step import FoldStep
from featpick.services.evaluation.folds.plan import resolve, selector_uses_torch
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import Outputs
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.running.products import Products
from featpick.services.evaluation.running.steps import Step
from featpick.services.evaluation.summary.events import with_moments
from featpick.services.results.document import Results
from featpick.services.spec.fields import Spec

_TORCH_RANKINGS, _RANKINGS, _CLASSIFIERS, _CHOICE, _REFITS = range(5)
_MOMENT = "moment"
_REFIT_STEPS = 4  # a refit is quick, so a step does several

Obtain = Callable[[Callable[[], list[Cohort]]], list[Cohort]]


class _Planned(NamedTuple):
    stage: int
    uses_torch: bool
    work: FoldStep | ChoiceStep | RefitStep


class Experiment:
    def __init__(self, spec: Spec, cohort: Cohort, moments: Sequence["Experiment"] = ()) -> None:
        """`spec` comes from `resolve`. `moments` are the experiments of any earlier moments."""
        self.study = study = Study.of(
            match_features(spec, cohort.names, cohort.measurements), cohort
        )
        planned = [
            *(
                work
                for turn, split in enumerate(study.scheme.splits)
                for work in _fold_steps(study, split, turn)
            ),
            _Planned(_CHOICE, False, ChoiceStep()),
            *_refit_steps(study),
        ]
        stages = sorted({each.stage for each in planned})
        steps = [Step(work.key, stages.index(stage), torch) for stage, torch, work in planned]
        self._moments = {f"{_MOMENT}{number}": each for number, each in enumerate(moments, 1)}
        steps += [
            replace(step, key=f"{name}/{step.key}")
            for name, each in self._moments.items()
            for step in each.steps
        ]
        self.steps: list[Step] = sorted(steps, key=lambda step: step.stage)
        self._work = {each.work.key: each.work for each in planned}

    @classmethod
    def open(cls, spec: Spec, locate: Callable[[str], Any], obtain: Obtain = call) -> Self:
        """Read and check the data. `locate` gives the Path or DataFrame for a dataset's name.

        `obtain` is handed the function that reads the cohorts, and may answer from a copy instead.
        """
        spec = resolve(spec)
        if not spec.dataset:
            raise InputError("spec.dataset: name the table to read.")
        specs = [spec, *_earlier_moments(spec)]
        cohort, *earlier = obtain(
            lambda: [load_cohort(*opened(s, locate), is_partial=s is not spec) for s in specs]
        )
        return cls(spec, cohort, list(map(cls, specs[1:], earlier)))

    def run_step(self, key: str, earlier: Mapping[str, bytes], device: str = "cpu") -> bytes:
        """`earlier` holds the outputs of all steps of lower stages."""
        name, _, own = key.partition("/")
        if name in self._moments:
            return self._moments[name].run_step(own, _of_moment(name, earlier), device)
        output = self._work[key].run(self.study, _of_last(earlier), device)
        return output.model_dump_json().encode()

    def results(self, outputs: Mapping[str, bytes]) -> Results:
        return self.products(outputs).results

    def products(self, outputs: Mapping[str, bytes]) -> Products:
        products = Products.of(Arms(self.study, _of_last(outputs)))
        earlier = [each.results(_of_moment(name, outputs)) for name, each in self._moments.items()]
        return replace(products, results=with_moments(products.results, earlier))


def _earlier_moments(spec: Spec) -> list[Spec]:
    """They give one score each, so they need no reference that no selector starts from."""
    starting = spec.starting_features()
    references = {name: own for name, own in spec.reference_sets.items() if {*own} <= {*starting}}
    return [
        spec.model_copy(update={"predict_at": moment, "reference_sets": references})
        for moment in (spec.predict_at.moments()[:-1] if spec.predict_at else [])
    ]


def _of_moment(name: str, outputs: Mapping[str, bytes]) -> dict[str, bytes]:
    start = f"{name}/"
    return {key.removeprefix(start): own for key, own in outputs.items() if key.startswith(start)}


def _of_last(outputs: Mapping[str, bytes]) -> Outputs:
    return Outputs([own for key, own in outputs.items() if not key.startswith(_MOMENT)])


def _by_device(uses_torch: list[bool]) -> tuple[list[int], list[int]]:
    """The positions of the methods that need no torch, and of those that do."""
    plain = [position for position, torch in enumerate(uses_torch) if not torch]
    return plain, [position for position, torch in enumerate(uses_torch) if torch]


def _fold_steps(study: Study, split: Split, turn: int) -> Iterator[_Planned]:
    """A fold's work stays together, since it shares statistics; a lone split's is spread out."""
    selectors, torch_selectors = _by_device([selector_uses_torch(m) for m in study.spec.selectors])
    if split.is_fold:  # on a first run, folds side by side then compile different kernels
        selectors = np.roll(selectors, -turn).tolist()
    classifiers = [method.uses_torch for method in study.classifiers]
    is_tested = bool(tested_rows(study.cohort, split))
    together = _by_device(classifiers)[0] if split.is_fold else []
    if not is_tested:  # only their settings are needed
        together = list(range(len(classifiers)))
    if torch_selectors:
        yield _Planned(
            _TORCH_RANKINGS, True, FoldStep(f"{split.key}.torch", split, torch_selectors, [])
        )
    if selectors or together:
        yield _Planned(_RANKINGS, False, FoldStep(split.key, split, selectors, together))
    for c, method in sorted(enumerate(study.classifiers), key=lambda each: not each[1].is_slow):
        if c not in together:
            step = FoldStep(f"{split.key}.classifier{c}", split, [], [c])
            yield _Planned(_CLASSIFIERS, method.uses_torch, step)


def _refit_steps(study: Study) -> Iterator[_Planned]:
    """Which classifiers are picked is not known yet, so each kind of device gets its steps."""
    trials = list(range(len(study.scheme.trials)))
    groups = _by_device([method.uses_torch for method in study.classifiers])
    for torch, classifiers in zip((False, True), groups, strict=True):
        if classifiers:
            suffix, others = ".torch" if torch else "", min(_REFIT_STEPS - 1, len(trials))
            yield _Planned(_REFITS, torch, RefitStep(f"refit{suffix}", [], True, classifiers))
            for part in range(others):
                step = RefitStep(
                    f"refit{part + 1}{suffix}", trials[part::others], False, classifiers
                )
                yield _Planned(_REFITS, torch, step)
