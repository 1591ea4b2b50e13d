import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import PoissonRegressor, Ridge

from featpick.services.fitting.linear import LinearRidge
from featpick.services.outcomes.classes import Classes
from tests.folds import cohort_of, training_of
from tests.outcomes import truths
from tests.outcomes.references import cox_coefficients, efron_loss

X = truths.features(500)
SIZES = np.array([1, 2, 3, 5, 8])


def prefixes(outcome, codes=None, sizes=SIZES):
    """The training rows, and each prefix's matrix and (outputs, 1 + columns) coefficients."""
    training = training_of(cohort_of(X, outcome, codes=codes))
    order = training.candidates[: sizes[-1]]
    fits = LinearRidge(1).prefixes(training, order, sizes, "cpu")
    assert fits.converged
    return training.outcome, [
        (training.take(order[:size]).astype(float), fit[:, : 1 + size])
        for size, fit in zip(sizes, fits.coefficients, strict=True)
    ]


@pytest.mark.parametrize("tied", [False, True])
def test_every_cox_prefix_maximises_efrons_likelihood(tied):
    outcome, fits = prefixes(truths.survival(X, tied=tied))
    for x, (fit,) in fits:
        expected = cox_coefficients(x, outcome.times, outcome.events, penalty=1)
        assert fit[1:] == pytest.approx(expected, abs=3e-4)
        assert abs(fit[1]) > 0.3


def test_each_cause_gets_its_own_cox_model_and_codes_stay_sparse():
    codes = sparse.random(500, 2, density=0.2, random_state=0).astype(bool)
    outcome, ((x, fit),) = prefixes(truths.survival(X, True, True), codes, np.array([10]))
    for cause, own in enumerate(fit, 1):
        expected = cox_coefficients(x, outcome.times, outcome.status == cause, penalty=1)
        assert own[1:] == pytest.approx(expected, abs=3e-4)


def test_rows_without_weight_are_as_if_absent():
    outcome, kept = truths.survival(X, tied=True), np.arange(500) % 3 > 0
    scores = X[:, 0] - X[kept & outcome.events, 0].mean()
    slopes = outcome.loss(kept * 1.0, "cpu").slopes(scores.astype("f4")[None, None])[0, 0]
    _, expected = efron_loss(scores[kept], outcome.times[kept], outcome.events[kept])
    assert slopes[kept] == pytest.approx(expected, abs=1e-5)
    assert not slopes[~kept].any()


def test_every_linear_prefix_matches_ridge():
    outcome, fits = prefixes(truths.continuous(X))
    for x, (fit,) in fits:
        ridge = Ridge(alpha=1).fit(x, outcome.values)
        assert fit[1:] * outcome.scale[1] == pytest.approx(ridge.coef_, abs=2e-3)


def test_a_skewed_outcome_matches_poisson_regression():
    outcome, fits = prefixes(truths.continuous(X, skewed=True))
    y = outcome.standardised
    for x, (fit,) in fits:
        reference = PoissonRegressor(alpha=y.var() / len(y), tol=1e-9).fit(x, y)
        assert fit == pytest.approx([reference.intercept_, *reference.coef_], abs=3e-4)


def test_scores_that_order_every_event_keep_their_exact_slopes():
    outcome = truths.survival(X)
    scores = -0.5 * np.argsort(np.argsort(outcome.times))
    scores -= scores[outcome.events].mean()
    slopes = outcome.loss(None, "cpu").slopes(scores.astype("f4")[None, None])[0, 0]
    assert slopes == pytest.approx(efron_loss(scores, outcome.times, outcome.events)[1], abs=1e-3)


def test_residuals_are_observed_less_expected():
    outcome = truths.survival(X, tied=True)
    _, gradient = efron_loss(np.zeros(500), outcome.times, outcome.events)
    assert outcome.residuals()[0] == pytest.approx(-gradient, abs=1e-5)
    number = truths.continuous(X)
    assert number.residuals()[0] == pytest.approx(number.standardised, abs=1e-5)
    labels = (X[:, 0] > 1).astype(np.intp)
    assert Classes.numbered(labels).residuals()[0] == pytest.approx(
        labels - labels.mean(), abs=1e-6
    )


@pytest.mark.parametrize("kind", [truths.survival, truths.continuous])
def test_a_model_with_more_columns_than_rows_reaches_its_optimum(kind):
    x = truths.features(90, 450)
    codes = sparse.random(90, 5, density=0.3, random_state=0).astype(bool)
    training = training_of(cohort_of(x, kind(x), codes=codes))
    order, outcome = training.candidates, training.outcome
    fits = LinearRidge(1).prefixes(training, order, np.array([len(order)]), "cpu")
    slopes, x = fits.coefficients[0, 0, 1:], training.take(order).astype(float)
    if outcome.kind == "survival":
        expected = cox_coefficients(x, outcome.times, outcome.events, penalty=1)
    else:
        expected = Ridge(alpha=1).fit(x, outcome.standardised).coef_
    assert slopes == pytest.approx(expected, abs=5e-4)
    assert np.abs(expected).max() > 0.03
