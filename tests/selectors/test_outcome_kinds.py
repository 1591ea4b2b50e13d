"""Selectors on continuous outcomes and times to an event, against formulas and known truths."""

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import RFE, f_regression, r_regression
from sklearn.linear_model import Ridge, lars_path

from featpick.services.common.errors import InputError
from featpick.services.outcomes.continuous import Continuous
from featpick.services.outcomes.survival import Survival
from featpick.services.selectors.registry import SELECTORS, selector_for
from featpick.services.spec.sections import Method
from tests.folds import cohort_of, training_of
from tests.outcomes import truths
from tests.selectors.ranking import matrix_of, rank, scores_by_feature

OUTCOMES = {
    "continuous": truths.continuous,
    "skewed": lambda x: truths.continuous(x, skewed=True),
    "survival": lambda x: truths.survival(x, tied=True),
}


def prepared(outcome_of, rows=1500):
    """Column 6 is a category and column 7 a flag; neither matters."""
    x = truths.features(rows)
    x[:, 6], x[:, 7] = np.digitize(x[:, 6], [-1, 0, 1]), x[:, 7] > 0.5
    cohort = cohort_of(x, outcome_of(x), categorical=[6], codes=x[:, [4, 5]] > 1)
    return cohort, training_of(cohort)


@pytest.mark.parametrize("case", OUTCOMES)
@pytest.mark.parametrize("name", SELECTORS)
def test_a_selector_finds_the_causes_or_says_why_it_cannot(name, case):
    selector, (cohort, training) = selector_for(Method(name=name)), prepared(OUTCOMES[case])
    if cohort.outcome.kind not in selector.outcomes:
        with pytest.raises(InputError, match=r"does not suit .* because"):
            selector.check_outcome(cohort.outcome.kind)
    elif not selector.uses_torch:
        selector.check_outcome(cohort.outcome.kind)
        order = rank(name, cohort, training).order
        assert sorted(order) == list(range(len(order)))
        assert not selector.uses_outcome or set(order[:3]) == {0, 1, 2}


@pytest.mark.parametrize(
    "method", [{"name": "lasso", "loss": "logistic"}, {"name": "consensus", "members": ["rfecv"]}]
)
def test_options_that_need_classes_are_refused(method):
    with pytest.raises(InputError, match=r"needs classes|ROC AUC"):
        selector_for(Method(**method)).check_outcome("continuous")


def test_a_continuous_outcome_gets_the_usual_f_tests_and_correlations():
    cohort, training = prepared(truths.continuous)
    x, y = matrix_of(training), training.outcome.values
    single = training.layout.starts[[0, 1, 2, 3, 4, 5, 7, 8, 9]]
    scores = scores_by_feature(rank("anova", cohort, training))
    assert np.delete(scores, 6) == pytest.approx(f_regression(x[:, single], y)[0], rel=1e-4)
    by_level = stats.f_oneway(*(y[training.levels(6) == level] for level in range(4)))
    assert stats.f.sf(scores[6], 1, len(y) - 2) == pytest.approx(by_level.pvalue, rel=1e-4)
    scores = np.delete(scores_by_feature(rank("correlation", cohort, training)), 6)
    assert scores == pytest.approx(np.abs(r_regression(x[:, single], y)), rel=1e-4)


def test_a_continuous_outcome_gets_scikit_learns_lasso_and_rfe_orders():
    x = truths.features(400) + truths.features(400, 1, seed=5)
    cohort = cohort_of(x, truths.continuous(x))
    training = training_of(cohort)
    x, y = matrix_of(training), training.outcome.standardised
    assert rank("lasso", cohort, training).order[:5].tolist() == lars_path(x, y)[1][:5]
    eliminated = RFE(Ridge(1), n_features_to_select=1).fit(x, y).ranking_
    assert rank("rfe", cohort, training).order.tolist() == np.argsort(eliminated).tolist()


def test_a_flag_gets_the_log_rank_statistic_and_its_information():
    x = (truths.features(1500) > 0.3) * 1.0
    cohort = cohort_of(x[:, :1], truths.survival(x), codes=x[:, 1:3])
    training = training_of(cohort)
    times, events = training.outcome.times, training.outcome.events
    ranking, information = (rank(n, cohort, training) for n in ("anova", "mutual_information"))
    for feature in range(3):
        groups = [training.levels(feature) == level for level in (0, 1)]
        data = [stats.CensoredData.right_censored(times[g], ~events[g]) for g in groups]
        exact = stats.logrank(*data).statistic ** 2
        assert 0.9 * exact < scores_by_feature(ranking)[feature] <= exact
        deviance = 2 * len(times) * scores_by_feature(information)[feature] + 1
        assert deviance == pytest.approx(exact, rel=0.15)
    assert "log-rank" in ranking.approximations[0]


@pytest.mark.parametrize("name", SELECTORS)
def test_a_feature_that_only_shortens_follow_up_is_not_taken_for_a_cause(name):
    selector = selector_for(Method(name=name))
    if "survival" not in selector.outcomes or not selector.uses_outcome:
        return
    rng, x = np.random.default_rng(0), truths.features(2000, 4)
    onset, lost = rng.exponential(np.exp([-0.35 * x[:, 1], -1.5 * x[:, 0]]))
    cohort = cohort_of(x, Survival(np.minimum(onset, lost), (onset < lost) * 1, 1.0))
    assert rank(name, cohort, training_of(cohort)).order[0] == 1


def test_forward_measures_gains_against_the_noise_that_is_left():
    """The first column explains 98%, and the third's gain is its F statistic given the first."""
    rng, x = np.random.default_rng(0), (truths.features(2000, 6) > 0) * 1.0
    cohort = cohort_of(x, Continuous(14 * x[:, 0] + 0.5 * x[:, 2] + rng.normal(size=2000)))
    ranking = rank("forward", cohort, training_of(cohort))
    left = cohort.outcome.values - 14 * x[:, 0]
    assert ranking.order[:2].tolist() == [0, 2]
    assert ranking.scores[1] == pytest.approx(f_regression(x[:, [2]], left)[0][0], rel=0.2)
