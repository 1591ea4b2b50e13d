"""Find the features that give the outcome away."""

from dataclasses import dataclass

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.screening.late_names import known_afterwards
from featpick.services.cohort.screening.separation import Separation, separation
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.fields import Spec, spec_line

_SUSPECT = 0.90
_CLEAR = 0.95
_CLIFF = 0.10
_NAMES_ONE_CLASS = 0.995
_COPY_PURITY = 0.995
_REVEALS = 0.25
_MOST_REVEALING = 5  # with more, the problem is simply easy


@dataclass(frozen=True)
class Screen:
    excluded: list[Exclusion]
    warnings: list[Notice]


def screen(cohort: Cohort, spec: Spec) -> Screen:
    """Under a split in time, the later rows have no say."""
    rows = np.arange(cohort.n_rows) if cohort.times is None else np.flatnonzero(cohort.times < 0)
    found = separation(cohort, rows)
    scores = _scores(found)
    trusted = set(spec.trusted)
    doubted = np.array([name not in trusted for name in cohort.names], bool)
    copies = _copies(cohort, rows, found) & doubted
    afterwards = known_afterwards(cohort, spec.target)
    late = np.isin(np.arange(len(doubted)), list(afterwards)) & doubted
    suspect = (scores >= _SUSPECT) & (found.auc > found.chance).any(axis=1) & doubted
    clear = suspect & (scores >= max(_CLEAR, _cliff(scores[doubted & ~copies & ~late])))
    revealing = (found.revealed >= _REVEALS) & doubted & ~(copies | late | clear)
    revealing &= revealing.sum() <= _MOST_REVEALING
    result = Screen([], [])
    for feature in np.flatnonzero(copies | late | suspect | revealing).tolist():
        name, alone = cohort.names[feature], f"Alone it has an AUC of {scores[feature]:.2f}"
        if copies[feature]:
            _set_aside(result, name, "It is a copy or a recoding of the outcome.", is_copy=True)
        elif late[feature]:
            _set_aside(result, name, afterwards[feature])
        elif clear[feature]:
            _set_aside(result, name, f"{alone}, far above the other features.")
        elif revealing[feature]:
            reason = "One of its values, or whether it is recorded, all but guarantees the outcome."
            _set_aside(result, name, reason)
        else:
            message = (
                f"{name!r} was kept, but check that it is known before the outcome. {alone}. If it "
                f"is, add `{spec_line('trusted', name)}` to the spec; if not, exclude it."
            )
            result.warnings.append(Notice(code="suspected_leak", feature=name, message=message))
    return result


def _set_aside(result: Screen, name: str, reason: str, is_copy: bool = False) -> None:
    restore = spec_line("trusted", name)
    result.excluded.append(
        Exclusion(
            feature=name, kind="outcome_copy" if is_copy else "leak", reason=reason, restore=restore
        )
    )
    message = (
        f"{name!r} was set aside. {reason} If it is known before the outcome, add `{restore}` to "
        "the spec."
    )
    result.warnings.append(Notice(code="suspected_leak", feature=name, message=message))


def _scores(found: Separation) -> Floats:
    """The mean over classes, unless the feature all but names one of them."""
    best = np.where(found.auc > found.chance, found.auc, 0).max(axis=1, initial=0)
    return np.asarray(np.where(best >= _NAMES_ONE_CLASS, best, found.auc.mean(axis=1)))


def _cliff(scores: Floats) -> float:
    """The lowest score above a wide gap that only a few of the features clear."""
    ordered = np.sort(scores)[::-1]
    few = max(min(3, len(scores) // 2), len(scores) // 5)
    gaps = np.flatnonzero(-np.diff(ordered[: few + 1]) >= _CLIFF)
    return float(ordered[gaps[-1]]) if len(gaps) else np.inf


def _copies(cohort: Cohort, rows: Ints, found: Separation) -> Bools:
    copies = np.zeros(len(cohort.names), bool)
    for feature in np.flatnonzero((found.purity >= 0.98) | (found.auc.min(axis=1) >= 0.98)):
        values, outcome = cohort.column(int(feature))[rows], cohort.classes.labels[rows]
        recorded = ~np.isnan(values)
        copies[feature] = _spells(recorded, outcome) or _spells(values[recorded], outcome[recorded])
    return copies


def _spells(values: Floats | Bools, outcome: Ints) -> bool:
    """Whether a few distinct values stand for the classes, with next to no exception."""
    distinct, level = np.unique(values, return_inverse=True)
    sizes = np.bincount(outcome)
    seen = sizes >= SMALLEST_REPORTED_COUNT
    if seen.sum() < 2 or len(distinct) > min(2 * len(sizes) + 6, len(values) // 10):
        return False
    cells = np.bincount(level * len(sizes) + outcome, minlength=len(distinct) * len(sizes))
    table = cells.reshape(len(distinct), len(sizes))
    right = np.bincount(outcome, (table / np.maximum(1, sizes)).argmax(axis=1)[level] == outcome)
    return bool(np.mean(right[seen] / sizes[seen]) >= _COPY_PURITY)
