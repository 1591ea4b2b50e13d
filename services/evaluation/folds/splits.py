"""Which rows train and which test. Every arm of an experiment shares these splits."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.patients import united
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words
from featpick.services.numerics.arrays import Bools, Ints
from featpick.services.preparation.splitting import has_every_class, partition, patient_groupings
from featpick.services.results.estimates import Basis
from featpick.services.spec.fields import Spec

MIN_FOLDS, MIN_SITES = 5, 3
NESTED_BELOW = 500  # rows of the rarest class; with more, the pick is too steady to need it
_NESTED_BLOCKS, _HOLDOUT_PARTS = 5, 10
_MIN_CLASS_ROWS = 5  # on either side of a single split


@dataclass(frozen=True, eq=False)
class Split:
    key: str
    train: Bools
    test: Bools | None
    is_fold: bool = False  # a single split has no folds to compare, so its test is bootstrapped
    parts: Ints | None = None  # for each test row, the part that it is scored in; by default one
    is_inner: bool = False  # it only informs picks, so only the primary metric is measured

    @property
    def is_final(self) -> bool:
        return self.key == "final"

    @property
    def test_parts(self) -> list["Part"]:
        return [Part(self, n) for n in range(1 if self.parts is None else self.parts.max() + 1)]


class Part(NamedTuple):
    """Some test rows of one split. Each is one replicate of every arm's score."""

    split: Split
    number: int = 0


@dataclass(frozen=True)
class Trial:
    """One test of the whole procedure: pick from `evidence`, and score the pick on `tested`."""

    tested: list[Part]  # all of one split
    evidence: list[Part]  # none of whose rows is tested

    @property
    def split(self) -> Split:
        return self.tested[0].split

    @property
    def members(self) -> Bools:
        """Which of its split's test rows are tested."""
        assert self.split.test is not None
        if self.split.parts is None:
            return self.split.test[self.split.test]
        return np.isin(self.split.parts, [part.number for part in self.tested])


@dataclass(frozen=True)
class Scheme:
    name: Literal["folds", "holdout", "time"]
    basis: Basis
    folds: int | None  # in each repeat
    choosing: list[Part]  # whose scores pick the recommendation
    trials: list[Trial]  # whose scores are quoted for it
    final: Split  # gives the served rankings, and the models that external data tests
    warnings: list[Notice]

    @property
    def reporting(self) -> list[Split]:
        """The splits whose tests give the reported metrics."""
        return list(dict.fromkeys(trial.split for trial in self.trials))

    @property
    def reported_folds(self) -> int | None:
        """None if the reported metrics come from one test set."""
        return self.folds if self.name == "folds" else None

    @property
    def splits(self) -> list[Split]:
        evidence = (part.split for trial in self.trials for part in trial.evidence)
        return list(dict.fromkeys([*self.reporting, self.final, *evidence]))


def make_scheme(cohort: Cohort, spec: Spec) -> Scheme:
    if spec.validation.time:
        return _by_time(cohort, spec)
    build = _by_holdout if spec.validation.holdout else _by_folds
    scheme = build(cohort, spec, nested=False)
    if not spec.validation.nested and cohort.outcome.effective_size >= NESTED_BELOW:
        return scheme
    try:
        return build(cohort, spec, nested=True)
    except InputError:
        if spec.validation.nested:
            raise InputError(
                "spec.validation.nested needs more folds within each split's training rows, and "
                "these hold too few groups or too few of a class; remove it."
            ) from None
        return scheme


def _by_folds(cohort: Cohort, spec: Spec, nested: bool) -> Scheme:
    everyone = np.ones(cohort.n_rows, bool)
    n_folds, folds, warnings = _folds(cohort, spec, everyone)
    trials = []
    for start in range(0, len(folds), n_folds):
        repeat = folds[start : start + n_folds]
        evidence = _inner_evidence(cohort, repeat) if nested else _other_folds(repeat)
        trials += [Trial([Part(fold)], own) for fold, own in zip(repeat, evidence, strict=True)]
    basis: Basis = "nested" if nested else "bias_corrected"
    choosing = [Part(fold) for fold in folds]
    return Scheme(
        "folds", basis, n_folds, choosing, trials, Split("final", everyone, None), warnings
    )


def _other_folds(folds: list[Split]) -> list[list[Part]]:
    return [[Part(other) for other in folds if other is not fold] for fold in folds]


def _inner_evidence(cohort: Cohort, folds: list[Split]) -> list[list[Part]]:
    """For each fold, scores of models that neither trained nor were tested on its rows.

    The folds are dealt into five blocks, and each pair of blocks is left out once. A block's
    scores then inform the picks for the other block, so ten more fits do the work of fifty.
    """
    n_blocks = min(_NESTED_BLOCKS, len(folds))
    blocks = np.zeros(cohort.n_rows, np.intp)
    for number, fold in enumerate(folds):
        blocks[fold.test] = number % n_blocks
    evidence: list[list[Part]] = [[] for _ in range(n_blocks)]
    for a, b in combinations(range(n_blocks), 2):
        test = (blocks == a) | (blocks == b)
        train = _without_patients_of(cohort, ~test, test)
        _check_side(cohort, train, "validation.nested", "training")
        key, parts = f"{folds[a].key}+{folds[b].key}", (blocks[test] == b).astype(np.intp)
        split = Split(key, train, test, is_fold=True, parts=parts, is_inner=True)
        evidence[a].append(Part(split, 1))
        evidence[b].append(Part(split, 0))
    return [evidence[number % n_blocks] for number in range(len(folds))]


def _by_holdout(cohort: Cohort, spec: Spec, nested: bool) -> Scheme:
    """Unless `nested`, each half of the test rows is scored by the other half's pick."""
    share, units, strata = spec.validation.holdout or 0, _units(cohort), cohort.outcome.strata
    rng = np.random.default_rng(spec.seed)
    test = partition(strata, units, np.array([1 - share, share]), rng) == 1
    holdout = Split("holdout", _without_patients_of(cohort, ~test, test), test)
    _check_sides(cohort, holdout, "validation.holdout")
    final = Split("final", np.ones(cohort.n_rows, bool), None)
    if nested:
        folds = [Part(replace(f, is_inner=True)) for f in _folds(cohort, spec, holdout.train)[1]]
        return Scheme("holdout", "nested", None, folds, [Trial([Part(holdout)], folds)], final, [])

    patients = cohort.patients.codes[test] if cohort.patients else None
    dealt = partition(strata[test], patients, np.ones(_HOLDOUT_PARTS), rng)
    parts = replace(holdout, parts=np.unique(dealt, return_inverse=True)[1]).test_parts
    trials = [Trial(parts[::2], parts[1::2]), Trial(parts[1::2], parts[::2])]
    return Scheme("holdout", "bias_corrected", None, parts, trials, final, [])


def _by_time(cohort: Cohort, spec: Spec) -> Scheme:
    assert cohort.times is not None
    assert spec.validation.time
    before, after = cohort.times < -spec.validation.time.gap, cohort.times >= 0
    # Returning patients leave the test rather than the training rows: that someone came back is
    # knowledge from after the cutoff.
    unseen = _without_patients_of(cohort, after, before)
    final = Split("final", before, unseen)
    if after.any() and not unseen.any():
        columns = " or ".join(
            dict.fromkeys(repr(each.column) for each in patient_groupings(cohort))
        )
        raise InputError(
            f"spec.validation.time leaves no test row: each shares its {columns} with a row before "
            "the cutoff, and a patient is never on both sides."
        )
    _check_sides(cohort, final, "validation.time")
    n_folds, folds, warnings = _folds(cohort, spec, before)
    if unused := int(np.count_nonzero(~before & ~unseen)):
        message = (
            f"Rows that fall in the gap before the cutoff, have no time, or belong to a patient "
            f"seen before the cutoff were neither trained nor tested on ({count_in_words(unused)})."
        )
        warnings.append(Notice(code="rows_unused", message=message))
    parts = [Part(replace(fold, is_inner=True)) for fold in folds]
    trial = Trial([Part(final)], parts)
    return Scheme("time", "later_rows", n_folds, parts, [trial], final, warnings)


def _units(cohort: Cohort) -> Ints | None:
    """What is dealt out whole. Two kinds of patient identifier are joined if they can be."""
    if len(patients := patient_groupings(cohort)) > 1:
        joined = united(patients).codes
        if np.bincount(joined).max() <= cohort.n_rows / MIN_FOLDS:
            return joined
    return cohort.kept_together.codes if cohort.kept_together else None


def _without_patients_of(cohort: Cohort, rows: Bools, others: Bools) -> Bools:
    for patients in patient_groupings(cohort):
        rows = rows & ~np.isin(patients.codes, patients.codes[others])
    return rows


def _folds(cohort: Cohort, spec: Spec, within: Bools) -> tuple[int, list[Split], list[Notice]]:
    """As many folds as were asked for, or the most in which every fold has every class."""
    rows, units, asked = np.flatnonzero(within), _units(cohort), spec.validation.folds
    y, units = cohort.outcome.strata[rows], None if units is None else units[rows]
    fewest = MIN_SITES if cohort.groups else MIN_FOLDS
    for n_folds in range(asked, fewest - 1, -1):
        rng = np.random.default_rng(spec.seed)
        repeats = [
            partition(y, units, np.ones(n_folds), rng) for _ in range(spec.validation.repeats)
        ]
        if all(has_every_class(parts, y, n_folds, len(cohort.outcome.sizes)) for parts in repeats):
            break
    else:
        grouping = cohort.kept_together
        kept = f" with the rows of each {grouping.column!r} kept together" if grouping else ""
        raise InputError(
            f"{fewest} folds that each hold every class cannot be made{kept}; merge rare "
            "classes with `classes`, group by a finer column, or use `validation.holdout`."
        )
    splits: list[Split] = []
    for parts in repeats:
        for fold in range(n_folds):
            test = np.zeros(cohort.n_rows, bool)
            test[rows[parts == fold]] = True
            train = _without_patients_of(cohort, within & ~test, test)
            splits.append(Split(f"fold{len(splits) + 1}", train, test, is_fold=True))
            _check_side(cohort, train, "validation.group", "training")
    if n_folds == asked or (units is not None and n_folds == len(np.unique(units))):
        return n_folds, splits, []
    message = f"Only {n_folds} of the {asked} folds asked for could each hold every class."
    return n_folds, splits, [Notice(code="fewer_folds", message=message)]


def _check_sides(cohort: Cohort, split: Split, setting: str) -> None:
    assert split.test is not None
    _check_side(cohort, split.train, setting, "training")
    _check_side(cohort, split.test, setting, "test")


def _check_side(cohort: Cohort, rows: Bools, setting: str, side: str) -> None:
    counts = cohort.outcome.take(rows).sizes
    if counts.min() < _MIN_CLASS_ROWS:
        raise InputError(
            f"spec.{setting} leaves fewer than {_MIN_CLASS_ROWS} {side} rows of the class "
            f"{cohort.outcome.stratum_names[counts.argmin()]!r}; split the rows another way."
        )
