"""The unit of follow-up times, and a round time by which to predict the risk."""

import numpy as np

from featpick.services.columns import vocabulary
from featpick.services.columns.columns import Columns
from featpick.services.columns.name_hints import words
from featpick.services.numerics.arrays import Bools, Floats

_ROUND_TIMES = {
    "hours": (1, 6, 12, 24, 48, 72, 168, 336, 720),
    "days": (1, 3, 7, 14, 30, 90, 180, 365, 730, 1095, 1825, 3650, 7300),
    "weeks": (1, 2, 4, 12, 26, 52, 104, 156, 260, 520),
    "months": (1, 3, 6, 12, 24, 36, 60, 120, 240),
    "years": (0.25, 0.5, 1, 2, 3, 5, 10, 15, 20, 30),
}
_ANY_UNIT = np.outer(10.0 ** np.arange(-6, 13), [1, 2, 3, 5]).ravel()
_UNITS = {
    spelling: spellings[0]
    for family in vocabulary.UNITS
    for spellings in family.values()
    for spelling in spellings
    if spellings[0] in _ROUND_TIMES and len(spelling) > 1
}
_UCUM = {"h": "hours", "d": "days", "a": "years"}  # too short to be sought in a name
_ENOUGH_EVENTS = 20


def unit_of(columns: Columns, name: str) -> str | None:
    """As the dictionary or the column's name gives it: "days", "months" and so on."""
    entry = columns.table.entries.get(name)
    stated = (entry and entry.unit) or ""
    named = (_UNITS[word] for word in (*words(stated), *words(name)) if word in _UNITS)
    return _UCUM.get(stated) or next(named, None)


def default_horizon(times: Floats, events: Bools, unit: str | None) -> float:
    """The latest round time that half of the patients reach, or the first with enough events."""
    median = np.median(times)
    enough = np.sort(times[events])[min(_ENOUGH_EVENTS, int(events.sum())) - 1]
    if unit is None and median > 365 and times.max() < 365 * 60:  # no other unit is likely
        unit = "days"
    for rounds in (np.array(_ROUND_TIMES.get(unit or "", ())), _ANY_UNIT):
        usable = rounds[(rounds >= enough) & (rounds <= times.max())]
        if len(reached := usable[usable <= median]):
            return float(f"{reached[-1]:.3g}" if reached[-1] < 1 else reached[-1])
        if len(usable) and usable[0] <= np.quantile(times, 0.9):
            return float(usable[0])
    return float(max(enough, median)) or float(times.max())
