import numpy as np
import pytest

from featpick.services.numerics.binning import bin_numbers, quantile_runs


@pytest.mark.parametrize("count", [1, 2, 10, 42, 129, 256])
def test_runs_and_bins_are_those_of_a_sorted_search(count):
    values = np.random.default_rng(0).standard_normal(700).round(2).clip(-0.5)
    ordered = np.sort(values)
    edges = ordered[np.arange(1, count) * 700 // count]
    starts, stops = quantile_runs(ordered, count)
    assert starts.tolist() == ordered.searchsorted(edges).tolist()
    assert stops.tolist() == ordered.searchsorted(edges, "right").tolist()
    found = bin_numbers(np.append(values, np.nan), edges)
    assert found.tolist() == [*edges.searchsorted(values, "right"), 0]
