import numpy as np
import pytest

from featpick.services.common.errors import InputError
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.sections import Method
from tests.folds import cohort_of, spec_of, training_of
from tests.selectors.ranking import correlated, rank, scores_by_feature


def test_the_score_is_the_mean_rank_among_the_members():
    cohort = cohort_of(*correlated())
    training = training_of(cohort, always_include=["x0002"])
    members = ["variance", {"name": "ridge", "loss": "logistic"}]
    ranking = rank("consensus", cohort, training, members=members)
    votes = [rank("variance", cohort, training), rank("ridge", cohort, training, loss="logistic")]
    places = [[1 + list(vote.order).index(j) for j in training.candidates] for vote in votes]
    np.testing.assert_array_equal(scores_by_feature(ranking), np.mean(places, axis=0))
    assert (np.diff(ranking.scores) >= 0).all()


def test_start_from_puts_the_reference_first_and_adds_to_it():
    cohort = cohort_of(*correlated())
    training = training_of(cohort, always_include=["x0002"])
    options = {"members": ["anova"], "references": {"bedside": ["x0009", "x0002", "x0011"]}}
    plain = rank("consensus", cohort, training, **options).order.tolist()
    started = rank("consensus", cohort, training, start_from="bedside", **options).order.tolist()
    assert set(started[:2]) == {9, 11}
    assert started[2:] == [feature for feature in plain if feature not in (9, 11)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start_from": "bedsid"}, "Did you mean 'bedside'"),
        ({"members": ["anova", "pca"]}, "ranks components"),
        ({"members": ["anovva"]}, "Did you mean 'anova'"),
        ({"members": []}, "at least 1"),
    ],
)
def test_bad_options_are_refused_before_any_data_is_read(options, message):
    spec = spec_of(reference_sets={"bedside": ["x0001"]})
    with pytest.raises(InputError, match=message):
        selector_for(Method(name="consensus", **options)).check(spec)
