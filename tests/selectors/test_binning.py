import numpy as np
import pytest

from featpick.services.numerics.binning import bin_numbers, cuts_of_one, quantile_cuts


def sizes(values, bins, min_rows=1):
    cuts = cuts_of_one(np.sort(values), bins, min_rows)
    assert not np.isin(cuts, values).any()
    return np.bincount(cuts.searchsorted(values[~np.isnan(values)])).tolist()


@pytest.mark.parametrize("count", [1, 2, 10, 42, 129, 256])
def test_bins_are_those_of_a_sorted_search(count):
    values = np.random.default_rng(0).standard_normal(700).round(2).clip(-0.5)
    edges = np.sort(values)[np.arange(1, count) * 700 // count]
    found = bin_numbers(np.append(values, np.nan), edges)
    assert found.tolist() == [*edges.searchsorted(values, "right"), 0]


def test_distinct_values_fill_equal_bins_and_gaps_do_not_count():
    values = np.random.default_rng(0).standard_normal(1000)
    assert sizes(np.append(values, [np.nan] * 300), 10) == [100] * 10
    assert sizes(values, 255, min_rows=200) == [200] * 5


def test_a_common_value_has_a_bin_to_itself():
    values = np.r_[-np.arange(1.0, 101), np.zeros(700), np.arange(1.0, 201)]
    assert sizes(values, 10) == [100, 700, 100, 100]


def test_each_of_few_values_has_a_bin_if_it_has_enough_rows():
    values = np.repeat([1.0, 2, 3, 4], [900, 3, 12, 85])
    assert sizes(values, 10) == [900, 3, 12, 85]
    assert sizes(values, 10, min_rows=11) == [900, 15, 85]


def test_cuts_are_round_in_the_column_s_own_unit():
    ages = np.repeat([[40.0, 61, 80], [1, 1, 1]], 20, axis=1)
    cuts = quantile_cuts((ages - 3.3) / 7.1, 4, 11, 3.3, 7.1)
    assert cuts.tolist() == [[50, 70, np.inf], [np.inf] * 3]
