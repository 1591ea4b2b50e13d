"""Cells and names that mean one thing or another, as the rest of the column says."""

import numpy as np
import pandas as pd
import pytest

from tests.hospital_tables import ROWS, levels_of, load, set_aside, stays, values_of, warned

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
    ],
    ids=["skewed", "even", "exponential", "ceiling"],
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
