from itertools import combinations

import numpy as np
from sklearn.metrics import normalized_mutual_info_score as symmetric_uncertainty

from tests.folds import cohort_of, training_of
from tests.selectors.ranking import correlated, rank


def test_the_search_is_greedy_on_halls_merit_over_numbers_categories_and_codes():
    x, y = correlated(columns=7, classes=3)
    deciles = np.argsort(np.argsort(x[:, :3], axis=0), axis=0) // 60
    levels, flags = np.digitize(x[:, 3:5], [-1, 0, 1]), x[:, 5:] > 0.5
    binned = np.column_stack([deciles, levels, flags]).T
    between = {
        frozenset(pair): symmetric_uncertainty(*binned[list(pair)])
        for pair in combinations(range(7), 2)
    }
    relevance = np.array([symmetric_uncertainty(column, y) for column in binned])

    def merit(features):
        overlap = sum(between[frozenset(pair)] for pair in combinations(features, 2))
        return relevance[features].sum() / np.sqrt(len(features) + 2 * overlap)

    expected = []
    for _ in range(7):
        expected.append(max({*range(7)} - {*expected}, key=lambda j: merit([*expected, j])))
    cohort = cohort_of(np.column_stack([x[:, :3], levels]), y, categorical=[3, 4], codes=flags)
    ranking = rank("cfs", cohort, training_of(cohort))
    assert ranking.order.tolist() == expected
    np.testing.assert_allclose(ranking.scores, [merit(expected[: k + 1]) for k in range(7)])


def test_features_outside_the_pool_follow_unscored_and_the_pool_is_named():
    cohort = cohort_of(*correlated())
    ranking = rank("cfs", cohort, training_of(cohort), pool=4)
    assert np.isnan(ranking.scores).tolist() == [False] * 4 + [True] * 8
    assert "4 features" in ranking.approximations[0]
