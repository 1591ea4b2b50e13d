from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LogisticRegression

from featpick.services.common.errors import InputError
from featpick.services.fitting import shrinkage
from featpick.services.fitting.linear import LinearRidge
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.sections import Method
from tests import hard_cohorts
from tests.folds import cohort_of, fold_of, training_of
from tests.hard_cohorts import draw, fit, matrix, rank

CONVERGED = LogisticRegression(solver="newton-cholesky", tol=1e-10)


@pytest.mark.parametrize("step", [None, 3, 0.2])
@pytest.mark.parametrize(
    "cohort",
    [
        hard_cohorts.correlated(n=3000, p=60),
        hard_cohorts.correlated(classes=4),
        hard_cohorts.correlated(n=60, p=50),
        hard_cohorts.separable(),
    ],
    ids=["binary", "four classes", "more columns than rows", "separable"],
)
def test_the_order_is_scikit_learns(cohort, step):
    training = training_of(cohort)
    order = rank("rfe", cohort, training, step=step, penalty=1).order
    reference = RFE(CONVERGED, n_features_to_select=1, step=step or 1)
    reference.fit(matrix(training, training.candidates), training.classes.labels)
    assert (np.diff(reference.ranking_[order]) >= 0).all()


def test_a_category_goes_whole_and_fixed_features_stay():
    cohort = hard_cohorts.mixed(n_codes=8)
    training = training_of(cohort, always_include=["x0001"], preprocessing={"balance": "weights"})
    ranking = rank("rfe", cohort, training, penalty=1)
    for size in range(1, len(ranking.order) + 1):
        features = np.append(training.fixed, ranking.order[:size])
        model = CONVERGED.fit(matrix(training, features), training.classes.labels, training.weights)
        blocks = np.split(model.coef_[0], training.layout.widths[features].cumsum()[:-1])[1:]
        importances = [np.sqrt(np.mean(block**2)) for block in blocks]
        assert np.argmin(importances) == size - 1
        assert ranking.scores[size - 1] == pytest.approx(importances[-1], rel=1e-2)


@pytest.mark.parametrize(
    "cohort", [hard_cohorts.correlated(), hard_cohorts.mixed(classes=3)], ids=["dense", "codes"]
)
def test_a_sweep_of_its_ranking_reuses_its_fits(cohort, monkeypatch):
    training, test = fold_of(cohort, always_include=["x0001"])
    order = np.append(training.fixed, rank("rfe", cohort, training, penalty=1).order)
    sizes = range(2, len(order) + 1)
    afresh = fit("logistic", replace(training), order, sizes, penalty=1).score(test)
    monkeypatch.delattr(shrinkage, "fit_prefixes")
    assert fit("logistic", training, order, sizes, penalty=1).score(test) == pytest.approx(
        afresh, abs=5e-3
    )


def test_rare_flags_are_weighed_precisely_in_a_large_cohort():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(30_000, 3)), rng.random((30_000, 6)) < 5e-4])
    y = draw(x[:, :3] + 8 * x[:, 3:6], rng)
    training = training_of(cohort_of(x, y), preprocessing={"min_count": None})
    ranking = rank("rfe", cohort_of(x, y), training, penalty=1)
    for size in range(1, 10):
        model = CONVERGED.fit(matrix(training, ranking.order[:size]), training.classes.labels)
        assert ranking.scores[size - 1] == pytest.approx(
            np.linalg.norm(model.coef_[:, -1]), rel=0.02
        )


def test_by_default_it_keeps_the_penalties_of_the_model_with_all_features():
    cohort = hard_cohorts.mixed(n_codes=8)
    training = training_of(cohort)
    ranking, ridge = rank("rfe", cohort, training), LinearRidge()
    for size in range(1, len(ranking.order) + 1):
        features = ranking.order[:size]
        columns = ridge.columns(training, features)
        roots = np.sqrt(ridge.problem(training, columns, len(ranking.order), "cpu").penalties[1:])
        model = CONVERGED.fit(matrix(training, features) / roots, training.classes.labels)
        blocks = np.split(model.coef_[0] / roots, columns.widths.cumsum()[:-1])
        assert np.argmin([np.mean(block**2) for block in blocks]) == size - 1


def test_codes_that_a_few_patients_have_by_chance_do_not_lead():
    cohort = hard_cohorts.rare_codes()
    training = training_of(cohort)
    causes = set(range(1, 7))
    assert causes <= set(rank("rfe", cohort, training).order[:8])


def test_a_wide_table_is_halved_first_and_says_so():
    cohort = hard_cohorts.wide()
    ranking = rank("rfe", cohort, training_of(cohort))
    assert {0, 7} <= set(ranking.order[:10])
    assert "half" in ranking.approximations[0]


@pytest.mark.parametrize("step", [0, -1, 1.5, "all"])
def test_a_senseless_step_is_refused(step):
    with pytest.raises(InputError, match=r"rfe\.step"):
        selector_for(Method(name="rfe", step=step))


@pytest.mark.parametrize(("classes", "scoring"), [(2, "roc_auc"), (3, "roc_auc_ovr")])
@pytest.mark.parametrize("step", [1, 4])
def test_rfecv_scores_and_size_are_scikit_learns(classes, scoring, step):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 12))
    cohort = cohort_of(x, draw(x[:, :4] @ rng.normal(size=(4, classes)), rng))
    training = training_of(cohort)
    ranking = rank("rfecv", cohort, training, step=step, penalty=1)
    rows = np.arange(len(training))
    splits = [(np.delete(rows, fold), rows[fold]) for fold in training.inner_folds]
    reference = RFECV(CONVERGED, step=step, cv=splits, scoring=scoring)
    results = reference.fit(
        matrix(training, training.candidates), training.classes.labels
    ).cv_results_

    assert (
        ranking.order.tolist() == rank("rfe", cohort, training, step=step, penalty=1).order.tolist()
    )
    scores = ranking.scores[results["n_features"] - 1]
    assert scores == pytest.approx(results["mean_test_score"], abs=1e-4)
    assert f"first {reference.n_features_} features" in ranking.warnings[0].message
