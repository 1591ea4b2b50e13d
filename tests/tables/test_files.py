"""One table, saved in every ordinary way, is the same cohort; a broken file names its fault."""

import bz2
import csv
import gzip
import io
import lzma
import re
import traceback
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from featpick.services.columns.profile import profile_table
from featpick.services.common.errors import InputError
from featpick.services.tables.reading import read_table
from tests.hospital_tables import (
    ROWS,
    assert_same,
    cycled,
    levels_of,
    load,
    saved,
    set_aside,
    stays,
    values_of,
    warned,
)

FRAME = stays()
CSV = FRAME.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
LINES = BODY.splitlines(keepends=True)
PLANTED = "Zebedee-4711"


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def grouped(separator, thousands, decimal):
    marks = str.maketrans(",.", thousands + decimal)
    spell = {
        name: FRAME[name].map(lambda x: f"{x:,}".translate(marks), na_action="ignore")
        for name in ("lactate", "base_excess", "urine")
    }
    return FRAME.assign(**spell).to_csv(index=False, sep=separator)


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Stays")
    for row, cells in enumerate([list(frame), *frame.astype(object).fillna("").to_numpy()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


def as_r_writes(separator):
    text = FRAME.to_csv(sep=separator, na_rep="NA", index_label=False)
    return text.replace("\n0" + separator, f'\n"{ROWS}"' + separator)


TEXTS = {
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "carets": FRAME.to_csv(index=False, sep="^"),
    "tildes": FRAME.to_csv(index=False, sep="~", decimal=","),
    "colons": FRAME.to_csv(index=False, sep=":"),
    "wide comments": "# columns: a,b,c,d,e,f,g,h,i,j\n#units,1,2,3,4,5,6,7,8\n" + CSV,
    "comment of the header's width": "#a,b,c,d,e,f,g\n" + CSV,
    "long comments": '# drawn from a,b,c,d,e,f,g,h,i,"and so on, at some length\n' * 200
    + "#\n"
    + CSV,
    "wide title": "Stays in A, B, C, D, E, F, G, H, I and J\n" + CSV,
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands commas": grouped(",", ",", "."),
    "thousands points": grouped(";", ".", ","),
    "thousands spaces": grouped(";", "\N{NO-BREAK SPACE}", ","),
    "every field quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "mac line ends": CSV.replace("\n", "\r"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 unmarked": CSV.encode("utf-16-le"),
    "windows-1252": CSV.encode("cp1252"),
    "decomposed accents": CSV.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
    "upper case": CSV.upper(),
    "typographic minus": CSV.replace(",-", ",\N{MINUS SIGN}"),
    "nul padding": CSV.replace("ICU", "ICU\0", 1),
    "title": "ICU stays, 2024\n\n" + CSV,
    "padded title": "ICU stays,,,,,,\nExported,2024-01-31,,,,,\n,,,,,,\n" + CSV,
    "separator line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "group names": "Patient,Labs,Labs,Labs,Stay,Stay,Stay\n" + CSV,
    "units": f"{HEADER}\n,mmol/L,,mL,,,\n{BODY}",
    "dashes for units": f"{HEADER}\n-,-,-,-,,,\n{BODY}",
    "rule, then units": f"{HEADER}\n---,---,---,---,---,---,---\n,mmol/L,,mL,,,\n{BODY}",
    "empty rows": f"{HEADER}\n\n{LINES[0]},,,,,,\n   \n{''.join(LINES[1:])},,,,,,\n\n",
    "empty columns": re.sub(r"(?m)^(.+)$", r",\1,", CSV),
    "spare separator": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "totals": CSV + "Total,512.3,4,600000,,,\n",
    "row count": CSV + f"\n({ROWS} rows affected)\n",
    "files joined": "".join([HEADER, "\n", *LINES[:100], HEADER, "\n", *LINES[100:]]),
    "space after separator": re.sub(r",(?! )", ", ", CSV),
    "padded numbers": FRAME.assign(age=FRAME.age.map("{:6d} ".format)).to_csv(index=False),
    "codes as formulas": FRAME.assign(diagnosis='="' + FRAME.diagnosis + '"').to_csv(index=False),
    "pandas index": FRAME.to_csv(),
    "r row names": as_r_writes(","),
    "r write.table": as_r_writes(" "),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "zip": zipped(**{"stays.csv": CSV, "__MACOSX/._stays.csv": "x"}),
    **{
        f"missing as {word}": FRAME.to_csv(index=False, na_rep=word)
        for word in ("NA", "N/A", "NULL", "?", ".", " ", "nan", "#N/A", "\\N")
    },
}
WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "ods": lambda frame, path: frame.to_excel(path, index=False),
    "xls": write_xls,
    "sav": pyreadstat.write_sav,
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "old.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=114),
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture(scope="module")
def clean():
    return load(FRAME)


def test_the_clean_file_is_read_as_written(tmp_path):
    cohort = load(saved(tmp_path, CSV))
    assert cohort.names == ("age", "base_excess", "diagnosis", "lactate", "urine", "ward")
    assert levels_of(cohort, "diagnosis") == ("250.00", "01214", "V58.61")
    np.testing.assert_array_equal(cohort.values[:, 3], FRAME.lactate)
    np.testing.assert_array_equal(cohort.classes.labels, FRAME.died == "yes")


@pytest.mark.parametrize("way", TEXTS)
def test_a_text_file_is_the_same_cohort_however_it_was_saved(way, clean, tmp_path):
    path = saved(tmp_path, TEXTS[way])
    assert_same(load(path), clean)
    assert profile_table(read_table(path)).rows == ROWS


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_is_the_same_cohort(extension, clean, tmp_path):
    path = tmp_path / f"stays.{extension}"
    WRITERS[extension](FRAME, path)
    assert_same(load(saved(tmp_path, path.read_bytes())), clean)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 99),
    order=st.permutations(list(FRAME)),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "St Mary's; stays, 2024\n\n"]),
    missing=st.sampled_from(["", "NA", "?"]),
    respell=st.sampled_from([str.upper, str.lower, " {} ".format]),
)
def test_spellings_and_column_order_combine_freely(
    tmp_path_factory, seed, order, separator, decimal, encoding, title, missing, respell
):
    frame = stays(seed=seed)
    messy = frame[order].copy()
    messy.loc[::3, ["ward", "died"]] = messy.loc[::3, ["ward", "died"]].map(respell)
    text = title + messy.to_csv(index=False, sep=separator, decimal=decimal, na_rep=missing)
    assert_same(load(saved(tmp_path_factory.mktemp("t"), text.encode(encoding))), load(frame))


@pytest.mark.parametrize("separator", ",;^")
@pytest.mark.parametrize("title", ["ICU stays, 2024", "Stays, by ward, 2024", "Exported,today\n"])
def test_a_comma_in_the_title_of_two_columns_makes_no_header(title, separator, tmp_path):
    frame = FRAME[["urine", "died"]]
    text = f"{title}\n{frame.to_csv(index=False, sep=separator)}"
    assert_same(load(saved(tmp_path, text)), load(frame))


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Exported,today", ["urine", "died"]),
        ("Exported,2024-01-31", ["urine", "died"]),
        ("Hospital,St Mary\nRows,300\nAuthor,Ann", ["urine", "died"]),
        ("Created by,Ann", ["ward", "died"]),
        ("Source:,ICU,2024", ["age", "urine", "died"]),
        ("Stays,in,the,ICU,,in,May", list(FRAME)),
    ],
)
def test_a_title_as_wide_as_the_table_is_not_its_header(title, names, tmp_path):
    text = f"{title}\n{FRAME[names].to_csv(index=False)}"
    assert_same(load(saved(tmp_path, text)), load(FRAME[names]))


@pytest.mark.parametrize("under", ["mL,status", "volume,yes/no", "Urine output,Outcome"])
def test_units_or_labels_under_two_names_are_not_the_header(under, tmp_path):
    frame = FRAME[["urine", "died"]]
    cohort = load(
        saved(tmp_path, f"urine,died\n{under}\n{frame.to_csv(index=False, header=False)}")
    )
    assert_same(cohort, load(frame))
    assert "units or labels" in warned(cohort, "layout")[None]


@pytest.mark.parametrize("result", ["NEG", "<LOD", "not detected"])
def test_a_result_in_words_in_the_first_row_is_no_unit(result, tmp_path):
    table = read_table(saved(tmp_path, f"titre,ward\n{result},north\n3.5,south\n4.1,west\n"))
    assert (table.n_rows, table.notices) == (3, ())


@pytest.mark.parametrize("first", ["P1,V58.61", "P1,pending"])
def test_a_first_row_without_numbers_is_still_data(first, tmp_path):
    rows = "".join(f"P{row},{250 + row}.00\n" for row in range(2, 31))
    table = read_table(saved(tmp_path, f"patient,code\n{first}\n{rows}"))
    assert (table.names, table.n_rows) == (["patient", "code"], 30)


@pytest.mark.parametrize(
    ("top", "first"),
    [
        ("#,age,sex\n", "#"),
        ("# a,b,c,d,e\n# id,age,sex\n", "# id"),
        ("#,age,sex\n,years,M/F\n", "#"),
        ("id, age, sex\n", "id"),
        ("id,age,sex\n\n", "id"),
    ],
)
@pytest.mark.parametrize("row", ["7,50,F\n", "#N/A,50,F\n", "7, 50, F\n", "7,50,F\n\n"])
def test_a_header_or_row_that_looks_like_prose_is_kept(top, first, row, tmp_path):
    table = read_table(saved(tmp_path, top + row + "8,61,M\n9,45,F\n" * 10))
    assert (list(table.names), table.n_rows) == ([first, "age", "sex"], 21)


def test_colons_in_times_are_not_the_separator(tmp_path):
    text = "Report: stays\nseen (hh:mm),died\n" + "10:30,yes\n11:45,no\n" * 20
    assert list(read_table(saved(tmp_path, text)).names) == ["seen (hh:mm)", "died"]
    text = "from,to,died\n" + "10:30:00,11:30:00,yes\n11:45:00,12:00:00,no\n" * 20
    assert list(read_table(saved(tmp_path, text)).names) == ["from", "to", "died"]


@pytest.mark.parametrize("separator", ",;\t|")
def test_spaces_in_every_row_are_not_the_separator(separator, tmp_path):
    text = "ICU stays\n\nseen at,died\n" + "2024-01-31 10:30,yes\n2024-02-01 11:45,no\n" * 20
    assert read_table(saved(tmp_path, text.replace(",", separator))).names == ["seen at", "died"]


def test_the_largest_sheet_is_read_and_named(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"column": ["age"], "unit": ["years"]}).to_excel(book, sheet_name="Key")
        FRAME.to_excel(book, sheet_name="Stays", index=False)
    cohort = load(tmp_path / "book.xlsx")
    assert_same(cohort, clean)
    assert "'Stays'" in warned(cohort, "layout")[None]


def test_value_labels_make_a_category_only_when_they_cover_every_value(tmp_path):
    labels = {"sex": {1: "Male", 2: "Female"}, "age": {89: "89 or more"}}
    pyreadstat.write_sav(stays(sex=cycled(1, 2)), tmp_path / "s.sav", variable_value_labels=labels)
    cohort = load(tmp_path / "s.sav")
    assert (levels_of(cohort, "sex"), levels_of(cohort, "age")) == (("Female", "Male"), None)


def test_a_pandas_category_stays_one_through_parquet(tmp_path):
    frame = stays(unit=pd.Categorical(cycled(1, 2, 3)))
    frame.to_parquet(tmp_path / "s.parquet")
    assert levels_of(load(frame), "unit") == ("1", "2", "3")
    assert_same(load(tmp_path / "s.parquet"), load(frame))


def test_columns_of_unusual_types_do_not_stop_the_rest(tmp_path):
    frame = stays(
        drugs=cycled([1], [2, 3]),
        waited=pd.to_timedelta(cycled(12, 36, 36), unit="h"),
        seen=pd.date_range("2024-01-01", periods=ROWS, tz="Europe/Paris"),
        blob=cycled(b"\xff", b"\x00a"),
        nothing=None,
    )
    frame.to_parquet(tmp_path / "s.parquet")
    for cohort in (load(frame), load(tmp_path / "s.parquet")):
        assert set_aside(cohort) == {"drugs": "text", "seen": "timestamp", "nothing": "constant"}
        assert set(cohort.column(cohort.names.index("waited"))) == {0.5, 1.5}


def test_rows_that_end_early_are_padded_and_reported(tmp_path):
    frame = stays(score=cycled("3", "4", None))
    cohort = load(saved(tmp_path, frame.to_csv(index=False).replace(",\n", "\n")))
    assert_same(cohort, load(frame))
    assert "line 4" in warned(cohort, "layout")[None]


@pytest.mark.parametrize(
    "name", ["a,b", 'say "ah"', "two\nlines", "<script>x</script>", "=cmd|'/c calc'", "Na [mmol/L]"]
)
def test_a_column_name_is_kept_exactly(name, tmp_path):
    assert (
        name in load(saved(tmp_path, FRAME.rename(columns={"age": name}).to_csv(index=False))).names
    )


def test_numbers_can_be_column_names(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 5, (ROWS, 3))).assign(died=FRAME.died)
    assert load(saved(tmp_path, frame.to_csv(index=False))).names == ("0", "1", "2")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (HEADER + "\n", "no rows"),
        (np.random.default_rng(0).bytes(5000), "binary"),
        (f"{PLANTED}\n" * 30, "one column"),
        (CSV.replace("urine", "age", 1), "Columns 1 and 4 have the same name"),
        (f"55,2.1,1.5,2000.5,{PLANTED},01214,no\n" + BODY, "Add a header row"),
        (CSV + f"1,2,3,4,{PLANTED},x,y,no\n", f"Line {ROWS + 2} has more cells"),
        (f'a,b\n1,2\n3,"{PLANTED}\n' + "4,5\n" * 30, "line 3 is never closed"),
        (gzip.compress((CSV + PLANTED).encode())[:-40], "cut short"),
        (b"PAR1\x15" + PLANTED.encode() * 9, "Parquet file cannot be read"),
        (b"$FL2" + PLANTED.encode() * 99, "SPSS file cannot be read"),
        (b"\0" * 12 + b"\xc2\xea\x81\x60" + PLANTED.encode() * 99, "SAS file cannot be read"),
        (zipped(**{"[Content_Types].xml": PLANTED}), "Excel file cannot be read"),
        (FRAME.assign(ward=PLANTED).to_json(orient="records"), "JSON"),
        (zipped(a=CSV, b=CSV), "holds 2 files"),
    ],
    ids=lambda given: given[:20] if isinstance(given, str) else "bytes",
)
def test_a_broken_file_gets_one_line_with_the_cause_and_no_cell(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause) as caught:
        read_table(saved(tmp_path, content))
    assert "\n" not in str(caught.value)
    assert caught.value.__context__ is None
    assert PLANTED not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("extension", ["xpt", "old.dta"])
def test_a_format_that_states_no_encoding_is_read_in_its_own(extension, encoding, tmp_path):
    word = "Pädiatrie".encode(encoding)
    stand_in = "x" * len(word)
    WRITERS[extension](stays(ward=cycled(stand_in, "ICU")), tmp_path / "s")
    content = (tmp_path / "s").read_bytes().replace(stand_in.encode(), word)
    assert levels_of(load(saved(tmp_path, content)), "ward") == ("ICU", "Pädiatrie")


def test_statas_labels_missing_codes_and_months_are_understood(tmp_path):
    pyreadstat.write_dta(
        stays(sex=cycled(1, 2, "a")),
        tmp_path / "s.dta",
        missing_user_values={"sex": ["a"]},
        variable_value_labels={"sex": {1: "Männlich", 2: "Weiblich", "a": "Refused"}},
    )
    cohort = load(tmp_path / "s.dta")
    assert levels_of(cohort, "sex") == ("Männlich", "Weiblich")
    np.testing.assert_array_equal(values_of(cohort, "sex"), cycled(0, 1, np.nan))
    frame = stays(seen=pd.date_range("2000-01-01", periods=ROWS, freq="MS"))
    frame.to_stata(tmp_path / "s.dta", write_index=False, convert_dates={"seen": "tm"})
    assert set_aside(load(tmp_path / "s.dta")) == {"seen": "timestamp"}


@pytest.mark.parametrize("extension", ["sav", "dta", "xpt"])
def test_variable_labels_are_kept_as_captions(extension, clean, tmp_path):
    WRITERS[extension](FRAME, tmp_path / "s", column_labels={"age": "Âge (ans)", "ward": "ward"})
    cohort = load(tmp_path / "s")
    assert_same(cohort, clean)
    assert cohort.captions == {"age": "Âge (ans)"}
