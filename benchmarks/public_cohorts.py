"""The public cohorts in ../shared/data."""

import pandas as pd
import yaml

from benchmarks.workloads import SHARED

# The first four are not in cohorts.yaml.
_DESCRIBED_HERE = {
    "physionet2012": {
        "target": "In-hospital_death",
        "positive": [1],
        "exclude": ["RecordID", "set"],
        "categorical": ["ICUType"],
    },
    "diabetes130": {
        "target": "readmitted",
        "positive": ["<30", ">30"],
        "group": "patient_nbr",
        "exclude": ["encounter_id", "discharge_disposition_id"],
        "categorical": ["admission_type_id", "admission_source_id", "diag_1", "diag_2", "diag_3"],
    },
    "arrhythmia": {"target": "class", "positive": list(range(2, 17))},
    "eicu_demo": {
        "target": "hospitaldischargestatus",
        "positive": ["Expired"],
        "group": "uniquepid",
    },
}
CLASSIFICATION = [
    *_DESCRIBED_HERE,
    *("mi_complications", "ist", "z_alizadeh_sani", "cardiotocography", "gravier_breast"),
]


def two_class_table(name):
    """The predictors with an `outcome` of 0 or 1, the patient's column if any, and spec fields."""
    folder = SHARED / "data"
    about = _DESCRIBED_HERE.get(name) or yaml.safe_load((folder / "cohorts.yaml").read_text())[name]
    table = pd.read_csv(
        folder / f"{name}.csv.gz", keep_default_na=False, na_values=["", "?"], low_memory=False
    ).dropna(subset=about["target"])
    outcome = table.pop(about["target"]).isin(about["positive"]).astype(int).rename("outcome")
    table = pd.concat([table.drop(columns=about.get("exclude", [])), outcome], axis=1)
    group = about.get("group")
    fields = {"categorical": about.get("categorical", []), "validation": {"group": group}}
    return table, group, fields


SURVIVAL = ["metabric", "actg175", "nhanes1", "nki295_genes", "rotterdam", "gbsg"]
CONTINUOUS = ["warfarin_iwpc", "parkinson_telemonitoring", "meps2004"]


def spec_for(name, **fields):
    """The spec of a survival or continuous cohort, as cohorts.yaml describes it."""
    folder = SHARED / "data"
    about = yaml.safe_load((folder / "cohorts.yaml").read_text())[name]
    return {
        "dataset": str(folder / about["file"]),
        "target": about["target"],
        "follow_up": about.get("time"),
        "positive": about.get("positive"),
        "competing": about.get("competing", []),
        "exclude": about["exclude"],
        "categorical": about["categorical"],
        "validation": {"group": about.get("group")},
    } | fields
