import numpy as np
import pytest

from featpick.services.common.errors import InputError
from featpick.services.report.answer import answer_text
from tests.experiments import codes_of, experiment_on, lab_table, run_on

ARMS = {"selectors": ["anova", "variance", "mutual_information"], "k": [1, 2, 4, 8]}
NESTED = {"folds": 5, "nested": True}


def test_on_noise_the_pick_is_flattered_and_the_nested_score_is_not():
    picked, nested = [], []
    for seed in range(10):
        table = lab_table(150, 30, seed=seed).assign(y=np.arange(150) % 2)
        chosen = run_on(table, **ARMS, validation=NESTED, seed=seed).recommendation
        picked.append(chosen.metrics["roc_auc"].mean)
        nested.append(chosen.nested.roc_auc.mean)
    assert np.mean(nested) == pytest.approx(0.5, abs=0.03)
    assert np.mean(picked) > np.mean(nested) + 0.04


@pytest.mark.parametrize("validation", [NESTED, {"holdout": 0.3, "nested": True}])
def test_where_every_split_picks_the_same_arm_the_scores_agree(validation):
    results = run_on(lab_table(), k=[1, 3], validation=validation, reference_sets={"a": ["lab1"]})
    chosen = results.recommendation
    assert set(chosen.nested.sizes) == {3}
    assert chosen.nested.roc_auc == chosen.metrics["roc_auc"]
    assert chosen.nested.differences == {c.reference: c.difference for c in chosen.contrasts}
    assert "selection_bias" not in codes_of(results.warnings)
    assert "Picking without the rows that score the pick gives 3 features" in answer_text(results)


def test_a_split_s_pick_never_sees_its_test_patients():
    table = lab_table().assign(patient_id=np.arange(600) // 3)
    scheme = experiment_on(table, validation=NESTED).study.scheme
    assert list(scheme.nested) == scheme.reporting
    for outer, inner in scheme.nested.items():
        assert (np.sum([split.test for split in inner], axis=0) == outer.train).all()
        for split in inner:
            unseen = set(table.patient_id[outer.test | split.test])
            assert unseen.isdisjoint(table.patient_id[split.train])


def test_nesting_changes_no_other_figure():
    plain, nested = (
        run_on(lab_table(), k=[2, 3], validation={"folds": 5, "nested": on}) for on in (False, True)
    )
    assert (plain.evaluations, plain.rankings) == (nested.evaluations, nested.rankings)
    assert plain.recommendation.nested is None


def test_a_split_in_time_needs_no_nesting():
    with pytest.raises(ValueError, match="remove nested"):
        run_on(lab_table(), validation={"nested": True, "time": {"column": "lab9", "cutoff": 0}})


def test_too_few_hospitals_to_nest_is_blamed_on_nesting():
    table = lab_table().assign(hospital=np.arange(600) % 5)
    assert (
        experiment_on(table, validation={"folds": 5, "group": "hospital"}).study.scheme.folds == 5
    )
    with pytest.raises(InputError, match="nested needs 5 more folds"):
        experiment_on(table, validation=NESTED | {"group": "hospital"})
