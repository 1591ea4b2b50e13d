"""Which rows train and which test. Every arm of an experiment shares these splits."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from featpick.services.cohort.cohort import Cohort, Grouping
from featpick.services.columns.name_hints import identified
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.preparation.splitting import has_every_class, partition
from featpick.services.spec.fields import Spec, Validation

MIN_FOLDS = 5
BOOTSTRAP_SAMPLES = 400
_MIN_CLASS_ROWS = 5  # on either side of a single split
_MIN_RESAMPLED_GROUPS = 10  # fewer are too few to resample, and are hardly patients


@dataclass(frozen=True, eq=False)
class Split:
    key: str
    train: Bools
    test: Bools | None
    is_fold: bool = False  # a single split has no folds to compare, so its test is bootstrapped


@dataclass(frozen=True)
class Scheme:
    name: Literal["folds", "holdout", "time"]
    folds: int | None  # in each repeat
    choosing: list[Split]  # whose tests pick the recommendation
    reporting: list[Split]  # whose tests give the reported metrics
    final: Split  # gives the served rankings, and the models that external data tests
    warnings: list[Notice]
    nested: dict[Split, list[Split]] = field(default_factory=dict)  # folds of its training rows

    @property
    def splits(self) -> list[Split]:
        inner = (split for folds in self.nested.values() for split in folds)
        return [*self.choosing, *inner, self.final]


def make_scheme(cohort: Cohort, spec: Spec) -> Scheme:
    scheme = _outer_scheme(cohort, spec)
    if not spec.validation.nested:
        return scheme
    inner = spec.model_copy(update={"validation": Validation(folds=MIN_FOLDS)})
    try:
        nested = {
            split: _folds(cohort, inner, split.train, f"{split.key}.inner")[1]
            for split in scheme.reporting
        }
    except InputError:
        raise InputError(
            f"spec.validation.nested needs {MIN_FOLDS} more folds within each split's training "
            "rows, and these hold too few groups or too few of a class; remove it."
        ) from None
    return replace(scheme, nested=nested)


def _outer_scheme(cohort: Cohort, spec: Spec) -> Scheme:
    everyone = np.ones(cohort.n_rows, bool)
    final = Split("final", everyone, None)
    if share := spec.validation.holdout:
        rng = np.random.default_rng(spec.seed)
        test = (
            partition(cohort.outcome.strata, _units(cohort), np.array([1 - share, share]), rng) == 1
        )
        holdout = Split("holdout", _without_patients_of(cohort, ~test, test), test)
        _check_sides(cohort, holdout, "validation.holdout")
        return Scheme("holdout", None, [holdout], [holdout], final, [])
    if cohort.times is None or not spec.validation.time:
        n_folds, folds, warnings = _folds(cohort, spec, everyone)
        return Scheme("folds", n_folds, folds, folds, final, warnings)

    before, after = cohort.times < -spec.validation.time.gap, cohort.times >= 0
    # Returning patients leave the test rather than the training rows: that someone came back is
    # knowledge from after the cutoff.
    unseen = _without_patients_of(cohort, after, before)
    final = Split("final", before, unseen)
    if after.any() and not unseen.any():
        columns = " or ".join(dict.fromkeys(repr(each.column) for each in _patients(cohort)))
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
    return Scheme("time", n_folds, folds, [final], final, warnings)


def bootstrap_weights(cohort: Cohort, rows: Ints, seed: int) -> Floats:
    """(rows, 1 + samples): ones, then how often each resample of patients drew each row."""
    members = _resampled_units(cohort, rows)
    n_units, y = int(members.max()) + 1, cohort.outcome.strata[rows]
    present = np.bincount(y) > 0
    rng = np.random.default_rng(seed)
    weights = [np.ones(len(rows), np.uint16)]
    while len(weights) <= BOOTSTRAP_SAMPLES:
        drawn = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[members]
        if np.bincount(y, drawn)[present].all():
            weights.append(drawn.astype(np.uint16))
    return np.array(weights).T.astype(np.float32, order="C")


def _units(cohort: Cohort) -> Ints | None:
    return cohort.kept_together.codes if cohort.kept_together else None


def _patients(cohort: Cohort) -> list[Grouping]:
    """The groupings that may say who the patient is: `group` does, unless it is named as a site."""
    is_site = cohort.groups and identified(cohort.groups.column) == "site"
    return [each for each in (cohort.patients, None if is_site else cohort.groups) if each]


def _resampled_units(cohort: Cohort, rows: Ints) -> Ints:
    """Each row's patient, numbered from 0, by the coarsest grouping that could be of patients."""
    choices = [np.arange(len(rows))]
    for grouping in _patients(cohort):
        units, members = np.unique(grouping.codes[rows], return_inverse=True)
        if grouping is cohort.patients or len(units) >= _MIN_RESAMPLED_GROUPS:
            choices.append(members)
    return min(choices, key=np.max)


def _without_patients_of(cohort: Cohort, rows: Bools, others: Bools) -> Bools:
    for patients in _patients(cohort):
        rows = rows & ~np.isin(patients.codes, patients.codes[others])
    return rows


def _folds(
    cohort: Cohort, spec: Spec, within: Bools, name: str = "fold"
) -> tuple[int, list[Split], list[Notice]]:
    """As many folds as were asked for, or the most in which every fold has every class."""
    rows, units, asked = np.flatnonzero(within), _units(cohort), spec.validation.folds
    y, units = cohort.outcome.strata[rows], None if units is None else units[rows]
    for n_folds in range(asked, MIN_FOLDS - 1, -1):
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
            f"{MIN_FOLDS} folds that each hold every class cannot be made{kept}; merge rare "
            "classes with `classes`, group by a finer column, or use `validation.holdout`."
        )
    splits: list[Split] = []
    for parts in repeats:
        for fold in range(n_folds):
            test = np.zeros(cohort.n_rows, bool)
            test[rows[parts == fold]] = True
            train = _without_patients_of(cohort, within & ~test, test)
            splits.append(Split(f"{name}{len(splits) + 1}", train, test, is_fold=True))
            _check_side(cohort, train, "validation.group", "training")
    if n_folds == asked:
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
