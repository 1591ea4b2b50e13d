import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import fpgrowth

from featpick.services.selectors.apriori import MAX_ITEMSETS
from tests.folds import UNFILTERED, cohort_of, training_of
from tests.selectors.ranking import correlated, rank

SHARES = [0.3, 0.5, 0.02, 0.4, 0.2]


def basket(rows=3000):
    rng = np.random.default_rng(0)
    return rng.random((rows, 5)) < SHARES, rng.random(rows) < 0.2


@pytest.mark.parametrize("balance", ["none", "smote"])
def test_items_rank_by_support_and_itemsets_are_those_of_the_real_rows(balance):
    flags, y = basket()
    cohort = cohort_of(flags[:, :2], y, codes=flags[:, 2:])
    ranking = rank("apriori", cohort, training_of(cohort, preprocessing={"balance": balance}))
    peer = fpgrowth(pd.DataFrame(flags, columns=cohort.names), 0.03, use_colnames=True, max_len=3)
    found = {frozenset(itemset.items): itemset.support for itemset in ranking.itemsets}
    assert found == pytest.approx(dict(zip(peer["itemsets"], peer["support"], strict=True)))
    assert max(map(len, found)) == 3
    assert ranking.order.tolist() == [1, 3, 0, 4, 2]
    np.testing.assert_allclose(ranking.scores, flags.mean(axis=0)[ranking.order])


def test_no_support_gives_away_a_count_under_eleven():
    flags = np.arange(200)[:, None] < [100, 97, 5, 195]
    cohort = cohort_of(flags, np.arange(200) % 2)
    training = training_of(cohort, preprocessing=UNFILTERED)
    ranking = rank("apriori", cohort, training, min_support=1e-9)
    listed = [itemset.items for itemset in ranking.itemsets]
    assert listed == [["x0000"], ["x0001"]]
    assert ranking.order.tolist() == [3, 0, 1, 2]
    assert np.isnan(ranking.scores).tolist() == [True, False, False, True]


def test_a_support_of_one_row_is_bounded_and_the_bound_is_named():
    flags = np.random.default_rng(0).random((400, 2000)) < 0.5
    cohort = cohort_of(np.empty((400, 0)), np.arange(400) % 2, codes=flags)
    ranking = rank("apriori", cohort, training_of(cohort), min_support=1 / 400)
    assert 0 < len(ranking.itemsets) <= 3 * MAX_ITEMSETS
    assert "most common items" in ranking.approximations[0]


def test_without_binary_features_it_falls_back_on_the_tie_rule_and_says_so():
    cohort = cohort_of(*correlated())
    training = training_of(cohort)
    ranking = rank("apriori", cohort, training)
    assert ranking.order.tolist() == rank("anova", cohort, training).order.tolist()
    assert "ANOVA" in ranking.warnings[0].message
