"""Words among numbers that are neither a unit, a gap, nor a place on the scale."""

import numpy as np
import pytest

from featpick.services.cohort.costs import Measurements
from featpick.services.common.errors import InputError
from featpick.services.spec.fields import Spec
from featpick.services.tables.frames import table_from_frame
from tests.hospital_tables import ROWS, load, set_aside, stays, values_of

RANDOM = np.random.default_rng(4)
CT = RANDOM.normal(27, 4, ROWS).round(1)
KINDS = RANDOM.choice(["", "Undetermined", "not done", "number"], ROWS, p=[0.1, 0.3, 0.1, 0.5])
CELLS = np.where(KINDS == "number", CT.astype(str), KINDS)
FLAG = "ct = undetermined"


def test_a_word_with_no_place_on_the_scale_is_told_from_the_gaps():
    frame = stays(ct=CELLS)
    cohort = load(frame)
    assert [name for name in cohort.names if name.startswith("ct")] == ["ct", FLAG]
    np.testing.assert_array_equal(values_of(cohort, "ct"), np.where(KINDS == "number", CT, np.nan))
    np.testing.assert_array_equal(values_of(cohort, FLAG), KINDS == "Undetermined")
    alone = cohort.schema.restricted([FLAG])
    assert alone.columns == ["ct"]
    for cell, expected in [("UNDETERMINED ", 1), ("31.5", 0), (31.5, 0), (None, 0)]:
        assert alone.read({"main": table_from_frame(frame[:1].assign(ct=cell))}).values == expected


def test_a_word_that_few_of_the_chosen_rows_hold_is_not_named():
    site = (KINDS == "Undetermined") & (np.cumsum(KINDS == "Undetermined") > 10)
    cohort = load(stays(ct=CELLS, site=site * 1), rows=[{"column": "site", "at_most": 0}])
    assert FLAG not in cohort.names


def test_a_flag_is_excluded_trusted_and_priced_with_its_column():
    assert FLAG not in load(stays(ct=CELLS), exclude=["ct"]).names
    assert set_aside(load(stays(los=CELLS))) == {"los": "leak", "los = undetermined": "leak"}
    cohort = load(stays(ct=CELLS), trusted=["ct"])
    assert FLAG in cohort.known_before
    priced = Measurements.of(cohort, Spec(target="died", costs={"ct": 40}))
    assert priced.bill(cohort.features([FLAG])) == priced.bill(cohort.features(["ct", FLAG]))
    assert priced.bill(cohort.features([FLAG])) == (1, 40)


def test_a_spec_can_name_a_flag():
    assert set_aside(load(stays(ct=CELLS), exclude=["CT = Undetermined"])) == {FLAG: "requested"}
    with pytest.raises(InputError, match=r"always_include.*ct = undecided"):
        load(stays(ct=CELLS), always_include=["ct = undecided"])


@pytest.mark.parametrize("remark", ["detected", "nachweisbar", "detected, not quantified"])
@pytest.mark.parametrize("unit", [None, "iu/ml"])
def test_a_remark_after_a_bound_is_no_unit(remark, unit):
    low = KINDS == "Undetermined"
    cohort = load(stays(x=np.where(low, f"<10 {remark}", [f"{n} {unit or ''}" for n in CT])))
    np.testing.assert_array_equal(values_of(cohort, "x"), np.where(low, 10, CT))
    assert cohort.schema.restricted(["x"]).features[0].unit == unit
    assert remark not in " ".join(notice.message for notice in cohort.warnings)
