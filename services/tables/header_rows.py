"""Find a table's header, under any titles and above any units."""

import re
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.tables.header_check import COLUMNS_JUDGED, holds_values, number_in
from featpick.services.tables.spelling import MISSING, fold

Row = list[str]

_ROWS_JUDGED = 12
_MOST_DETAILS = 8
_DETAIL = re.compile(
    r".*:|((date|report|data) )?((export|extract|creat|generat|print|download|prepar|updat)ed|run)"
    r"( (on|by|at|from|date))?|(export|extract|report)( date)?|title|author|exportiert|erstellt"
)
_UNIT = re.compile(
    r".*[/%°(\[=].*|[mµμkcd]?[glms]|mmhg|kpa|bpm|min|h|hours|days|weeks|months|years|yrs|units?"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]  # one for each cell of a row; empty where the header has none
    header: int | None  # the header's position among the rows; None if the file has none
    start: int  # the position of the first row of data
    notices: tuple[Notice, ...] = ()


def find_layout(head: list[Row], prose: list[bool], rows_above: int = 0) -> Layout:
    """Find the header among a file's first rows, or refuse a file that has none.

    `prose` marks the rows that read as a sentence or a comment. `rows_above` counts the file's rows
    before `head`, so that a message can number them.
    """
    rows = [(number, row) for number, row in enumerate(head) if _filled(row) > 1]
    if not rows:
        raise InputError(
            "The file has only one column. Separate columns with commas, semicolons, tabs or bars, "
            'or name the separator, as in `read: {separator: "*"}`.'
        )
    apart = {number - 1 for number, row in enumerate(head) if not _filled(row)}
    leading = takewhile(lambda entry: prose[entry[0]] or entry[0] in apart, rows)
    del rows[: _titles([row for _, row in rows], len(list(leading)))]
    fullest = max(_filled(row) for _, row in rows)
    first = rows[0][0]
    while not _spans(rows[0][1], fullest):
        del rows[0]
    del rows[: _details([row for _, row in rows])]
    if len(rows) > 1 and _only_groups(rows[0][1], rows[1][1], [row for _, row in rows[2:]]):
        del rows[0]
    (number, header), body = rows[0], [row for _, row in rows[1:]]
    if _is_data(header, body):
        raise InputError(
            f"Row {rows_above + number + 1} holds values, not names. Add a header row, or number "
            "the columns with `read: {header_row: 0}`. If the file has a header, give its row, as "
            f"in `read: {{header_row: {rows_above + first + 1}}}`."
        )
    return layout_under(head, number, rows_above)


def layout_under(head: list[Row], header: int, rows_above: int = 0) -> Layout:
    """The layout of a table whose header is `head[header]`, with or without a row of units."""
    below = [(n, row) for n, row in enumerate(head) if n > header and _filled(row) > 1]
    start = header + 1
    if below and re.fullmatch(
        r"[-=:\N{EN DASH}\N{EM DASH}]+", "".join(below[0][1])
    ):  # a rule, or dashes for no unit
        start = below.pop(0)[0] + 1
    body = [row for _, row in below]
    names = _aligned(head[header], body)
    if body and _gives_units(body[0], names, body[1:]):
        message = (
            "The row under the header holds units or labels, and was not read as data. If it is "
            f"the real header, add `read: {{header_row: {rows_above + below[0][0] + 1}}}`."
        )
        return Layout(names, header, below[0][0] + 1, (Notice(code="layout", message=message),))
    return Layout(names, header, start)


def layout_without_header(head: list[Row]) -> Layout:
    return Layout([f"column_{n + 1}" for n in range(max(map(len, head)))], None, 0)


def _gives_units(row: Row, names: Row, body: list[Row]) -> bool:
    """One word above the only column of numbers may as well be a result, such as NEG."""
    if not _labels_numbers(row, body) or _recurs(row, body):
        return False
    are_captions = all(" " in cell for cell in row if cell)
    return len(_numeric_columns(body)) > 1 or are_captions or _annotates(row, names)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _titles(rows: list[Row], suspects: int) -> int:
    """How many rows are titles. The first `suspects` look so, but the last may be the header."""
    if suspects in (0, len(rows)):
        return 0
    last, following, *body = rows[suspects - 1 :]
    if _labels_numbers(following, body):
        is_header = len(last) == len(following) and _filled(following) < _filled(last)
    else:
        is_header = _is_data(following, body) or len(last) in map(len, rows[suspects:])
    if not is_header:
        return suspects
    return suspects - 1 if _labels_numbers(last, rows[suspects:]) else 0


def _details(rows: list[Row]) -> int:
    """How many leading rows are export details, such as `Exported,2024-01-31`."""
    for count in range(min(_MOST_DETAILS, len(rows) - 3), 0, -1):
        header, body = rows[count], rows[count + 1 :]
        if all(_is_detail(row, header, body) for row in rows[:count]):
            return count
    return 0


def _is_detail(row: Row, header: Row, body: list[Row]) -> bool:
    """Whether `row` starts like a detail, or is short and `header` is not its row of units."""
    is_short = _filled(row) < _filled(header)
    if _filled(row) == _filled(header) == 2:
        # Among few rows, a patient's words need not recur, and so would pass for names.
        is_short = len(body) >= _ROWS_JUDGED or len(_numeric_columns(body)) > 1
    if _DETAIL.fullmatch(fold(next(filter(None, row)))):
        is_header = _labels_numbers(header, body) or not _numeric_columns(body)
    else:
        is_header = is_short and _labels_numbers(header, body) and not _annotates(header, row)
    return is_header and _filled(row) <= _filled(header) and not _recurs(header, body)


def _annotates(row: Row, header: Row) -> bool:
    """Whether the row could give the header's units, or spell its names out."""
    return any(
        _UNIT.fullmatch(cell) or re.search(r"\d", cell) or (name and name in cell)
        for cell, name in zip(map(fold, row), map(fold, header), strict=False)
    )


def _recurs(row: Row, body: list[Row]) -> bool:
    """Whether a word of the row comes again in its column, digits aside, which marks data."""

    def shapes(cells: Row) -> set[tuple[int, str]]:
        judged = enumerate(cells[:COLUMNS_JUDGED])
        return {(j, re.sub(r"\d+", "0", cell)) for j, cell in judged if is_word(cell)}

    own = shapes(row)
    return any(own & shapes(other) for other in body[:_ROWS_JUDGED])


def _spans(row: Row, fullest: int) -> bool:
    """Whether the row is full enough for a header, which may leave a row index unnamed."""
    return _filled(row) + (fullest > 3 or not row[0]) >= 0.8 * fullest


def _numeric_columns(body: list[Row]) -> dict[int, list[float]]:
    """The values of each column that holds mostly numbers, by position."""
    found = {}
    sample = (row[:COLUMNS_JUDGED] for row in body[:_ROWS_JUDGED])
    for position, cells in enumerate(zip_longest(*sample, fillvalue="")):
        read = [number_in(cell) for cell in cells if cell and fold(cell) not in MISSING]
        numbers = [number for number in read if number is not None]
        if 2 * len(numbers) > len(read):
            found[position] = numbers
    return found


def is_word(cell: str) -> bool:
    return fold(cell) not in MISSING and number_in(cell) is None


def _labels_numbers(row: Row, body: list[Row]) -> bool:
    """Whether the row has words, and no number, where the rows under it have numbers."""
    if any(re.fullmatch(r"[-+]?[.,]?\d[\d.,]*", cell) for cell in row):
        return False
    above = [row[position] for position in _numeric_columns(body) if position < len(row)]
    return any(map(is_word, above))


def _only_groups(row: Row, following: Row, body: list[Row]) -> bool:
    """Whether the row merely groups the columns that the following one names."""
    return len(set(row) - {""}) < len(set(following) - {""}) and _labels_numbers(following, body)


def _is_data(row: Row, body: list[Row]) -> bool:
    # Files joined end to end repeat their header, which is no sign that it is data.
    body = [other for other in body if other != row] or body
    names = _aligned(row, body)
    return holds_values(
        (name, [other[position] for other in body if position < len(other)])
        for position, name in enumerate(names)
    )


def _aligned(header: Row, body: list[Row]) -> list[str]:
    """R writes no name over its row names; other programs end rows with a spare separator."""
    longer = [row for row in body if len(row) > len(header)]
    if 2 * len(longer) <= len(body):
        return header
    spare = max(map(len, longer)) - len(header)
    if spare == 1 and any(row[-1] for row in longer) and len(longer) >= len(body) - 1:
        firsts = [row[0] for row in longer]
        if len(set(firsts)) == len(firsts):
            return ["", *header]
    return header if any(row[-1] for row in longer) else header + [""] * spare
