"""Whether each feature's hazard ratio stays the same over follow-up."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from featpick.services.fitting.linear import LinearRidge
from featpick.services.fitting.shrinkage import all_features
from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.risk_sets import RiskSets, exposures
from featpick.services.outcomes.survival import Survival
from featpick.services.preparation.rows import Training
from featpick.services.results.diagnostics import HazardCheck

MOST_COLUMNS = 200


def hazard_checks(training: Training) -> list[HazardCheck]:
    """Grambsch and Therneau's test (1994) of each feature, in a linear Cox model of them all.

    It is the score test for letting the feature's coefficients change with the rank of the event
    times. `training` holds the listed features alone. Empty if they have too many columns.
    """
    layout, features = training.layout, all_features(training)
    columns = layout.columns(features)
    if not 0 < len(columns) <= MOST_COLUMNS:
        return []
    training = replace(training, outcome=training.outcome.for_ranking())
    x = training.take(columns).astype(np.float64)
    scores = x @ LinearRidge(1).anchor(training, features, "cpu").coefficients[0, 1:]
    sets = Survival.of(training.outcome).risk_sets
    gradient, information = _time_terms(x, np.exp(scores - scores.max()), sets)
    checks = []
    for feature in features.tolist():
        own = np.flatnonzero(layout.owners[columns] == feature)
        block = information[np.ix_(own, own)]
        sizes, directions = np.linalg.eigh(block)
        kept = sizes > 1e-6 * max(sizes.max(), 1e-6)  # a category's levels are collinear
        statistic = float(((gradient[own] @ directions)[kept] ** 2 / sizes[kept]).sum())
        p = chdtrc(max(kept.sum(), 1), statistic)
        name, changes = layout.names[feature], p < 0.05 / len(features)
        checks.append(HazardCheck(feature=name, p_value=float(f"{p:.3g}"), changes=changes))
    return checks


def _time_terms(x: Floats, hazards: Floats, sets: RiskSets) -> tuple[Floats, Floats]:
    """The gradient and information for each column times the rank of time, given the columns."""
    ties, at = sets.ties, sets.slots // 2
    ranks = (ties.cumsum() - ties / 2) / ties.sum() - 0.5
    sums = np.column_stack(
        [np.bincount(sets.slots, hazards * column, sets.n_slots) for column in (1, *x.T)]
    )
    at_risk, tied = np.cumsum(sums[::-1], axis=0)[::-1][::2], sums[::2]
    k = np.repeat(np.arange(len(ties)), ties)  # one entry for each event, as in Efron's method
    gone = (np.arange(len(k)) - (ties.cumsum() - ties)[k]) / ties[k]
    present = at_risk[k] - gone[:, None] * tied[k]
    means = present[:, 1:] / present[:, :1]

    def terms(power: int) -> tuple[Floats, Floats]:
        weights = ranks**power
        expected = hazards * exposures(hazards, sets.slots, ties, weights)[sets.slots]
        gradient = (sets.events * weights[at] - expected) @ x
        return gradient, (x.T * expected) @ x - (means.T * weights[k]) @ means

    (left_over, plain), (gradient, mixed), (_, squared) = map(terms, range(3))
    explained = mixed @ np.linalg.pinv(plain, 1e-8, hermitian=True)
    return gradient - explained @ left_over, squared - explained @ mixed
