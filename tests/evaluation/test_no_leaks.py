"""Nothing that is tested on has any say in what is fitted or chosen."""

from dataclasses import replace

import numpy as np
import pytest

from featpick.services.evaluation.folds.step_outputs import Outputs
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.selectors.registry import SELECTORS
from tests.experiments import codes_of, experiment_on, lab_table, run_on


def first_fold(experiment):
    outputs = {}
    for step in experiment.steps:
        if step.key.split(".")[0] == "fold1":
            outputs[step.key] = experiment.run_step(step.key, dict(outputs))
    return Outputs(outputs.values()).splits["fold1"]


@pytest.mark.parametrize(
    "preprocessing", [{}, {"impute": "iterative", "balance": "smote", "max_correlation": 0.9}]
)
def test_changing_a_fold_s_test_rows_leaves_its_rankings_unchanged(preprocessing):
    rng = np.random.default_rng(1)
    table = lab_table(300, 6)
    table = table.assign(
        lab4=table.lab4.mask(rng.random(300) < 0.3),
        ward=rng.choice(list("abc"), 300),
        flag=rng.integers(2, size=300),
    )
    original = experiment_on(table, selectors=list(SELECTORS), k=[3], preprocessing=preprocessing)
    cohort, test = original.study.cohort, original.study.scheme.reporting[0].test
    values = cohort.values.copy(order="F")
    values[test] = 1e6 * cohort.classes.labels[test, None]
    values[np.ix_(test, list(cohort.levels))] = np.nan
    before = first_fold(original)
    after = first_fold(Experiment(original.study.spec, replace(cohort, values=values)))
    assert len(before.rankings) == len(SELECTORS)
    for s, ranking in before.rankings.items():
        assert ranking.model_dump_json() == after.rankings[s].model_dump_json(), list(SELECTORS)[s]
    scores = [fold.classifiers[0].sweeps[1]["test"].whole.values for fold in (before, after)]
    assert scores[0][0, 0, 0] != scores[1][0, 0, 0]


def test_wide_pure_noise_scores_about_one_half():
    aucs = []
    for seed in range(3):
        noise = lab_table(300, 1000, seed=seed)
        noise["y"] = np.random.default_rng(seed).permutation(noise.y)
        fields = {"k": [1, 5, 20], "reference_sets": {"list": ["lab7", "lab8"]}}
        results = run_on(noise, selectors=["anova", "lasso"], **fields)
        aucs += [evaluation.metrics["roc_auc"].mean for evaluation in results.evaluations]
        assert all(c.smallest_k_beating == {"list": None} for c in results.comparisons)
        assert "no_signal" in codes_of(results.warnings)
        assert results.recommendation is None
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)


def test_external_rows_change_nothing_but_the_external_metrics():
    table, other = lab_table(), lab_table(400, seed=5)
    fields = {"k": [1, 2, 3, 6], "validation": {"external": "other"}}
    honest = run_on(table, {"other": other}, **fields)
    flipped = run_on(table, {"other": other.assign(y=1 - other.y)}, **fields)
    assert honest.rankings == flipped.rankings
    assert honest.recommendation.features == flipped.recommendation.features
    assert honest.recommendation.metrics == flipped.recommendation.metrics
    auc = honest.recommendation.external["roc_auc"]
    assert 0.7 < auc.low < auc.mean < auc.high
    assert flipped.recommendation.external["roc_auc"].mean == pytest.approx(1 - auc.mean, abs=1e-5)


def test_rows_after_the_cutoff_have_no_say_in_the_recommendation():
    table = lab_table(900).assign(year=np.repeat([2020, 2021, 2022], 300))
    fields = {"k": [1, 2, 3, 6], "validation": {"time": {"column": "year", "cutoff": 2022}}}
    honest = run_on(table, **fields)
    shifted = run_on(
        table.assign(y=table.y.where(table.year < 2022, table.lab9 > 0.5) * 1), **fields
    )
    assert honest.rankings == shifted.rankings
    assert honest.recommendation.features == shifted.recommendation.features
    assert honest.recommendation.basis == "later_rows"
    assert "not_confirmed" in codes_of(shifted.warnings) - codes_of(honest.warnings)
    assert honest.recommendation.stability is None
    assert (honest.validation.interval, honest.validation.test_rows) == ("bootstrap", 300)
    assert shifted.recommendation.metrics["roc_auc"].mean < 0.6
    assert honest.recommendation.metrics["roc_auc"].mean > 0.75
