"""What is read from real exports, given only the outcome's name."""

import json

import numpy as np
import pandas as pd
import pytest

from featpick.services.common.errors import InputError
from tests.hospital_tables import levels_of, load, set_aside, values_of


def test_diabetes130(shared_data):
    alive = [{"column": "discharge_disposition_id", "not_in": [11, 19, 20, 21]}]
    cohort = load(shared_data / "diabetes130.csv.gz", target="readmitted")
    assert np.isnan(values_of(cohort, "weight")).mean() == pytest.approx(0.97, abs=0.005)
    assert "None" in levels_of(cohort, "A1Cresult")
    assert {"250.83", "V57", "428"} <= set(levels_of(cohort, "diag_1"))
    for name in ("admission_type_id", "discharge_disposition_id", "admission_source_id"):
        assert levels_of(cohort, name)[:2] == ("1", "2")
    assert set_aside(cohort).keys() == {"encounter_id", "patient_nbr", "examide", "citoglipton"}
    assert (cohort.patients.column, cohort.patients.codes.max() + 1) == ("patient_nbr", 71_518)
    living = load(shared_data / "diabetes130.csv.gz", target="readmitted", rows=alive)
    assert [removal.rows for removal in living.removed] == [1652]


def test_eicu(shared_data):
    cohort = load(shared_data / "eicu_demo.csv.gz", target="hospitaldischargestatus")
    coded = {name for name in cohort.names if (values_of(cohort, name) == -1).any()}
    assert coded == {"hospitaladmitoffset"}  # minutes, which really are negative
    assert (levels_of(cohort, "age"), np.nanmax(values_of(cohort, "age"))) == (None, 89)
    assert cohort.patients.column == "uniquepid"
    assert ("motor" in cohort.names, set_aside(cohort)["day1motor"]) == (True, "correlated")
    assert set_aside(cohort)["hospitalid"] == "identifier"
    assert (cohort.classes.names, cohort.removed[0].rows) == (("Alive", "Expired"), 28)


def test_arrhythmia_says_what_to_change(shared_data):
    with pytest.raises(InputError, match=r'"other": "\*"') as caught:
        load(shared_data / "arrhythmia.csv.gz", target="class")
    classes = json.loads(str(caught.value).split("classes: ")[1])
    cohort = load(shared_data / "arrhythmia.csv.gz", target="class", classes=classes)
    assert cohort.n_rows == 452
    assert list(set_aside(cohort).values()) == ["constant"] * 17


@pytest.mark.parametrize("survival", ["Survival", "x17"])
def test_physionet_loses_only_what_was_known_after_discharge(shared_data, survival):
    plain = load(shared_data / "physionet2012.csv.gz", target="In-hospital_death")
    assert set_aside(plain) == {"RecordID": "identifier"}
    after = pd.read_csv(shared_data / "physionet2012_after_discharge.csv.gz")
    joined = pd.read_csv(shared_data / "physionet2012.csv.gz").merge(after)
    cohort = load(joined.rename(columns={"Survival": survival}), target="In-hospital_death")
    assert set_aside(cohort) == {
        "RecordID": "identifier",
        survival: "leak",
        "Length_of_stay": "leak",
    }
    np.testing.assert_array_equal(cohort.values, plain.values)
