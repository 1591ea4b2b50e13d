from dataclasses import replace

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE

from featpick.services.preparation.smote import oversample
from tests.folds import cohort_of, training_of
from tests.models.cohorts import mixed_cohort, numeric_cohort


def patterns(rows, among):
    """Each row's class, indicators, codes and gaps."""
    indicators = rows.layout.kinds[rows.layout.owners[: rows.n_dense]] > 0
    table = np.column_stack(
        [rows.classes.labels, rows.dense[:, indicators], rows.codes.toarray(), rows.missing]
    )
    return set(map(tuple, table[among]))


def test_numeric_rows_are_those_of_imbalanced_learn():
    training = training_of(numeric_cohort(600, shift=2))
    balanced, warnings = oversample(training)
    real, grown = training.inner_folds[0], balanced.inner_folds[0]
    seed = int(np.random.default_rng(training.seed).integers(2**31))
    expected, _ = SMOTE(random_state=seed).fit_resample(
        training.dense[real], training.classes.labels[real]
    )
    np.testing.assert_allclose(np.sort(balanced.dense[grown], 0), np.sort(expected, 0), atol=1e-5)
    assert not warnings


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("inputs", ["mixed", "categorical", "codes"])
def test_each_inner_fold_is_balanced_from_its_own_rows(classes, inputs):
    cohort = mixed_cohort(800, classes=classes, shift=1)
    if inputs == "categorical":
        cohort = cohort_of(cohort.values[:, 1:3], cohort.classes.labels, categorical=[0])
    if inputs == "codes":
        cohort = cohort_of(cohort.values[:, :0], cohort.classes.labels, codes=cohort.codes)
    training = training_of(cohort)
    balanced, _ = oversample(training)

    assert balanced.dense.flags.f_contiguous
    assert balanced.missing.flags.f_contiguous
    assert balanced.codes.format == "csc"
    for real, grown in zip(training.inner_folds, balanced.inner_folds, strict=True):
        assert set(np.bincount(balanced.classes.labels[grown])) == {
            np.bincount(training.classes.labels[real]).max()
        }
        assert patterns(balanced, grown) == patterns(training, real)
        synthetic = balanced.synthetic[grown]
        kept = balanced.dense[grown][~synthetic]
        np.testing.assert_array_equal(np.sort(kept, 0), np.sort(training.dense[real], 0))
        assert synthetic[: len(synthetic) // 4].any()


def test_balanced_classes_gain_no_rows():
    x = np.random.default_rng(0).normal(size=(200, 3))
    balanced, warnings = oversample(training_of(cohort_of(x, np.arange(200) % 2)))
    assert len(balanced) == 200
    assert not balanced.synthetic.any()
    assert not warnings


def test_a_synthetic_number_never_draws_on_another_inner_fold():
    training = training_of(numeric_cohort(400, shift=2))
    changed = training.dense.copy(order="F")
    changed[training.inner_folds[0]] += 0.1
    before, after = (oversample(replace(training, dense=d))[0] for d in (training.dense, changed))
    rest = slice(before.inner_bounds[1], None)
    np.testing.assert_array_equal(before.dense[rest], after.dense[rest])


@pytest.mark.parametrize("events", [3, 7, 20])
def test_too_few_events_for_five_neighbours_get_fewer_and_a_warning(events):
    x = np.random.default_rng(0).normal(size=(200, 3))
    training = training_of(cohort_of(x, np.arange(200) < events))
    balanced, warnings = oversample(training)
    assert [notice.code for notice in warnings] == ["smote_few_neighbours"]
    assert balanced.classes.labels.mean() > 0.3
    real = training.dense[training.classes.labels == 1]
    assert (balanced.dense[balanced.synthetic] <= real.max(axis=0) + 1e-6).all()
