"""Find the features that give the outcome away."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.screening.late_names import known_afterwards
from featpick.services.cohort.screening.likeness_to_outcome import like_the_outcome
from featpick.services.cohort.screening.recodings import followers, has_too_few_patients
from featpick.services.cohort.screening.separation import Separation, separation
from featpick.services.cohort.sources.base import SetAside
from featpick.services.columns.name_matching import required_features
from featpick.services.columns.timing import doubtful_timing, is_measured_earlier
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.fields import Spec
from featpick.services.spec.lines import spec_line
from featpick.services.tables.spelling import is_event

_SUSPECT = 0.90
_CLEAR = 0.95
_CLIFF = 0.10
_NAMES_ONE_CLASS = 0.995
_COPY_PURITY = 0.995
_ROWS_COMPARED = 20_000  # of each class
_REVEALS, _HINTS = 0.25, 0.10  # shares of a class
_MOST_REVEALING = 5  # with more, the problem is simply easy
_ONE_SIDED = "One of its values, or whether it is recorded, all but guarantees the outcome."


@dataclass(frozen=True)
class Screen:
    excluded: list[Exclusion]
    warnings: list[Notice]


@dataclass(frozen=True)
class _Signs:
    """What the features' values say, with the reason for each."""

    copies: set[int] = field(default_factory=set)
    leaks: dict[int, str] = field(default_factory=dict)
    doubts: dict[int, str] = field(default_factory=dict)


def screen(cohort: Cohort, spec: Spec, rows: Ints, set_aside: list[SetAside]) -> Screen:
    """Judge the features on `rows`, which are in a random order.

    What nearly equals or recodes a leak, or a column of `set_aside`, goes with it.
    """
    trusted = set(spec.trusted)
    doubted = np.array([name not in trusted for name in cohort.names], bool)
    afterwards, doubtful = known_afterwards(cohort, rows, spec.target, bool(spec.follow_up))
    late = np.isin(np.arange(len(doubted)), list(afterwards)) & doubted
    signs = _Signs()
    for classes in cohort.outcome.as_classes():
        _add_signs(signs, replace(cohort, outcome=classes), rows, doubted, late)
    if (values := cohort.outcome.as_number()) is not None:
        for feature, is_copy in like_the_outcome(cohort, rows, values).items():
            if doubted[feature] and is_copy:
                signs.copies.add(feature)
            elif doubted[feature]:
                signs.doubts[feature] = "It puts the patients in nearly the outcome's own order."
    reasons = signs.leaks | {j: reason for j, reason in afterwards.items() if late[j]}
    result, queries, leaks = Screen([], []), {}, []
    for feature in sorted({*signs.copies, *reasons, *signs.doubts}):
        name = cohort.names[feature]
        if feature in signs.copies:
            _set_aside(result, name, "It is a copy or a recoding of the outcome.", is_copy=True)
        elif feature in reasons:
            _set_aside(result, name, reasons[feature])
            leaks.append(SetAside(name, cohort.column(feature), feature in cohort.levels, "late"))
        else:
            queries[name] = _suspected(name, signs.doubts[feature])
    queries = {name: doubtful_timing(name) for name in doubtful if name not in trusted} | queries
    gone = {each.feature for each in (*result.excluded, *cohort.excluded)}
    for name, original in followers(cohort, rows, [*leaks, *set_aside]):
        if name not in gone and _follows(result, queries, name, original, cohort, spec):
            gone.add(name)
    result.warnings.extend(notice for name, notice in queries.items() if name not in gone)
    return result


def _add_signs(signs: _Signs, cohort: Cohort, rows: Ints, doubted: Bools, late: Bools) -> None:
    """From how well each feature tells the cohort's classes apart."""
    found = separation(cohort, rows)
    scores = _scores(found)
    copies = _copies(cohort, rows, found) & doubted
    suspect = (scores >= _SUSPECT) & (found.auc > found.chance).any(axis=1) & doubted
    clear = suspect & (scores >= max(_CLEAR, _cliff(scores[doubted & ~copies & ~late])))
    is_open = (doubted & ~(copies | late | clear))[:, None]
    marks = (found.revealed >= _REVEALS) & is_open
    marks &= marks.sum(axis=0) <= _MOST_REVEALING
    events = _event_classes(cohort)
    revealing = np.asarray(marks[:, events].any(axis=1))
    hints = (np.maximum(found.revealed, found.hinted) >= _HINTS) & is_open
    hinting = (hints & (hints.sum(axis=0) <= _MOST_REVEALING))[:, events].any(axis=1)
    for feature in np.flatnonzero(copies).tolist():
        if has_too_few_patients(cohort, feature, rows):
            signs.doubts[feature] = "Its values give the outcome, though in only a few patients."
        else:
            signs.copies.add(feature)
    for feature in np.flatnonzero(suspect | marks.any(axis=1) | hinting).tolist():
        alone = f"Alone it has an AUC of {scores[feature]:.2f}"
        if clear[feature]:
            signs.leaks[feature] = f"{alone}, far above the other features."
        elif revealing[feature]:
            signs.leaks[feature] = _ONE_SIDED
        else:
            signs.doubts[feature] = f"{alone}." if suspect[feature] else _ONE_SIDED


def _event_classes(cohort: Cohort) -> list[int]:
    """Of two classes, the rarer, and the one that is spelled as the event.

    A treatment may rightly be kept for one side of a diagnosis, so for others a person is asked.
    """
    if cohort.classes.count > 2:
        return []
    rarer = 1 - int(cohort.classes.sizes[::-1].argmin())
    spelled = is_event(cohort.classes.names[1 - rarer], cohort.classes.names[rarer])
    return [0, 1] if spelled else [rarer]


def _follows(
    result: Screen,
    queries: dict[str, Notice],
    name: str,
    original: SetAside,
    cohort: Cohort,
    spec: Spec,
) -> bool:
    """Set the feature `name` aside with its original, or query it, or leave it to the spec."""
    reason = f"It nearly equals, or recodes, {original.name!r}, which is set aside."
    if original.why in ("late", "requested"):
        if name in spec.trusted:
            return False
        # The user may have meant to keep one of the two.
        if original.why == "requested" or is_measured_earlier(name, original.name):
            queries.setdefault(name, doubtful_timing(name, reason))
            return False
        _set_aside(result, name, reason)
        return True
    named = {*spec.numeric, *spec.categorical, *(each for _, each in required_features(spec))}
    if name in named:
        return False
    listed = "categorical" if cohort.names.index(name) in cohort.levels else "numeric"
    kind: Literal["identifier", "timestamp"] = (
        "identifier" if original.why == "site" else "timestamp"
    )
    restore = spec_line(listed, name)
    result.excluded.append(Exclusion(feature=name, kind=kind, reason=reason, restore=restore))
    return True


def _suspected(name: str, reason: str) -> Notice:
    return doubtful_timing(name, reason).model_copy(update={"code": "suspected_leak"})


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
    result.warnings.append(
        Notice(code="suspected_leak", feature=name, message=message, remedy=restore)
    )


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
    suspects = np.flatnonzero((found.purity >= 0.98) | (found.auc.min(axis=1) >= 0.98))
    if len(suspects) and len(rows) > _ROWS_COMPARED:
        labels = cohort.classes.labels[rows]
        by_class = (rows[labels == each][:_ROWS_COMPARED] for each in range(cohort.classes.count))
        rows = np.sort(np.concatenate(list(by_class)))
    for feature in suspects:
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
