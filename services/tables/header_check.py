"""Tell column names from a patient's values, which must never be shown or stored as names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal

import pyarrow as pa

from featpick.services.common.errors import InputError
from featpick.services.tables.arrow import Cells, is_moment, is_text
from featpick.services.tables.numbers import parse_number
from featpick.services.tables.parquet import ParquetColumns
from featpick.services.tables.spelling import MISSING, NO, YES, fold
from featpick.services.tables.table import Table

Sign = Literal["name", "value", "identifier", "number", "tick"]

ROWS_JUDGED = 100
COLUMNS_JUDGED = 300
_NUMBERS_JUDGED = 12
_DECISIVE_LEAD = 3
_AXIS = 8  # so many of one patient's values are hardly ever in order
_ANSWERS = ({*YES, *NO}, {"f", "m", "female", "male"})
_MONTH = re.compile(r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
# R, SAS and Stata put a letter before a name that starts with a digit, or number the column.
_PATCHED = re.compile(r"[x_v](?=\d[\d._]*$)")


def holds_values(columns: Iterable[tuple[str, Sequence[str]]]) -> bool:
    """Whether the would-be names are one more row of data.

    `columns` gives each name with the first cells under it. Each column votes, since one odd cell
    proves nothing: `male` can name a column of male and female, and `pending` can be a result.
    """
    signs: Counter[Sign] = Counter()
    numbers = []
    for name, cells in islice(columns, COLUMNS_JUDGED):
        if sign := _sign(fold(name), cells):
            signs[sign] += 1
        if sign == "number":
            numbers.append(number_in(name) or 0.0)
        if signs["name"] - signs["value"] - signs["identifier"] - signs["number"] >= _DECISIVE_LEAD:
            return False
    votes = signs["value"] + 1.5 * signs["identifier"] + min(1, signs["tick"]) + _votes(numbers)
    return votes > signs["name"]


def check_names(table: Table) -> None:
    """Refuse a typed table that was made from a text file with no header."""
    if table.asked.header_row:
        return
    if holds_values((name, _first_texts(table.columns, name)) for name in table.names):
        raise InputError(
            "The column names look like a row of values. Make the table again with a header, or "
            "keep these names with `read: {header_row: 1}`."
        )


def _sign(name: str, cells: Sequence[str]) -> Sign | None:
    """What one column says of the cell above it, if anything."""
    if name in MISSING or name.startswith("unnamed: "):
        return None
    first = list(islice(_recorded(cells), _NUMBERS_JUDGED))
    numbers = [number for number in map(number_in, first) if number is not None]
    is_numeric = 2 * len(numbers) > len(first)
    if is_numeric and (own := number_in(name)) is not None:
        low, high = min(numbers), max(numbers)
        return "number" if 2 * low - high <= own <= 2 * high - low else None
    counts = Counter(first if is_numeric else _recorded(cells))
    if not counts:
        return None
    if len(re.findall(r"\d", name)) > 3 and _shape(name) in map(_shape, first):
        return "identifier"
    if name in counts:
        # A ticked box may be written as its column's name, so such columns vote as one.
        return "tick" if len(counts) == 1 and counts.total() < len(cells) else "value"
    if not is_numeric and len(name) > 1 and any({name, *counts} <= kind for kind in _ANSWERS):
        return "value"
    if is_numeric:
        return None if _PATCHED.match(name) else "name"
    if _has_digit(name):
        is_alike = 2 * sum(_shape(cell) == _shape(name) for cell in first) > len(first)
        return "value" if is_alike and name[0] in {cell[0] for cell in counts} else None
    lone = sum(count == 1 for count in counts.values())
    return "name" if all(map(_has_digit, first)) or 10 * lone < counts.total() else None


def _votes(numbers: list[float]) -> int:
    """Different whole numbers may be items or genes, and many in order masses: they vote as one."""
    if len(numbers) > 1 and numbers == [numbers[0] + step for step in range(len(numbers))]:
        return 0
    is_axis = len(numbers) >= _AXIS and sorted(numbers) in (numbers, numbers[::-1])
    are_labels = len(set(numbers)) == len(numbers) and (
        is_axis or all(map(float.is_integer, numbers))
    )
    return min(1, len(numbers)) if are_labels else len(numbers)


def _recorded(cells: Sequence[str]) -> Iterator[str]:
    return (cell for cell in map(fold, cells) if cell not in MISSING)


def number_in(cell: str) -> float | None:
    number = parse_number(cell, ".")
    return None if number is None else number.value


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _shape(cell: str) -> str:
    """`P004711` is `a0`, and `04-Mar-1961` is `0-0-0`."""
    cell = _PATCHED.sub("", cell, count=1) if re.match(r".\d+[._]", cell) else cell
    if re.fullmatch(r"[\da-f-]{16,}", cell):  # a hash or a UUID
        return "#" * len(cell)
    cell = re.sub(r"\d+", "0", _MONTH.sub("0", cell))
    return re.sub(r"[\W_]+", "-", re.sub(r"[^\W\d_]+", "a", cell))


def _first_texts(columns: Mapping[str, Cells], name: str) -> list[str]:
    if isinstance(columns, ParquetColumns):
        first = columns.first(name, ROWS_JUDGED)
    else:
        first = columns[name][:ROWS_JUDGED]
    if is_moment(first.type):  # Python's own dates have a narrower range, and need pandas
        first = first.cast(pa.string())
    kind = first.type.value_type if pa.types.is_dictionary(first.type) else first.type
    if is_text(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return ["" if cell is None else str(cell) for cell in first.to_pylist()]
    return ["true", "false"] if pa.types.is_boolean(kind) else []
