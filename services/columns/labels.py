"""A column read as labels: one level for all the spellings that mean the same."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal, Self

import numpy as np
import pyarrow.compute as pc

from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.notations import result_kind
from featpick.services.columns.spread import FEW_VALUES
from featpick.services.columns.texts import Texts, tally
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.base import Cell
from featpick.services.tables.arrow import (
    Cells,
    from_numpy,
    from_texts,
    matching,
    to_flags,
    to_numpy,
)
from featpick.services.tables.numbers import spell_number
from featpick.services.tables.spelling import NO, UNKNOWN, YES, fold, tidy

OPPOSITES = (
    (YES, NO),
    (("male", "männlich", "m"), ("female", "weiblich", "f", "w")),
    (("positive", "pos", "+"), ("negative", "neg", "-")),
)
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*)([.,][0-9]+)?(e[-+]?[0-9]{1,2})?")
_DASHES = {"-", "\N{EN DASH}", "\N{EM DASH}"}
_PLUSES = re.compile(r"\(?(\++|[1-4] ?\+|\+ ?[1-4]|±|\+/?-)\)?")
_MANY = 50  # spellings
_WHOLE = r"^(0|[1-9][0-9]{0,17})$"
_TOKEN = r"^[0-9a-z_-]{2,}$"
_WHOLE_WITH_POINT = re.compile(r"[0-9]+[.,]0")


@dataclass(frozen=True)
class Labels:
    levels: tuple[str, ...]  # each under its commonest spelling; numbers by size, then words
    keys: tuple[str, ...]  # what each level is compared by
    rows: Ints  # each row's level; -1 where missing
    missing_codes: tuple[float, ...] = ()  # numbers that were read as missing
    numerals: Literal["codes", "ticks"] | None = None  # what cells that look like numbers are

    @classmethod
    def of(cls, texts: Texts, missing: Collection[str], codes: bool = False) -> Self:
        """As `codes`, 250.00 and 250.0 are two levels; otherwise both are the level 250."""
        used = np.flatnonzero(texts.counts)
        if (order := _order_if_tidy(texts.spellings)) is not None:
            order = order[texts.counts[order] > 0]
            lower = pc.ascii_lower(texts.spellings)
            order = order[~to_flags(pc.is_in(lower, from_texts(list(missing))))[order]]
            levels, lowered = (each.take(from_numpy(order)) for each in (texts.spellings, lower))
            rows = _levels_by_row(texts, order, np.arange(len(order)))
            names = tuple(levels.to_pylist())
            return cls(names, names if levels.equals(lowered) else tuple(lowered.to_pylist()), rows)
        written = texts.spellings.to_pylist()
        spellings = [written[spelling] for spelling in used.tolist()]
        folded = [fold(spelling) for spelling in spellings]
        if _dash_is_a_result(folded):
            missing = set(missing) - _DASHES
        respell = not codes or all(
            _WHOLE_WITH_POINT.fullmatch(text) or text in missing for text in folded
        )
        keys = _unified([_respelled(text) for text in folded] if respell else folded, missing)
        commonest: dict[str, tuple[bool, int, str]] = {}
        counts = texts.counts[used].tolist()
        for key, text, spelling, count in zip(keys, folded, spellings, counts, strict=True):
            if key not in missing and text not in missing:
                abbreviates = key != text and key.isalpha()
                entry = (abbreviates, -count, spelling if key == text else key)
                commonest[key] = min(entry, commonest.get(key, entry))
        ordered = sorted(commonest, key=_by_size)
        level = {key: number for number, key in enumerate(ordered)}
        shown = tuple(tidy(commonest[key][-1]) for key in ordered)
        numbers = np.array([level.get(key, -1) for key in keys], np.int32)
        return cls(shown, tuple(ordered), _levels_by_row(texts, used, numbers))

    @classmethod
    def named(cls, levels: Iterable[str | None]) -> Self:
        """Levels without rows, in which to `find` a cell. A level that is None matches nothing."""
        names = tuple(level or "" for level in levels)
        return cls(names, tuple(map(key_of, names)), np.empty(0, np.intp))

    def definition(self, name: str) -> FeatureDefinition:
        return FeatureDefinition(
            name=name,
            type="category",
            levels=self.levels,
            missing_codes=self.missing_codes,
            ticks=self.numerals == "ticks",
        )

    @cached_property
    def unpadded_keys(self) -> list[str]:
        """To join by: a spreadsheet drops a number's leading zeros, perhaps in only one table."""
        return [key.lstrip("0") if key.isdigit() else key for key in self.keys]

    @cached_property
    def counts(self) -> Ints:
        return tally(self.rows, len(self.levels))

    @property
    def recorded(self) -> int:
        return int(self.counts.sum())

    @property
    def distinct(self) -> int:
        return len(self.levels)

    @property
    def values(self) -> Floats:
        """Each row's level, or NaN."""
        return np.where(self.rows < 0, np.nan, self.rows)

    def within(self, rows: Ints | slice) -> "Labels":
        """These rows alone, without the levels that none of them has."""
        if isinstance(rows, slice) and self.counts.all():
            return self
        chosen = self.rows[rows]
        used = np.flatnonzero(tally(chosen, len(self.levels)))
        if len(used) == len(self.levels):
            return replace(self, rows=chosen)
        renumbered = np.full(len(self.levels) + 1, -1, np.int32)
        renumbered[used] = np.arange(len(used))
        return Labels(
            tuple(self.levels[level] for level in used),
            tuple(self.keys[level] for level in used),
            renumbered[chosen],
            self.missing_codes,
            self.numerals,
        )

    def find(self, cell: Cell, exact: bool = False) -> list[int]:
        """The levels that a cell stands for: its own or, unless `exact`, its number or synonym."""
        key = key_of(cell)
        if key in self._level:
            return [self._level[key]]
        if exact:
            return []
        same = self._levels_by_number.get(_respelled(key))
        synonyms = (word for words in chain(*OPPOSITES) if key in words for word in words)
        return same or [self._level[word] for word in synonyms if word in self._level]

    def among(self, cells: Iterable[Cell]) -> Bools:
        """The rows that hold one of the values."""
        return np.isin(self.rows, [level for cell in cells for level in self.find(cell)])

    @cached_property
    def _level(self) -> dict[str, int]:
        return {key: level for level, key in enumerate(self.keys) if key}

    @cached_property
    def _levels_by_number(self) -> dict[str, list[int]]:
        levels: dict[str, list[int]] = {}
        for level, key in enumerate(self.keys):
            levels.setdefault(_respelled(key), []).append(level)
        return levels


def levels_as_defined(texts: Texts, feature: FeatureDefinition, missing: Collection[str]) -> Floats:
    """Each row's level among the feature's; -1 for any other label, and NaN for a gap."""
    known = Labels.named(feature.levels)
    codes = set(map(spell_number, feature.missing_codes))
    padded: dict[str, list[int]] = {}  # spreadsheets and pandas save the level 01 as 1
    for at, key in enumerate(known.keys):
        if key.isdigit() and key.startswith("0"):
            padded.setdefault(key.lstrip("0") or "0", []).append(at)

    def level(key: str) -> float:
        is_gap = key in missing or _respelled(key) in missing or _respelled(key) in codes
        found = known.find(key, exact=feature.exact or is_gap)
        if not (found or is_gap) and len(own := padded.get(_respelled(key), [])) == 1:
            return own[0]
        return found[0] if found else np.nan if is_gap else -1

    texts = texts.as_ticks() if feature.ticks else texts
    return texts.by_row(np.array([level(fold(text)) for text in texts.spellings.to_pylist()]))


def key_of(cell: Cell) -> str:
    return spell_number(cell) if isinstance(cell, float) else fold(str(cell))


def has_a_dash_result(texts: Texts) -> bool:
    """Whether the column is a few grades, among which a dash is no gap."""
    is_short = len(texts.counts) <= 2 * FEW_VALUES
    return is_short and _dash_is_a_result([fold(text) for text in texts.sample()])


def _dash_is_a_result(folded: list[str]) -> bool:
    """Beside grades such as + and 2+, a dash is the negative result, unless that has a word."""
    if _DASHES.isdisjoint(folded):
        return False
    has_a_word = any(text == "0" or result_kind(text) == "none found" for text in folded)
    grades = [text for text in folded if _PLUSES.fullmatch(text)]
    return "+" in grades or (len(grades) > 1 and not has_a_word)


def _order_if_tidy(spellings: Cells) -> Ints | None:
    """Identifiers and codes are many, but each is spelled one way, so they need only sorting."""
    if len(spellings) < _MANY:
        return None
    if matching(spellings, _WHOLE).all():
        return np.argsort(to_numpy(spellings, np.int64(0)))
    lower = pc.ascii_lower(spellings)
    tokens = matching(lower, _TOKEN).all() and not matching(lower, f"^{_NUMBER.pattern}$").any()
    if tokens and len(lower.unique()) == len(lower):
        return to_numpy(pc.array_sort_indices(lower), np.int64(0))
    return None


def _levels_by_row(texts: Texts, spellings: Ints, levels: Ints) -> Ints:
    by_spelling = np.full(len(texts.counts) + 1, -1, np.int32)
    by_spelling[spellings] = levels
    return by_spelling.take(texts.rows)


def _respelled(text: str) -> str:
    if text.isdigit() or not _NUMBER.fullmatch(text):
        return text
    whole, _, fraction = text.replace(",", ".").lstrip("+").partition(".")
    if "e" in text or fraction.strip("0"):
        return spell_number(float(text.replace(",", ".")))
    return whole


def _unified(keys: list[str], missing: Collection[str]) -> list[str]:
    """In a column of two opposites, Y, Yes and 1 are one level."""
    present = {key for key in keys if key not in missing} if len(keys) < _MANY else set()
    for opposites in OPPOSITES:
        sides = [[word for word in words if word in present] for words in opposites]
        if all(sides) and present <= {*chain(*sides), *UNKNOWN, "other"}:
            fullest = {word: side[0] for side in sides for word in side}
            return [fullest.get(key, key) for key in keys]
    return keys


def _by_size(key: str) -> tuple[float, str]:
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else np.inf, key
