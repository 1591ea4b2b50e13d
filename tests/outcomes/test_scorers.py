import numpy as np
import pytest
from scipy.special import logit
from sklearn import metrics as sk

from featpick.services.metrics.bootstrap import unweighted
from featpick.services.metrics.outcomes.survival.incidence import Incidence, risk_groups
from featpick.services.metrics.outcomes.survival.link import BaselineHazards
from featpick.services.metrics.predictions import Predictions
from featpick.services.metrics.registry import SCORERS
from featpick.services.metrics.sample_size import patients_for_continuous, patients_for_survival
from featpick.services.outcomes.survival import Survival
from tests.folds import cohort_of, training_of
from tests.outcomes import references, truths

X = truths.features(400)


def resamples(rows, count=200):
    drawn = np.random.default_rng(0).multinomial(rows, np.full(rows, 1 / rows), count)
    return np.hstack([unweighted(rows), drawn.T]).astype(np.float32)


def measured(outcome, *outputs, weights=None):
    scorer, scores = SCORERS[outcome.kind], np.array(outputs, np.float32)[None]
    weights = resamples(len(outcome), 2) if weights is None else weights
    values = scorer.values(Predictions.without_calls(scores), outcome, weights)[0]
    return {metric.name: own for metric, own in zip(scorer.metrics, values, strict=True)}


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("competing", [False, True])
def test_survival_metrics_follow_their_definitions(tied, competing):
    outcome, horizon = truths.survival(X, competing, tied), truths.HORIZON
    scores = (X[:, :2] @ [1.5, -1]).round(0 if tied else 4)
    risks = truths.true_risks(X, competing).round(2).clip(0.01, 0.99)
    found = measured(outcome, scores, logit(risks))
    times, status, events = outcome.times, outcome.status, outcome.events
    assert found["c_index"][0] == pytest.approx(references.harrell(scores, times, events))
    (slope,) = references.cox_coefficients(scores[:, None], times, events)
    assert found["calibration_slope"][0] == pytest.approx(slope, abs=2e-4)

    cases, weights = events & (times <= horizon), references.censoring_weights(outcome)
    assert (cases * weights).mean() == pytest.approx(
        references.aalen_johansen(times, status, horizon)
    )
    auc = sk.roc_auc_score(cases, risks, sample_weight=weights)
    assert found["auc_at_horizon"][0] == pytest.approx(auc, abs=1e-5)
    assert found["brier"][0] == pytest.approx(np.mean(weights * (cases - risks) ** 2), abs=1e-5)


def test_follow_up_that_ends_at_the_horizon_still_has_non_cases():
    outcome = truths.survival(X)
    cut = Survival(outcome.times.clip(max=5), outcome.status * (outcome.times <= 5), 5.0)
    outputs = X[:, 0], logit(truths.true_risks(X))
    for name in ("auc_at_horizon", "brier", "observed_expected"):
        assert measured(cut, *outputs)[name] == pytest.approx(measured(outcome, *outputs)[name])


def test_resamples_spread_as_a_full_bootstrap_does():
    outcome, weights = truths.survival(X, tied=True), resamples(len(X), 40)
    found = measured(outcome, X[:, 0], X[:, 0], weights=weights)
    drawn = [np.repeat(np.arange(len(X)), own.astype(int)) for own in weights.T[1:]]
    refitted = [measured(outcome.take(rows), X[rows, 0], X[rows, 0]) for rows in drawn]
    for name in ("c_index", "calibration_slope"):
        exact = np.array([each[name][0] for each in refitted])
        assert np.abs(found[name][1:] - exact).mean() < 0.25 * exact.std()


@pytest.mark.parametrize("competing", [False, True])
def test_true_risks_are_judged_calibrated_though_the_ill_are_censored_sooner(competing):
    x = truths.features(30_000, 3)
    outcome, risks = truths.survival(x, competing), truths.true_risks(x, competing)
    plain = Incidence.of(outcome).by(truths.HORIZON) / risks.mean()
    ours = measured(outcome, x @ truths.EFFECTS, logit(risks))["observed_expected"][0]
    assert plain < 0.96
    assert ours == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("competing", [False, True])
def test_baseline_hazards_give_each_patient_their_true_risk(competing):
    x = truths.features(30_000, 3)
    outcome = truths.survival(x, competing)
    raw = np.log(truths.hazards(x, True))[None, : 1 + competing].astype(np.float32)
    log_odds = BaselineHazards.fit(raw, outcome, 1).predictions(raw).scores[0, 1]
    assert np.abs(1 / (1 + np.exp(-log_odds)) - truths.true_risks(x, competing)).max() < 0.02


def test_incidence_is_aalen_johansens_and_its_interval_covers():
    x, covered = truths.features(300, 3) * 0, 0
    for seed in range(200):
        found = Incidence.of(truths.survival(x, True, seed=seed)).estimate(truths.HORIZON)
        covered += found.low < truths.true_risks(x, True)[0] < found.high
    assert 0.92 <= covered / 200 <= 0.985
    outcome = truths.survival(X, True, True)
    expected = references.aalen_johansen(outcome.times, outcome.status, 4)
    assert Incidence.of(outcome).by(4) == pytest.approx(expected)


def test_no_step_of_a_risk_groups_curve_holds_a_few_events():
    x = truths.features(1500, 3)
    outcome, risks = truths.survival(x), truths.true_risks(x)
    groups = risk_groups(risks, outcome)
    assert len(groups) > 1
    bounds = np.cumsum([group.rows for group in groups])[:-1]
    for group, rows in zip(groups, np.split(np.argsort(risks), bounds), strict=True):
        own = outcome.take(rows)
        steps = np.diff([np.sum(own.events & (own.times <= time)) for time, _ in group.incidence])
        assert not np.any((steps > 0) & (steps < 11))
        assert dict(group.incidence)[truths.HORIZON] == pytest.approx(group.observed.mean, abs=1e-4)


def test_only_an_effect_that_fades_fails_the_check_of_proportional_hazards():
    x, rng = truths.features(1500, 2), np.random.default_rng(3)
    early = rng.exponential(size=1500) / np.exp(x @ [0.6, 1.0])
    times = np.where(early < 0.5, early, 0.5 + rng.exponential(size=1500) / np.exp(0.6 * x[:, 0]))
    training = training_of(cohort_of(x, Survival(times, np.ones(1500, np.intp), 1.0)))
    _, fading = SCORERS["survival"].hazard_checks(training)
    assert fading.changes
    steady = SCORERS["survival"].hazard_checks(training_of(cohort_of(X, truths.survival(X))))
    assert len(steady) == X.shape[1]
    assert not any(check.changes for check in steady)


@pytest.mark.parametrize("skewed", [False, True])
def test_continuous_metrics_match_scikit_learn_alone_and_across_folds(skewed):
    outcome, scorer = truths.continuous(X, skewed), SCORERS["continuous"]
    y = outcome.values
    expected = np.float32(y.mean() * np.exp(0.05 * X[:, 0])).astype(float)
    wanted = {
        "r2": sk.r2_score(y, expected),
        "rmse": sk.root_mean_squared_error(y, expected),
        "mae": sk.mean_absolute_error(y, expected),
    }
    found = measured(outcome, expected)
    assert found["calibration_slope"][0] == pytest.approx(np.polyfit(expected, y, 1)[0], rel=1e-3)
    folds = [
        scorer.measure(
            Predictions.without_calls(expected[None, None, rows]), outcome.take(rows), unweighted(8)
        )
        for rows in np.split(np.arange(len(y)), 50)
    ]
    pooled = scorer.across(folds, 50).mean[0]
    for name, value in wanted.items():
        assert found[name][0] == pytest.approx(value)
        assert pooled[scorer.index(name)] == pytest.approx(value)


def test_sample_sizes_match_rileys_worked_example_and_fall_as_the_score_rises():
    assert patients_for_continuous(25, 0.2) == 918
    weak, strong = (patients_for_survival(20, 0.3, 0.25, c_index) for c_index in (0.65, 0.8))
    assert weak > 2 * strong > 2 * 288
