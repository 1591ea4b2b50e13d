"""Find the numbers that stand for "not recorded" among an item's results, such as -1 or 9999."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from featpick.services.columns import name_hints
from featpick.services.columns.sentinels import looks_like_a_code, sentinels
from featpick.services.columns.spread import Spread
from featpick.services.events.engine import Engine
from featpick.services.events.series import Grouped
from featpick.services.events.summaries import joined
from featpick.services.numerics.arrays import Ints
from featpick.services.tables.arrow import to_floats, to_numpy

_AT_EACH_END = 500  # distinct values; a code is judged by its distance from its neighbours


def with_missing_codes(
    engine: Engine, events: str, groups: Grouped, spared: Collection[float]
) -> tuple[Grouped, Counter[int]]:
    """The series with their codes, and how many events of each hold one.

    The rule is the main table's, but only for the usual codes: among millions of events, any
    number may be repeated far from the rest.
    """
    doubted = {n for each, n in groups.members if any(map(_is_usual, (each.low, each.high)))}
    series, cells = list(groups.series), Counter[int]()
    if not doubted:
        return groups, cells
    own = Grouped(series, [(each, n) for each, n in groups.members if n in doubted])
    rank = "row_number() OVER (PARTITION BY series ORDER BY number"
    found = engine.fetch(
        f"SELECT series, number, count(*) AS n FROM ({events}) e {joined(engine, own)} "
        f"GROUP BY series, number QUALIFY least({rank}), {rank} DESC)) <= {_AT_EACH_END} "
        "ORDER BY series, number"
    )
    numbers, values = to_numpy(found["series"], np.int32(0)), to_floats(found["number"])
    counts: Ints = to_numpy(found["n"], np.int64(0))
    for n in doubted:
        rows = slice(*numbers.searchsorted([n, n + 1]))
        spread = Spread(values[rows], counts[rows])
        is_signed = spread.is_whole and name_hints.may_be_negative(series[n].item)
        codes = [
            code
            for code in (sentinels(spread) if spread.distinct > 1 else [])
            if _is_usual(code) and code not in spared and not (is_signed and -7 < code < 0)
        ]
        if codes:
            series[n] = replace(series[n], missing_codes=tuple(codes))
            cells[n] = int(spread.counts[np.isin(spread.values, codes)].sum())
    return Grouped(series, groups.members), cells


def _is_usual(number: float | None) -> bool:
    if number is None:
        return False
    is_nines = str(abs(number)).startswith("99") and looks_like_a_code(number)
    return number in (-1, -9) or (is_nines and (number < 0 or number >= 999))
