"""Cells and names that mean one thing or another, as the rest of the column says."""

import numpy as np
import pandas as pd
import pytest
import yaml

from featpick.services.columns.profile import profile_table
from featpick.services.spec.reading import Read
from featpick.services.tables.frames import table_from_frame
from featpick.services.tables.reading import read_table
from tests.hospital_tables import ROWS, levels_of, load, saved, set_aside, stays, values_of, warned

RANDOM = np.random.default_rng(2)
NOISE, SOME = RANDOM.normal(size=ROWS), RANDOM.random(ROWS) < 0.12
DIED = (stays().died == "yes").to_numpy() * 1
LEVEL = np.exp(1 + 0.6 * NOISE).round(2)
DAYS = RANDOM.integers(0, 900, ROWS)


@pytest.mark.parametrize(("first", "code"), [(0, -1), (0, -2), (0, 3), (0, 5), (1, -1), (1, 8)])
def test_a_code_beside_two_classes_is_no_outcome(first, code):
    frame = stays(died=np.where(SOME, code, first + DIED))
    assert (load(frame).n_rows, load(frame).classes.count) == (ROWS - SOME.sum(), 2)
    assert load(frame, not_missing=[code]).classes.count == 3


def test_a_third_class_that_adjoins_the_others_or_is_as_common_stays():
    assert load(stays(died=np.where(SOME, 2, DIED))).classes.count == 3
    assert load(stays(died=np.arange(ROWS) % 3 - 1)).classes.count == 3


@pytest.mark.parametrize("code", [-0.99, -0.999, -0.88])
@pytest.mark.parametrize("real", [LEVEL, DAYS % 4])
def test_a_fractional_code_below_zero_is_missing(code, real):
    values = values_of(load(stays(x=np.where(SOME, code, real))), "x")
    np.testing.assert_array_equal(values, np.where(SOME, np.nan, real))


def test_the_same_number_among_other_negatives_is_real():
    assert not np.isnan(values_of(load(stays(x=np.where(SOME, -0.99, NOISE))), "x")).any()


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y"])
@pytest.mark.parametrize(("start", "serial"), [("2020-01-01", 43831), ("1950-01-01", 18264)])
def test_a_dates_serial_number_goes_with_it_and_an_age_does_not(layout, start, serial):
    written = (pd.Timestamp(start) + pd.to_timedelta(DAYS, "D")).strftime(layout)
    cohort = load(stays(a=written, b=serial + DAYS, days_old=30_000 - DAYS))
    assert set_aside(cohort) == {"a": "timestamp", "b": "timestamp"}


@pytest.mark.parametrize("word", ["ei havaittu", "μη ανιχνεύσιμο"])
@pytest.mark.parametrize("share", [0.2, 0.6])
def test_an_unknown_word_is_the_result_that_the_numbers_lack(word, share):
    low = np.quantile(LEVEL, share) > LEVEL
    values = values_of(load(stays(x=np.where(low, word, LEVEL.astype(str)))), "x")
    assert 0 < values[low].min() == values[low].max() < values[~low].min()
    high = np.quantile(NOISE, 1 - share) < NOISE
    cohort = load(stays(x=np.where(high, word, (50 + 9 * NOISE).round(1).astype(str))))
    assert values_of(cohort, "x")[high].min() > values_of(cohort, "x")[~high].max()
    assert word in warned(cohort, "results_in_words")["x"]


@pytest.mark.parametrize(
    "real",
    [
        LEVEL,
        DAYS + 1,
        RANDOM.exponential(9, ROWS).round(2),
        np.minimum(100, 99 + 9 * NOISE).round(),
        RANDOM.geometric(0.2, ROWS),
        RANDOM.geometric(0.2, ROWS) - 1,
        np.maximum(3, 16 - RANDOM.geometric(0.25, ROWS)),
    ],
    ids=["skewed", "even", "exponential", "ceiling", "from one", "from zero", "coma scale"],
)
def test_an_unknown_word_beside_a_whole_distribution_is_a_gap(real):
    values = values_of(load(stays(x=np.where(SOME, "hyytynyt", real.astype(str)))), "x")
    np.testing.assert_array_equal(np.isnan(values), SOME)


@pytest.mark.parametrize("name", ["id", "hosp"])
@pytest.mark.parametrize("cells", [RANDOM.poisson(2, ROWS), (40 + 7 * NOISE).round()])
def test_a_short_name_does_not_make_an_identifier_of_a_count_or_a_measurement(name, cells):
    cohort = load(stays(**{name: cells}))
    assert (cohort.excluded, cohort.patients) == ([], None)
    assert set_aside(load(stays(**{name: np.arange(ROWS) % 12 + 1}))) == {name: "identifier"}


def test_one_lettered_code_among_diagnoses_is_kept():
    cells = ["V57", *(f"{code:.0f}" for code in 500 + 120 * NOISE[1:])]
    assert "V57" in levels_of(load(stays(diag_1=cells)), "diag_1")


@pytest.mark.parametrize("zeros", [0, 0.3])
@pytest.mark.parametrize("other", [None, ">30", "HI", "hyytynyt"])
@pytest.mark.parametrize("decimals", [0, 2])
def test_an_unknown_result_is_placed_beside_zeros_few_numbers_and_other_words(
    decimals, other, zeros
):
    random = np.random.default_rng(5)
    real = np.exp(random.normal(1.7, 0.6, 900)).round(decimals)
    real[random.random(900) < zeros] = 0
    cells = np.where((real > 0) & (real < 5), "jälki", real.astype(str)).astype(object)
    cells[:15] = other
    values = values_of(load(stays(rows=900, x=cells)), "x")
    (placed,) = set(values[cells == "jälki"])
    assert 0 < placed < 5
    np.testing.assert_array_equal(values[15:][real[15:] >= 5], real[15:][real[15:] >= 5])


def test_an_unknown_result_beside_a_handful_of_numbers_is_a_level():
    cells = ["jälki"] * 12 + [("0", "30", "100", "300")[row % 4] for row in range(ROWS - 12)]
    assert set(levels_of(load(stays(x=cells)), "x")) == set(cells)


def test_an_age_limit_is_no_missing_tail():
    ages = np.where(SOME, "ukjent", (65 + np.abs(9 * NOISE)).round(1).astype(str))
    np.testing.assert_array_equal(np.isnan(values_of(load(stays(age=ages)), "age")), SOME)


def test_the_warnings_line_gives_a_word_its_number_in_any_table(tmp_path):
    frame = stays(x=np.where(SOME, "heikko", LEVEL.astype(str)))
    line = warned(load(frame), "text_in_numbers")["x"].split("`")[1].replace("NUMBER", "0.25")
    cohort = load(frame, **yaml.safe_load(line))
    np.testing.assert_array_equal(values_of(cohort, "x"), np.where(SOME, 0.25, LEVEL))
    assert scored(cohort, saved(tmp_path, "x,y\n3.5,b\nHeikko,a\n")) == [3.5, 0.25]


def scored(cohort, path, **asked):
    table = read_table(path, Read(**asked))
    return cohort.schema.restricted(["x"]).read({"main": table}).values[:, 0].tolist()


PH, ENZYME = (7.4 + NOISE / 20).round(3), (20 * LEVEL).round().clip(max=95)


@pytest.mark.parametrize(
    ("trained", "file", "expected"),
    [
        (PH, 'x,y\n"7,402",a\n', [7.402]),
        (PH, 'x,y\n"7,402",1.5\n7.31,2.5\n">7,600",3.5\n', [7.402, 7.31, 7.6]),
        (PH, "x;y\n7.402;1,5\n", [7.402]),
        (PH * 1000, 'x,y\n"7,402","1,5"\n', [7402]),
        (PH * 1000, 'x,y\n"7,402",a\n', [7402]),
        (ENZYME, 'x,y\n"7,402",a\n', [7402]),
    ],
)
def test_the_training_values_settle_a_mark_that_could_be_either(tmp_path, trained, file, expected):
    assert scored(load(stays(x=trained)), saved(tmp_path, file)) == expected


def test_a_given_decimal_mark_is_obeyed(tmp_path):
    assert scored(load(stays(x=PH)), saved(tmp_path, 'x,y\n"7,402",a\n'), decimal=".") == [7402]


def test_a_few_decimal_commas_among_points_are_no_thousands():
    cells = [
        f"{ph:.3f}".replace(".", ",") if rare else ph for ph, rare in zip(PH, SOME, strict=True)
    ]
    np.testing.assert_array_equal(values_of(load(stays(x=list(map(str, cells)))), "x"), PH)


@pytest.mark.parametrize(
    ("no", "yes", "other"),
    [
        ("N", "Y", "U"),
        ("0", "1", "epäselvä"),
        ("Alive", "Dead", "Lost to FU"),
        ("0 - No", "1 - Yes", "9 - Unknown"),
    ],
)
def test_a_word_beside_two_answers_is_no_outcome(no, yes, other):
    frame = stays(died=np.where(SOME, other, np.where(DIED, yes, no)))
    assert (load(frame).n_rows, load(frame).classes.names) == (ROWS - SOME.sum(), (no, yes))
    assert load(frame, not_missing=[other]).classes.count == 3


def test_a_word_that_was_taken_for_a_result_can_be_made_a_gap():
    low = np.median(LEVEL) > LEVEL
    frame = stays(x=np.where(low, "Ei mitattu", LEVEL.astype(str)))
    (guess,) = (g for g in profile_table(table_from_frame(frame)).guesses if g.column == "x")
    values = values_of(load(frame, **yaml.safe_load(guess.overrule[0])), "x")
    np.testing.assert_array_equal(np.isnan(values), low)
