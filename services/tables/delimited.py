"""Read CSV, TSV and their kin, as spreadsheets and databases save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from statistics import median
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.tables.decoding import as_utf8
from featpick.services.tables.footer_rows import without_margins
from featpick.services.tables.header_rows import Layout, find_layout, regular_rows
from featpick.services.tables.numbers import decimal_mark
from featpick.services.tables.table import Table, check_size, table_of

_SEPARATORS = (",", ";", "\t", "|")
_RARE_SEPARATORS = ("^", "~", ":")
_SAMPLE = re.compile(rb"(?s).{0,8192}[^\r\n]{0,8192}")  # whole lines, unless they are very long
_HEAD_ROWS = 100
_MARKUP = re.compile(rb'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html|table)', re.I)
# The last comment line may be the header, so it is left for the layout to judge.
_COMMENTS = re.compile(rb"(?:#+(?: [^\r\n]*)?[\r\n]+(?=#+ \D|#+[\r\n]))*+")
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def read_delimited(content: bytes) -> Table:
    content, notices = as_utf8(content)
    content = content.replace(b"\0", b"")
    if not content or content.isspace():
        raise InputError("The file is empty.")
    if _MARKUP.match(content):
        raise InputError("The file is JSON, XML or a web page. Save the table as CSV or Excel.")
    sample = next(_SAMPLE.finditer(content, _past_comments(content)))[0]
    table = read_separated(content, _separator(sample))
    return replace(table, notices=(*notices, *table.notices))


def read_separated(content: bytes, separator: str) -> Table:
    """Every cell stays text, so that a code such as 01214 is still whole when it is typed."""
    head, ends = _head(content, separator)
    lines = (content[begin:end] for begin, end in pairwise([_past_comments(content), *ends]))
    layout = find_layout(head, [_is_prose(line, separator.encode()) for line in lines])
    check_size(content.count(b"\n"), len(layout.names))
    start = ends[layout.start - 1]
    columns, notices = _columns(content, start, separator, layout)
    if b'="' in content[: ends[-1]]:  # a formula keeps Excel off leading zeros
        columns = [pc.replace_substring_regex(cells, r'^="(.*)"$', r"\1") for cells in columns]
    columns, margins = without_margins(layout.names, columns)
    cells = chain.from_iterable(row[:200] for row in head[layout.start :])
    return replace(
        table_of(layout.names, columns),
        decimal=decimal_mark(cells, "," if separator == ";" else "."),
        notices=(*layout.notices, *notices, *margins),
    )


def as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _separator(sample: bytes) -> str:
    if len(marks := _possible_separators(sample)) == 1:
        return marks[0]
    import clevercsv

    dialect = clevercsv.Detector().detect(sample.decode(errors="ignore"), delimiters=marks)
    return (dialect and dialect.delimiter) or marks[0]


def _possible_separators(sample: bytes) -> list[str]:
    """The likeliest first. A mark may be inside every row's cells, but the header is without it."""
    widths = {
        mark: [len(row) for row in _head(sample, mark)[0] if row] or [0]
        for mark in (*_SEPARATORS, " ", *_RARE_SEPARATORS)
        if mark == "," or mark.encode() in sample
    }
    # Times and names hold the rare marks too, so one must make more columns than any usual mark.
    usual = max(median(widths[mark]) for mark in widths if mark in _SEPARATORS)
    regular = {
        mark: 0 if mark == " " else regular_rows(widths[mark])
        for mark in widths
        if mark not in _RARE_SEPARATORS or median(widths[mark]) > usual
    }
    return [
        mark
        for mark in sorted(regular, key=lambda mark: -regular[mark])
        if regular_rows([min(width, 2) for width in widths[mark]]) >= max(regular.values())
    ]


def _past_comments(content: bytes) -> int:
    comments = _COMMENTS.match(content)
    return comments.end() if comments else 0


def _is_prose(line: bytes, separator: bytes) -> bool:
    """Whether the line is a comment, or has a space after each separator as a sentence does."""
    return line.startswith(b"#") or line.count(separator + b" ") == line.count(separator)


def _rows(content: bytes, separator: str, start: int = 0) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the offset at which it ends."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(content, start):
            line, end = match[0].decode(errors="replace"), match.end()
            check_size(0, line.count(separator) + 1)
            yield line

    # The limit is the whole process's; raising it lets a long clinical note through.
    csv.field_size_limit(2**31 - 1)
    for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
        yield row, end


def _head(content: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    rows: list[list[str]] = []
    ends: list[int] = []
    for row, end in _rows(content, separator, _past_comments(content)):
        rows.append(list(map(str.strip, row)))
        ends.append(end)
        if len(rows) == _HEAD_ROWS or (len(rows) >= 20 and end > 2**15):
            break
    return rows, ends


def _columns(
    content: bytes, start: int, separator: str, layout: Layout
) -> tuple[list[Any], list[Notice]]:
    width = len(layout.names)
    quoted = content.find(b'"', start) >= 0
    if not quoted or _plainly_quoted(content, start, separator):
        with suppress(pa.ArrowInvalid):
            return _parsed(pa.py_buffer(content)[start:], separator, width, quoted), []
    short: list[int] = []
    squared = as_csv(_squared(content, start, separator, layout, short))
    columns = _parsed(pa.py_buffer(squared or b"," * (width - 1) + b"\n"), ",", width, True)
    if not short:
        return columns, []
    message = (
        f"Some rows have fewer cells than the header, the first on line {_line(content, short[0])}."
        " Their last columns were read as missing."
    )
    return columns, [Notice(code="layout", message=message)]


def _plainly_quoted(content: bytes, start: int, separator: str) -> bool:
    """Arrow neither skips the space before a quote nor notices one that is never closed."""
    spaced = separator != " " and content.find(separator.encode() + b' "', start) >= 0
    return not spaced and content.count(b'"', start) % 2 == 0


def _parsed(body: Any, separator: str, width: int, quoted: bool) -> list[Any]:
    names = [str(position) for position in range(width)]
    arrow = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=names,
            use_threads=False,
            block_size=min(max(2**23, width * 2**14), 2**29),
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["", " "],
            strings_can_be_null=True,
        ),
    )
    return list(arrow.columns)


def _squared(
    content: bytes, start: int, separator: str, layout: Layout, short: list[int]
) -> Iterator[list[str]]:
    """The rows at one width, without stray notes. `short` gathers where padded rows began."""
    width = len(layout.names)
    named = max(position for position, name in enumerate(layout.names) if name) + 1
    for row, end in _rows(content, separator, start):
        if end == len(content) and _left_open(row, content[start:]):
            raise InputError(f"A quote that opens on line {_line(content, start)} is never closed.")
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"Line {_line(content, start)} has more cells than the header's {width:,}. A value "
                "that holds the separator must be in quotes."
            )
        if len(row) > 1:
            if len(row) < named and any(row):
                short.append(start)
            yield row[:width] + [""] * (width - len(row))
        start = end


def _left_open(last_row: list[str], text: bytes) -> bool:
    spans_lines = bool(last_row) and any(mark in last_row[-1].strip() for mark in "\r\n")
    return spans_lines and not text.rstrip().endswith(b'"')


def _line(content: bytes, offset: int) -> str:
    breaks = max(content.count(mark, 0, offset) for mark in (b"\n", b"\r"))
    return f"{breaks + 1:,}"
