"""A dictionary is read from a file, and overrules what would be guessed."""

import json

import numpy as np
import pandas as pd
import pytest

from featpick.services.cohort.building import load_cohort
from featpick.services.common.errors import InputError
from featpick.services.dictionaries.applying import described
from featpick.services.dictionaries.datasets import opened
from featpick.services.dictionaries.parsing import dictionary_from_file
from featpick.services.spec.dictionary import Entry
from featpick.services.spec.fields import Spec
from featpick.services.tables.frames import table_from_frame
from tests.hospital_tables import saved, stays

REDCAP = pd.DataFrame(
    [
        ("study_id", "intake", "text", "Study ID", "", "", "", ""),
        ("intro", "intake", "descriptive", "Welcome", "", "", "", ""),
        ("phone", "intake", "text", "Phone", "", "", "phone", ""),
        ("mrn", "intake", "text", "MRN", "", "", "integer", "y"),
        ("born", "intake", "text", "Born", "", "", "date_dmy", ""),
        ("sex", "intake", "radio", "<b>Sex</b>", "1, Male | 2, Female, or other", "", "", ""),
        ("pain", "intake", "dropdown", "Pain", "0, 0 | 1, 1 | 2, 2", "", "", ""),
        ("urea", "labs", "text", "Urea < 24 h", "", "µmol/L", "number_1dp", ""),
        ("signs", "labs", "checkbox", "Signs", "1, Fever | -9, Other", "", "", ""),
        ("story", "labs", "notes", "History", "", "As the patient tells it", "", ""),
    ],
    columns=[
        *("Variable / Field Name", "Form Name", "Field Type", "Field Label"),
        *("Choices, Calculations, OR Slider Labels", "Field Note"),
        *("Text Validation Type OR Show Slider Number", "Identifier?"),
    ],
)
FROM_API = REDCAP.set_axis(
    [
        *("field_name", "form_name", "field_type", "field_label", "select_choices_or_calculations"),
        *("field_note", "text_validation_type_or_show_slider_number", "identifier"),
    ],
    axis=1,
)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: REDCAP.to_csv(path, index=False, encoding="utf-8-sig", quoting=1),
        lambda path: REDCAP.to_csv(path, index=False, encoding="cp1252", sep=";"),
        lambda path: REDCAP.to_excel(path, index=False, engine="openpyxl"),
        lambda path: FROM_API.to_csv(path, index=False),
        lambda path: FROM_API.to_json(path, orient="records"),
    ],
)
def test_redcaps_dictionary_is_read_however_it_was_saved(write, tmp_path):
    write(tmp_path / "d.xlsx")
    assert dictionary_from_file(tmp_path / "d.xlsx") == {
        "study_id": Entry(label="Study ID", identifier="record"),
        "phone": Entry(label="Phone", identifier="personal"),
        "mrn": Entry(label="MRN", type="numeric", identifier="personal"),
        "born": Entry(label="Born", type="date"),
        "sex": Entry(label="Sex", type="categorical", levels={1: "Male", 2: "Female, or other"}),
        "pain": Entry(label="Pain", type="numeric"),
        "urea": Entry(label="Urea < 24 h", type="numeric", unit="µmol/L"),
        "signs___1": Entry(label="Signs: Fever", type="numeric"),
        "signs____9": Entry(label="Signs: Other", type="numeric"),
        "story": Entry(label="History", type="text"),
        "intake_complete": Entry(type="bookkeeping"),
        "labs_complete": Entry(type="bookkeeping"),
    }


def test_featpicks_own_is_yaml_or_json(tmp_path):
    entries = {"sex": Entry(levels={"01": "NO", 2: "Yes"}, missing=[9]), "age": Entry()}
    as_yaml = "sex: {levels: {01: NO, 2: Yes}, missing: [9]}\nage:\n"
    as_json = json.dumps({name: entry.model_dump() for name, entry in entries.items()})
    for text in (as_yaml, as_json):
        assert dictionary_from_file(saved(tmp_path, text)) == entries


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,died\nP004711,yes\n", "must be REDCap's, or give each column an entry"),
        ("field_name,label\na,b\n", "not REDCap's"),
        ("age: {knwon: before}", "dictionary.age: unknown field 'knwon'. Did you mean 'known'"),
        ("age: {}\nage: {}", "the dictionary gives 'age' twice"),
    ],
)
def test_what_is_not_a_dictionary_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause) as caught:
        dictionary_from_file(saved(tmp_path, text))
    assert "P004711" not in str(caught.value)


def applied(frame, **fields):
    return described(table_from_frame(pd.DataFrame(frame)), Spec(target="died", **fields))


@pytest.mark.parametrize("codes", [[1, 2, 9, 3], [1.0, 2.0, 9.0, 3.0], ["01", " 2", "9,0", "3"]])
def test_codes_become_labels_or_blanks_however_they_are_spelled(codes):
    entry = {"levels": {1: "Male", 2: "Female"}, "missing": [9], "label": "Sex at birth"}
    table, _ = applied({"age": 9, "SEX": codes}, dictionary={"sex": entry})
    assert table.columns["SEX"].to_pylist() == ["Male", "Female", None, "3"]
    assert (table.names, table.columns["age"].null_count) == (["age", "SEX"], 0)
    assert (table.captions, table.entries["SEX"].type) == ({"SEX": "Sex at birth"}, "categorical")


def test_the_spec_may_go_on_naming_levels_by_their_codes():
    yes_no = {"levels": {0: "No", 1: "Yes"}}
    table, spec = applied(
        {"died": [0, 1], "icu": [0, 1], "stage": [0, 1]},
        dictionary=dict.fromkeys(["died", "icu", "stage"], yes_no),
        positive=1,
        rows=[{"column": "icu", "in": [1, "No"]}, {"column": "stage", "at_least": 1}],
    )
    assert (spec.positive, spec.rows[0].in_) == ("Yes", ["Yes", "No"])
    assert table.columns["stage"].to_pylist() == [0, 1]


def test_an_entry_that_fits_no_column_is_reported_only_if_it_looks_like_a_typo():
    table, _ = applied({"lactate": [1], "age": [2]}, dictionary={"lactat": {}, "weight": {}})
    assert [notice.message for notice in table.notices] == [
        "The dictionary describes 'lactat', which is not a column. Did you mean 'lactate'?"
    ]


def test_two_sheets_of_one_workbook_are_two_tables(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        stays(100).to_excel(book, sheet_name="Derivation", index=False)
        stays(120, seed=1).to_excel(book, sheet_name="Validation", index=False)
    spec = Spec(
        dataset="book.xlsx",
        target="died",
        read={"sheet": "Derivation"},
        validation={"external": "book.xlsx", "external_read": {"sheet": "Validation"}},
    )
    cohort = load_cohort(*opened(spec, lambda name: tmp_path / name))
    np.testing.assert_array_equal(cohort.values[:, 0], stays(100).age)
    np.testing.assert_array_equal(cohort.external.values[:, 0], stays(120, seed=1).age)
