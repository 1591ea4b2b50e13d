"""Which training rows a model that can overfit is judged on."""

from dataclasses import dataclass

import numpy as np

from featpick.services.numerics.arrays import Ints
from featpick.services.preparation.rows import Training

_ENOUGH_ROWS = 1000

REFIT_BELOW = 20_000
"""With fewer training rows, a model that was stopped early is fitted again on all of them."""


@dataclass(frozen=True)
class Split:
    """Positions in the training rows. Every stratum of the training rows is among `kept`."""

    kept: Ints
    held: Ints


def held_rows(splits: list[Split]) -> Ints:
    return np.concatenate([split.held for split in splits])


def first_split(training: Training) -> Split:
    return enough_splits(training)[0]


def enough_splits(training: Training) -> list[Split]:
    """Hold out one inner fold after another, until enough rows have had their turn."""
    splits: list[Split] = []
    for fold in training.inner_folds:
        held = np.zeros(len(training), bool)
        held[fold] = True
        held &= np.isin(training.outcome.strata, training.outcome.strata[~held])
        if held.any():
            splits.append(Split(np.flatnonzero(~held), np.flatnonzero(held)))
        if sum(len(split.held) for split in splits) >= _ENOUGH_ROWS:
            break
    return splits
