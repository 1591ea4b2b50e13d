"""An experiment as steps that any process can run, and the results that their outputs make."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Self

from featpick.services.cohort.building import load_cohort
from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.name_matching import match_features
from featpick.services.common.errors import InputError
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.final.refitting import Refitting
from featpick.services.evaluation.folds.fold_step import Fitting
from featpick.services.evaluation.folds.plan import resolve, selector_uses_torch
from featpick.services.evaluation.folds.splits import Split
from featpick.services.evaluation.folds.step_outputs import Outputs, pack
from featpick.services.evaluation.folds.study import Study
from featpick.services.evaluation.running.steps import Step
from featpick.services.evaluation.summary.assembly import assemble
from featpick.services.results.document import Results
from featpick.services.spec.fields import Spec
from featpick.services.tables.reading import read_table

_TORCH_RANKINGS, _RANKINGS, _CLASSIFIERS, _REFITS = range(4)
_REFIT_STEPS = 4  # a refit is quick, so a step does several


class Experiment:
    def __init__(self, spec: Spec, cohort: Cohort) -> None:
        """`spec` comes from `resolve`."""
        self.study = Study.of(match_features(spec, cohort.names), cohort)
        planned: list[tuple[int, bool, Fitting | Refitting]] = [
            *(work for split in self.study.scheme.splits for work in _fittings(self.study, split)),
            *_refittings(self.study),
        ]
        stages = sorted({stage for stage, _, _ in planned})
        steps = [Step(work.key, stages.index(stage), torch) for stage, torch, work in planned]
        self.steps = sorted(steps, key=lambda step: step.stage)
        self._work = {work.key: work for _, _, work in planned}

    @classmethod
    def open(cls, spec: Spec, locate: Callable[[str], Path]) -> Self:
        """Read and check the data. `locate` maps a dataset's name in the spec to a local file."""
        spec = resolve(spec)
        if not spec.dataset:
            raise InputError("spec.dataset: name the table to read.")
        return cls(spec, load_cohort(spec, lambda name: read_table(locate(name))))

    def run_step(self, key: str, earlier: Mapping[str, bytes], device: str = "cpu") -> bytes:
        """`earlier` holds the outputs of all steps of lower stages."""
        return pack(self._work[key].run(self.study, Outputs(earlier.values()), device))

    def results(self, outputs: Mapping[str, bytes]) -> Results:
        return assemble(Arms(self.study, Outputs(outputs.values())))


def _by_device(uses_torch: list[bool]) -> tuple[list[int], list[int]]:
    """The positions of the methods that need no torch, and of those that do."""
    plain = [position for position, torch in enumerate(uses_torch) if not torch]
    return plain, [position for position, torch in enumerate(uses_torch) if torch]


def _fittings(study: Study, split: Split) -> Iterator[tuple[int, bool, Fitting]]:
    """A fold's work stays together, since it shares statistics; a lone split's is spread out."""
    selectors, torch_selectors = _by_device([selector_uses_torch(m) for m in study.spec.selectors])
    tested = split.test is not None or study.cohort.external is not None
    classifiers = [method.uses_torch for method in study.classifiers] if tested else []
    together = _by_device(classifiers)[0] if split.is_fold else []
    if torch_selectors:
        yield _TORCH_RANKINGS, True, Fitting(f"{split.key}.torch", split, torch_selectors, [])
    if selectors or together:
        yield _RANKINGS, False, Fitting(split.key, split, selectors, together)
    for c, torch in enumerate(classifiers):
        if c not in together:
            yield _CLASSIFIERS, torch, Fitting(f"{split.key}.classifier{c}", split, [], [c])


def _refittings(study: Study) -> Iterator[tuple[int, bool, Refitting]]:
    """Which classifier wins is not known yet, so each kind of device gets its steps."""
    splits = list(dict.fromkeys([study.scheme.final, *study.scheme.reporting]))
    groups = _by_device([method.uses_torch for method in study.classifiers])
    for torch, classifiers in zip((False, True), groups, strict=True):
        for part in range(min(_REFIT_STEPS, len(splits)) if classifiers else 0):
            key = f"refit{part + 1}.torch" if torch else f"refit{part + 1}"
            yield _REFITS, torch, Refitting(key, splits[::-1][part::_REFIT_STEPS], classifiers)
