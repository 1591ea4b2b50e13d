"""Each guess of the reader is listed, and `read` overrules it."""

import pandas as pd
import pyreadstat
import pytest
import yaml

from featpick.services.common.errors import InputError
from featpick.services.spec.reading import Read
from featpick.services.tables.guesses import file_guesses
from featpick.services.tables.reading import read_table
from tests.hospital_tables import saved

BODY = "54;1,5;no\n61;2,5;yes\n" * 10


def cells(table):
    return {name: column.to_pylist() for name, column in table.columns.items()}


def test_the_guesses_are_recorded_and_give_the_same_table_when_asked_for(tmp_path):
    text = '# a "note\n# more\nStays\n\nGröße;lactate;died\n' + BODY
    path = saved(tmp_path, text.encode("cp1252"))
    table = read_table(path)
    assert table.read == Read(separator=";", header_row=5, encoding="cp1252", decimal=",")
    lines = [yaml.safe_load(line)["read"] for _, line in file_guesses(table)]
    assert [next(iter(line)) for line in lines] == [
        "encoding",
        "separator",
        "header_row",
        "decimal",
    ]
    again = read_table(path, table.read)
    assert (cells(again), file_guesses(again), again.notices) == (cells(table), [], ())


def test_any_separator_can_be_named(tmp_path):
    path = saved(tmp_path, "age*lactate*died\n" + BODY.replace(";", "*"))
    assert cells(read_table(path, Read(separator="*")))["lactate"][:2] == ["1,5", "2,5"]


def test_a_row_taken_for_units_can_be_made_the_header(tmp_path):
    path = saved(tmp_path, "A;B;C\nage;lactate (mM);died\n" + BODY)
    assert "`read: {header_row: 2}`" in read_table(path).notices[0].message
    assert read_table(path, Read(header_row=2)).names == ["age", "lactate (mM)", "died"]


@pytest.mark.parametrize(("encoding", "word"), [("cp1250", "Śmierć"), ("shift_jis", "死亡表")])
def test_a_code_page_can_be_named(encoding, word, tmp_path):
    path = saved(tmp_path, f"age;x;{word}\n{BODY}1;2;{word}!\n".encode(encoding))
    assert cells(read_table(path, Read(encoding=encoding)))[word][-1] == word + "!"


@pytest.mark.parametrize("write", [pyreadstat.write_xport, pyreadstat.write_sav])
def test_a_code_page_can_be_named_for_sas_and_spss(write, tmp_path):
    write(pd.DataFrame({"age": [54, 61], "city": ["zzzz", "Brno"]}), tmp_path / "t")
    content = (tmp_path / "t").read_bytes().replace(b"zzzz", "Łódź".encode("cp1250"))
    table = read_table(saved(tmp_path, content), Read(encoding="cp1250"))
    assert cells(table)["city"] == ["Łódź", "Brno"]


@pytest.fixture
def workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"a": range(30), "b": 1}).to_excel(book, sheet_name="Log", index=False)
        small = pd.DataFrame({"age": [54, 61], "died": [0, 1]})
        small.to_excel(book, sheet_name="Data", index=False, startrow=2)
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize("read", [{"sheet": "data"}, {"sheet": 2, "header_row": 3}])
def test_a_sheet_is_chosen_by_name_or_number(read, workbook):
    table = read_table(workbook, Read(**read))
    assert cells(table) == {"age": ["54", "61"], "died": ["0", "1"]}
    assert (table.read.sheet, table.read.header_row, table.sheets) == ("Data", 3, ("Log", "Data"))


def test_an_override_that_does_not_fit_names_the_cause(workbook, tmp_path):
    with pytest.raises(InputError, match=r"no sheet 'Dat'\. Did you mean 'Data'"):
        read_table(workbook, Read(sheet="Dat"))
    path = saved(tmp_path, ("Größe;x;died\n" + BODY).encode("cp1252"))
    for read, cause in [
        (Read(encoding="utf-8"), "not in utf-8"),
        (Read(header_row=99), "Row 99 does not name two columns"),
        (Read(separator="|"), "only one column"),
    ]:
        with pytest.raises(InputError, match=cause) as caught:
            read_table(path, read)
        assert caught.value.__context__ is None
