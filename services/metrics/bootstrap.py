"""Bootstrap samples of patients, as weights on their rows."""

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.splitting import patient_groupings

SAMPLES, SAMPLES_OF_MANY_ROWS = 400, 100
_MANY_ROWS = 50_000
_CACHED_ROWS = 4000  # transposed at a time, which is several times quicker than all at once
_MIN_RESAMPLED_GROUPS = 10  # fewer are too few to resample, and are hardly patients


def unweighted(n_rows: int) -> Floats:
    return np.ones((n_rows, 1), np.float32)


def bootstrap_weights(cohort: Cohort, rows: Ints, seed: int) -> Floats:
    """(rows, 1 + samples): ones, then how often each resample of patients drew each row."""
    members = _resampled_units(cohort, rows)
    n_units, strata = int(members.max()) + 1, cohort.outcome.strata[rows]
    present = np.bincount(strata) > 0
    rng = np.random.default_rng(seed)
    weights = [np.ones(len(rows), np.uint16)]
    while len(weights) <= (SAMPLES if len(rows) < _MANY_ROWS else SAMPLES_OF_MANY_ROWS):
        drawn = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[members]
        if np.bincount(strata, drawn)[present].all():
            weights.append(drawn.astype(np.uint16))
    by_row = np.empty((len(rows), len(weights)), np.float32)
    for start in range(0, len(rows), _CACHED_ROWS):
        block = slice(start, start + _CACHED_ROWS)
        by_row[block] = np.transpose([each[block] for each in weights])
    return by_row


def _resampled_units(cohort: Cohort, rows: Ints) -> Ints:
    """Each row's patient, numbered from 0, by the coarsest grouping that could be of patients."""
    choices = [np.arange(len(rows))]
    for grouping in patient_groupings(cohort):
        units, members = np.unique(grouping.codes[rows], return_inverse=True)
        if grouping is cohort.patients or len(units) >= _MIN_RESAMPLED_GROUPS:
            choices.append(members)
    return min(choices, key=np.max)
