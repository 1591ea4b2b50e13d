"""A column's values decide what it holds; its name only breaks a tie."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

from featpick.services.columns.profile import profile_table
from featpick.services.spec.fields import Spec
from featpick.services.tables.frames import table_from_frame
from tests.hospital_tables import ROWS, cycled, levels_of, load, set_aside, stays, values_of, warned

RANDOM = np.random.default_rng(11)
Z = RANDOM.normal(size=ROWS)
SOME = RANDOM.random(ROWS) < 0.15
PRESSURE = np.round(120 + 20 * Z).astype(int)
LEVEL = np.round(np.exp(0.7 * Z), 2)
COUNT = RANDOM.poisson(4, ROWS)
YES_NO = RANDOM.integers(1, 3, ROWS)


def read(cells, name="x"):
    """The column as numbers, having checked that the schema reads single rows alike."""
    frame = stays(**{name: cells})
    cohort = load(frame)
    assert levels_of(cohort, name) is None
    values, schema = values_of(cohort, name), cohort.schema.restricted([name])
    for row in range(4):
        alone = schema.read({"main": table_from_frame(frame[[name]][row : row + 1])})
        np.testing.assert_array_equal(alone.values[0, 0], values[row])
    return values


def mixed(rare, common):
    return np.where(SOME, np.asarray(rare, object), np.asarray(common, object)).astype(str)


@pytest.mark.parametrize("numbers", [PRESSURE, RANDOM.integers(18, 90, ROWS), YES_NO])
@pytest.mark.parametrize("odd", ["0{}", "00{}", "E11"])
def test_one_odd_cell_retypes_no_column(numbers, odd):
    values = read([odd.format(numbers[0]), *map(str, numbers[1:])])
    np.testing.assert_array_equal(values[1:], numbers[1:])


def test_a_measurement_padded_to_one_width_is_a_number_and_padded_codes_are_not():
    np.testing.assert_array_equal(read([f"{value:03}" for value in PRESSURE]), PRESSURE)
    codes = RANDOM.choice(RANDOM.integers(1, 999, 40), ROWS)
    assert levels_of(load(stays(x=[f"{code:04}" for code in codes])), "x")


@pytest.mark.parametrize("name", ["blood_Cd", "urine cd", "result_code"])
@pytest.mark.parametrize("numbers", [LEVEL, PRESSURE])
def test_a_measurement_is_a_number_under_a_name_for_codes(name, numbers):
    np.testing.assert_array_equal(read(numbers, name), numbers)


DAYS = np.round(270 + 12 * Z).astype(int)
SECONDS = np.clip(500 + 130 * Z, 61, None).astype(int)
MONTHS = np.clip(60 + 50 * Z, 1, None).astype(int)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        *(
            ([pattern.format(*divmod(days, 7)) for days in DAYS], DAYS / 7)
            for pattern in ("{}+{}", "{} + {}", "{}w{}d", "{} {}/7", "{} weeks {} days")
        ),
        *(
            ([pattern.format(*divmod(seconds, 60)) for seconds in SECONDS], SECONDS / 60)
            for pattern in ("{}:{:02}", "{:02}:{:02}", "{} min {} s", "PT{}M{}S", "{}h{:02}")
        ),
        ([f"{s // 60}:{s % 60:02}" if s < 600 else "1:00:30" for s in SECONDS],
         np.where(SECONDS < 600, SECONDS / 60, 60.5)),
        ([f"{m // 24} days, {m % 24}:00:00" for m in MONTHS], MONTHS / 24),
        ([f"{m // 12} yrs" if m > 23 else f"{m} mo" for m in MONTHS],
         np.where(MONTHS > 23, MONTHS // 12, MONTHS / 12)),
        ([f"{m // 12}y {m % 12}m" for m in MONTHS], MONTHS / 12),
        ([f"{m // 12}'{m % 12}\"" for m in MONTHS], MONTHS / 12),
        (mixed([f"{10 * p} g" for p in PRESSURE], [f"{p / 100} kg" for p in PRESSURE]),
         PRESSURE / 100),
        (mixed([f"{p * 10} mg/L" for p in PRESSURE], [f"{p} mg/dL" for p in PRESSURE]), PRESSURE),
        (mixed([f"{p * 1.8 + 32:.1f} °F" for p in PRESSURE], [f"{p} °C" for p in PRESSURE]),
         PRESSURE),
        ([f"{p}K" for p in PRESSURE], PRESSURE),
        (mixed([f"{p} k" for p in PRESSURE], PRESSURE), PRESSURE),
        (mixed([f"{p}K" for p in PRESSURE], 1000 * PRESSURE), 1000 * PRESSURE),
        ([f"{p / 100}M" if p > 140 else f"{p}k" if p > 99 else f"{p}" for p in PRESSURE],
         PRESSURE * np.where(PRESSURE > 140, 10_000, np.where(PRESSURE > 99, 1000, 1))),
    ],
)  # fmt: skip
def test_durations_and_mixed_units_make_one_number(cells, expected):
    np.testing.assert_allclose(read(cells), expected)


def test_bare_numbers_are_in_the_unit_that_the_name_implies():
    ages = RANDOM.integers(2, 80, ROWS)
    np.testing.assert_allclose(read(mixed("6 months", ages), "age"), np.where(SOME, 0.5, ages))


@pytest.mark.parametrize(
    "cells",
    [
        cycled("NR", "1:16", "1:32", "1:64"),
        cycled("3+3", "3+4", "4+3"),
        cycled("-", "1+", "2+", "3+"),
        cycled("-", "+/-", "++", "+++"),
        ["4s"] * 5 + cycled("1", "2", "3", "4", rows=ROWS - 5),
    ],
)
def test_grades_and_titres_keep_every_level(cells):
    assert set(levels_of(load(stays(x=cells)), "x")) == set(cells)


def test_times_of_day_are_set_aside():
    clock = [f"{minute // 60:02}:{minute % 60:02}" for minute in RANDOM.integers(0, 1440, ROWS)]
    assert set_aside(load(stays(x=clock))) == {"x": "timestamp"}


@pytest.mark.parametrize(
    "word",
    [
        *("NEG", "Negative", "not detected", "<LOD", "undetectable", "trace"),
        *("LESS THAN 0.03", "below 0.03", "0.03 or less", "poniżej 0.03"),
    ],
)
def test_a_low_result_in_words_is_the_lowest_number(word):
    values = read(mixed(word, LEVEL))
    assert 0 <= values[SOME].min() == values[SOME].max() < values[~SOME].min()


@pytest.mark.parametrize("word", ["HI", "TNTC", "greater than 9", "> ULOQ"])
def test_a_high_result_in_words_is_the_highest_number(word):
    values = read(mixed(word, LEVEL))
    assert values[SOME].min() > values[~SOME].max()


@pytest.mark.parametrize("word", ["not done", "None", "haemolysed", "[Not Available]"])
def test_other_words_among_numbers_are_gaps_and_are_named(word):
    assert np.array_equal(np.isnan(read(mixed(word, LEVEL))), SOME)
    assert word.casefold() in warned(load(stays(x=mixed(word, LEVEL))), "text_in_numbers")["x"]


@pytest.mark.parametrize("mark", [",", ", ", ";"])
def test_ticked_boxes_are_no_decimal_number(mark):
    ticks = [sorted(RANDOM.choice(range(1, 6), 1 + row % 2, False)) for row in range(ROWS)]
    levels = levels_of(load(stays(x=[mark.join(map(str, each)) for each in ticks])), "x")
    assert set(levels) == {"+".join(map(str, each)) for each in ticks}


@pytest.mark.parametrize("cells", [("1", "1,5", "2", "2,5", "5"), ("1,6", "1,7", "1,8", "2")])
def test_decimal_commas_are_no_ticks(cells):
    assert read(cycled(*cells))[:3].tolist() == [float(c.replace(",", ".")) for c in cells[:3]]


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        (COUNT, (95, 97, 98, 99)),
        (COUNT, (66, 77)),
        (COUNT, (-1,)),
        (YES_NO, (7, 9)),
        (YES_NO, (8,)),
        (YES_NO, (-2, -5)),
        (RANDOM.integers(1, 6, ROWS), (9,)),
        (PRESSURE, (-1, -3)),
        (PRESSURE, (555, 996)),
        (PRESSURE, (12345,)),
        (LEVEL, (-4,)),
        (LEVEL, (88.8, 99.9)),
        (np.round(5 * Z), (-88, -6666)),
        (np.round(3 * Z, 1), (-100,)),
        (PRESSURE / 2, (999.8, 999.9)),
        (LEVEL, (123.4,)),
        (RANDOM.integers(18, 86, ROWS), (99,)),
    ],
)
def test_detached_spikes_are_codes_whichever_numbers_they_use(numbers, codes):
    frame = stays(x=np.where(SOME, cycled(*codes), numbers))
    cohort = load(frame)
    np.testing.assert_array_equal(values_of(cohort, "x"), np.where(SOME, np.nan, numbers))
    (notice,) = (each for each in cohort.warnings if each.code == "sentinel")
    np.testing.assert_array_equal(
        values_of(load(frame, **yaml.safe_load(notice.remedy)), "x"), frame.x
    )


@pytest.mark.parametrize("seed", range(8))
def test_ordinary_measurements_lose_no_value_and_form_no_cluster(seed):
    random, rows = np.random.default_rng(seed), 100 * (seed + 1)
    normal = random.normal(size=rows)
    columns = {
        "scale": np.clip(np.round(1 + 1.5 * normal), -1, 4),
        "sedation": random.integers(-5, 5, rows),
        "doses": random.choice([0, 1, 8], rows),
        "tenfold": random.choice([0, 1, 10], rows),
        "saturation": np.minimum(99, np.round(97 + 3 * random.normal(size=rows))),
        "excess": np.round(4 * random.normal(size=rows)),
        **{f"count{n}": random.poisson(n, rows) for n in (1, 2, 5, 80)},
        **{f"tail{n}": random.geometric(1 / n, rows) - 1 for n in (2, 3, 20)},
        **{f"skewed{n}": np.round(random.lognormal(n, 0.8, rows)) for n in (1, 3, 5)},
    }
    cohort = load(pd.DataFrame(columns).assign(died=np.arange(rows) % 2))
    for name, numbers in columns.items():
        np.testing.assert_array_equal(values_of(cohort, name), numbers, name)
    assert (warned(cohort, "detached_cluster"), cohort.patients) == ({}, None)


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (np.where(SOME, 98.6 + Z, 37 + 0.6 * Z).round(1), "near 9[89] .* Fahrenheit"),
        (np.where(SOME, 0, PRESSURE), "at 0 lies far below"),
        (np.where(SOME, 300, np.round(60 + 12 * Z)), "at 300 lies far above"),
        (np.where(SOME, 1.7 + Z / 10, 170 + 10 * Z).round(2), "near 1.7 lies far below"),
        ([301, 303, 307, *np.round(60 + 12 * Z[3:])], "fewer than 11 values lies far above"),
    ],
)
def test_any_other_detached_cluster_is_kept_and_named(cells, said):
    cohort = load(stays(x=cells))
    np.testing.assert_array_equal(values_of(cohort, "x"), cells)
    assert re.search(said, warned(cohort, "detached_cluster")["x"])


@pytest.mark.parametrize("classes", [("0", "1"), ("1", "2"), ("no", "yes")])
@pytest.mark.parametrize("gaps", [("9", "[Not Available]"), ("-3",), ("88", "Don't know")])
def test_an_outcome_that_is_not_recorded_is_no_class(classes, gaps):
    frame = stays(died=mixed(cycled(*gaps), cycled(*classes, classes[0])))
    cohort = load(frame)
    assert (cohort.classes.names, cohort.removed[0].rows) == (classes, SOME.sum())


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("PID", cycled("yes", "no", "unknown")),
        ("PID", cycled(0, 1, 2)),
        ("fall_number", np.round(12 * LEVEL)),
        ("hospital", RANDOM.poisson(0.4, ROWS)),
    ],
)
def test_a_name_for_an_identifier_sets_aside_no_other_kind_of_values(name, cells):
    cohort = load(stays(**{name: cells}))
    assert (cohort.excluded, cohort.patients) == ([], None)


GUESSED = stays(
    nodes=np.where(SOME, 99, COUNT),
    glucose=np.where(SOME, 0, PRESSURE),
    scale=np.clip(np.round(1 + 1.5 * Z), -1, 4),
    gestation=[f"{days // 7}+{days % 7}" for days in DAYS],
    race=RANDOM.integers(1, 4, ROWS),
    protein=mixed("NEG", LEVEL),
    patient_id=np.arange(ROWS) // 2,
    seen=pd.date_range("2024-01-13", periods=ROWS).strftime("%d/%m/%Y"),
    icu_los=RANDOM.integers(1, 9, ROWS),
)


def guesses(**fields):
    spec = Spec.model_validate({"target": "died"} | fields)
    return profile_table(table_from_frame(GUESSED), spec).guesses


def test_every_guess_is_listed_and_each_of_its_lines_overrules_it():
    assert {(guess.column, guess.kind) for guess in guesses()} == {
        ("diagnosis", "type"),
        ("nodes", "missing_codes"),
        ("glucose", "odd_values"),
        ("scale", "missing_codes"),
        ("gestation", "type"),
        ("race", "type"),
        ("protein", "odd_values"),
        ("patient_id", "set_aside"),
        ("patient_id", "patients"),
        ("seen", "set_aside"),
        ("icu_los", "timing"),
    }
    for guess in guesses():
        assert guess.overrule
        for line in guess.overrule:
            assert guess not in guesses(**yaml.safe_load(line))


def test_everything_set_aside_has_a_line_that_restores_it():
    excluded = load(GUESSED).excluded
    assert {each.feature for each in excluded} >= {"patient_id", "seen", "icu_los"}
    for exclusion in excluded:
        assert exclusion.feature in load(GUESSED, **yaml.safe_load(exclusion.restore)).names


def test_making_a_cluster_missing_keeps_the_codes_that_were_guessed():
    frame = stays(x=np.where(SOME, cycled(0, 999), PRESSURE))
    (notice,) = (each for each in load(frame).warnings if each.code == "detached_cluster")
    values = values_of(load(frame, **yaml.safe_load(notice.remedy)), "x")
    np.testing.assert_array_equal(np.isnan(values), SOME)


def test_x_and_y_are_two_levels_unless_most_rows_are_blank():
    assert levels_of(load(stays(x=cycled("X", "Y", "X", ""))), "x") == ("X", "Y")
    assert read(cycled("X", "Y", "", "", ""))[:3].tolist() == [1, 1, 0]


@pytest.mark.parametrize("is_ifcc", [SOME, ~SOME])
def test_hba1c_in_both_of_its_units_is_one_number(is_ifcc):
    percent = np.array(cycled(6, 6.5, 7, 8, 9, 10, 11))
    ifcc = np.array(cycled(42, 48, 53, 64, 75, 86, 97))  # the published table
    values = read(
        [
            f"{m} mmol/mol" if is_it else f"{p}%"
            for p, m, is_it in zip(percent, ifcc, is_ifcc, strict=True)
        ]
    )
    np.testing.assert_allclose(values, ifcc if is_ifcc.mean() > 0.5 else percent, rtol=0.01)
