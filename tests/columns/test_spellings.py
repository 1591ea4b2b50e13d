"""Other languages, codes and shapes are read as the familiar ones are."""

import numpy as np
import pytest
import yaml

from featpick.services.columns.profile import profile_table
from featpick.services.tables.frames import table_from_frame
from tests.columns.test_values import COUNT, DAYS, MONTHS, PRESSURE, SECONDS, SOME, Z, mixed, read
from tests.hospital_tables import ROWS, cycled, load, set_aside, stays, values_of, warned


@pytest.mark.parametrize(
    ("numbers", "code"),
    [
        (np.round(4.2 + Z / 2, 1), -9.9),
        (np.round(7.4 + Z / 20, 2), 9.99),
        (Z.round(2), -9),
        (PRESSURE, 900),
        (np.array(cycled(0, 1)), 12345),
        (np.array([4] * 9 + cycled(1, 2, 3, rows=ROWS - 9)), 9),
    ],
)
def test_a_detached_spike_beside_a_narrow_range_is_a_code(numbers, code):
    np.testing.assert_array_equal(
        read(np.where(SOME, code, numbers)), np.where(SOME, np.nan, numbers)
    )


def test_seven_days_a_week_is_no_code():
    days = np.where(SOME, 7, cycled(0, 1, 2, 3))
    np.testing.assert_array_equal(read(days), days)


def test_a_code_takes_no_real_value_with_it():
    ages = np.append(97, np.clip(np.round(55 + 10 * Z[1:]), 30, 78))
    coded = SOME & (ages < 97)
    np.testing.assert_array_equal(read(np.where(coded, 999, ages)), np.where(coded, np.nan, ages))


def test_a_code_can_be_kept_in_one_column_alone():
    frame = stays(x=np.where(SOME, 99, COUNT), y=np.where(SOME, 99, COUNT[::-1]))
    (guess,) = (g for g in profile_table(table_from_frame(frame)).guesses if g.column == "x")
    cohort = load(frame, **yaml.safe_load(guess.overrule[0]))
    assert [np.isnan(values_of(cohort, name)).any() for name in "xy"] == [False, True]


@pytest.mark.parametrize("tick", ["oui", "Ja", "√", "●", "是", "Asthma"])
def test_a_box_is_ticked_by_any_yes_or_symbol_or_by_its_own_name(tick):
    cells = np.where(np.arange(ROWS) % 3, "", tick)
    np.testing.assert_array_equal(read(cells, "asthma"), cells != "")


@pytest.mark.parametrize(
    ("pattern", "counts", "size"),
    [("{} SA + {} j", DAYS, 7), ("{}+{} SSW", DAYS, 7), ("{}'{:02}\"", SECONDS, 60)],
)
def test_durations_in_other_notations_are_numbers(pattern, counts, size):
    np.testing.assert_allclose(
        read([pattern.format(*divmod(n, size)) for n in counts]), counts / size
    )


def test_units_that_are_not_known_make_no_levels_and_are_named():
    cells = [f"{m // 12} vuotta" if m > 23 else f"{m} kk" for m in MONTHS]
    np.testing.assert_array_equal(read(cells), np.where(MONTHS > 23, MONTHS // 12, np.nan))
    assert "'kk'" in warned(load(stays(x=cells)), "text_in_numbers")["x"]


@pytest.mark.parametrize("word", ["non détecté", "(-)", "阴性"])
def test_a_negative_result_in_other_languages_is_zero(word):
    assert not read(mixed(word, PRESSURE))[SOME].any()


def test_a_measurement_in_whole_numbers_is_one_under_a_name_ending_in_id():
    diameters = np.round(48 + 4 * Z)
    np.testing.assert_array_equal(read(diameters, "LV_ID"), diameters)


def test_a_name_that_looks_back_is_not_set_aside():
    assert set_aside(load(stays(hospital_days_last_year=COUNT))) == {}


@pytest.mark.parametrize("bound", [999, 5000])
def test_a_bound_is_no_code(bound):
    values = read(mixed(f">{bound}", PRESSURE))
    np.testing.assert_array_equal(values, np.where(SOME, bound, PRESSURE))
