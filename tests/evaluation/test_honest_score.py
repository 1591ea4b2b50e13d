"""The quoted score is free of the pick, and the pick is steady."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.evaluation.choice import rule
from featpick.services.evaluation.folds.step_outputs import Outputs
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_locally
from featpick.services.metrics.intervals import Replicated
from tests.experiments import AS_SCIKIT_LEARN, CAUSES, auc_at, experiment_on, lab_table, run_on

ARMS = {"selectors": ["anova", "variance", "information_gain"], "k": [1, 2, 4, 8]}
KS = np.array([1, 2, 4, 8, 16, 32])


def test_on_noise_the_best_arm_is_flattered_and_the_quoted_score_is_not():
    best, quoted, recommended = [], [], 0
    for seed in range(10):
        table = lab_table(150, 30, seed=seed).assign(y=np.arange(150) % 2)
        results = run_on(table, **ARMS, validation={"folds": 5}, seed=seed)
        best.append(max(arm.metrics["roc_auc"].mean for arm in results.evaluations))
        quoted.append((results.recommendation or results.rejected).metrics["roc_auc"].mean)
        recommended += results.recommendation is not None
    assert np.mean(quoted) == pytest.approx(0.5, abs=0.035)
    assert np.mean(best) > np.mean(quoted) + 0.04
    assert recommended <= 1


@pytest.mark.parametrize("validation", [{}, {"folds": 7, "repeats": 2}, {"holdout": 0.3}])
def test_no_evidence_for_a_pick_has_seen_the_patients_that_test_it(validation):
    table = lab_table().assign(patient_id=np.arange(600) // 3)
    scheme = experiment_on(table, validation=validation).study.scheme
    assert scheme.basis == "nested"
    for trial in scheme.trials:
        tested = set(table.patient_id[trial.split.test])
        assert len(trial.evidence) >= 4
        for split, part in trial.evidence:
            scored = np.flatnonzero(split.test)[() if split.parts is None else split.parts == part]
            assert tested.isdisjoint({*table.patient_id[split.train], *table.patient_id[scored]})


def picks_of(experiment):
    outputs = {}
    for step in experiment.steps:
        outputs[step.key] = experiment.run_step(step.key, dict(outputs))
    return Outputs(outputs.values()).picks


def test_a_fold_s_own_rows_have_no_say_in_its_pick_or_its_shrinkage():
    experiment = experiment_on(lab_table(200, 30), **ARMS, validation={"folds": 5})
    cohort, test = experiment.study.cohort, experiment.study.scheme.reporting[0].test
    values = cohort.values.copy(order="F")
    values[test] *= -3
    before = picks_of(experiment)
    after = picks_of(Experiment(experiment.study.spec, replace(cohort, values=values)))
    assert before.trials[0] == after.trials[0]
    assert before.served != after.served


def test_a_large_cohort_is_nested_only_on_request_and_scores_the_same():
    table = lab_table(3000)
    cheap, nested = (
        run_on(table, validation={"nested": on}).recommendation for on in (False, True)
    )
    assert (cheap.basis, nested.basis) == ("bias_corrected", "nested")
    assert nested.nested.roc_auc == nested.metrics["roc_auc"]
    assert cheap.metrics["roc_auc"].mean == pytest.approx(nested.nested.roc_auc.mean, abs=0.002)


def test_where_nesting_is_impossible_the_basis_says_so():
    table = lab_table().assign(hospital=np.arange(600) % 3)
    table["y"] = table.y.where((table.hospital > 0) | (table.y.cumsum() < 8), 0)
    assert experiment_on(table, validation={"group": "hospital"}).study.scheme.basis != "nested"
    with pytest.raises(InputError, match="nested needs more folds"):
        experiment_on(table, validation={"group": "hospital", "nested": True})


def test_a_split_in_time_needs_no_nesting():
    with pytest.raises(ValueError, match="remove nested"):
        run_on(lab_table(), validation={"nested": True, "time": {"column": "lab9", "cutoff": 0}})


def curve(*means, noise=0.0, seed=0):
    wobble = np.random.default_rng(seed).standard_normal((len(means), 10))
    wobble -= wobble.mean(axis=1, keepdims=True)
    return Replicated(np.array(means)[:, None] + noise * wobble, 10)


@pytest.mark.parametrize(("noise", "k"), [(0.001, 32), (0.08, 8)])
def test_a_longer_list_needs_evidence(noise, k):
    rising = curve(0.5, 0.6, 0.7, 0.8, 0.805, 0.82, noise=noise)
    assert KS[rule.length(rising, KS, 0.01)] == k


def test_a_list_shrinks_to_where_its_curve_is_flat():
    assert KS[rule.length(curve(0.7, 0.8, 0.802, 0.803, 0.8, 0.8, noise=0.002), KS, 0.01)] == 2


def test_one_unlucky_length_does_not_keep_a_list_long():
    assert KS[rule.length(curve(0.7, 0.8, 0.78, 0.8, 0.79, 0.78, noise=0.004), KS, 0.01)] == 2


@pytest.mark.parametrize(("noise", "winner"), [(0.002, 1), (0.08, 0)])
def test_the_default_procedure_is_left_only_on_evidence(noise, winner):
    means = np.array([0.5, 0.6, 0.7, 0.8, 0.8, 0.8])
    curves = [curve(*means), curve(*(means + 0.02), noise=noise)]
    assert rule.pick(curves, KS, 0.01)[0] == winner


def test_the_sounder_method_is_the_default_whatever_the_spec_s_order():
    table = lab_table(1000, 3)
    chosen = run_on(table, selectors=["variance", "forward"], k=[3]).recommendation
    assert chosen.selector == "forward"


def test_a_method_that_is_clearly_better_is_picked_and_the_reason_says_so():
    table = lab_table(1500, 4)
    table["y"] = (table.lab0 * table.lab1 + 0.3 * table.lab2 > 0).astype(int)
    chosen = run_on(table, classifiers=["logistic", "tree"], k=[4]).recommendation
    assert chosen.classifier == "tree"
    assert "clearly better than the usual one, anova with logistic" in chosen.reason


def test_the_final_model_is_shrunk_to_be_calibrated_on_new_patients():
    shrunk, raw = [], []
    tables, validation = {"new": lab_table(2000, 40, seed=100)}, {"external": "new"}
    fields = {"k": [12], **AS_SCIKIT_LEARN}
    for seed in range(12):
        results = run_on(lab_table(160, 40, seed=seed), tables, validation=validation, **fields)
        shrunk.append(results.recommendation.external["calibration_slope"].mean)
        raw.append(results.evaluations[0].external["calibration_slope"].mean)
    assert np.median(raw) < 0.8
    assert np.median(shrunk) == pytest.approx(1, abs=0.15)


def test_a_true_model_s_calibration_slope_reads_one_in_small_folds():
    slopes = []
    for seed in range(8):
        table = lab_table(200, 3, seed=seed)[["lab0"]]
        table["y"] = (np.random.default_rng(seed).random(200) < expit(2 * table.lab0 - 1.5)) * 1
        slopes.append(run_on(table).evaluations[0].metrics["calibration_slope"].mean)
    assert np.mean(slopes) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("preprocessing", [{"impute": "iterative"}, {"balance": "smote"}])
def test_no_list_draws_on_a_feature_outside_it(preprocessing):
    rng = np.random.default_rng(0)
    table = lab_table(900, 3)
    twin = (table.lab0 + rng.normal(0, 0.2, 900)).round(3)
    table["lab0"] = 50 * table.lab0.where(rng.random(900) < 0.5)
    fields = {
        "preprocessing": preprocessing,
        "reference_sets": {"own": ["lab0"]},
        **AS_SCIKIT_LEARN,
    }
    alone, beside = (
        run_on(frame, selectors=["variance"], k=[1], validation={"folds": 5}, **fields)
        for frame in (table, table.assign(twin=twin))
    )
    assert alone.evaluations[0].metrics == beside.evaluations[0].metrics
    assert alone.references[0].metrics == beside.references[0].metrics
    quoted = beside.recommendation.metrics["roc_auc"].mean
    assert quoted == pytest.approx(auc_at(beside, "variance", "logistic", 1), abs=1e-5)


def test_a_long_sweep_under_chained_imputation_shares_preparations_and_says_so():
    table = lab_table(300, 24)
    table["lab1"] = table.lab1.mask(table.index % 3 == 0)
    fields = {"preprocessing": {"impute": "iterative"}, "validation": {"holdout": 0.3, "folds": 5}}
    dense, few = (run_on(table, k=k, **fields) for k in ("all", [2, 24]))
    assert any("neighbouring lists" in said for said in dense.approximations)
    assert auc_at(dense, "anova", "logistic", 2) == auc_at(few, "anova", "logistic", 2)


def test_the_additive_model_that_is_served_is_the_one_on_the_curve():
    tables, validation = {"new": lab_table(seed=9)}, {"folds": 5, "external": "new"}
    results = run_on(lab_table(300), tables, classifiers=["additive"], k=[4], validation=validation)
    served, swept = results.recommendation.external, results.evaluations[0].external
    assert served["roc_auc"].mean == pytest.approx(swept["roc_auc"].mean, abs=1e-4)


def test_one_patient_s_gap_gets_no_flag():
    table = lab_table()
    table.loc[table.index[table.y == 1][:2], "lab0"] = np.nan
    chosen = run_on(table, classifiers=["additive"], k=[3]).recommendation
    (term,) = (term for term in chosen.equation.terms if term.feature == "lab0")
    at_median = np.interp(
        table.lab0.median(), *zip(*((x, y[0]) for x, y in term.knots), strict=True)
    )
    assert term.not_recorded[0] == pytest.approx(at_median, abs=0.03)


def test_the_answer_without_a_doubtful_feature_is_that_of_excluding_it():
    table = lab_table(1500)
    table["late"] = (table.y + np.random.default_rng(0).normal(0, 0.9, 1500)).round(2)
    experiment = experiment_on(table, k=[3])
    doubt = Notice(code="doubtful_timing", feature="late", message="When is it recorded?")
    cohort = replace(experiment.study.cohort, warnings=[doubt])
    without = run_locally(Experiment(experiment.study.spec, cohort)).recommendation.without_doubtful
    excluded = run_on(table, k=[3], exclude=["late"]).recommendation
    assert (without.left_out, set(without.features)) == (["late"], set(CAUSES))
    assert without.score.mean == pytest.approx(excluded.metrics["roc_auc"].mean, abs=1e-5)


@pytest.mark.parametrize(("given", "adds"), [(CAUSES, False), (CAUSES[1:], True)])
def test_a_list_that_adds_nothing_to_the_given_features_says_so(given, adds):
    found = run_on(lab_table(600, 12), always_include=given)
    assert found.recommendation.metrics["roc_auc"].low > 0.6
    assert ("nothing_added" not in {warning.code for warning in found.warnings}) == adds
