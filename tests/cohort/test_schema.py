"""A cohort's schema reads any table as the cohort's own was read."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.cohort.schema import FeatureSchema
from featpick.services.common.errors import InputError
from featpick.services.tables.frames import table_from_frame
from tests.hospital_tables import ROWS, cycled, load, stays, values_of

RANDOM = np.random.default_rng(5)
AWKWARD = stays(
    member=range(ROWS),
    box=cycled("X", None, None),
    one_or_blank=RANDOM.choice([1, np.nan], ROWS),
    answer=RANDOM.choice(["Y", "yes", "No", "NA"], ROWS),
    flag=RANDOM.choice(["true", "false"], ROWS),
    grade=RANDOM.choice(["+", "-", "++"], ROWS),
    coded=np.where(RANDOM.random(ROWS) < 0.2, -999, RANDOM.normal(7, 1, ROWS).round(1)),
    race=RANDOM.choice([1.0, 2.0, 3.0, 999.0], ROWS),
    weight=["hemolyzed", "<40", *(f"{kg} kg" for kg in RANDOM.integers(50, 99, ROWS - 2))],
    spec_coded=RANDOM.choice([155, 120, 140], ROWS),
)
LONG = pd.DataFrame(
    {"member": RANDOM.integers(0, ROWS, 400), "code": RANDOM.choice(["A10", "age", "007"], 400)}
)
FIELDS = {"codes": {"dataset": "codes", "key": "member", "code": "code"}, "missing_values": [155]}


@pytest.fixture(scope="module")
def cohort():
    return load(AWKWARD, {"codes": LONG}, **FIELDS)


def read(schema, main, **others):
    return schema.read({k: table_from_frame(v) for k, v in {"main": main, **others}.items()})


def test_the_stored_schema_gives_the_cohort_again(cohort):
    schema = FeatureSchema.model_validate_json(cohort.schema.model_dump_json())
    assert schema == cohort.schema
    again = read(schema, AWKWARD.drop(columns="died").rename(columns=str.upper), codes=LONG)
    assert (again.names, again.levels) == (cohort.names, cohort.levels)
    np.testing.assert_array_equal(again.values, cohort.values)
    np.testing.assert_array_equal(again.codes.toarray(), cohort.codes.toarray())


def test_a_row_alone_is_read_as_it_is_among_the_others(cohort):
    for row in range(15):
        alone = read(cohort.schema, AWKWARD[row : row + 1], codes=LONG)
        np.testing.assert_array_equal(alone.values[0], cohort.values[row])
        np.testing.assert_array_equal(alone.codes.toarray()[0], cohort.codes.toarray()[row])


def test_a_restricted_schema_needs_only_its_own_columns_and_tables(cohort):
    schema = cohort.schema.restricted(["ward", "age"])
    assert schema.columns == ["age", "ward"]
    np.testing.assert_array_equal(read(schema, AWKWARD[["ward", "age"]]).values[:, 0], AWKWARD.age)
    with pytest.raises(InputError, match="missing: 'ward'"):
        read(schema, AWKWARD[["age"]])
    coded = cohort.schema.restricted(["age (code)"])
    held = read(coded, AWKWARD[["member"]], codes=LONG)
    np.testing.assert_array_equal(held.column(0), values_of(cohort, "age (code)"))
    with pytest.raises(InputError, match="table of codes"):
        read(coded, AWKWARD)


def test_a_hidden_level_is_not_stored_and_reads_as_unseen_not_as_a_gap():
    cells = ["Zebedee", "250.0", *cycled("250.00", "V58.61", "E11", rows=ROWS - 2)]
    schema = load(stays(dx=cells)).schema.restricted(["dx"])
    levels = schema.features[0].levels
    schema = schema.hiding_levels({"dx": [levels.index("Zebedee"), levels.index("250.0")]})
    assert "Zebedee" not in schema.model_dump_json()
    posted = pd.DataFrame({"dx": ["Zebedee", "250.0", "new", None, "NA", "v58.61"]})
    expected = [-1, -1, -1, np.nan, np.nan, levels.index("V58.61")]
    np.testing.assert_array_equal(read(schema, posted).column(0), expected)


def test_an_external_table_may_have_missing_codes_of_its_own():
    other = stays(seed=1, urine=lambda table: table.urine.mask(table.index < 30, -999))
    external = load(stays(), {"other": other}, validation={"external": "other"}).external
    assert np.isnan(values_of(external, "urine")).sum() == 30


def test_the_schema_applies_the_dictionary_that_training_did():
    frame = stays(sex=RANDOM.choice([1, 2, 3], ROWS), pulse=RANDOM.choice([0, 60, 70, 80], ROWS))
    entries = {"sex": {"levels": {"1": "male", "2": "female"}, "missing": [3]}}
    cohort = load(frame, dictionary=entries | {"pulse": {"missing": [0]}})
    schema = FeatureSchema.model_validate_json(cohort.schema.model_dump_json())
    np.testing.assert_array_equal(read(schema, frame).values, cohort.values)
    assert np.array_equal(np.isnan(values_of(cohort, "pulse")), frame.pulse == 0)


def test_a_stray_cells_text_is_not_stored_as_a_unit():
    cohort = load(stays(x=["12 Zebedee", *map(str, RANDOM.integers(1, 99, ROWS - 1))]))
    assert "zebedee" not in cohort.schema.model_dump_json().casefold()
