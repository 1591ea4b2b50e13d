"""Summarise each row's events of each series, over windows that look back from its moment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from featpick.services.events.engine import Engine
from featpick.services.events.relations import PLACES
from featpick.services.events.series import Grouped
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.events import Summary
from featpick.services.tables.arrow import from_numpy, from_texts, taken, to_floats, to_numpy

# Of two events at one time, the one that its file lists first is the earlier.
_ORDER = f"CAST(coalesce(age, 0) AS HUGEINT) * {PLACES} - place"
_AGGREGATES: dict[Summary, str] = {
    "first": f"arg_max(number, {_ORDER})",
    "last": f"arg_min(number, {_ORDER})",
    "min": "min(number)",
    "max": "max(number)",
    "mean": "favg(number)",
    "sum": "fsum(number)",
    "slope": "regr_slope(number, -age / {elapsed})",
    "count": "count(*)",
    "time_since": "min(age / {elapsed})",
}
_DIGITS = 12


@dataclass(frozen=True)
class Summarised:
    """For each series, the rows that have any of its events, and their summaries."""

    starts: Ints  # (series + 1,), where each one's entries begin
    rows: Ints  # ascending within a series
    values: dict[tuple[Summary, str], Floats]  # by summary and window; NaN where there is none

    def of(self, series: int, summary: Summary, window: str) -> tuple[Ints, Floats]:
        """The rows that have a value, and their values. A count of none is not listed."""
        own = slice(self.starts[series], self.starts[series + 1])
        values = self.values[summary, window][own]
        held = values > 0 if summary == "count" else ~np.isnan(values)
        return (self.rows[own], values) if held.all() else (self.rows[own][held], values[held])


def summarised(
    engine: Engine,
    events: str,
    grouped: Grouped,
    wanted: Sequence[tuple[Summary, str]],
    windows: Mapping[str, int | None],
    elapsed: int,
) -> Summarised:
    """`windows` are in ticks, or None for all time. `elapsed` is the ticks in a unit of time."""
    aggregates = [
        _AGGREGATES[summary].format(elapsed=elapsed)
        + ("" if windows[window] is None else f" FILTER ({_within(windows[window])})")
        for summary, window in wanted
    ]
    lengths = [windows[window] for _, window in wanted]
    widest = None if None in lengths else max(filter(None, lengths), default=0)
    found = engine.fetch(
        f"SELECT series, row, {', '.join(aggregates)} FROM ({events}) e "
        f"{joined(engine, grouped)} WHERE {_within(widest)} GROUP BY series, row"
    )
    series, rows = (to_numpy(found[name], np.int32(0)) for name in ("series", "row"))
    order = np.argsort(series.astype(np.int64) << 32 | rows)
    columns, values = found.columns[2:], {}
    del found
    for summary, window in wanted:
        own = to_floats(columns.pop(0))[order]
        values[summary, window] = _settled(own) if summary in ("mean", "sum", "slope") else own
    starts = np.append(0, np.bincount(series, minlength=len(grouped.series)).cumsum())
    return Summarised(starts, rows[order], values)


def _within(window: int | None) -> str:
    """A static fact, which has no age, is in every window."""
    return "true" if window is None else f"coalesce(age, 0) <= {min(window, 2**62)}"


def joined(engine: Engine, grouped: Grouped) -> str:
    """The join that gives each of the events `e` its `series`, unless it holds a missing code."""
    members = [spelling for spelling, _ in grouped.members]
    columns = {
        "series": from_numpy(np.array([n for _, n in grouped.members], np.int32)),
        "has_number": from_numpy(np.array([each.has_number for each in members], bool)),
    }
    for name in ("item", "unit", "result"):
        texts = [getattr(each, name) for each in members]
        places = np.array([-1 if text is None else n for n, text in enumerate(texts)], np.intp)
        columns[name] = taken(from_texts([text or "" for text in texts]), places)
    codes: dict[float, list[int]] = defaultdict(list)
    for n, series in enumerate(grouped.series):
        for code in series.missing_codes:
            codes[code].append(n)
    recorded = "".join(
        f" AND (number = {float(code)!r}::DOUBLE AND s.series IN ({', '.join(map(str, own))})) "
        "IS NOT TRUE"
        for code, own in codes.items()
    )
    return (
        f"JOIN {engine.stored(f'FROM {engine.register(columns)}')} s ON s.item = e.item "
        "AND s.has_number = (number IS NOT NULL) AND s.unit IS NOT DISTINCT FROM e.unit "
        f"AND s.result IS NOT DISTINCT FROM e.result{recorded}"
    )


def _settled(values: Floats) -> Floats:
    """Twelve digits, since a sum's last ones depend on how the threads shared the work."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(np.abs(values))), 0, 22)
        return np.where(np.isfinite(values), np.round(values * scale) / scale, np.nan)
