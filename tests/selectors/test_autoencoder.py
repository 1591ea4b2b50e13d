from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from featpick.services.selectors import autoencoder_network as network
from featpick.services.spec.sections import Method
from tests.folds import cohort_of, request_for, training_of
from tests.models.cohorts import mixed_cohort


def rank(cohort, training=None):
    return request_for(cohort, training or training_of(cohort)).rank(Method(name="autoencoder"))


def clustered_flags(n=1500):
    """Twelve flags on their own, then three conditions that each bring four."""
    rng = np.random.default_rng(0)
    brought = np.repeat(rng.random((n, 3)) < 0.2, 4, axis=1) & (rng.random((n, 12)) < 0.8)
    return np.hstack([rng.random((n, 12)) < 0.15, brought]), rng.integers(2, size=n)


def test_features_that_predict_others_come_first_however_they_are_stored():
    flags, y = clustered_flags()
    tabled = cohort_of(flags, y)
    coded = cohort_of(flags[:, 16:], y, codes=sparse.csc_array(flags[:, :16]))
    coded = replace(coded, names=(*tabled.names[16:], *tabled.names[:16]))
    first, second = rank(tabled), rank(coded)

    assert set(first.order[:12]) == set(range(12, 24))
    assert [tabled.names[j] for j in first.order] == [coded.names[j] for j in second.order]
    np.testing.assert_allclose(first.scores, second.scores, atol=1e-3)


def test_the_outcome_does_not_change_the_scores():
    cohort = cohort_of(*clustered_flags(500))
    training = training_of(cohort)
    shuffled = replace(training, outcome=training.outcome.take(slice(None, None, -1)))
    np.testing.assert_array_equal(rank(cohort, training).scores, rank(cohort, shuffled).scores)


def test_dropped_features_are_ranked_all_the_same_and_reported():
    cohort = mixed_cohort(600)
    training = training_of(cohort, always_include=["x0000"])
    ranking = request_for(cohort, training).rank(Method(name="autoencoder", penalty=10))
    assert sorted(ranking.order) == training.candidates.tolist()
    assert not ranking.scores.any()
    assert [notice.code for notice in ranking.warnings] == ["padded_ranking"]


def test_the_sparse_gradient_is_that_of_the_penalised_reconstruction_error():
    training = training_of(mixed_cohort(400))
    columns, rows = training.layout.columns(training.candidates), np.arange(50, 150)
    widths = training.layout.widths[training.candidates].tolist()
    weights = torch.tensor(np.random.default_rng(0).normal(0, 0.3, (len(columns), 2, 2, 3))).float()
    batch = network._Inputs.of(training, columns, len(training), "cpu").batch(rows)
    gradient = network._gradient(batch, weights, torch.tensor(widths), penalty=0.4)

    x = torch.tensor(training.take(columns)[rows])
    for encoder, decoder in weights.requires_grad_().permute(2, 1, 0, 3).unbind():
        error = ((x @ encoder).tanh() @ decoder.T - x).square().sum() / len(rows)
        lasso = sum(block.norm() * len(block) ** 0.5 for block in encoder.split(widths))
        (error + 0.4 * lasso + 0.5 * decoder.square().sum()).backward(retain_graph=True)
    np.testing.assert_allclose(gradient, weights.grad, atol=1e-4)
