import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from featpick.services.fitting.bins import bins_of
from tests.folds import cohort_of, training_of
from tests.selectors.ranking import correlated, rank


def information(a, b):
    by_chance = (len(set(a)) - 1) * (len(set(b)) - 1) / (2 * len(a))
    return max(mutual_info_score(a, b) - by_chance, 0)


@pytest.mark.parametrize("criterion", ["difference", "quotient"])
def test_each_step_takes_the_best_merit_by_scikit_learns_information(criterion):
    x, y = correlated(rows=1500, columns=8, classes=3)
    x[:, 2], x[::7, 1] = np.digitize(x[:, 2], [-1, 0, 1]), np.nan
    cohort = cohort_of(x[:, :7], y, categorical=[2], codes=x[:, [3, 7]] > 1)
    training = training_of(cohort)
    bins = [*(bins_of(training, j) for j in range(7)), training.levels(7), training.levels(8)]
    relevance = np.array([information(own, training.classes.labels) for own in bins])
    shared = np.array([[information(a, b) for a in bins] for b in bins])
    ranking = rank("mrmr", cohort, training, criterion=criterion)
    assert ranking.order[0] == relevance.argmax()
    for size in range(1, 9):
        redundancy = shared[ranking.order[:size]].mean(axis=0)
        merits = {"difference": relevance - redundancy, "quotient": relevance / (redundancy + 1e-4)}
        waiting = merits[criterion][ranking.order[size:]]
        assert ranking.scores[size] == pytest.approx(waiting[0]) == waiting.max()


def test_features_past_the_pool_follow_unscored_and_the_pool_is_named():
    cohort = cohort_of(*correlated())
    ranking = rank("mrmr", cohort, training_of(cohort), pool=3)
    assert np.isfinite(ranking.scores).tolist() == [True] * 3 + [False] * 9
    assert "searched the 3 features" in ranking.approximations[0]
