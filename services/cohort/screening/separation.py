"""How well each feature, alone, tells the classes apart.

A feature is cut into bins, with "missing" as one of them, and a row's risk is its bin's event rate.
That sees U shapes and missingness, which the AUC of the raw value does not.
"""

from dataclasses import dataclass

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.texts import tally
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.binning import fill_bins, quantile_cuts

_ROWS_PER_CLASS = 1500
_MOST_EDGES = 16
_MOST_LEVELS = 250
_BLOCK = 128
_FEWEST_REVEALED = 20


@dataclass(frozen=True)
class Separation:
    auc: Floats  # (features, classes), each class against the rest
    purity: Floats  # (features,), balanced accuracy on the recorded values, as fitted
    revealed: Floats  # (features, classes), the share of each class that it gives away
    hinted: Floats  # the same, where one value of a number does so, as a code for 'died' would
    chance: Floats  # (classes,), an AUC that none of so many useless features would reach


def separation(cohort: Cohort, rows: Ints) -> Separation:
    """`rows` are in a random order, since the first of each class and patient are sampled."""
    rows = _sample(cohort, rows)
    outcome, n_classes = cohort.classes.labels[rows], cohort.classes.count
    n_table = cohort.values.shape[1]
    auc, purity = np.empty((len(cohort.names), n_classes)), np.empty(len(cohort.names))
    revealed, hinted = np.empty_like(auc), np.zeros_like(auc)

    def score(features: Ints | slice, tables: Floats, *states: Floats) -> None:
        for label in range(n_classes):
            shares = [_revealed(each, label) for each in states or [tables]]
            revealed[features, label] = np.max(shares, axis=0)
        auc[features], purity[features] = _auc(tables), _purity(tables[:, 1:])

    numeric: Ints = np.setdiff1d(np.arange(n_table), list(cohort.levels))
    for start in range(0, len(numeric), _BLOCK):
        features = numeric[start : start + _BLOCK]
        values = cohort.values.T[np.ix_(features, rows)]
        ordered = np.sort(values, axis=1)
        tables = _tables(_numeric_bins(values, ordered), outcome, n_classes)
        is_one_value = _holds_one_value(tables, ordered)
        has_a_usual_value = is_one_value[np.arange(len(tables)), 1 + _fullest(tables)]
        score(
            features,
            tables,
            _states(tables),
            _usual_or_not(tables) * has_a_usual_value[:, None, None],
        )
        for label in range(n_classes):
            hinted[features, label] = _revealed(tables, label, is_one_value)
    for features in _blocks_of_categories(cohort):
        tables = _tables(_level_bins(cohort.values.T[np.ix_(features, rows)]), outcome, n_classes)
        score(features, tables, tables, _usual_or_not(tables))
    score(slice(n_table, None), _code_tables(cohort, rows))
    sizes = np.bincount(outcome, minlength=n_classes)
    error = np.sqrt((len(rows) + 1) / np.maximum(1, 12.0 * sizes * (len(rows) - sizes)))
    chance = 0.5 + error * np.sqrt(2 * np.log(100 * auc.size + 1))
    return Separation(auc, purity, revealed, hinted, chance)


def _sample(cohort: Cohort, rows: Ints) -> Ints:
    """Up to so many patients of each class, one row each. An AUC does not depend on prevalence."""
    chosen = []
    for label in range(cohort.classes.count):
        members = rows[cohort.classes.labels[rows] == label]
        if cohort.patients:
            for head in (members[: 3 * _ROWS_PER_CLASS], members):
                firsts = np.unique(cohort.patients.codes[head], return_index=True)[1]
                if len(firsts) >= _ROWS_PER_CLASS:
                    break
            members = members[np.sort(firsts)]
        chosen.append(members[:_ROWS_PER_CLASS])
    return np.sort(np.concatenate(chosen))


def _numeric_bins(values: Floats, ordered: Floats) -> Ints:
    """Bin 0 is missing, and quantiles cut the rest. `ordered` is `values`, each row sorted."""
    cuts = quantile_cuts(ordered, 1 + int(np.clip(values.shape[1] // 12, 4, _MOST_EDGES)), 1)
    bins = np.zeros(values.shape, np.uint8)
    fill_bins(values, np.arange(len(values)), cuts, bins)
    return bins.astype(np.intp) + ~np.isnan(values)


def _holds_one_value(tables: Floats, ordered: Floats) -> Bools:
    """By feature and bin."""
    sizes = tables[:, 1:].sum(axis=2).astype(np.intp)
    last = sizes.cumsum(axis=1) - 1
    first = np.minimum(last + 1 - sizes, last)
    lowest, highest = (np.take_along_axis(ordered, ends, axis=1) for ends in (first, last))
    return np.pad(lowest == highest, ((0, 0), (1, 0)))


def _blocks_of_categories(cohort: Cohort) -> list[Ints]:
    """One with many levels is alone, since a block's tables are all as wide as its widest."""
    are_few = {j: len(levels) <= 2 * _MOST_EDGES for j, levels in cohort.levels.items()}
    few = np.array([j for j in are_few if are_few[j]])
    blocks = [few[start : start + _BLOCK] for start in range(0, len(few), _BLOCK)]
    return blocks + [np.array([j]) for j in are_few if not are_few[j]]


def _level_bins(values: Floats) -> Ints:
    """Bin 0 is missing. Of very many levels, the rarest share the last."""
    levels = np.fmax(values, -1).astype(np.intp)
    if levels.max() <= _MOST_LEVELS:
        return levels + 1
    rank = np.argsort(np.argsort(-tally(levels.ravel(), 1), kind="stable"))
    return np.append(np.minimum(rank, _MOST_LEVELS) + 1, 0)[levels]


def _tables(bins: Ints, outcome: Ints, n_classes: int) -> Floats:
    """Counts by feature, bin and class. In memory the class comes first, for quick sums over it."""
    n_bins = max(2, int(bins.max(initial=0)) + 1)
    cells = bins + outcome * (len(bins) * n_bins)
    cells += np.arange(len(bins))[:, None] * n_bins
    counts = np.bincount(cells.ravel(), minlength=n_classes * len(bins) * n_bins)
    return counts.reshape(n_classes, len(bins), n_bins).astype(float).transpose(1, 2, 0)


def _code_tables(cohort: Cohort, rows: Ints) -> Floats:
    members = np.zeros((cohort.n_rows, cohort.classes.count), np.float32)
    members[rows, cohort.classes.labels[rows]] = 1
    present = (cohort.codes.T @ members).astype(float)
    return np.stack([np.zeros_like(present), members.sum(axis=0) - present, present], axis=1)


def _states(tables: Floats) -> Floats:
    """A flag keeps its bins; a measurement, whose extremes may be fatal, is recorded or not."""
    merged = np.zeros_like(tables)
    merged[:, 0], merged[:, 1] = tables[:, 0], tables[:, 1:].sum(axis=1)
    is_flag = np.count_nonzero(tables[:, 1:].sum(axis=2), axis=1) <= 2
    return np.where(is_flag[:, None, None], tables, merged)


def _fullest(tables: Floats) -> Ints:
    """The place of each feature's fullest bin, among those of its recorded values."""
    return np.asarray(tables[:, 1:].sum(axis=2).argmax(axis=1))


def _usual_or_not(tables: Floats) -> Floats:
    """The recorded rows outside the fullest bin, as one: an amount above 0, or any rarer level."""
    recorded = tables[:, 1:]
    usual = recorded[np.arange(len(tables)), _fullest(tables)]
    unusual = recorded.sum(axis=1) - usual
    return np.stack([tables.sum(axis=1) - unusual, unusual], axis=1)


def _revealed(tables: Floats, label: int, among: Bools | bool = True) -> Floats:
    """The share of the class that lies in bins which the other classes all but never enter."""
    events = tables[:, :, label]
    others = tables.sum(axis=2) - events
    scarcity = others.sum(axis=1, keepdims=True) / np.maximum(1, events.sum(axis=1, keepdims=True))
    expected = events * np.minimum(1, scarcity)
    alone = (expected >= _FEWEST_REVEALED) & (others <= expected / 100) & among
    return np.asarray((events * alone).sum(axis=1) / np.maximum(1, events.sum(axis=1)))


def _auc(tables: Floats) -> Floats:
    """Each pair of an event and a non-event is ranked by rates that leave that pair out."""
    sizes = tables.sum(axis=2)
    areas = []
    for events in np.moveaxis(tables, 2, 0)[-1 if tables.shape[2] == 2 else 0 :]:
        others = sizes - events
        prior = events.sum(axis=1, keepdims=True) / np.maximum(1, sizes.sum(axis=1, keepdims=True))
        # In single precision, rates that differ only by rounding are tied.
        of_events = ((events - 1 + prior) / np.maximum(sizes, 1)).astype(np.float32)
        of_others = ((events + prior) / np.maximum(sizes, 1)).astype(np.float32)
        wins = np.sign(of_events[:, :, None] - of_others[:, None, :])
        lead = (wins @ others.astype(np.float32)[:, :, None])[:, :, 0]
        lead -= wins.diagonal(axis1=1, axis2=2) * others  # a pair within one bin is a tie
        pairs = np.maximum(1, events.sum(axis=1) * others.sum(axis=1))
        areas.append(0.5 + (events * lead).sum(axis=1) / pairs / 2)
    return np.stack(areas, axis=1)


def _purity(tables: Floats) -> Floats:
    sizes = tables.sum(axis=1, keepdims=True)
    right = (tables / np.maximum(1, sizes)).max(axis=2).sum(axis=1)
    return np.asarray(right / np.maximum(2, np.count_nonzero(sizes[:, 0], axis=1)))
