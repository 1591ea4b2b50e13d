"""What holds for every selector in the registry, as far as its own attributes promise it."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse

from featpick.services.selectors import registry
from featpick.services.selectors.base import EVERY_OUTCOME
from featpick.services.selectors.ordering import ranked_by
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.sections import Method
from tests.folds import UNFILTERED, cohort_of, training_of
from tests.selectors.ranking import coded, correlated, outcome_of, rank

EVERY = {name: selector_for(Method(name=name)) for name in registry.SELECTORS}
if not find_spec("torch"):
    EVERY = {name: selector for name, selector in EVERY.items() if not selector.uses_torch}
SELECTORS = [name for name, selector in EVERY.items() if not selector.ranks_components]
SUPERVISED = [name for name, selector in EVERY.items() if selector.uses_outcome]
# A network's random start parts identical columns, and its layers are outside tracemalloc's view.
EXACT = [name for name in SELECTORS if not EVERY[name].uses_torch]


@pytest.mark.parametrize("name", EVERY)
def test_a_selector_describes_itself(name):
    selector = EVERY[name]
    assert all([selector.title, selector.meaning, selector.score_type, selector.outcomes])
    assert bool(selector.limitation) == (selector.outcomes != EVERY_OUTCOME)


def names_in_order(name, cohort, **spec_fields):
    ranking = rank(name, cohort, training_of(cohort, **spec_fields))
    return [cohort.names[feature] for feature in ranking.order]


@pytest.mark.parametrize("balance", ["none", "weights", "smote"])
@pytest.mark.parametrize("name", SELECTORS)
def test_every_candidate_of_a_mixed_cohort_is_ranked_once(name, balance):
    rng = np.random.default_rng(0)
    x, flags = rng.standard_normal((900, 6)), rng.random((900, 8)) < 0.2
    x[:, 1], x[:, 2], x[:, 3] = rng.integers(5, size=900), -0.137, x[:, 3] > 0
    y = np.minimum(outcome_of(4 * (x[:, 1] == 2) + 3 * flags[:, 4], rng, classes=4), 2)
    x[rng.random(x.shape) < 0.1] = np.nan
    cohort = cohort_of(x, y, categorical=[1], codes=flags)
    training = training_of(
        cohort, always_include=["x0000", "z00001"], preprocessing={"balance": balance}
    )
    ranking = rank(name, cohort, training)
    assert sorted(ranking.order) == [1, 3, 4, 5, 6, *range(8, 14)]
    assert not np.isinf(ranking.scores).any()
    assert name not in SUPERVISED or set(ranking.order[:2]) == {1, 10}


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("is_code", [False, True])
def test_one_candidate_is_enough(name, is_code):
    x, y = correlated()
    cohort = cohort_of(x[:, :0], y, codes=x[:, :1] > 0) if is_code else cohort_of(x[:, :1], y)
    assert rank(name, cohort, training_of(cohort)).order.tolist() == [0]


@pytest.mark.parametrize("name", SUPERVISED)
def test_with_far_more_columns_than_rows_the_cause_leads(name):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((100, 3000))
    cohort = cohort_of(x, outcome_of(6 * x[:, 1234], rng))
    assert rank(name, cohort, training_of(cohort), depth=10).order[0] == 1234


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", EXACT)
def test_storing_flags_as_codes_changes_no_ranking(name, seed):
    x, flags, y = coded(seed, rows=400, codes=30, classes=2 + seed % 2)
    flags[:, [9, 20]] = flags[:, [0, 15]]
    names = np.array([f"f{j:02}" for j in range(32)])
    dense = replace(cohort_of(np.column_stack([x, flags]), y), names=tuple(names))
    in_table, in_codes = [0, 1, *range(3, 32, 2)], list(range(2, 32, 2))
    mixed = cohort_of(dense.values[:, in_table], y, codes=dense.values[:, in_codes])
    mixed = replace(mixed, names=tuple(names[in_table + in_codes]))
    assert names_in_order(name, mixed) == names_in_order(name, dense)


@pytest.mark.parametrize("name", EXACT)
def test_identical_columns_rank_in_the_order_of_their_names(name):
    x, y = correlated(columns=37)
    x[:, [5, 17, 36]], x[:, 35] = x[:, [0]], x[:, 2]
    cohort = cohort_of(x, y)
    places = np.argsort(rank(name, cohort, training_of(cohort)).order)
    assert places[0] < places[5] < places[17] < places[36]
    assert places[2] < places[35]


def test_ties_go_to_the_higher_anova_score_and_nan_comes_last():
    cohort = cohort_of(*correlated())
    training = training_of(cohort)
    by_anova = rank("anova", cohort, training).order
    scores = 1 + 1e-14 * np.arange(12)
    scores[by_anova[0]] = np.nan
    assert ranked_by(training, scores).order.tolist() == [*by_anova[1:], by_anova[0]]


def test_float32_rounding_does_not_part_identical_columns_but_a_real_difference_does():
    x, y = correlated()
    training = training_of(cohort_of(x[:, [0, 0]], y))
    assert ranked_by(training, np.array([1, 1.00001])).order.tolist() == [0, 1]
    assert ranked_by(training, np.array([1, 1.1])).order.tolist() == [1, 0]


@pytest.fixture(scope="module")
def many_codes():
    rng = np.random.default_rng(0)
    cause = rng.random((4000, 1)) < 0.2
    rare = sparse.random_array((4000, 49_999), density=3 / 4000, rng=rng) > 0
    y = outcome_of(3 * cause[:, 0], rng)
    cohort = cohort_of(np.empty((4000, 0)), y, codes=sparse.hstack([sparse.csc_array(cause), rare]))
    return cohort, training_of(cohort, preprocessing=UNFILTERED)


@pytest.mark.parametrize("name", [name for name in EVERY if not EVERY[name].uses_torch])
def test_codes_stay_sparse(name, many_codes):
    cohort, training = many_codes
    tracemalloc.start()
    in_halves = {"step": 0.5} if "step" in type(EVERY[name]).model_fields else {}
    ranking = rank(name, cohort, training, depth=5, **in_halves)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(training) * len(training.candidates)  # half of a dense float32 copy
    assert name not in SUPERVISED or ranking.order[0] == 0


def test_the_default_selectors_import_neither_scikit_learn_nor_scipy_stats():
    modules = ", ".join(
        f"featpick.services.selectors.{name}"
        for name in ("anova", "mutual_information", "penalised", "forward", "rfe")
    )
    script = f"import sys, {modules}; print({{'sklearn', 'scipy.stats'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
