import numpy as np
import pytest

from featpick.services.cohort.cohort import Grouping
from featpick.services.common.errors import InputError
from featpick.services.evaluation.folds.splits import make_scheme
from featpick.services.metrics.bootstrap import bootstrap_weights
from tests.experiments import experiment_on, lab_table
from tests.folds import cohort_of, spec_of

ROWS = np.arange(1000)
EVENTS = ROWS % 7 == 0
PATIENTS = Grouping("patient", np.random.default_rng(0).integers(400, size=1000))


def scheme_of(validation, y=EVENTS, **fields):
    return make_scheme(cohort_of(ROWS[:, None], y, **fields), spec_of(validation=validation))


def sites_of(codes):
    return Grouping("site", codes, tuple(map(str, range(codes.max() + 1))))


def shares_a_unit(split, grouping):
    return bool(set(grouping.codes[split.train]) & set(grouping.codes[split.test]))


def test_each_repeat_tests_every_row_once_in_stratified_folds():
    tests = np.array([split.test for split in scheme_of({"repeats": 2}).reporting])
    assert (tests.reshape(2, 10, -1).sum(axis=1) == 1).all()
    assert set((tests & EVENTS).sum(axis=1)) == {14, 15}
    assert len({test.tobytes() for test in tests}) == 20


@pytest.mark.parametrize("validation", [{}, {"holdout": 0.3}])
def test_a_patient_is_never_on_both_sides(validation):
    splits = scheme_of(validation, patients=PATIENTS).reporting
    assert not any(shares_a_unit(split, PATIENTS) for split in splits)
    assert all((split.train | split.test).all() for split in splits)


def test_sites_are_held_out_whole_and_their_patients_leave_training():
    sites = sites_of(ROWS // 50)
    for split in scheme_of({"group": "site"}, groups=sites, patients=PATIENTS).splits[:10]:
        assert not shares_a_unit(split, sites)
        assert not shares_a_unit(split, PATIENTS)


@pytest.mark.parametrize("n_sites", [3, 4, 6])
def test_a_few_sites_are_left_out_one_at_a_time(n_sites):
    sites = sites_of(ROWS * n_sites // 1000)
    scheme = scheme_of({"group": "site"}, groups=sites)
    assert sorted(tuple(set(sites.codes[split.test])) for split in scheme.reporting) == [
        (site,) for site in range(n_sites)
    ]
    assert (scheme.basis, scheme.warnings) == ("nested", [])


def test_sites_without_events_give_fewer_folds_and_say_so():
    scheme = scheme_of({"group": "site"}, y=EVENTS & (ROWS < 600), groups=sites_of(ROWS // 100))
    assert (scheme.folds, scheme.warnings[0].code) == (6, "fewer_folds")


def test_events_in_too_few_groups_are_refused():
    with pytest.raises(InputError, match=r"3 folds .* 'site' kept together"):
        scheme_of({"group": "site"}, y=ROWS < 100, groups=Grouping("site", ROWS // 50))


def test_a_temporal_split_leaves_the_gap_and_returning_patients_out():
    time = {"column": "day", "cutoff": 0, "gap": 30}
    scheme = scheme_of({"time": time}, times=ROWS - 500.0, patients=PATIENTS)
    np.testing.assert_array_equal(scheme.final.train, ROWS < 470)
    assert ROWS[scheme.final.test].min() >= 500
    assert not shares_a_unit(scheme.final, PATIENTS)
    assert all(ROWS[split.train | split.test].max() < 470 for split, _ in scheme.choosing)


def test_two_kinds_of_patient_identifier_cost_no_training_rows():
    patients, groups = Grouping("record", ROWS // 2), Grouping("household", ROWS % 500)
    for split in scheme_of({"group": "household"}, patients=patients, groups=groups).reporting:
        assert not shares_a_unit(split, patients)
        assert not shares_a_unit(split, groups)
        assert (split.train | split.test).all()


def test_a_cutoff_after_every_row_is_refused():
    with pytest.raises(InputError, match="fewer than 5 test rows"):
        scheme_of({"time": {"column": "day", "cutoff": 0}}, times=ROWS - 2000.0)


def test_the_bootstrap_resamples_whole_patients():
    weights = bootstrap_weights(cohort_of(ROWS[:, None], EVENTS, patients=PATIENTS), ROWS, seed=0)
    _, first, patient = np.unique(PATIENTS.codes, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(weights, weights[first][patient])
    assert (weights[first].sum(axis=0) == len(first)).all()
    assert weights[:, 1:].std() > 0.9


@pytest.mark.parametrize("n_groups", [1, 2, 30])
def test_the_bootstrap_resamples_the_patients_of_held_out_sites(n_groups):
    cohort = cohort_of(ROWS[:, None], EVENTS, groups=sites_of(ROWS % n_groups))
    weights = bootstrap_weights(cohort, ROWS, seed=0)
    assert weights[:, 1:].mean(axis=0).tolist() == [1] * (weights.shape[1] - 1)
    assert weights[::n_groups, 1:].std(axis=0).mean() > 0.9


def test_a_declared_group_counts_as_the_patient_beside_duplicated_rows():
    time = {"column": "day", "cutoff": 0}
    fields = {"patients": Grouping("duplicate rows", np.maximum(ROWS, 1)), "groups": PATIENTS}
    scheme = scheme_of({"time": time, "group": "patient"}, times=ROWS - 500.0, **fields)
    assert not shares_a_unit(scheme.final, PATIENTS)
    weights = bootstrap_weights(cohort_of(ROWS[:, None], EVENTS, **fields), ROWS, seed=0)
    _, first, patient = np.unique(PATIENTS.codes, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(weights, weights[first][patient])


def test_hospitals_may_span_the_cutoff_but_patients_may_not():
    def scheme_by(groups):
        validation = {"time": {"column": "day", "cutoff": 0}, "group": groups.column}
        return scheme_of(validation, times=ROWS - 500.0, groups=groups)

    np.testing.assert_array_equal(scheme_by(sites_of(ROWS % 10)).final.test, ROWS >= 500)
    with pytest.raises(InputError, match="shares its 'subject' with a row before"):
        scheme_by(Grouping("subject", ROWS % 10))


def test_an_identifier_that_cuts_across_the_patients_does_not_chain_them_into_one():
    table = lab_table().assign(patient_id=np.arange(600) // 2, subject_no=(np.arange(600) + 1) // 2)
    folds = experiment_on(table).study.scheme.reporting
    assert [split.test.sum() for split in folds] == pytest.approx([60] * 10, abs=6)
