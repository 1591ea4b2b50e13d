"""Of the codings of one variable, only the one that is ranked first keeps its place."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.cohort.screening.codings import Codings
from tests.experiments import run_on
from tests.hospital_tables import load, stays

FRAME = stays().assign(
    group=lambda d: pd.cut(d.age, [0, 40, 65, 99], labels=["young", "middle", "elderly"]),
    decade=lambda d: d.age // 10,
    old=lambda d: (d.age > 75) * 1,
    young=lambda d: (d.age < 33) * 1,
    retired=lambda d: (d.age + d.base_excess > 65) * 1,
)


@pytest.mark.parametrize(
    ("order", "given", "spared", "outranked"),
    [
        ("age group urine decade old", "", "", "group decade old"),
        ("group urine age decade old", "", "", "age decade old"),
        ("old young age", "", "", "age"),
        ("age retired ward", "", "", ""),
        ("urine group", "age", "", "group"),
        ("age group old", "", "age group", "old"),
    ],
)
def test_later_codings_of_one_variable_are_outranked(order, given, spared, outranked):
    cohort = load(FRAME)
    order, given, spared = (
        np.array([cohort.names.index(name) for name in names.split()], int)
        for names in (order, given, spared)
    )
    found = Codings(cohort).outranked(order, len(order), given.tolist(), spared.tolist())
    assert [cohort.names[feature] for feature in order[found]] == outranked.split()


def later_ones_outranked(frame, *names):
    cohort = load(frame)
    assert not cohort.excluded
    return Codings(cohort).outranked(cohort.features(list(names)), 9, [], [])[1:].tolist()


WARDS = {"ICU": 3, "Médecine": 1, "Surgery, general": 2}


@pytest.mark.parametrize(
    ("name", "recode"),
    [
        ("urine", lambda urine: (urine / 29.57).round()),
        ("urine", lambda urine: -np.log(urine)),
        ("urine", lambda urine: (urine / 1000).mask(urine.index % 7 == 0)),
        ("lactate", lambda lactate: lactate.fillna(lactate.median())),
        ("ward", lambda ward: ward.map(WARDS)),
        ("ward", lambda ward: ward.map({name: f"level {n}" for name, n in WARDS.items()})),
        ("drug", lambda drug: drug.map(lambda name: f"code {int(name[5:]) * 7 % 101}")),
    ],
)
def test_two_codings_are_both_features_and_either_outranks_the_other(name, recode):
    frame = stays(drug=[f"drug {n}" for n in np.random.default_rng(1).geometric(0.1, 300)])
    frame["other"] = recode(frame[name])
    assert later_ones_outranked(frame, name, "age", "other") == [False, True]
    assert later_ones_outranked(frame, "other", "age", name) == [False, True]


def test_a_second_measurement_or_a_coarser_category_is_no_coding():
    frame = stays(
        again=lambda d: (d.urine + 9 * d.base_excess).round(1),
        capped=lambda d: d.age.clip(upper=80),
        unit=lambda d: d.ward + d.diagnosis,
    )
    assert not any(later_ones_outranked(frame, "urine", "again", "age", "capped", "ward", "unit"))


@pytest.mark.parametrize(
    ("recode", "expected"),
    [
        (lambda urine: (urine / 29.57).round(), "urine age other"),
        (np.log, "other age urine"),
        (lambda urine: (urine / 29.57).round().mask(urine.index < 9), "other age urine"),
    ],
)
def test_of_two_units_the_finer_takes_the_better_place(recode, expected):
    cohort = load(stays(other=lambda d: recode(d.urine)))
    order = Codings(cohort).usual_first(cohort.features(["other", "age", "urine"]), 2, [])
    assert [cohort.names[feature] for feature in order] == expected.split()


def test_a_run_recommends_one_of_two_units_and_every_fold_agrees():
    frame = stays(other=lambda d: (d.lactate * 9).round()).rename(columns={"died": "y"})
    results = run_on(frame, selectors=["anova"], classifiers=["logistic"], k=[1, 2])
    ranked = results.rankings["anova"]
    assert (ranked[0].feature, ranked[0].selection_frequency) == ("lactate", 1)
    assert "other" not in [each.feature for each in ranked[:2]]
