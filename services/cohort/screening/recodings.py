"""Whether one column is another in disguise, and which features disguise a column set aside."""

from collections.abc import Iterator

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.sources.base import SetAside
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Bools, Floats, Ints

_SAMPLE, _MOST_ROWS = 400, 20_000
_MOST_ORIGINALS = 60  # so that the work stays linear in the columns
_FEW_STEPS = 20
_FEWEST_ROWS = 30
_FEWEST_PATIENTS = 5  # who differ from the usual value
_NEARLY_ALL, _MOST = 0.9, 0.6  # Cohen's kappa, for a few values and for many
_NEARLY_BANDS = 0.85  # the same; one wrong row also displaces another at the cut
_SAME_RANKS = 0.95  # Spearman's correlation


def followers(
    cohort: Cohort, rows: Ints, originals: list[SetAside]
) -> Iterator[tuple[str, SetAside]]:
    """Each feature that nearly equals or recodes an original, on `rows`, which are shuffled."""
    rows = rows[:_MOST_ROWS]
    for original in originals[:_MOST_ORIGINALS]:
        recorded = rows[~np.isnan(original.values[rows])]
        if len(recorded) < _FEWEST_ROWS:
            continue
        sampled = recorded[:_SAMPLE]
        sampled = sampled[np.argsort(original.values[sampled], kind="stable")]
        related = _may_be_related(original.values[sampled], cohort.values[sampled])
        for feature in np.flatnonzero(related).tolist():
            ours, theirs = original.values[rows], cohort.values[rows, feature]
            if _disguises(ours, theirs, original, feature in cohort.levels) and not (
                has_too_few_patients(cohort, feature, rows)
            ):
                yield cohort.names[feature], original


def has_too_few_patients(cohort: Cohort, feature: int, rows: Ints) -> bool:
    """Whether it is fixed for each of so few patients that it may match any column by chance.

    Among three patients, age all but names the outcome, however many rows each of them has.
    """
    if not cohort.patients:
        return False
    values, patients = cohort.column(feature)[rows], cohort.patients.codes[rows]
    pairs = np.unique((values + 1j * patients)[~np.isnan(values)])
    spread = Spread.of(pairs.real)
    if (
        not spread.distinct
        or spread.distinct > FEW_VALUES
        or len(np.unique(pairs.imag)) < len(pairs)
    ):
        return False
    others = spread.recorded - spread.counts.max()
    return spread.distinct > 1 and bool(
        others < _FEWEST_PATIENTS or len(pairs) < 3 * spread.distinct
    )


def keeps_order(ours: Floats, theirs: Floats) -> bool:
    """Whether no two rows are ranked one way by one column and the other way by the other."""
    return any(
        np.all(np.diff(signed[np.lexsort((signed, ours))]) >= 0) for signed in (theirs, -theirs)
    )


def is_one_to_one(ours: Floats, theirs: Floats) -> bool:
    """Whether each value of either column goes with a single value of the other."""
    pairs = len(np.unique(ours + 1j * theirs))
    return Spread.of(ours).distinct == pairs == Spread.of(theirs).distinct


def varies_enough(spread: Spread) -> bool:
    """Two columns that mark the same few rows may do so by chance."""
    return spread.distinct > 1 and spread.recorded - spread.counts.max() >= SMALLEST_REPORTED_COUNT


def _may_be_related(ascending: Floats, values: Floats) -> Bools:
    """A quick test of every feature, on rows in the original's order."""
    half = len(ascending) // 2
    apart = np.flatnonzero(ascending[half : 2 * half] != ascending[:half])
    signs = np.nan_to_num(np.sign(values[apart + half] - values[apart]))
    differing = np.abs(signs).sum(axis=0)
    follows = np.abs(signs.sum(axis=0)) >= 0.7 * differing
    changes, ties = np.abs(np.diff(values, axis=0)) > 0, np.diff(ascending) == 0
    steadiest = changes[ties if 4 * ties.sum() > len(ties) else slice(None)].mean(axis=0)
    return np.asarray((differing >= 3) & (follows | (3 * steadiest * len(apart) < differing)))


def _disguises(ours: Floats, theirs: Floats, original: SetAside, is_category: bool) -> bool:
    both = ~(np.isnan(ours) | np.isnan(theirs))
    if both.sum() < max(_FEWEST_ROWS, np.count_nonzero(~np.isnan(theirs)) / 2):
        return False
    ours, theirs = ours[both], theirs[both]
    our_spread, their_spread = Spread.of(ours), Spread.of(theirs)
    if not (varies_enough(our_spread) and varies_enough(their_spread)):
        return False
    fewest = min(our_spread.distinct, their_spread.distinct)
    most = max(our_spread.distinct, their_spread.distinct)
    # Any two measurements of each patient match one to one, so one of these must be labels.
    is_coarse = 3 * most <= len(ours) and (
        original.is_category or is_category or most <= _FEW_STEPS
    )
    if is_coarse and _agreement(ours, theirs) >= (0.99 if original.why == "site" else _NEARLY_ALL):
        return True
    if original.is_category:
        return False
    if not is_category and fewest > FEW_VALUES:
        return _kappa(ours, theirs) >= _MOST or abs(rank_correlation(ours, theirs)) >= _SAME_RANKS
    if our_spread.distinct <= FEW_VALUES:
        return False
    is_exact = is_banding(ours, theirs, their_spread.distinct)
    return is_exact or (original.why == "late" and _nearly_bands(ours, theirs))


def _nearly_bands(ours: Floats, theirs: Floats) -> bool:
    """Whether their few values cut ours into stretches but for some rows, as by hand."""
    _, band, sizes = np.unique(theirs, return_inverse=True, return_counts=True)
    if len(sizes) > FEW_VALUES:
        return False
    in_order = band[np.argsort(ours, kind="stable")]
    bands = np.argsort(np.bincount(in_order, np.arange(len(band))) / sizes)
    chance = np.square(sizes / len(band)).sum()
    agreement = np.mean(in_order == np.repeat(bands, sizes[bands]))
    return bool(agreement - chance >= _NEARLY_BANDS * (1 - chance))


def _agreement(ours: Floats, theirs: Floats) -> float:
    """Goodman and Kruskal's lambda, in the direction that is lower: 1 for a one-to-one recoding."""
    pairs, counts = np.unique(ours + 1j * theirs, return_counts=True)
    lambdas = []
    for given, guessed in ((pairs.real, theirs), (pairs.imag, ours)):
        best = np.zeros(len(pairs))
        np.maximum.at(best, np.unique(given, return_inverse=True)[1], counts)
        blind = Spread.of(guessed).counts.max()
        lambdas.append((best.sum() - blind) / (len(ours) - blind))
    return float(min(lambdas))


def _kappa(ours: Floats, theirs: Floats) -> float:
    """Cohen's agreement beyond chance, which the rows' random order supplies."""
    chance = np.mean(ours == np.roll(theirs, 1))
    return float((np.mean(ours == theirs) - chance) / (1 - chance))


def rank_correlation(ours: Floats, theirs: Floats) -> float:
    ranks = [
        np.sort(each).searchsorted(each) + np.sort(each).searchsorted(each, "right")
        for each in (ours, theirs)
    ]
    return float(np.corrcoef(ranks)[0, 1])


def is_banding(ours: Floats, theirs: Floats, n_bands: int) -> bool:
    """Whether each of their values covers one stretch of ours."""
    order = np.argsort(ours)
    changes = np.diff(theirs[order]) != 0
    return bool(changes.sum() == n_bands - 1 and np.all(np.diff(ours[order])[changes] > 0))
