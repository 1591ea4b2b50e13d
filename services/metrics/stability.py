"""How far the folds agree on which features to select."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints


def selection_frequency(orders: list[Ints], k: int, n_features: int) -> Floats:
    """For each feature, the share of the orders that have it in their first k."""
    chosen = np.concatenate([order[:k] for order in orders])
    return np.bincount(chosen, minlength=n_features) / len(orders)


def stability(frequency: Floats, n_orders: int, n_candidates: int) -> float:
    """Nogueira's index: 1 for identical selections, about 0 for random ones, NaN for "all"."""
    share = frequency.sum() / n_candidates
    if n_orders < 2 or share >= 1 - 1e-12:
        return np.nan
    variance = n_orders / (n_orders - 1) * (frequency * (1 - frequency)).sum() / n_candidates
    return float(1 - variance / (share * (1 - share)))
