import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from featpick.services.evaluation.running.local import run_locally
from tests.experiments import AS_SCIKIT_LEARN, CAUSES, experiment_on, lab_table, run_on

UNCLIPPED = {"preprocessing": {"clip": None}}


def risks_by(equation, table):
    """The equation, applied as its documentation says."""
    totals = np.tile(equation.intercept, (len(table), 1))
    for term in equation.terms:
        for row, cell in enumerate(table[term.feature]):
            if cell != cell:
                totals[row] += term.not_recorded
            elif term.knots:
                values, points = zip(*term.knots, strict=True)
                totals[row] += [np.interp(cell, values, own) for own in np.transpose(points)]
            else:
                totals[row] += term.levels.get(str(cell), term.other)
    return softmax(totals, axis=1) if totals.shape[1] > 1 else 1 / (1 + np.exp(-totals))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_equation_gives_the_risks_of_scikit_learn_s_model(classes):
    table = lab_table(3000, classes=classes).assign(ward=np.arange(3000) % 7 % 3)
    table["lab1"] = table.lab1.where(table.lab5 < 1)
    chosen = run_on(
        table, k=[3], always_include=["ward"], categorical=["ward"], **UNCLIPPED, **AS_SCIKIT_LEARN
    )
    x = np.column_stack([table[CAUSES].fillna(table.lab1.median()), np.eye(3)[table.ward]])
    x = StandardScaler().fit_transform(x)
    expected = LogisticRegression(tol=1e-8).fit(x, table.y).predict_proba(x)
    equation = chosen.recommendation.equation
    errors = np.abs(risks_by(equation, table) - expected[:, -len(equation.outcomes) :])
    assert [term.feature for term in equation.terms] == [*CAUSES, "ward"]
    assert np.median(errors) < 0.0005
    assert errors.mean() == pytest.approx(equation.risk_error, abs=0.0005)


def test_a_model_of_interactions_is_given_no_equation():
    table = lab_table(2000, labs=4)
    table["y"] = (table.lab0 * table.lab1 > 0.3).astype(int)
    chosen = run_on(table, k=[4], classifiers=["tree"], validation={"holdout": 0.3}).recommendation
    assert chosen.metrics["roc_auc"].mean > 0.8
    assert chosen.equation is None


def test_a_rare_outcome_s_small_risks_do_not_pass_interactions_off_as_a_sum():
    table = lab_table(20_000, labs=3)
    risk = np.where(table.lab0 * table.lab1 > 1.5, 0.06, 0.001)
    table["y"] = (np.random.default_rng(1).random(len(table)) < risk).astype(int)
    chosen = run_on(table, k=[3], classifiers=["tree"], validation={"holdout": 0.3}).recommendation
    assert chosen.metrics["roc_auc"].mean > 0.7
    assert chosen.equation is None


@pytest.mark.parametrize(("classifier", "bent"), [("logistic", False), ("additive", True)])
def test_only_a_bend_adds_to_a_term_s_two_knots(classifier, bent):
    table = lab_table(2000)
    table["lab0"] = np.exp(table.lab0)
    found = run_on(table, k=[1], classifiers=[classifier], **UNCLIPPED)
    assert (len(found.recommendation.equation.terms[0].knots) > 2) == bent


def test_a_flag_s_points_are_those_of_its_own_two_values():
    table, rows = lab_table(2000), np.arange(2000)
    table = table.assign(batch=1_000_001 + rows % 2, rare=(table.y.cumsum() <= 8) * table.y)
    found = run_on(table, k=[3], always_include=["batch", "rare"], **UNCLIPPED, **AS_SCIKIT_LEARN)
    x = table[[*CAUSES, "batch", "rare"]]
    model = LogisticRegression(tol=1e-8).fit(StandardScaler().fit_transform(x), table.y)
    *_, batch_slope, rare_slope = model.coef_[0] / x.std(ddof=0)
    *_, batch, rare = found.recommendation.equation.terms
    step = batch.levels["1000002"][0] - batch.levels["1000001"][0]
    assert (step, batch.other) == (pytest.approx(batch_slope, abs=0.01), None)
    assert list(rare.levels) == ["0"]
    assert rare.other[0] - rare.levels["0"][0] == pytest.approx(rare_slope, rel=0.05)


def test_values_that_differ_only_in_their_fourth_digit_keep_their_effect():
    table = lab_table(2000)
    table["lab0"] = (2015 + 2 * table.lab0).round()
    effect = run_on(table, k=[3]).recommendation.details[0].effect
    values, log_odds = zip(*((point.value, point.log_odds["1"]) for point in effect), strict=True)
    assert np.polyfit(values, log_odds, 1)[0] == pytest.approx(0.6, abs=0.1)


def test_each_class_is_measured_as_scikit_learn_does():
    table = lab_table(2000, classes=3)
    validation = {"holdout": 0.3, "nested": True}
    experiment = experiment_on(table, k=[3], validation=validation, **UNCLIPPED)
    chosen = run_locally(experiment, threads=1).recommendation
    by_class = chosen.by_class
    assert chosen.shrinkage_factor == 1  # so the model is scikit-learn's
    split = experiment.study.scheme.reporting[0]
    x = StandardScaler().fit(table[CAUSES][split.train]).transform(table[CAUSES])
    model = LogisticRegression(tol=1e-8).fit(x[split.train], table.y[split.train])
    risks, y = model.predict_proba(x[split.test]), table.y[split.test]
    for c in range(3):
        found = {name: estimate.mean for name, estimate in by_class[str(c)].items()}
        called = risks.argmax(axis=1) == c
        assert found["roc_auc"] == pytest.approx(roc_auc_score(y == c, risks[:, c]), abs=2e-3)
        assert found["sensitivity"] == pytest.approx(recall_score(y == c, called), abs=0.01)
        assert found["precision"] == pytest.approx(precision_score(y == c, called), abs=0.01)
        assert found["train_accuracy"] is None
