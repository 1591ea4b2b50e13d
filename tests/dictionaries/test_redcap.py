"""A REDCap export is read as it comes."""

import pytest

from featpick.services.dictionaries.applying import described
from featpick.services.spec.fields import Spec
from featpick.services.tables.reading import read_table
from tests.hospital_tables import saved

VISITS = """\
study_id,redcap_event_name,redcap_data_access_group,sex,sbp,intake_complete,died,end_complete
A,baseline_arm_1,north,1,120,2,,
A,day_7_arm_1,north,,110,2,,
A,day_30_arm_1,north,,100,2,0,2
B,baseline_arm_2,south,2,UNK,2,,
B,day_30_arm_2,south,,,0,1,2
C,baseline_arm_1,north,1,140,0,,
"""
REPEATS = """\
record_id,redcap_repeat_instrument,redcap_repeat_instance,age,lactate,readmitted,died
1,,,50,,,0
1,labs,2,,9.5,,
1,labs,1,,1.5,,
1,stay,1,,,0,
1,stay,2,,,1,
2,,,60,,,1
2,stay,1,,,0,
"""


@pytest.fixture
def read(tmp_path):
    def read(text, target="died", **fields):
        table, _ = described(read_table(saved(tmp_path, text)), Spec(target=target, **fields))
        return table, {name: cells.to_pylist() for name, cells in table.columns.items()}

    return read


def known_after(table):
    return {name for name, entry in table.entries.items() if entry.known == "after"}


def test_a_records_events_are_joined_and_those_from_the_outcomes_on_come_after(read):
    table, cells = read(VISITS)
    assert {name: cells[name] for name in cells if "complete" not in name} == {
        "study_id": ["A", "B", "C"],
        "redcap_data_access_group": ["north", "south", "north"],
        "sex": ["1", "2", "1"],
        "sbp@baseline": ["120", None, "140"],
        "sbp@day_7": ["110", None, None],
        "sbp@day_30": ["100", None, None],
        "died": ["0", "1", None],
        "redcap_arm": ["arm 1", "arm 2", "arm 1"],
    }
    assert known_after(table) == {"sbp@day_30"}
    assert table.entries["redcap_data_access_group"].identifier == "site"
    assert {table.entries[name].type for name in cells if "complete" in name} == {"bookkeeping"}


def test_where_the_order_of_events_is_lost_only_the_first_is_taken_to_come_before(read):
    header, *rows = VISITS.splitlines()
    table, _ = read("\n".join([header, *(rows[row] for row in (2, 1, 0, 3, 4, 5))]))
    assert known_after(table) == {"sbp@day_7", "sbp@day_30"}


def test_a_field_declared_as_known_before_is_not_so_at_the_outcomes_event(read):
    table, _ = read(VISITS, dictionary={"sbp": {"known": "before", "label": "Systolic"}})
    assert known_after(table) == {"sbp@day_30"}
    assert table.captions["sbp@day_7"] == "Systolic, day_7"
    table, _ = read(VISITS, dictionary={"sbp@day_30": {"known": "before"}})
    assert not known_after(table)


def test_a_new_patients_first_event_gets_the_columns_that_a_model_knows(read):
    _, cells = read("\n".join(VISITS.splitlines()[:2]), dictionary={"sbp@baseline": {}})
    assert (cells["sbp@baseline"], cells["sex"]) == (["120"], ["1"])


@pytest.mark.parametrize(
    "fields",
    [
        {"read": {"join_records": False}},
        {"rows": [{"column": "redcap_event_name", "in": "baseline_arm_1"}]},
    ],
)
def test_the_rows_can_be_kept_as_exported(fields, read):
    assert read(VISITS, **fields)[1]["sbp"] == ["120", "110", "100", None, None, "140"]


def test_a_form_that_repeats_gives_its_first_instance(read):
    table, cells = read(REPEATS)
    assert (cells["age"], cells["lactate"]) == (["50", "60"], ["1.5", None])
    assert "only the first instance" in table.notices[-1].message


def test_an_outcome_that_repeats_gives_a_row_for_each_instance(read):
    table, cells = read(REPEATS, "readmitted")
    assert (cells["record_id"], cells["age"]) == (["1", "1", "2"], ["50", "50", "60"])
    assert (cells["readmitted"], table.entries["record_id"].identifier) == (list("010"), "record")


def test_missing_codes_are_blank_unless_they_could_be_answers(read):
    text = "record_id,hb,system,job,a_complete\n1,NI,MSK,NP,2\n2,9.1,CNS,1,2\n3,MSK,UNK,NI,2\n"
    _, cells = read(text, dictionary={"job": {"levels": {"NP": "Nurse", 1: "Doctor"}}})
    assert cells["hb"] == [None, "9.1", None]
    assert cells["system"] == ["MSK", "CNS", None]
    assert cells["job"] == ["Nurse", "Doctor", None]


def test_a_box_is_missing_where_its_question_was_not_answered(read):
    text = "id,temp,sign___1,sign___2,sign___unk,exam_complete\n" + (
        "1,38,1,0,0,2\n2,37,0,0,0,0\n3,,0,0,0,0\n4,36,0,0,1,2\n5,,0,0,0,2\n"
    )
    table, cells = read(text)
    assert cells["sign___1"] == [1, 0, None, None, 0]
    assert table.entries["sign___unk"].type == "bookkeeping"


@pytest.mark.parametrize(
    ("box", "labels", "last_row", "is_a_code"),
    [
        ("sign____99", {}, "0,0", True),
        ("sign____99", {}, "1,1", False),
        ("sign____99", {"sign____99": "Sign: None of these"}, "0,0", False),
        ("sign___99", {}, "0,0", False),
        ("sign___99", {"sign___1": "Sign: Fever"}, "0,0", True),
        ("sign___2", {"sign___1": "Sign: Fever"}, "0,0", False),
        ("sign___2", {"sign___2": "Sign: Don't know"}, "0,0", True),
        ("sign (choice=Not recorded (-99))", {}, "0,0", True),
    ],
)
def test_a_projects_own_missing_code_blanks_the_other_boxes(read, box, labels, last_row, is_a_code):
    text = f"record_id,sign___1,{box},exam_complete\n1,1,0,2\n2,0,1,2\n3,{last_row},2\n"
    table, cells = read(text, dictionary={name: {"label": each} for name, each in labels.items()})
    assert cells["sign___1"][:2] == [1, None if is_a_code else 0]
    assert (table.entries[box].type == "bookkeeping") == is_a_code


def test_an_export_with_labels_is_read_as_the_raw_one(read):
    text = """\
Record ID,Event Name,Signs (choice=Fever),Urea,Complete?,Died,Complete?
1,Baseline (Arm 1: Drug),Checked,Unknown (UNK),Complete,,
1,Day 30 (Arm 1: Drug),,,,No,Complete
2,Baseline (Arm 1: Drug),Unchecked,7.5,Complete,,
2,Day 30 (Arm 1: Drug),,,,Yes,Incomplete
"""
    entries = {"signs___1": {"label": "Signs: Fever", "known": "before"}}
    table, cells = read(text, dictionary=entries)
    assert [cells[name] for name in ("Signs (choice=Fever)", "Urea", "Died")] == [
        [1, 0],
        [None, "7.5"],
        ["No", "Yes"],
    ]
    assert table.entries["Complete? (2)"].type == "bookkeeping"
    assert table.entries["Signs (choice=Fever)"].known == "before"


def test_another_table_with_such_names_is_left_alone(read):
    table, cells = read("record_id,state,chemo_complete\n1,UNK,1\n1,NI,0\n2,WA,1\n")
    assert (cells["state"], table.entries) == (["UNK", "NI", "WA"], {})
