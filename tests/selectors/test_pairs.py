"""Features that matter only together: found by `forward`, and used and saved by `additive`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from featpick.services.cohort.cohort import Grouping
from featpick.services.fitting.additive.pairs import pairs_of
from featpick.services.models.additive import Additive
from featpick.services.outcomes.continuous import Continuous
from featpick.services.outcomes.survival import Survival
from tests.experiments import run_on
from tests.folds import cohort_of, fold_of, training_of
from tests.selectors.ranking import outcome_of, rank


def outcome(kind, signal, rng):
    if kind == "survival":
        onset, lost = rng.exponential([np.exp(-signal), np.ones(len(signal))])
        return Survival(np.minimum(onset, lost), (onset < lost) * 1, 1.0)
    if kind == "continuous":
        return Continuous(signal + rng.standard_normal(len(signal)))
    return outcome_of(signal, rng, classes=kind)


def found(cohort, **spec):
    return [set(pair.features) for pair in pairs_of(training_of(cohort, **spec), True, "cpu")]


def together(kind=2, rows=1500):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 20))
    return cohort_of(x, outcome(kind, 1.2 * x[:, 0] + 0.2 * x[:, 1] + x[:, 7] * x[:, 13], rng))


@pytest.mark.parametrize("kind", [2, 3, "continuous", "survival"])
def test_forward_ranks_a_pair_ahead_of_a_weak_cause(kind):
    cohort = together(kind)
    training = training_of(cohort)
    ranking = rank("forward", cohort, training)
    assert set(ranking.order[:3]) == {0, 7, 13}
    assert [notice.code for notice in ranking.warnings] == ["pair"]
    assert set(rank("forward", cohort, training, pairs=False).order[:3]) != {0, 7, 13}


def test_levels_flags_codes_and_fixed_features_form_pairs():
    rng = np.random.default_rng(0)
    x, codes = rng.standard_normal((3000, 6)), rng.random((3000, 5)) < 0.4
    x[:, 0], x[:, 2] = rng.integers(3, size=3000), 1 + (x[:, 2] > 0)
    y = outcome_of(2 * (x[:, 0] == 1) * x[:, 1] + 2 * ((x[:, 2] == 2) ^ codes[:, 3]), rng)
    cohort = cohort_of(x, y, categorical=[0], codes=codes)
    assert sorted(map(sorted, found(cohort, always_include=["x0002"]))) == [[0, 1], [2, 9]]
    training = training_of(cohort, always_include=["x0002"])
    assert set(rank("forward", cohort, training).order[:3]) == {0, 1, 9}


def test_the_gain_is_near_the_likelihood_ratio_of_scikit_learns_fits():
    rng = np.random.default_rng(0)
    x = (rng.random((3000, 4)) < 0.4) * 1.0
    y = rng.random(3000) < expit(x[:, 0] - x[:, 1] + 1.2 * x[:, 0] * x[:, 1])
    (pair,) = pairs_of(training_of(cohort_of(x, y)), True, "cpu")
    losses = [
        log_loss(y, LogisticRegression(C=1e6).fit(own, y).predict_proba(own), normalize=False)
        for own in (x, np.column_stack([x, x[:, 0] * x[:, 1]]))
    ]
    assert pair.gain + 1 == pytest.approx(2 * (losses[0] - losses[1]), rel=0.1)
    assert chi2.sf(pair.gain, 1) < 1e-6


@pytest.mark.parametrize("kind", [2, "continuous", "survival"])
def test_curved_effects_of_related_features_and_repeated_rows_make_no_pair(kind):
    fired = 0
    for seed in range(20):
        rng, patients = np.random.default_rng(seed), np.arange(900) // (1 + 5 * (seed % 2))
        x = rng.standard_normal((900, 10)) + rng.standard_normal((900, 1))
        cohort = cohort_of(x, outcome(kind, 0.5 * x[:, 0] + 0.3 * x[:, 1] ** 2, rng))
        repeated = cohort.outcome.take(patients)
        fired += len(found(cohort_of(x[patients], repeated, patients=Grouping("id", patients))))
    assert fired <= 1


def test_a_prefix_uses_the_product_only_once_it_holds_both():
    training, test = fold_of(together(rows=3000))
    order, sizes = np.array([7, 0, 13, 1]), np.arange(1, 5)
    paired, plain = (
        Additive(pairs=pairs).fit(training, order, sizes, "cpu").score(test)[:, 0]
        for pairs in (True, False)
    )
    np.testing.assert_allclose(paired[:2], plain[:2], atol=2e-3)
    aucs = [roc_auc_score(test.classes.labels, own[2]) for own in (paired, plain)]
    assert aucs[0] > aucs[1] + 0.05


def test_an_experiment_recommends_the_pair_and_scores_the_model_that_uses_it():
    cohort = together()
    table = pd.DataFrame(cohort.values, columns=cohort.names).assign(y=cohort.classes.labels)
    methods = {"selectors": ["forward"], "classifiers": ["additive"], "k": [1, 3, 5]}
    results = run_on(table, validation={"holdout": 0.3}, **methods)
    assert set(results.recommendation.features) == {"x0000", "x0007", "x0013"}
    assert results.recommendation.metrics["roc_auc"].mean > 0.78
    assert any("depends on" in notice.message for notice in results.warnings)
