"""OMOP and MEDS, and the public samples from their raw tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from featpick.cli import main
from featpick.services.cohort.building import load_cohort
from tests.events.ward import opened_with, summarised


def origins(made):
    return {feature.name: feature.event for feature, _ in made.sparse}


def test_omop_needs_no_mapping_and_brings_its_names_and_codes(tmp_path):
    files = {
        "CONCEPT.csv": "concept_id\tconcept_name\tvocabulary_id\tconcept_code\n"
        "1\tCreatinine\tLOINC\t2160-0\n2\tmilligram per deciliter\tUCUM\tmg/dL\n"
        "3\tDiabetes\tSNOMED\t44054006\n4\tDetected\tSNOMED\t260373001\n5\tFEMALE\tGender\tF\n",
        "measurement.csv": "PERSON_ID,measurement_concept_id,measurement_date,measurement_datetime,"
        "value_as_number,value_as_concept_id,unit_concept_id,measurement_source_value\n"
        "1,1,2024-03-01,,1.1,0,2,CREA\n"
        "1,1,2024-03-02,2024-03-02 07:00:00,1.4,0,2,CREA\n"
        "1,1,2024-03-02,2024-03-02 00:00:00,9.9,0,2,CREA\n"  # its time of day is not known
        "2,0,2024-03-01,,,4,0,MRSA\n",
        "condition_occurrence.csv": "person_id,condition_concept_id,condition_start_date\n"
        "2,3,2020-01-01\n1,3,2024-03-02\n",
        "person.csv": "person_id,gender_concept_id\n1,5\n2,0\n",
        "death.csv": "person_id,death_date\n3,2024-02-01\n1,2024-04-01\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    stays = pd.DataFrame({"subject_id": [1, 2, 3], "died": [1, 0, 1], "start": "2024-03-02 08:00"})
    table, made = summarised(
        stays,
        None,
        events=[{"omop": str(tmp_path)}],
        predict_at="start",
        summaries=["max", "count"],
    )
    assert table["Creatinine_max"][0] == 1.4
    assert table.filter(like="_count").to_dict("list") == {
        "Creatinine_count": [2, 0],
        "Diabetes_count": [0, 1],
        "Gender_count": [0, 1],
        "Gender=FEMALE_count": [1, 0],
        "MRSA=Detected_count": [0, 1],
    }
    creatinine = origins(made)["Creatinine_max"]
    assert (creatinine.unit, creatinine.codings[0].system) == ("mg/dL", "http://loinc.org")
    assert origins(made)["Diabetes_count"].codings[0].code == "44054006"
    assert made.removed[-1].reason == "the patient died before the prediction"


def test_meds_reads_its_shards_static_facts_and_metadata(tmp_path):
    day = pd.Timestamp("2024-03-01")
    columns = ["subject_id", "time", "code", "numeric_value"]
    shards = {
        "train": [(1, pd.NaT, "SEX//F", None), (1, day, "LAB//50912", 1.5)],
        "held_out": [(2, day, "LAB//50912", 2.5), (3, day, "MEDS_DEATH", None)],
    }
    for split, rows in shards.items():
        (folder := tmp_path / "data" / split).mkdir(parents=True)
        pd.DataFrame(rows, columns=columns).to_parquet(folder / "0.parquet")
    (tmp_path / "metadata").mkdir()
    described = {
        "code": "LAB//50912",
        "description": "Creatinine",
        "parent_codes": ["LOINC/2160-0"],
    }
    pd.DataFrame([described]).to_parquet(tmp_path / "metadata" / "codes.parquet")
    stays = pd.DataFrame({"subject_id": [1, 2, 3], "died": [1, 0, 1]})
    fields = {"predict_at": "2024-03-02", "windows": ["2d", "all"], "summaries": "last"}
    table, made = summarised(stays, None, events=[{"meds": str(tmp_path)}], **fields)
    assert table.iloc[:, 2:].to_dict("list") == {
        "LAB//50912_last": [1.5, 2.5],
        "LAB//50912_last_2d": [1.5, 2.5],
        "SEX//F_count": [1, 0],
    }
    origin = origins(made)["LAB//50912_last"]
    assert (origin.label, origin.codings[0].code) == ("Creatinine", "2160-0")


def test_physionet_s_events_give_its_published_summaries(shared_data, tmp_path):
    folder = (shared_data / "physionet2012_long").as_posix()
    (tmp_path / "spec.yaml").write_text(
        f"dataset: {folder}/stays.csv.gz\ntarget: In-hospital_death\npredict_at: 1440\n"
        "summaries: [first, last, min, max, mean, sum]\n"
        f"events:\n  - dataset: {folder}/events.parquet\n"
        "    key: RecordID\n    time: minute\n    item: variable\n    value: value\n"
    )
    out = tmp_path / "table.parquet"
    assert main(["features", "--spec", str(tmp_path / "spec.yaml"), "--out", str(out)]) == 0
    ours, theirs = pd.read_parquet(out), pd.read_csv(shared_data / "physionet2012.csv.gz")
    summaries = theirs.filter(regex="_(first|last|min|max|mean|sum)$").columns
    assert len(summaries) == 147
    assert ours.RecordID.equals(theirs.RecordID)
    np.testing.assert_allclose(ours[summaries], theirs[summaries], atol=1e-4, rtol=0)
    assert not {"Length_of_stay", "Survival"} & set(ours)


@pytest.mark.parametrize(
    "sample", ["mimic3_demo", "eicu_demo_long", "omop_synthea", "meds_mimic4_demo"]
)
def test_each_public_sample_gives_a_cohort_from_its_raw_tables(shared_data, sample):
    folder = shared_data / sample
    stays, fields, feature = globals()[f"_{sample}"](folder)
    assert feature in load_cohort(*opened_with(stays, {}, **fields)).measurements


def _mimic3_demo(folder: Path):
    labs = {"dataset": str(folder / "labevents.csv.gz"), "key": "subject_id", "time": "charttime"}
    labs |= {"item": "itemid", "value": "value", "unit": "valueuom"}
    labs["lookup"] = {"dataset": str(folder / "d_labitems.csv.gz")}
    fields = {"events": [labs], "predict_at": {"column": "admittime", "after": "24h"}}
    fields |= {"target": "hospital_expire_flag", "stay_ends": "dischtime"}
    return folder / "admissions.csv.gz", fields, "Lactate"


def _eicu_demo_long(folder: Path):
    vitals = {"dataset": str(folder / "vitalAperiodic.csv.gz"), "key": "patientunitstayid"}
    vitals |= {"time": "observationoffset", "values": ["noninvasivemean"]}
    fields = {"events": [vitals], "predict_at": "24h", "stay_ends": "unitdischargeoffset"}
    return (
        folder / "patient.csv.gz",
        fields | {"target": "hospitaldischargestatus"},
        "noninvasivemean",
    )


def _omop_synthea(folder: Path):
    visits = pd.read_csv(folder / "VISIT_OCCURRENCE.csv.gz")[::6]
    stays = visits[["person_id", "visit_start_date"]].assign(died=np.arange(len(visits)) % 2)
    return (
        stays,
        {"events": [{"omop": str(folder)}], "predict_at": "visit_start_date"},
        "Body weight",
    )


def _meds_mimic4_demo(folder: Path):
    events = pd.read_parquet(folder / "events.parquet", filters=[("code", "<", "I")])
    stays = events[events.code.str.startswith("HOSPITAL_ADMISSION")][["subject_id", "time"]]
    stays["died"] = stays.subject_id % 2
    fields = {"events": [{"meds": str(folder)}], "predict_at": "time", "summaries": "last"}
    return stays, fields | {"windows": "30d"}, "LAB//50912//mg/dL"
