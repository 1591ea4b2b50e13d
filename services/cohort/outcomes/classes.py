"""Read the target column as classes."""

import json

import numpy as np

from featpick.services.cohort.row_rules import Eligible
from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import Labels, key_of
from featpick.services.columns.name_hints import may_be_negative
from featpick.services.columns.sentinels import looks_like_a_code, sentinels
from featpick.services.columns.spread import Spread
from featpick.services.common import limits
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, count_in_words
from featpick.services.numerics.arrays import Ints
from featpick.services.outcomes.classes import Classes
from featpick.services.spec.base import Cell
from featpick.services.spec.fields import Spec
from featpick.services.spec.lines import spec_line
from featpick.services.tables.numbers import parse_number
from featpick.services.tables.spelling import NO, YES, is_event, says_not_recorded

MIN_CLASS_ROWS = 20
_THE_REST = "*"
_MOST_CODES = 3


def read(columns: Columns, spec: Spec, eligible: Eligible) -> Classes:
    labels = columns.labels(spec.target)
    written = classified(labels, spec, eligible)
    kept = written if spec.classes else written.within(np.flatnonzero(eligible.kept))
    _check_classes(kept, labels.within(eligible.rows), spec)
    if len(kept.levels) > 2:
        if spec.positive is not None:
            raise InputError(
                f"spec.positive: {spec.target!r} has {len(kept.levels)} classes. Remove `positive` "
                'to predict them all, or merge them into two with `classes`, where "*" is the rest.'
            )
        return Classes(kept.rows.astype(np.intp), kept.levels)
    positive = _positive(kept, labels.within(eligible.rows), spec)
    classes = kept.levels[1 - positive], kept.levels[positive]
    if spec.positive is None and is_event(*classes):
        message = (
            f"The rarer class, {classes[1]!r}, is the positive one, so sensitivity, predictive "
            f"values and odds ratios are about it. To make them about {classes[0]!r}, add "
            f"`positive: {json.dumps(classes[0], ensure_ascii=False)}` to the spec."
        )
        eligible.notices.append(Notice(code="positive_class", message=message))
    return Classes((kept.rows == positive).astype(np.intp), classes)


def read_like(known: Classes, columns: Columns, spec: Spec, eligible: Eligible) -> Classes:
    labels, classes = columns.labels(spec.target), known.names
    given = spec.classes or {name: name for name in classes}
    rows = _merged(labels, {name: given[name] for name in classes}, eligible, spec.target)
    if len(np.unique(rows)) < len(classes):
        raise InputError(f"Some class of {spec.target!r} has no rows; every class is needed.")
    return Classes(rows.astype(np.intp), classes)


def classified(labels: Labels, spec: Spec, eligible: Eligible) -> Labels:
    """With `classes`, the kept rows' classes; without, the labels as they are."""
    if not spec.classes:
        gaps = _not_outcomes(labels, spec)
        recorded = (labels.rows >= 0) & ~np.isin(labels.rows, gaps)
        eligible.keep(recorded, f"{spec.target!r} is not recorded")
        if gaps:
            eligible.notices.append(_dropped(labels, gaps, spec.target))
        return labels
    names = tuple(sorted(spec.classes))
    rows = _merged(labels, {name: spec.classes[name] for name in names}, eligible, spec.target)
    return Labels(names, tuple(map(key_of, names)), rows)


def _not_outcomes(labels: Labels, spec: Spec) -> list[int]:
    """The levels that say "not recorded", in words or by a code, if two classes are left."""
    spared = {level for cell in spec.not_missing for level in labels.find(cell)}
    parsed = {level: parse_number(key, ".") for level, key in enumerate(labels.keys)}
    numbers = {level: n.value for level, n in parsed.items() if n and not (n.bound or n.unit)}
    words = {level for level in parsed if level not in numbers}
    gaps = {level for level in words if says_not_recorded(labels.keys[level])}
    if len(numbers) > 2:
        spread = Spread.of(np.repeat([*numbers.values()], labels.counts[[*numbers]]))
        codes = sentinels(spread) or _beside_two_classes(spread, spec.target)
    elif len(words - gaps) > 1:  # a code among words
        codes = [number for number in numbers.values() if looks_like_a_code(number) or number < 0]
    else:
        codes = []
    gaps |= {level for level, number in numbers.items() if number in codes}
    gaps |= _beside_yes_and_no(labels, words - gaps)
    gaps -= spared
    return sorted(gaps) if len(labels.levels) - len(gaps) > 1 else []


def _beside_yes_and_no(labels: Labels, words: set[int]) -> set[int]:
    """Any uncommon words beside the two answers, such as "unclear", in whatever language."""
    sides = [{n for n, key in enumerate(labels.keys) if key in side} for side in (YES, NO)]
    others = words.difference(*sides)
    answers = labels.counts[[*sides[0], *sides[1]]].sum()
    if not all(sides) or 4 * answers < 3 * labels.recorded:
        return set()
    return {level for level in others if labels.counts[level] >= SMALLEST_REPORTED_COUNT}


def _beside_two_classes(spread: Spread, target: str) -> list[float]:
    """The uncommon numbers that lie apart from 0 and 1, or from 1 and 2; -1 is one of them."""
    first = 0 if 0 in spread.values else 1
    is_class = np.isin(spread.values, (first, first + 1))
    others = spread[~is_class]
    are_apart = (others.values < 0) | (others.values > 2 * first + 2)
    is_signed = may_be_negative(target) and -1 in others.values
    if is_class.sum() < 2 or is_signed or not are_apart.all() or others.distinct > _MOST_CODES:
        return []
    return list(others.values.tolist()) if 4 * others.recorded < spread.recorded else []


def _dropped(labels: Labels, gaps: list[int], target: str) -> Notice:
    """The labels are codes, known words or common ones, and so no patient's own."""
    spelled = [labels.levels[level] for level in gaps]
    remedy = spec_line("not_missing", *spelled)
    message = (
        f"In {target!r}, rows that hold {' or '.join(map(repr, spelled))} were taken to have no "
        f"outcome, and were left out. If that is a class, add `{remedy}` to the spec."
    )
    return Notice(code="sentinel", feature=target, message=message, remedy=remedy)


def _merged(
    labels: Labels, classes: dict[str, list[Cell] | Cell], eligible: Eligible, target: str
) -> Ints:
    lists = [given if isinstance(given, list) else [given] for given in classes.values()]
    rest = [number for number, cells in enumerate(lists) if _THE_REST in cells]
    if len(rest) > 1:
        raise InputError('spec.classes: only one class can gather the rest with "*".')
    class_of = np.full(len(labels.levels), -1)
    for number, (name, cells) in enumerate(zip(classes, lists, strict=True)):
        found = [labels.find(cell) for cell in cells if cell != _THE_REST]
        levels = [level for some in found for level in some]
        if np.any(class_of[levels] >= 0):
            raise InputError(f"spec.classes.{name}: one of its values is in another class too.")
        if not all(found):
            message = f"A value in spec.classes.{name} does not occur in {target!r}."
            eligible.notices.append(Notice(code="unmatched_value", message=message))
        class_of[levels] = number
    class_of[class_of < 0] = rest[0] if rest else -1
    rows = np.append(class_of, -1)[labels.rows]
    eligible.keep(labels.rows >= 0, f"{target!r} is not recorded")
    eligible.keep(rows >= 0, f"{target!r} is in none of the classes")
    return rows[eligible.rows]


def _check_classes(classes: Labels, labels: Labels, spec: Spec) -> None:
    target, count = spec.target, len(classes.levels)
    if count < 2:
        raise InputError(
            f"The outcome {target!r} is constant: it has only one class; at least two are needed. "
            "Rows where it is empty are left out, so if empty means no, fill them in."
        )
    rare = classes.counts < MIN_CLASS_ROWS
    if count > limits.MAX_CLASSES or (count > 20 and rare.mean() > 0.5):
        if all(parse_number(level, ".") for level in labels.levels[:: count // 100 + 1]):
            raise InputError(
                f"The outcome {target!r} has {count:,} distinct numbers, too many for classes. To "
                "predict the number, add `outcome: continuous` to the spec, without `positive`."
            )
        raise InputError(
            f"The outcome {target!r} has {count:,} distinct values, too many for classes (the "
            f"limit is {limits.MAX_CLASSES}). Choose another column, or merge them with `classes`."
        )
    if not rare.any():
        return
    if spec.classes:
        name, rows = classes.levels[rare.argmax()], int(classes.counts[rare.argmax()])
        raise InputError(
            f"spec.classes.{name}: it has {count_in_words(rows)} rows, and a class needs "
            f"{MIN_CLASS_ROWS}. Check its values, or merge it with another class."
        )
    raise InputError(
        f"Each class of {target!r} needs at least {MIN_CLASS_ROWS} rows, and "
        f"{'one has' if rare.sum() == 1 else 'some have'} fewer. {_remedy(classes)}"
    )


def _remedy(classes: Labels) -> str:
    """A `classes` line that works and names no rare label."""
    common = classes.counts >= MIN_CLASS_ROWS
    line: dict[str, list[str] | str] = {
        level: [level] for level, kept in zip(classes.levels, common, strict=True) if kept
    }
    pooled = classes.counts[~common].sum() >= MIN_CLASS_ROWS
    if pooled:
        line["other classes" if "other" in line else "other"] = _THE_REST
    if len(line) < 2:
        return "There are too few to learn from; more rows are needed."
    action = "pool the rare ones" if pooled else "leave those rows out"
    return f"To {action}, add this to the spec: classes: {json.dumps(line, ensure_ascii=False)}"


def _positive(classes: Labels, labels: Labels, spec: Spec) -> int:
    if spec.positive is None:
        return int(classes.counts[1] <= classes.counts[0])
    named = {level for cell in spec.positives for level in classes.find(cell)}
    found = [*named] or np.unique(classes.rows[labels.among(spec.positives)])
    if len(found) != 1:
        first, second = classes.levels
        raise InputError(f"spec.positive: the classes are {first!r} and {second!r}; name one.")
    return int(found[0])
