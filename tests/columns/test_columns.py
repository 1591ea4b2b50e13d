"""What each kind of clinical column is read as."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.columns.profile import profile_table
from featpick.services.common.errors import InputError
from featpick.services.tables.frames import table_from_frame
from tests.hospital_tables import ROWS, cycled, levels_of, load, set_aside, stays, values_of, warned

RANDOM = np.random.default_rng(1)
PH = RANDOM.normal(7.4, 0.1, ROWS).round(2)


def starting_with(*cells, rest=PH):
    return [*cells, *map(str, rest[len(cells) :])]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (cycled("None", "Norm", ">200"), (">200", "None", "Norm")),
        (cycled("Yes", "Yes", "yes", "YES ", "Y", "No"), ("No", "Yes")),
        (cycled("1", "2", "3a", "3b"), ("1", "2", "3a", "3b")),
        (cycled("micu", "CCU", "NULL"), ("CCU", "micu")),
        (cycled("micu", "MICU", "MICU", "CCU"), ("CCU", "MICU")),
        (cycled("neg", "1+", "2+"), ("1+", "2+", "neg")),
        (cycled("01214", "99213"), ("99213", "01214")),
        (["V58.61", *cycled("250.00", "250.0", rows=ROWS - 1)], ("250.0", "250.00", "V58.61")),
    ],
)
def test_labels_are_levels_under_their_commonest_spelling(cells, levels):
    assert levels_of(load(stays(x=cells)), "x") == levels


@pytest.mark.parametrize(
    "name", ["admission_type_id", "UnitTypeID", "drg", "payer_code", "race", "MaritalStatus"]
)
def test_small_integers_under_a_coded_name_are_a_category(name):
    assert levels_of(load(stays(**{name: cycled(1.0, 2.0, 10.0)})), name) == ("1", "2", "10")


@pytest.mark.parametrize("name", ["uric_acid", "fluid", "visit_number", "n_diagnoses", "index"])
def test_a_name_that_only_resembles_an_identifier_is_a_quantity(name):
    assert levels_of(load(stays(**{name: RANDOM.geometric(0.3, ROWS)})), name) is None


def test_bounds_become_their_value_and_other_text_is_missing():
    cohort = load(stays(x=starting_with("<0.01", "> 89", "7.1 H", "hemolyzed", "7,25")))
    np.testing.assert_array_equal(values_of(cohort, "x")[:6], [0.01, 89, 7.1, np.nan, 7.25, PH[5]])
    assert "fewer than 11 cells" in warned(cohort, "bounds")["x"]
    assert "hemolyzed" not in warned(cohort, "text_in_numbers")["x"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (cycled("TRUE", "false"), [1, 0]),
        (cycled("t", "f"), [1, 0]),
        (cycled("X", None), [1, 0]),
        (cycled(1, None), [1, 0]),
        (cycled("1", "NA", "1"), [1, 0]),
        (cycled("45%", "7.5 %"), [45, 7.5]),
        (cycled("1,250", "980"), [1250, 980]),
        (cycled("(2.5)", "3-"), [-2.5, -3]),
    ],
)
def test_flags_and_decorated_numbers_are_quantities(cells, values):
    assert values_of(load(stays(x=cells)), "x")[:2].tolist() == values


@pytest.mark.parametrize("code", [-1, -9, -999, 9999])
def test_a_spike_at_a_customary_code_is_missing_unless_the_spec_overrules(code):
    frame = stays(x=np.where(np.arange(ROWS) < 40, code, PH))
    cohort = load(frame)
    assert np.isnan(values_of(cohort, "x")).sum() == 40
    assert f"not_missing: [{code}]" in warned(cohort, "sentinel")["x"]
    np.testing.assert_array_equal(values_of(load(frame, not_missing=[code]), "x"), frame.x)


@pytest.mark.parametrize("values", [(-1, 0, 1), (-1, 1), (-5, -2, -1, 0, 4), (-1, -0.4, 2.5)])
def test_a_real_minus_one_is_kept(values):
    assert values_of(load(stays(x=cycled(*values))), "x").tolist() == cycled(*values)


def test_the_spec_adds_missing_values_spares_others_and_forces_types():
    frame = stays(
        sodium=cycled(0, 140, 135), region=cycled("NA", "EU", "unk"), unit=cycled("1", "2,0", "1.0")
    )
    cohort = load(
        frame.assign(dose=cycled("010", "020")),
        missing_values=[0, "UNK"],
        not_missing=["NA"],
        categorical=["unit"],
        numeric=["dose"],
    )
    np.testing.assert_array_equal(values_of(cohort, "sodium")[:3], [np.nan, 140, 135])
    assert (levels_of(cohort, "region"), levels_of(cohort, "unit")) == (("EU", "NA"), ("1", "2"))
    assert values_of(cohort, "dose")[:2].tolist() == [10, 20]


def test_infinities_are_missing_and_wild_values_are_remarked():
    height = RANDOM.normal(170, 10, ROWS).round()
    cohort = load(stays(x=starting_with("inf", "1e308"), height=[4318, *height[1:]]))
    assert np.isnan(values_of(cohort, "x")[:2]).all()
    assert warned(cohort, "wild_values").keys() == {"x", "height"}
    assert "318" not in warned(cohort, "wild_values")["height"]


DAYS = pd.Series(pd.date_range("2023-01-01", periods=ROWS))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", -0.137, "constant"),
        ("x", np.nan, "constant"),
        ("x", RANDOM.permutation(ROWS), "identifier"),
        ("x", np.cumsum(RANDOM.integers(1, 10**4, ROWS)), "identifier"),
        ("x", [f"A{n:05}" for n in RANDOM.permutation(ROWS)], "identifier"),
        ("MRN", RANDOM.integers(10**7, 10**8, ROWS), "identifier"),
        ("hospital_id", cycled(3, 8, 21), "identifier"),
        ("x", [f"seen by Dr {n} on the ward today" for n in range(ROWS)], "text"),
        ("x", DAYS.dt.strftime("%d/%m/%Y %H:%M"), "timestamp"),
        ("x", DAYS.dt.strftime("%Y%m%d").astype(int), "timestamp"),
        ("admit_date", RANDOM.integers(45000, 45300, ROWS), "timestamp"),
        ("intime", RANDOM.uniform(45000, 45300, ROWS), "timestamp"),
        ("admittime", RANDOM.integers(16 * 10**8, 17 * 10**8, ROWS), "timestamp"),
        ("created_at", RANDOM.integers(16 * 10**11, 17 * 10**11, ROWS), "timestamp"),
        ("sample.yr", RANDOM.integers(1978, 1994, ROWS), "timestamp"),
        ("month", DAYS.dt.strftime("%Y%m").astype(int), "timestamp"),
    ],
)
def test_a_column_that_describes_the_record_is_set_aside(name, cells, kind):
    cohort = load(stays(**{name: cells}))
    assert set_aside(cohort) == {name: kind}
    if restore := cohort.excluded[0].restore:
        assert name in load(stays(**{name: cells}), **{restore.split(":")[0]: [name]}).names


@pytest.mark.parametrize(
    "spelled",
    [
        DAYS,
        DAYS.dt.date,
        *(DAYS.dt.as_unit(unit).astype("int64") for unit in ("s", "ms", "us", "ns")),
        (DAYS - pd.Timestamp("1899-12-30")).dt.days,
        DAYS.dt.strftime("%Y%m%d").astype(int),
        *(
            DAYS.dt.strftime(pattern)
            for pattern in (
                *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y"),
                *("%B %d, %Y", "%d%b%Y:%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
            )
        ),
    ],
)
def test_every_spelling_of_a_date_gives_the_same_times(spelled):
    cohort = load(
        stays(seen=spelled), validation={"time": {"column": "seen", "cutoff": "2023-07-20"}}
    )
    np.testing.assert_array_equal(cohort.times, np.arange(ROWS) - 200)


@pytest.mark.parametrize("pattern", ["%Y-%m", "%Y/%m", "%m/%Y", "%b-%y", "%B %Y", "%Y-%b", "%b%Y"])
def test_a_month_is_a_date_and_counts_from_its_first_day(pattern):
    frame = stays(seen=DAYS.dt.strftime(pattern))
    assert set_aside(load(frame)) == {"seen": "timestamp"}
    cohort = load(frame, validation={"time": {"column": "seen", "cutoff": "2023-07-01"}})
    firsts = DAYS.dt.to_period("M").dt.start_time
    np.testing.assert_array_equal(cohort.times, (firsts - pd.Timestamp("2023-07-01")).dt.days)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("wait_time", RANDOM.integers(6, 9000, ROWS) * 10),
        ("cost_per_month", RANDOM.normal(200_000, 300, ROWS).round(2)),
        ("birth_year", RANDOM.integers(1930, 2000, ROWS)),
        ("pack_years", RANDOM.integers(0, 80, ROWS)),
        ("titre", cycled("1/512", "1/1024", "1/2048")),
        ("born", cycled("1980-89", "1990-99", "2000-09")),
    ],
)
def test_values_that_only_resemble_dates_are_features(name, cells):
    assert name in load(stays(**{name: cells})).names


def test_calendar_years_still_choose_rows_and_subgroups():
    frame = stays(year=cycled(2019, 2020, 2021))
    cohort = load(frame, rows=[{"column": "year", "at_least": 2020}], subgroups=["year"])
    assert (cohort.n_rows, cohort.subgroups[0].labels) == (200, ("2020", "2021"))


def test_dates_that_could_be_read_either_way_are_refused():
    with pytest.raises(InputError, match="day or the month first"):
        load(
            stays(x=cycled("01/02/2024", "03/04/2024")),
            rows=[{"column": "x", "at_least": "2024-02-01"}],
        )


def test_the_profile_gives_no_rare_level_and_no_small_count_away():
    frame = stays(x=["Zebedee", *cycled("a", "a", "b", rows=ROWS - 1)], y=[None, *PH[1:]])
    profile = profile_table(table_from_frame(frame))
    x, y = profile.columns[-2:]
    assert [(level.name, level.rows) for level in x.levels] == [("a", 200), ("b", None)]
    assert y.missing is None
    assert "Zebedee" not in profile.model_dump_json()
