"""Read an Excel or OpenDocument workbook."""

import csv
import io
from dataclasses import replace
from datetime import timedelta
from typing import Any

from featpick.services.common.errors import InputError, suggestion
from featpick.services.common.notices import Notice
from featpick.services.spec.lines import as_yaml
from featpick.services.spec.reading import Read
from featpick.services.tables.delimited import read_separated
from featpick.services.tables.table import Table, check_size
from featpick.services.tables.unpacking import ZIP, check_workbook


def read_workbook(content: bytes, read: Read) -> Table:
    """The sheet asked for, or the largest visible one. People lay sheets out as they do CSV."""
    import python_calamine as calamine

    if content.startswith(ZIP):
        check_workbook(content)
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    listed = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    visible = [each.name for each in listed if each.visible == calamine.SheetVisibleEnum.Visible]
    wanted = (
        [_named(read.sheet, [each.name for each in listed], visible)] if read.sheet else visible
    )
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"The {'sheet' if read.sheet else 'workbook'} is empty.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_size(sheet.height, sheet.width)
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in sheet.iter_rows())
    table = read_separated(text.getvalue().encode(), ",", read)
    notices = table.notices
    if others := [other.name for other in sheets if other is not sheet]:
        message = (
            f"The workbook has several sheets; only the largest, {sheet.name!r}, was read. For "
            f"another, add `read: {{sheet: {as_yaml(others[0])}}}`."
        )
        notices = (*notices, Notice(code="layout", message=message))
    return replace(
        table,
        notices=notices,
        sheets=tuple(visible),
        read=table.read.model_copy(update={"sheet": sheet.name}),
    )


def _named(asked: str, names: list[str], visible: list[str]) -> str:
    """The sheet of that name, in any letter case, or else the visible one of that number."""
    numbered = {str(number + 1): name for number, name in enumerate(visible)}
    known = numbered | {name.strip().casefold(): name for name in names}
    if (name := known.get(asked.strip().casefold())) is None:
        advice = suggestion(asked, visible) or f" It has {', '.join(map(repr, visible[:10]))}."
        raise InputError(f"The workbook has no sheet {asked!r}.{advice}")
    return name


def _as_typed(cell: Any) -> Any:
    """A duration is a number of days, as it is inside the workbook."""
    if isinstance(cell, timedelta):
        cell /= timedelta(days=1)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
