import gc
import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from featpick.services.common.errors import InputError, LimitError
from featpick.services.evaluation.running.local import run_locally
from featpick.services.metrics.catalogue import OF_CLASSES
from featpick.services.preparation.recipe import prepare
from featpick.services.preparation.rows import Training
from featpick.services.spec.fields import DEFAULT_SELECTORS
from tests.experiments import (
    AS_SCIKIT_LEARN,
    CAUSES,
    auc_at,
    codes_of,
    experiment_on,
    lab_table,
    run_on,
)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    table = lab_table(3000)
    return table.assign(
        twin=(table.lab0 + rng.normal(0, 0.8, 3000)).round(3),
        ward=rng.choice(["a", "b", "c"], 3000, p=[0.6, 0.39, 0.01]),
        seldom=table.lab9.where(rng.random(3000) < 0.1) + 1,
    )


@pytest.fixture(scope="module")
def results(table):
    return run_on(
        table,
        selectors=["forward", "variance", "pca"],
        classifiers=["logistic", "additive"],
        reference_sets={"weak": ["lab2", "lab5"], "true": CAUSES},
        subgroups=["ward"],
        panels={"pair": {"features": ["lab8", "lab9"], "cost": 1}},
    )


def test_the_recommendation_is_the_true_causes(results):
    recommendation = results.recommendation
    assert (recommendation.selector, recommendation.features) == ("forward", CAUSES)
    assert (recommendation.measurements, recommendation.cost) == (3, 3)
    assert (recommendation.basis, recommendation.selection_biased) == ("bias_corrected", False)
    assert list(recommendation.metrics) == [metric.name for metric in OF_CLASSES]


def test_a_weak_list_is_beaten_and_the_true_list_never_is(results):
    forward = results.comparisons[0]
    assert forward.smallest_k_beating == {"weak": 1, "true": None}
    assert forward.smallest_k_near_all == 3
    assert forward.stability == 1
    confirmed = {c.reference: c.confirmed for c in results.recommendation.contrasts}
    assert confirmed == {"weak": True, "true": False, "all_features": True}


def test_components_need_every_feature_and_win_nothing(results):
    assert {e.inputs_required for e in results.evaluations if e.selector == "pca"} == {12}
    assert results.comparisons[-1].smallest_k_beating == {"weak": None, "true": None}
    assert "pca" not in {point.selector for point in results.frontier}


def test_a_feature_s_effect_and_substitute_follow_the_truth(results):
    lab0 = results.recommendation.details[0]
    values, log_odds = zip(*((p.value, p.log_odds["1"]) for p in lab0.effect), strict=True)
    assert np.polyfit(values, log_odds, 1)[0] == pytest.approx(1.2, abs=0.15)
    assert [s.feature for s in lab0.substitutes] == ["twin"]
    assert lab0.substitutes[0].correlation == pytest.approx(1 / np.hypot(1, 0.8), abs=0.03)


def test_a_rarely_recorded_feature_is_listed_and_ranked_last(results):
    assert [(e.feature, e.kind) for e in results.excluded] == [("seldom", "rarely_recorded")]
    last = results.rankings["forward"][-1]
    assert (last.feature, last.rank, last.score) == ("seldom", 13, None)


def test_curves_agree_with_the_metrics(results):
    curves = results.curves[0]
    false, true = np.transpose(curves.roc)
    auc = results.recommendation.metrics["roc_auc"].mean
    assert np.trapezoid(true, false) == pytest.approx(auc, abs=0.005)
    np.testing.assert_allclose(*np.transpose(curves.calibration), atol=0.07)
    assert all(benefit <= curves.prevalence for _, benefit in curves.net_benefit)


def test_no_step_of_a_curve_is_a_small_count(results):
    sizes = list(results.dataset.classes.values())
    for curves in results.curves:
        steps = (np.diff(curves.roc, axis=0) * sizes).round()
        assert not ((steps > 0) & (steps < 11)).any()


def test_a_small_subgroup_count_is_hidden_with_its_complement(table, results):
    assert 0 < table[table.ward == "c"].y.sum() < 11
    a, b, c = results.subgroups
    assert (a.events, b.events, c.events) == (table[table.ward == "a"].y.sum(), None, None)
    assert a.roc_auc.low < results.recommendation.metrics["roc_auc"].mean < a.roc_auc.high
    assert c.roc_auc is None


def test_the_frontier_rises_with_cost(results):
    steps = np.diff([(point.cost, point.roc_auc) for point in results.frontier], axis=0)
    assert len(steps) > 1
    assert (steps > 0).all()


def test_running_the_results_own_spec_gives_the_same_numbers(table, results):
    spec = json.loads(results.model_dump_json())["spec"]
    assert run_locally(experiment_on(table, **spec), threads=2) == results


@pytest.mark.parametrize("classes", [2, 3])
def test_the_sweep_matches_scikit_learn_fold_by_fold(classes):
    experiment = experiment_on(
        lab_table(1500, 6, classes), selectors=["variance"], k="all", **AS_SCIKIT_LEARN
    )
    study, expected = experiment.study, np.zeros(6)
    for split in study.scheme.reporting:
        recipe, training = prepare(study.cohort, np.flatnonzero(split.train), study.spec)
        test = recipe.apply(study.cohort, np.flatnonzero(split.test)).labelled(
            study.cohort.outcome.take(split.test)
        )
        order = np.argsort(-training.layout.scale)
        for k in range(1, 7):
            peer = LogisticRegression(tol=1e-10, max_iter=1000)
            peer.fit(training.dense[:, order[:k]].astype(float), training.classes.labels)
            risks = peer.predict_proba(test.dense[:, order[:k]])
            risks = risks[:, 1] if classes == 2 else risks
            expected[k - 1] += roc_auc_score(test.classes.labels, risks, multi_class="ovr") / 10
    found = run_locally(experiment, threads=1)
    aucs = [auc_at(found, "variance", "logistic", k) for k in range(1, 7)]
    np.testing.assert_allclose(aucs, expected, atol=1e-4)


@pytest.mark.parametrize("balance", ["weights", "smote"])
@pytest.mark.parametrize("classes", [2, 3])
def test_balanced_fits_are_recalibrated(balance, classes):
    table = lab_table(3000, classes=classes)
    table = table[(table.y == 0) | (table.index % 4 == 0)]
    metrics = run_on(table, k=[3], preprocessing={"balance": balance}).recommendation.metrics
    assert metrics["calibration_intercept"].mean == pytest.approx(0, abs=0.08)


def test_a_panel_is_ordered_and_paid_for_once(table):
    panels = {"pair": {"features": ["lab1", "lab2"], "cost": 5}}
    found = run_on(table.drop(columns="twin"), panels=panels, k=[1, 2, 3])
    assert [(e.measurements, e.cost) for e in found.evaluations] == [(1, 1), (2, 6), (2, 6)]


def test_the_user_s_limits_bind_the_recommendation(table):
    assert run_on(table, k=[5], recommend={"max_features": 2}).recommendation.k == 2
    costs = {"lab0": 10, "twin": 10, "lab1": 10}
    assert run_on(table, costs=costs, recommend={"max_cost": 15}).recommendation.cost == 10
    nothing = run_on(table, costs=costs, recommend={"max_cost": 5})
    assert nothing.recommendation is None
    assert "nothing_within_limits" in codes_of(nothing.warnings)


def test_always_included_features_are_in_every_model_and_no_ranking(table):
    found = run_on(table, selectors=["variance", "pca"], always_include=CAUSES, k=[1])
    assert not set(CAUSES) & {ranked.feature for ranked in found.rankings["variance"]}
    assert all(e.metrics["roc_auc"].mean > 0.8 for e in found.evaluations)
    assert found.recommendation.inputs_required == 4


def test_k_is_capped_at_the_eligible_features_and_says_so(table):
    found = run_on(table, k=[2, 13, 500])
    assert [evaluation.k for evaluation in found.evaluations] == [2, 12]
    assert "k_capped" in codes_of(found.warnings)


def test_a_holdout_interval_is_as_wide_as_hanley_and_mcneil_expect(table):
    found = run_on(table, k=[1, 3], validation={"holdout": 0.3}).recommendation
    auc, events = found.metrics["roc_auc"], 0.3 * table.y.sum()
    a, others = auc.mean, 900 - events
    variance = a * (1 - a) + (events - 1) * (a / (2 - a) - a**2)
    variance += (others - 1) * (2 * a**2 / (1 + a) - a**2)
    assert auc.high - a == pytest.approx(1.96 * np.sqrt(variance / events / others), rel=0.2)
    assert found.basis == "bias_corrected"
    assert found.metrics["train_accuracy"].low is None


def test_the_auc_without_missing_flags_shows_what_ordering_a_test_gave_away():
    table = lab_table(2000)
    ordered = np.random.default_rng(0).random(2000) < np.where(table.y, 0.75, 0.3)
    table = table[["y"]].assign(lab=table.lab9.where(ordered).round())
    found = run_on(table, classifiers=["additive"]).recommendation
    assert found.metrics["roc_auc"].mean > found.roc_auc_without_missing_flags.mean + 0.04


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"selectors": ["anovva"]}, "Did you mean 'anova'"),
        ({"selectors": [{"name": "rfe", "stepp": 1}]}, "Did you mean 'step'"),
        ({"selectors": ["rfe", "rfe"]}, "give one of them a `label`"),
        ({"always_include": [f"lab{j}" for j in range(10)]}, "no column is left to rank"),
        ({"costs": {"lab0": 1}, "panels": {"p": {"features": ["lab0"]}}}, "in one place"),
    ],
)
def test_a_spec_that_cannot_run_is_refused_before_any_fit(fields, message):
    with pytest.raises(InputError, match=message):
        experiment_on(lab_table(), **fields)


def test_too_many_fits_are_refused():
    with pytest.raises(LimitError, match="model fits"):
        experiment_on(lab_table(100, 300), k="all", validation={"folds": 100, "repeats": 100})


@pytest.mark.parametrize("selector", ["forward", "consensus"])
def test_a_list_to_start_from_comes_first_whatever_the_filters_say(table, selector):
    listed = ["seldom", "lab0", "twin"]
    found = run_on(
        table[:1000],
        selectors=[{"name": selector, "start_from": "bedside"}],
        reference_sets={"bedside": listed},
        preprocessing={"max_correlation": 0.6},
        validation={"folds": 5},
        k=[3],
        **AS_SCIKIT_LEARN,
    )
    assert set(found.recommendation.features) == set(listed)
    assert not set(listed) & {exclusion.feature for exclusion in found.excluded}
    reference = found.references[0].metrics["roc_auc"].mean
    assert auc_at(found, selector, "logistic", 3) == pytest.approx(reference, abs=1e-4)
    own, listed_curves = found.curves[:2]
    np.testing.assert_allclose(own.calibration, listed_curves.calibration, atol=0.01)


def test_a_list_to_start_from_cannot_be_excluded():
    selectors = [{"name": "forward", "start_from": "b"}]
    with pytest.raises(InputError, match="puts 'lab0' first"):
        experiment_on(
            lab_table(), selectors=selectors, reference_sets={"b": ["lab0"]}, exclude=["LAB0"]
        )


def test_a_threshold_is_refused_with_three_classes():
    with pytest.raises(InputError, match="threshold needs an outcome with two classes"):
        experiment_on(lab_table(classes=3), threshold={"sensitivity": 0.9})


def test_a_single_k_needs_no_brackets():
    assert experiment_on(lab_table(), k=3).study.grid.tolist() == [3]


@pytest.mark.parametrize(
    ("labs", "penalty", "overfits"), [(10, 1, False), (200, 1, True), (200, "auto", False)]
)
def test_an_all_features_model_that_overfits_is_called_an_easy_mark(labs, penalty, overfits):
    found = run_on(
        lab_table(400, labs), k=[3], classifiers=[{"name": "logistic", "penalty": penalty}]
    )
    assert ("overfitted_reference" in codes_of(found.warnings)) == overfits


@pytest.mark.parametrize("telling", [False, True])
def test_a_feature_that_predicts_only_by_being_ordered_is_named(telling):
    table = lab_table(2000, labs=5)
    chance = np.random.default_rng(1).random((2, 2000))
    table["lab0"] = table.lab0.where(chance[0] < 0.8)
    table["lab4"] = table.lab4.where(chance[1] < 0.45 + 0.35 * telling * table.y)
    found = run_on(table, k=[5], classifiers=["additive"])
    named = [w.feature for w in found.warnings if w.code == "leans_on_missingness"]
    assert named == ["lab4"] * telling


def test_a_fold_s_rows_are_freed_when_its_step_ends():
    experiment = experiment_on(
        lab_table(300), selectors=list(DEFAULT_SELECTORS), classifiers=["additive"]
    )
    experiment.run_step("fold1", {})  # compiling makes garbage of its own
    gc.collect()
    before = sum(type(each) is Training for each in gc.get_objects())
    gc.disable()
    try:
        experiment.run_step("fold2", {})
        assert sum(type(each) is Training for each in gc.get_objects()) == before
    finally:
        gc.enable()
