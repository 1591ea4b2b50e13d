"""What is read from real exports, given only the outcome's name."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

from featpick.services.cohort.screening.codings import Codings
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


CODED = {"ist": {"HOURLOCAL"}, "nhanes1": {"Red blood cells"}}  # 99, and 77.7 and 88.8


def test_no_described_cohort_loses_a_predictor_or_a_value(shared_data):
    described = yaml.safe_load((shared_data / "cohorts.yaml").read_text())
    for name, facts in ((name, facts) for name, facts in described.items() if "file" in facts):
        frame = pd.read_csv(shared_data / facts["file"], low_memory=False)
        outcome = frame[facts["target"]]
        died = (
            outcome.isin(facts["positive"]) if "positive" in facts else outcome > outcome.median()
        )
        others = {facts["target"], facts.get("time"), facts.get("group"), *facts["exclude"]}
        predictors = set(frame) - others
        frame[facts["target"]] = died
        cohort = load(frame, target=facts["target"], exclude=facts["exclude"], outcome="classes")
        assert predictors <= {*cohort.names, *_constant(cohort)}, name
        numbers = frame[sorted(predictors & set(cohort.names))].select_dtypes("number")
        gaps = np.isnan(cohort.values[:, cohort.features(list(numbers))])
        changed = numbers.columns[(gaps != numbers.isna().to_numpy()).any(axis=0)]
        assert set(changed) == CODED.get(name, set()), name


def _constant(cohort):
    return {name for name, kind in set_aside(cohort).items() if kind == "constant"}


@pytest.mark.parametrize(
    ("file", "target", "key"),
    [
        ("cardiotocography", "NSP", "recording"),
        ("parkinson_telemonitoring", "sex", "subject#"),
        ("eicu_demo", "gender", "uniquepid"),
    ],
)
def test_repeated_patients_are_found_as_plain_numbers_under_any_name(
    shared_data, file, target, key
):
    frame = pd.read_csv(shared_data / f"{file}.csv.gz").dropna(subset=target)
    numbers = pd.factorize(frame.pop(key))[0]
    frame["q7"] = np.random.default_rng(0).permutation(9000)[numbers]
    assert load(frame, target=target).patients.column == "q7"


def _sample(path, key, rows, seed):
    """The rows of some patients, drawn at random."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=["", "?"])
    who = pd.factorize(frame[key])[0]
    turns = np.random.default_rng([seed, rows]).permutation(who.max() + 1)[who]
    return frame.iloc[np.sort(np.argsort(turns, kind="stable")[:rows])]


@pytest.mark.parametrize("rows", [200, 400])
def test_neither_a_diagnosis_nor_a_hospital_is_the_patient_in_a_small_sample(shared_data, rows):
    for seed in range(4):
        frame = _sample(shared_data / "eicu_demo.csv.gz", "uniquepid", rows, seed)
        cohort = load(frame, target="gender")
        assert cohort.patients.codes.max() + 1 == frame.uniquepid[frame.gender.notna()].nunique()
        bare = load(frame.drop(columns=["uniquepid", "hospitalid"]), target="gender")
        assert bare.patients is None
        assert {"apacheadmissiondx", "admitdiagnosis"} <= {*cohort.names} & {*bare.names}


def test_a_number_that_other_columns_give_is_not_lost_as_an_identifier(shared_data):
    assert load(shared_data / "z_alizadeh_sani.csv.gz", target="Cath").patients is None
    for seed in range(4):
        frame = _sample(shared_data / "cardiotocography.csv.gz", "recording", 200, seed)
        frame = frame.loc[:, "LB":"Tendency"].assign(died=np.arange(200) % 2)
        assert "Min" in load(frame).names


@pytest.mark.parametrize(
    ("file", "target", "names"),
    [
        ("metabric", "Chemotherapy", ["Oncotree Code", "Cancer Type Detailed"]),
        ("parkinson_telemonitoring", "sex", ["Jitter:DDP", "Jitter:RAP"]),
        ("parkinson_telemonitoring", "sex", ["Shimmer:APQ3", "Shimmer:DDA"]),
    ],
)
def test_a_cohorts_two_codings_of_one_variable_are_not_both_ranked(
    shared_data, file, target, names
):
    cohort = load(shared_data / f"{file}.csv.gz", target=target, outcome="classes")
    assert Codings(cohort).outranked(cohort.features(names), 2, [], []).tolist() == [False, True]


@pytest.mark.parametrize(
    ("file", "key", "last", "rows"),
    [
        ("cardiotocography", "recording", "Tendency", 200),
        ("cardiotocography", "recording", "Tendency", 1000),
        ("meps2004", "household", "ins_dent", 60),
    ],
)
def test_a_small_sample_is_grouped_by_its_identifier_and_loses_nothing_else(
    shared_data, file, key, last, rows
):
    for seed in range(6):
        frame = _sample(shared_data / f"{file}.csv.gz", key, rows, seed).loc[:, :last]
        frame = frame.drop(columns=["b", "e", "LBE", "DR", "wtdper"], errors="ignore")
        cohort = load(frame.assign(died=np.arange(rows) % 2))
        assert cohort.patients.column == key
        assert set(frame) - {key} <= {*cohort.names, *_constant(cohort)}


def test_two_scores_of_one_questionnaire_group_no_rows(shared_data):
    frame = pd.read_csv(shared_data / "meps2004.csv.gz").sample(200, random_state=0)
    assert load(frame.loc[:, "age":"ins_dent"].assign(died=np.arange(200) % 2)).patients is None


@pytest.mark.parametrize("rows", [250, 400])
def test_age_and_sex_are_no_leak_among_two_or_three_patients(shared_data, rows):
    for seed in range(4):
        frame = _sample(shared_data / "parkinson_telemonitoring.csv.gz", "subject#", rows, seed)
        frame = frame.drop(columns="motor_UPDRS")
        high = frame.assign(total_UPDRS=frame.total_UPDRS > frame.total_UPDRS.median())
        for cohort in (load(each, target="total_UPDRS") for each in (frame, high)):
            assert cohort.patients.column == "subject#"
            assert {"age", "sex"} <= {*cohort.names, *_constant(cohort)}
