"""A patient's values never become column names, and real names are never taken for values."""

import io
import traceback

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from featpick.services.common.errors import InputError
from featpick.services.spec.reading import Read
from featpick.services.tables.frames import table_from_frame
from featpick.services.tables.reading import as_asked, read_table
from tests.hospital_tables import saved

N = 60
RANDOM = np.random.default_rng(0)
BORN = pd.Timestamp("1961-03-04") + pd.to_timedelta(np.arange(N) * 97, unit="D")
COLUMNS = {
    "id": [f"P{4711 + row:06}" for row in range(N)],
    "uuid": [RANDOM.bytes(16).hex() for _ in range(N)],
    "name": [
        f"Ann {'Zebedee' * (row == 0)}{chr(65 + row % 26)}{'e' * (row // 26)}" for row in range(N)
    ],
    "born": BORN.strftime("%Y-%m-%d"),
    "born_in_words": BORN.strftime("%d %b %Y"),
    "sex": ["F", "M"] * (N // 2),
    "died": ["yes", "no", "no"] * (N // 3),
    "smokes": ["yes", "no"] * (N // 2),
    "rarely_died": ["yes"] + ["no"] * (N - 1),
    "rare_ward": ["Burns"] + ["ICU"] * (N - 1),
    "age": RANDOM.integers(20, 90, N),
    "pending": ["pending", *RANDOM.normal(5, 1, N - 1).round(1)],
    "blank": [None, *RANDOM.normal(5, 1, N - 1).round(1)],
    "flag": [1, 0, 0] * (N // 3),
}


def headless(*names, separator=","):
    frame = pd.DataFrame({name: COLUMNS[name] for name in names})
    return frame.to_csv(index=False, header=False, sep=separator)


def assert_refused(read):
    with pytest.raises(InputError, match="header") as caught:
        read()
    shown = "".join(traceback.format_exception_only(caught.value))
    assert not any(cell in shown for cell in ("4711", "1961", "Zebedee", "yes", "Burns"))


@pytest.mark.parametrize(
    "names",
    [
        "id born sex died",
        "id died",
        "name sex died",
        "name rarely_died",
        "uuid born_in_words rare_ward rarely_died",
        "sex died smokes",
        "id age pending died",
        "id blank age flag",
        "age flag",
    ],
)
@pytest.mark.parametrize("above", ["", "ICU stays\n\n"])
def test_a_text_file_with_no_header_is_refused_and_not_quoted(names, above, tmp_path):
    assert_refused(lambda: read_table(saved(tmp_path, above + headless(*names.split()))))


def test_two_rows_are_enough_to_tell(tmp_path):
    text = "P004711;1961-03-04;F;yes\nP004712;1970-11-30;M;no\n"
    assert_refused(lambda: read_table(saved(tmp_path, text)))


def test_a_header_too_sparse_to_find_does_not_promote_the_first_patient(tmp_path):
    path = saved(tmp_path, "id,,,,died\n" + headless("id", "name", "born", "sex", "died"))
    assert_refused(lambda: read_table(path))
    assert read_table(path, Read(header_row=1)).n_rows == N


@pytest.mark.parametrize("extension", ["xlsx", "parquet", "sav", "dta", "xpt", "frame"])
def test_a_table_made_from_such_a_file_is_refused_in_every_format(extension, tmp_path):
    frame = pd.read_csv(io.StringIO(headless("id", "born", "sex", "age", "died")))
    patched = frame.rename(columns=lambda n: f"X{n.replace('-', '_')}" if n[0].isdigit() else n)
    path = tmp_path / f"t.{extension}"
    write = {
        "xlsx": lambda: frame.to_excel(path, index=False),
        "parquet": lambda: frame.to_parquet(path),
        "sav": lambda: pyreadstat.write_sav(patched, path),
        "dta": lambda: pyreadstat.write_dta(patched, path),
        "xpt": lambda: pyreadstat.write_xport(patched, path),
    }

    def read(**asked):
        if extension == "frame":
            return as_asked(table_from_frame(frame), Read(**asked))
        write[extension]()
        return read_table(path, Read(**asked))

    assert_refused(read)
    assert read(header_row=1).names[0] == "P004711"


def test_numbered_columns_keep_the_first_patient(tmp_path):
    table = read_table(saved(tmp_path, headless("id", "sex", "died")), Read(header_row=0))
    assert (table.names, table.n_rows) == (["column_1", "column_2", "column_3"], N)
    assert table.columns["column_1"][0].as_py() == "P004711"


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("male,died", ["male,yes", "female,no"]),
        ("id,Fever,Cough,Rash,died", ["7,Fever,,Rash,1", "8,,Cough,,0"]),
        ("1,3,6,12,died", ["4,3,5,9,1", "2,6,7,11,0"]),
        ("7157,672,1956,class", ["7000,500,2100,a", "7300,900,1500,b"]),
        ("V1,V2,V3,y", ["A11,6,A34,yes", "A12,48,A32,no"]),
        ("X1,X3,X7", ["1,2,6", "2,4,8"]),
        ("patient,icd10", ["P1,E119", "P2,I10"]),
        ("Na,K,F", ["139,4.1,1", "141,3.9,0"]),
        ("rs429358,rs7412,status", ["CT,CC,case", "TT,CT,control"]),
    ],
)
def test_names_that_resemble_values_are_still_names(header, rows, tmp_path):
    path = saved(tmp_path, "\n".join([header, *rows * 20]))
    assert read_table(path).names == header.split(",")
    frame = pd.read_csv(path)
    assert as_asked(table_from_frame(frame), Read()).names == header.split(",")


def test_masses_in_order_are_names(tmp_path):
    random = np.random.default_rng(0)
    names = [*map(str, np.sort(random.uniform(100, 900, 30)).round(3)), "died"]
    rows = [[*random.uniform(0, 2000, 30).round(3), row % 2] for row in range(50)]
    text = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    assert list(read_table(saved(tmp_path, text)).names) == names
