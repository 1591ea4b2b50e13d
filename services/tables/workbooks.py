"""Read an Excel or OpenDocument workbook."""

import io
from dataclasses import replace
from typing import Any

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.tables.delimited import as_csv, read_separated
from featpick.services.tables.table import Table, check_size
from featpick.services.tables.unpacking import ZIP, check_workbook


def read_workbook(content: bytes) -> Table:
    """The largest visible sheet. People lay sheets out as they do CSV, so it is read as one."""
    import python_calamine as calamine

    if content.startswith(ZIP):
        check_workbook(content)
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.visible == calamine.SheetVisibleEnum.Visible
        and about.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError("The workbook is empty.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_size(sheet.height, sheet.width)
    table = read_separated(as_csv(map(_as_typed, row) for row in sheet.iter_rows()), ",")
    if len(sheets) == 1:
        return table
    message = f"The workbook has several sheets; only the largest, {sheet.name!r}, was read."
    return replace(table, notices=(*table.notices, Notice(code="layout", message=message)))


def _as_typed(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
