"""Exports from other hospitals: other languages, codes and habits."""

import numpy as np
import pytest

from featpick.services.columns.profile import profile_table
from featpick.services.tables.frames import table_from_frame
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

RANDOM = np.random.default_rng(7)
DIED = (stays().died == "yes").to_numpy()
PATIENT = RANDOM.integers(0, 120, ROWS)


@pytest.mark.parametrize("separator", ",;\t|")
def test_marks_inside_every_row_are_not_the_separator(separator, tmp_path):
    frame = stays(drugs=cycled("a|b|c", "d|e|f"), notes=cycled("x; y", "z; w", "u; v"))
    frame = frame[["drugs", "notes", "died"]]
    text = "My title\n" + frame.to_csv(index=False, sep=separator)
    assert_same(load(saved(tmp_path, text)), load(frame))


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        (("Y", "yes", "1"), ("N", "0")),
        (("TRUE", "1"), ("FALSE", "0")),
        (("ja", "J"), ("nein", "N")),
        ("+", "-"),
    ],
)
def test_every_spelling_of_yes_and_no_gives_two_classes(yes, no):
    cohort = load(stays(died=np.where(DIED, cycled(*yes), cycled(*no))))
    np.testing.assert_array_equal(cohort.classes.labels, DIED)
    assert cohort.classes.names in {("N", "yes"), ("FALSE", "TRUE"), ("nein", "ja"), ("-", "+")}


@pytest.mark.parametrize("unknown", ["Unknown", "-999"])
def test_an_unknown_outcome_is_no_class_unless_the_spec_makes_it_one(unknown):
    frame = stays(died=[unknown] * 40 + DIED[40:].astype(int).astype(str).tolist())
    cohort = load(frame)
    assert (cohort.classes.names, cohort.removed[0].rows) == (("0", "1"), 40)
    assert load(frame, classes={"died": [1], "other": [0, unknown]}).n_rows == ROWS


@pytest.mark.parametrize("levels", [("+", "++", "-"), ("1:160", "1:20", "1:40")])
def test_laboratory_grades_are_levels(levels):
    assert levels_of(load(stays(x=cycled(*levels))), "x") == levels


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("x", ["yes", "no", *cycled("0", "1", rows=ROWS - 2)], [1, 0, 0, 1]),
        ("x", cycled("45y", "7y"), [45, 7]),
        ("x", cycled("09.5", "12.1"), [9.5, 12.1]),
        ("x", cycled(0, 1, 99), [0, 1, np.nan]),
        ("x", cycled(22.5, 888, 31, 999), [22.5, np.nan, 31, np.nan]),
        ("x", cycled(40, 99, 88, 999), [40, 99, 88, np.nan]),
        ("delta_sofa", cycled(-1, 0, 2, 5), [-1, 0, 2, 5]),
    ],
)
def test_numbers_keep_their_meaning(name, cells, values):
    read = values_of(load(stays(**{name: cells})), name)
    np.testing.assert_array_equal(read[: len(values)], values)


@pytest.mark.parametrize(
    ("name", "issued"),
    [
        *((name, PATIENT) for name in ("Patientennummer", "numéro_patient", "pat_id_hash", "NHC")),
        ("x", 40_000_000 + PATIENT),
        ("x", RANDOM.integers(10**7, 10**8, 120)[PATIENT]),
        ("x", [f"P{number:04}" for number in PATIENT]),
    ],
)
def test_a_repeated_patient_groups_the_folds_under_any_name(name, issued):
    cohort = load(stays(**{name: issued}))
    assert set_aside(cohort) == {name: "identifier"}
    assert cohort.patients.codes.max() + 1 == len(set(PATIENT))


@pytest.mark.parametrize("step", [1, 1000])
def test_a_large_measurement_identifies_nobody(step):
    cohort = load(stays(platelets=RANDOM.integers(150_000, 450_000, ROWS) // step * step))
    assert (cohort.excluded, cohort.patients) == ([], None)


def test_a_blood_pressure_is_no_identifier():
    pressures = [f"{90 + row % 97}/{50 + row % 41}" for row in range(ROWS - 2)]
    cohort = load(stays(bp=pressures + pressures[:2]))
    assert "two numbers" in cohort.excluded[0].reason
    assert cohort.patients is None


@pytest.mark.parametrize(("name", "field"), [("lactate", "numeric"), ("ward", "categorical")])
def test_a_repeated_column_is_set_aside_unless_the_spec_names_it(name, field):
    copy = f"day1{name}"
    frame = stays(**{copy: lambda table: table[name]})
    (exclusion,) = load(frame).excluded
    assert (exclusion.feature, exclusion.restore) == (copy, f"{field}: [{copy}]")
    assert {name, copy} <= set(load(frame, **{field: [copy]}).names)
    assert set_aside(load(frame, reference_sets={"bedside": [copy]})) == {name: "correlated"}
    assert copy in load(frame, exclude=[name]).names


def test_a_column_that_differs_in_one_row_is_kept():
    frame = stays(rows=2000, later=lambda table: table.age + (table.index == 1))
    assert not load(frame).excluded


@pytest.mark.parametrize("name", ["pref", "n_pac", "NIP", "lipid", "opioid", "patient_age"])
def test_a_name_that_resembles_a_patients_identifier_is_a_feature(name):
    assert name in load(stays(**{name: PATIENT})).names


@pytest.mark.parametrize(
    ("name", "cells", "is_site"),
    [
        ("site", ("1_UM", "2_IU", "3_UK"), True),
        ("Clinic", ("NY", "MN", "KY"), True),
        ("inst", (3, 5, 12), True),
        ("site", ("colon", "rectum", "caecum"), False),
        ("site", ("C50", "C34", "C18"), False),
        ("hosp", ("y", "n"), False),
        ("hospital", (0, 1), False),
    ],
)
def test_a_vague_name_identifies_the_site_only_if_the_values_agree(name, cells, is_site):
    assert (name in set_aside(load(stays(**{name: cycled(*cells)})))) == is_site


@pytest.mark.parametrize("name", ["first_name", "PatientLastName", "surname", "Vorname"])
def test_peoples_names_are_set_aside_and_neither_group_the_folds_nor_show(name):
    frame = stays(**{name: cycled("Snow", "Stark", "Tully")})
    cohort = load(frame)
    assert (set_aside(cohort), cohort.patients) == ({name: "identifier"}, None)
    assert "Stark" not in profile_table(table_from_frame(frame)).model_dump_json()


@pytest.mark.parametrize(("event", "other"), [(1, 0), (2, 1), ("dead", "alive"), ("Yes", "No")])
def test_an_event_that_is_the_commoner_class_gets_the_line_that_makes_it_positive(event, other):
    common = stays(died=np.where(DIED, other, event))
    assert f'`positive: "{event}"`' in warned(load(common), "positive_class")[None]
    chosen = load(common, positive=str(event))
    np.testing.assert_array_equal(chosen.classes.labels, ~DIED)
    assert not warned(chosen, "positive_class")
    assert not warned(load(stays(died=np.where(DIED, event, other))), "positive_class")
