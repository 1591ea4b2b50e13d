import numpy as np
import pytest
from sklearn.decomposition import PCA

from tests.folds import cohort_of, training_of
from tests.selectors.ranking import coded, correlated, matrix_of, rank, scores_by_feature


def assert_matches_scikit_learn(ranking, x, columns):
    peer = PCA(len(ranking.order), svd_solver="full").fit(x[:, columns])
    np.testing.assert_allclose(ranking.scores, peer.explained_variance_ratio_, rtol=1e-4)
    np.testing.assert_allclose(ranking.loadings[columns], peer.components_.T, atol=2e-3)


@pytest.mark.parametrize("balance", ["none", "weights", "smote"])
def test_components_are_scikit_learns_and_leave_out_always_included_features(balance):
    x, y = correlated(classes=4)
    cohort = cohort_of(x, y == 3)
    training = training_of(cohort, always_include=["x0000"], preprocessing={"balance": balance})
    ranking = rank("pca", cohort, training)
    assert ranking.order.tolist() == list(range(11))
    assert not ranking.loadings[0].any()
    assert_matches_scikit_learn(ranking, matrix_of(training), slice(1, None))


def test_on_many_codes_only_the_components_asked_for_are_computed():
    x, flags, y = coded()
    cohort = cohort_of(x, y, codes=flags)
    training = training_of(cohort)
    ranking = rank("pca", cohort, training, depth=4)
    assert len(ranking.order) == 4
    assert_matches_scikit_learn(ranking, matrix_of(training), slice(None))


@pytest.mark.parametrize(("columns", "depth"), [(50, 50), (900, 50), (900, 900)])
def test_there_are_no_more_components_than_the_rows_span(columns, depth):
    cohort = cohort_of(*correlated(rows=30, columns=columns))
    ranking = rank("pca", cohort, training_of(cohort), depth)
    assert len(ranking.order) == 29
    assert ranking.scores.sum() == pytest.approx(1, abs=1e-5)


def test_loadings_score_each_features_variance_in_the_leading_components():
    cohort = cohort_of(*correlated())
    training = training_of(cohort)
    peer = PCA(6).fit(matrix_of(training))
    expected = peer.explained_variance_ @ peer.components_**2 * 599 / 600
    scores = scores_by_feature(rank("pca_loadings", cohort, training))
    np.testing.assert_allclose(scores, expected, rtol=1e-4)
