"""Other languages, codes and shapes are read as the familiar ones are."""

import numpy as np
import pytest
import yaml

from featpick.services.columns.profile import profile_table
from featpick.services.tables.frames import table_from_frame
from tests.columns.test_values import COUNT, DAYS, MONTHS, PRESSURE, SECONDS, SOME, Z, mixed, read
from tests.hospital_tables import ROWS, cycled, levels_of, load, set_aside, stays, values_of, warned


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


@pytest.mark.parametrize(
    "pattern", ["{} (est)", "{}?", "'{}", "={}", "H {}", "{} ↑", "{}T", "{low}-{high}", "₹{}"]
)
def test_a_remark_or_a_range_in_many_cells_leaves_a_measurement_whole(pattern):
    odd = [pattern.format(p, low=p - 5, high=p + 5) for p in PRESSURE]
    np.testing.assert_array_equal(read(mixed(odd, PRESSURE)), PRESSURE)


@pytest.mark.parametrize(
    "cells",
    [
        cycled("1 (white)", "2 (black)", "3 (other)"),
        cycled("0-2", "3-5", "6-10"),
        cycled("1", "2", "3", "2e", "3e"),
        cycled("6/6", "6/9", "6/12"),
        cycled("-", "+"),
        cycled("01:01", "02:01", "24:02", "11:01"),
    ],
)
def test_a_few_such_cells_are_levels(cells):
    assert set(levels_of(load(stays(x=cells)), "x")) == set(cells)


def test_a_dash_beside_signed_grades_is_a_result():
    assert not np.isnan(values_of(load(stays(x=cycled("-", "+1", "+2"))), "x")).any()


def test_identifiers_that_differ_by_a_letter_stay_apart():
    who = [f"{100 + n // 2}{'ab'[n % 2] if n < 40 else ''}" for n in np.arange(ROWS) // 2]
    assert load(stays(subject=who)).patients.codes.max() + 1 == len(set(who))


ARABIC = str.maketrans("0123456789.", "".join(map(chr, [*range(0x660, 0x66A), 0x66B])))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"{p / 100} x 10^{n}" for p, n in zip(PRESSURE, COUNT, strict=True)],
         PRESSURE / 100 * 10.0**COUNT),
        ([f"{p} x10^9/L" for p in PRESSURE], PRESSURE),
        ([f"{p} 10*3/uL" for p in PRESSURE], PRESSURE),
        ([f"{p / 10}".translate(ARABIC) for p in PRESSURE], PRESSURE / 10),
        ([f"{n}/15" for n in COUNT], COUNT),
        (mixed([f"{n}½" for n in COUNT], COUNT), COUNT + SOME / 2),
        ([f"{m // 24}.{m % 24:02}:00:00" for m in MONTHS], MONTHS / 24),
        ([f"{m // 24} {m % 24:02}:00:00" for m in MONTHS], MONTHS / 24),
        ([f"-{s // 60}:{s % 60:02} min" for s in SECONDS], -SECONDS / 60),
        ([f"{m // 12} Year(s) {m % 12} mons old" for m in MONTHS], MONTHS / 12),
    ],
)  # fmt: skip
def test_powers_fractions_scores_and_durations_are_numbers(cells, expected):
    np.testing.assert_allclose(read(cells), expected)


@pytest.mark.parametrize(
    ("name", "rare", "common", "factor"),
    [
        ("Glucose_fasting", "mmol/L", "mg/dL", 18.016),
        ("creatinine", "mg/dL", "µmol/L", 88.4),
        ("urea nitrogen", "mmol/L", "mg/dL", 2.8014),
        ("x", "mEq/L", "mmol/L", 1),
        ("x", "mmol/L", "mg/dL", np.nan),
    ],
)
def test_units_convert_by_the_named_substance_or_if_their_numbers_agree(name, rare, common, factor):
    written = PRESSURE / np.nan_to_num(factor, nan=1)
    cells = mixed([f"{n:.2f} {rare}" for n in written], [f"{p} {common}" for p in PRESSURE])
    expected = np.where(SOME, factor * written, PRESSURE)
    np.testing.assert_allclose(read(cells, name), expected, rtol=0.005)


def test_an_unknown_unit_of_another_size_is_a_gap():
    cells = mixed([f"{p / 60:.1f} ukat/L" for p in PRESSURE], [f"{p} U/L" for p in PRESSURE])
    np.testing.assert_array_equal(np.isnan(read(cells)), SOME)


@pytest.mark.parametrize("ticks", [("kyllä",), ("H",), ("x", "✓", "Yes")])
def test_any_one_word_in_a_mostly_blank_column_is_a_tick(ticks):
    np.testing.assert_array_equal(read(np.where(SOME, cycled(*ticks), "")), SOME)


@pytest.mark.parametrize("cells", [np.where(SOME, "", "nainen"), np.where(SOME, "mmol/L", "")])
def test_a_word_in_most_rows_or_a_unit_is_a_constant(cells):
    assert set_aside(load(stays(x=cells))) == {"x": "constant"}


def test_two_boxes_in_either_order_are_ticks_and_small_decimals_are_not():
    pairs = [f"{a},{b}" if a != b else f"{a}" for a in range(1, 6) for b in range(1, 6)]
    assert len(levels_of(load(stays(x=cycled(*pairs))), "x")) == 15
    assert read(cycled("0", "0,1", "0,2", "1"))[:4].tolist() == [0, 0.1, 0.2, 1]


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        (COUNT, (91, 92)),
        (COUNT, (77, 79)),
        (COUNT, (60,)),
        (COUNT, (-1, -2, -3, -7, -9)),
        (np.array(cycled(1, 2, 3, 4, 5)), (90,)),
        (np.array(cycled(-2, -1, 0, 1, 2)), (-9,)),
    ],
)
def test_codes_beside_a_count_or_a_scale_are_missing(numbers, codes):
    cells = np.where(SOME, np.resize(np.repeat(codes, 7), ROWS), numbers)
    np.testing.assert_array_equal(read(cells), np.where(SOME, np.nan, numbers))


@pytest.mark.parametrize(
    "cells", [np.where(SOME, 5, cycled(0, 1)), np.where(SOME, (PRESSURE / 18).round(1), PRESSURE)]
)
def test_a_spike_beyond_a_scale_and_values_in_another_unit_are_named(cells):
    np.testing.assert_array_equal(read(cells), cells)
    assert "x" in warned(load(stays(x=cells)), "detached_cluster")


def test_a_lone_minus_one_is_real_at_the_end_of_a_thin_tail():
    scores = np.append([-1, 2, 5, 9, 14], np.clip(np.round(45 + 10 * Z[5:]), 18, None))
    np.testing.assert_array_equal(read(scores), scores)
    assert np.isnan(read(np.append(-1, scores[1:] + 20))[0])
