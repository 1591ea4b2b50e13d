from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from featpick.services.common.errors import InputError
from featpick.services.fitting.additive.basis import Basis
from featpick.services.fitting.additive.model import AdditiveRidge
from featpick.services.selectors import forward
from tests import hard_cohorts
from tests.folds import cohort_of, request_for, spec_of, training_of
from tests.hard_cohorts import draw, rank


def ward():
    """x0 is the strongest cause and x1 nearly its copy; x2 is U-shaped; x3 is weak; then noise."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 8))
    x[:, 1] = x[:, 0] + 0.2 * x[:, 1]
    return cohort_of(x, draw(1.6 * x[:, 0] + 0.6 * x[:, 2] ** 2 + 0.5 * x[:, 3] - 1, rng))


def diagnoses():
    cohort = hard_cohorts.diagnoses(n=3000, classes=2)
    return cohort_of(cohort.values[:, :8], cohort.classes.labels, (0, 1))


def order_of(cohort, start_from=None, **spec):
    training, request = training_of(cohort, **spec), request_for(cohort, **spec)
    return rank("forward", cohort, training, request, start_from=start_from).order.tolist()


def exact_gain(training, chosen, feature):
    """The score test written out, on a model that scikit-learn refits."""
    basis = Basis(training, np.array([*chosen, feature]))
    x, new = hard_cohorts.basis_matrix(basis, training), basis.widths[-1]
    size = min(10, len(training.candidates))
    penalties = AdditiveRidge().problem(training, basis, size, "cpu").penalties
    risk = np.full(len(x), training.classes.labels.mean())
    if chosen:
        old = x[:, 1:-new] / np.sqrt(penalties[1:-new])
        model = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(
            old, training.classes.labels
        )
        risk = expit(model.decision_function(old))
    covariance = np.linalg.inv(x.T * (risk * (1 - risk)) @ x + np.diag(penalties))[-new:, -new:]
    gradient = x[:, -new:].T @ (training.classes.labels - risk)
    return gradient @ covariance @ gradient - new + penalties[-new:] @ covariance.diagonal()


@pytest.mark.parametrize(
    "cohort",
    [ward(), hard_cohorts.mixed(n_codes=8), diagnoses()],
    ids=["numbers", "mixed", "rare levels"],
)
@pytest.mark.parametrize(("drift", "error"), [(0, 0.02), (forward._REFIT_DRIFT, 0.3)])
def test_each_step_takes_the_largest_score_test_gain(cohort, drift, error, monkeypatch):
    monkeypatch.setattr(forward, "_REFIT_DRIFT", drift)
    monkeypatch.setattr(forward, "_REFIT_PRECISION", min(forward._REFIT_PRECISION, drift))
    training = training_of(cohort)
    ranking = rank("forward", cohort, training)
    order = ranking.order.tolist()
    for step in range(6):
        gains = [exact_gain(training, order[:step], feature) for feature in order[step:]]
        assert ranking.scores[step] == pytest.approx(gains[0], rel=error / 10, abs=error)
        assert gains[0] > max(gains) - error


def test_causes_come_before_a_near_copy():
    assert order_of(ward())[:3] == [0, 2, 3]


def test_fixed_features_are_conditioned_on():
    assert set(order_of(ward(), always_include=["x0001"])[:2]) == {2, 3}


def test_start_from_adds_to_the_clinicians_list():
    order = order_of(ward(), "bedside", reference_sets={"bedside": ["x0006", "x0001"]})
    assert order[:4] == [1, 6, 2, 3]


def test_an_unknown_reference_is_named():
    spec = spec_of(reference_sets={"bedside": ["x0000"]})
    with pytest.raises(InputError, match=r"'bedsid', which is not in reference_sets. Did you mean"):
        forward.Forward(start_from="bedsid").check(spec)


def test_a_cheap_substitute_replaces_a_dear_cause():
    assert order_of(ward(), costs={"x0000": 50})[:3] == [1, 2, 3]


def test_a_panel_is_paid_for_once():
    panels = {"gas": {"features": ["x0000", "x0003"], "cost": 1}}
    assert order_of(ward(), panels=panels)[:3] == [0, 3, 2]


@pytest.mark.parametrize("rows", [4000, 60_000], ids=["chance gains", "significant but slight"])
def test_what_is_already_paid_for_must_still_earn_its_place(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 12))
    cohort = cohort_of(x, draw(x @ [1.5, 0.8, 0.5, *[0.06] * 9], rng))
    panels = {"gas": {"features": [cohort.names[0], *cohort.names[3:]], "cost": 1}}
    assert order_of(cohort, panels=panels)[:3] == [0, 1, 2]


def test_depth_does_not_change_the_top():
    cohort = hard_cohorts.correlated()
    training = training_of(cohort)
    shallow = rank("forward", cohort, training, request_for(cohort, depth=4))
    assert shallow.order[:4].tolist() == rank("forward", cohort, training).order[:4].tolist()


def test_stopping_short_of_the_depth_is_named(monkeypatch):
    monkeypatch.setattr(forward, "_MAX_STEPS", 3)
    cohort = ward()
    assert "after 3 features" in rank("forward", cohort, training_of(cohort)).approximations[-1]


@pytest.mark.parametrize("name", ["forward", "rfe", "rfecv"])
@pytest.mark.parametrize("classes", [2, 3])
class TestEveryWrapper:
    def test_the_causes_lead_whether_codes_are_sparse_or_columns(self, name, classes):
        coded, flat = (hard_cohorts.mixed(classes=classes, as_codes=flag) for flag in (True, False))
        order = rank(name, coded, training_of(coded)).order.tolist()
        assert set(order[:3]) == {0, 1, 3}
        assert rank(name, flat, training_of(flat)).order.tolist() == order

    def test_torch_tensors_give_the_same_order(self, name, classes):
        pytest.importorskip("torch")
        cohort = hard_cohorts.mixed(n_codes=8, classes=classes)
        training, request = training_of(cohort), replace(request_for(cohort), device="cpu:0")
        on_torch = rank(name, cohort, training, request)
        assert on_torch.order.tolist() == rank(name, cohort, training).order.tolist()

    def test_of_identical_features_the_first_by_name_leads(self, name, classes):
        cohort = hard_cohorts.correlated(p=6, classes=classes)
        cohort = cohort_of(cohort.values[:, [0, 1, 2, 3, 4, 5] * 3], cohort.classes.labels)
        places = np.argsort(rank(name, cohort, training_of(cohort)).order).reshape(3, 6)
        assert (places[0] < places[1:]).all()

    def test_one_candidate_is_ranked(self, name, classes):
        cohort = hard_cohorts.correlated(p=2, classes=classes)
        training = training_of(cohort, always_include=["x0000"])
        assert np.isfinite(rank(name, cohort, training).scores).all()
