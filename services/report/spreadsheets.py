"""CSV that a spreadsheet cannot mistake for formulas."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from featpick.services.results.document import Results

FEATURES_HEADER = ("selector", "rank", "feature", "score", "selection_frequency", "recommended")

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")  # the last four are full-width


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that would start a formula gets a leading apostrophe; None is an empty cell."""
    return _written(header, (map(_inert, row) for row in rows))


def columns_to_csv(columns: Mapping[str, list[object]]) -> str:
    """As `to_csv`, for long columns: each distinct text is looked at once."""
    return _written(list(columns), zip(*map(_inert_column, columns.values()), strict=True))


def _written(header: Sequence[str], inert_rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, header))
    writer.writerows(inert_rows)
    return text.getvalue()


def _inert_column(cells: list[object]) -> Iterable[object]:
    if str not in set(map(type, cells)):
        return cells
    changed = {cell: inert for cell in set(cells) if (inert := _inert(cell)) is not cell}
    return map(changed.get, cells, cells)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def feature_rows(results: Results) -> Iterator[tuple[object, ...]]:
    """Every selector's ranking. Only the recommended selector's top k rows are `recommended`."""
    chosen = results.recommendation
    for selector, ranking in results.rankings.items():
        recommended = set(chosen.features) if chosen and chosen.selector == selector else set()
        for entry in ranking:
            yield (
                selector,
                entry.rank,
                entry.feature,
                entry.score,
                entry.selection_frequency,
                entry.feature in recommended,
            )


def features_csv(results: Results) -> str:
    """The rankings, then the features that are always included: recommended, and with no rank."""
    rows = list(feature_rows(results))
    if chosen := results.recommendation:
        rows += [(chosen.selector, None, name, None, None, True) for name in chosen.always_include]
    return columns_to_csv(
        {name: [row[at] for row in rows] for at, name in enumerate(FEATURES_HEADER)}
    )
