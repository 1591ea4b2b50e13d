"""What each format stores in a way of its own: encodings, dates and durations."""

import struct
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from featpick.services.columns.columns import Columns
from featpick.services.common.errors import InputError
from featpick.services.tables.reading import read_table
from tests.hospital_tables import assert_same, load, saved, stays
from tests.tables.test_files import CSV, zipped

MOMENT = datetime(2021, 3, 1)
SAS_DAYS = (MOMENT - datetime(1960, 1, 1)).days
SPSS_SECONDS = (MOMENT - datetime(1582, 10, 14)).total_seconds()


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_text_is_read_in_every_encoding(encoding, tmp_path):
    table, path = pa.Table.from_pandas(stays()), tmp_path / "s.parquet"
    pq.write_table(table, path, use_dictionary=["died"], column_encoding={"ward": encoding})
    assert_same(load(path), load(stays()))


def formatted(tmp_path, write, display, values):
    frame = pd.DataFrame({"age": 50.0, "at": np.array(values, float)})
    write(frame, tmp_path / "t", variable_format={"at": display})
    return read_table(tmp_path / "t").columns["at"].to_pylist()


@pytest.mark.parametrize(
    ("write", "display", "stored"),
    [
        *(
            (pyreadstat.write_xport, display, SAS_DAYS)
            for display in ("DATE9.", "MONYY7.", "NLDATE20.", "EURDFDD10.", "YYMMDDN8.", "E8601DA.")
        ),
        *(
            (pyreadstat.write_xport, display, SAS_DAYS * 86_400)
            for display in ("DATETIME20.3", "E8601DZ26.", "NLDATM30.", "DTDATE9.", "EURDFDT20.")
        ),
        *((pyreadstat.write_sav, each, SPSS_SECONDS) for each in ("EDATE10", "MOYR8", "QYR8")),
        (pyreadstat.write_dta, "%tdCCYY-NN-DD", SAS_DAYS),
        (pyreadstat.write_dta, "%tc", SAS_DAYS * 86_400_000),
        (pyreadstat.write_dta, "%tm", 61 * 12 + 2),
    ],
)
def test_a_date_is_read_by_its_format_and_a_wild_one_is_missing(write, display, stored, tmp_path):
    assert formatted(tmp_path, write, display, [stored, np.nan, 1e17]) == [MOMENT, None, None]


@pytest.mark.parametrize("display", ["BEST12.", "DOLLAR8.2", "COMMA9.", "DAYSICK."])
def test_other_formats_leave_numbers_alone(display, tmp_path):
    assert formatted(tmp_path, pyreadstat.write_xport, display, [3, 4.5]) == [3, 4.5]


@pytest.mark.parametrize(
    ("write", "display"),
    [
        (pyreadstat.write_sav, "TIME8"),
        (pyreadstat.write_sav, "DTIME11"),
        (pyreadstat.write_xport, "HHMM5."),
    ],
)
def test_a_time_is_a_duration_even_beyond_a_day(write, display, tmp_path):
    hours = [timedelta(hours=6), timedelta(hours=36)]
    assert formatted(tmp_path, write, display, [6 * 3600, 36 * 3600]) == hours


def test_a_workbooks_elapsed_time_is_a_number_of_days(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["age", "waited"])
    for row, days in enumerate([0.25, 1.5, 0, 3], 2):
        book.active.cell(row, 1, 50 + row)
        book.active.cell(row, 2, days).number_format = "[h]:mm"
    book.save(tmp_path / "t.xlsx")
    waited = Columns(read_table(tmp_path / "t.xlsx")).read("waited")
    assert waited.values.tolist() == [0.25, 1.5, 0, 3]


def test_a_deflate64_zip_is_read_and_a_damaged_one_is_not(tmp_path):
    # Deflate with no match of the greatest length is also Deflate64, so only its label changes.
    archive = bytearray(zipped(**{".hidden": "x", "stays.csv": CSV}))
    for signature, offset in ((b"PK\x03\x04", 8), (b"PK\x01\x02", 10)):
        struct.pack_into("<H", archive, archive.rindex(signature) + offset, 9)
    assert_same(load(saved(tmp_path, bytes(archive))), load(stays()))
    archive[2000] ^= 1
    with pytest.raises(InputError, match="damaged"):
        read_table(saved(tmp_path, bytes(archive)))


def test_ragged_rows_keep_their_places(tmp_path):
    text = 'id,a,b\n1,2,3\n\n2,"x,\ny"\na stray note\n3,4,5,,""\n4, "p, q",6\n5,6\n'
    table = read_table(saved(tmp_path, text))
    assert [cells.to_pylist() for cells in table.columns.values()] == [
        ["1", "2", "3", "4", "5"],
        ["2", "x,\ny", "4", "p, q", "6"],
        ["3", None, "5", "6", None],
    ]


@pytest.mark.parametrize("later", ['"Surgery, general"', '"Surgery'])
@pytest.mark.parametrize("before", [0, 200])
def test_an_open_quote_is_not_closed_by_a_later_cells(before, later, tmp_path):
    row = "51,CCU\n"
    text = f'age,ward\n{row * before}50,"ICU\n{row * 30}52,{later}\n53,ICU\n'
    with pytest.raises(InputError, match=f"line {before + 2} is never closed"):
        read_table(saved(tmp_path, text))


def test_columns_lined_up_with_spaces(tmp_path):
    text = " age  height   died\n" + '  50  5\'10"     no\n 101  "6 ft"   yes \n' * 5
    assert read_table(saved(tmp_path, text)).columns["died"][:2].to_pylist() == ["no", "yes"]
