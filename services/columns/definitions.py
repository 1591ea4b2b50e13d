"""What was decided about one feature, so that any other table can be read the same way."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from featpick.services.spec.dictionary import Coding
from featpick.services.spec.events import Summary

MAIN = "main"
"""The name of the main table, among the sources of features."""

EVENTS = "events"

BEFORE_WORD = " = "
"""What follows the column's name in that of a word's flag, such as `ct = undetermined`."""

Notation = Literal[
    "decimal", "yes_no", "checkbox", "clock", "clock_to_seconds", "weeks_and_days", "date"
]
"""In a checkbox a blank is 0. A clock's 8:30 is 8.5; one that runs to seconds counts minutes, so
that 1:02:30 is 62.5. Weeks and days are written 37+2. A date is counted in days since 1970."""


@dataclass(frozen=True, slots=True)
class Series:
    """Events that are summarised together: an item's numbers, one of its results, or its mentions.

    Attributes
    ----------
    item : the code or name, as its table spells it.
    prefix : the letters and digits that codes are rolled up to.
    units : for numbers, the units that are taken as the same, where "" is none stated.
    result : a result in words.
    is_mixed : whether the item was also recorded in another unit.
    missing_codes : the numbers that stand for "not recorded".
    """

    item: str
    prefix: int | None = None
    units: tuple[str, ...] = ()
    result: str | None = None
    is_mixed: bool = False
    missing_codes: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class EventOrigin:
    """How a feature is made from the events before the moment of prediction."""

    table: str
    series: Series
    summary: Summary
    window: str
    measurement: str  # the item's name, which all of its features share
    label: str
    unit: str | None = None  # of the events' numbers
    codings: tuple[Coding, ...] = ()
    dates: tuple[str, ...] = ()  # the table's columns of times in which midnight stands for a date


@dataclass(frozen=True, slots=True, kw_only=True)
class FeatureDefinition:
    """One feature. It is a dataclass, not a `Record`, because there can be a million codes.

    Attributes
    ----------
    name : the feature's name, which for the main table is its column's.
    source : the name of the `FeatureSource` that it comes from.
    type : a code is a flag that is 1 where a long table lists it.
    missing_codes : the numbers that stand for "not recorded".
    levels : a category's levels, in the order that its values index; None for one that is hidden.
    ticks : whether a cell lists ticked boxes, so that 3,1 is the level 1+3.
    exact : whether a cell must spell its level, so that 250.0 does not stand for 250.00.
    notation : how a number is written.
    unit : the unit that cells are converted to, if any cell stated one.
    conversions : what a number is multiplied by, for each other unit or remark that follows it.
    words : the number for each kind of result in words, such as "none found", or for a phrase.
    signed : whether real values can be negative.
    plausible : round limits far beyond its values, which settle whether 7,402 has a decimal comma.
    word : for the flag of a word among a column's numbers, that word, folded.
    event : for a summary of events, what it is made from.
    """

    name: str
    source: str = MAIN
    type: Literal["number", "category", "code"] = "number"
    missing_codes: tuple[float, ...] = ()
    levels: tuple[str | None, ...] = ()
    ticks: bool = False
    exact: bool = False
    notation: Notation = "decimal"
    unit: str | None = None
    conversions: tuple[tuple[str, float], ...] = ()
    words: tuple[tuple[str, float], ...] = ()
    signed: bool = False
    plausible: tuple[float, float] | None = None
    word: str | None = None
    event: EventOrigin | None = None

    @property
    def column(self) -> str:
        """The column of the main table that it is read from."""
        return self.name.removesuffix(BEFORE_WORD + self.word) if self.word else self.name

    def flag_of(self, word: str) -> "FeatureDefinition":
        """The feature that is 1 where this one's cell holds the word, and 0 elsewhere."""
        return FeatureDefinition(name=self.name + BEFORE_WORD + word, notation="yes_no", word=word)


def measurements_of(features: Iterable[FeatureDefinition]) -> dict[str, list[str]]:
    """The names of the summaries of each item of the event tables, by the item's name."""
    measurements: dict[str, list[str]] = {}
    for feature in features:
        if feature.event:
            measurements.setdefault(feature.event.measurement, []).append(feature.name)
    return measurements
