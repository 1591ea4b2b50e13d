"""What the screen sets aside, and what it leaves alone."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

from featpick.services.cohort.screening.separation import separation
from featpick.services.common.errors import InputError
from tests import hospital_tables
from tests.hospital_tables import ROWS, set_aside, stays, warned

load = partial(hospital_tables.load, outcome="classes")  # though a time of follow-up is there
DIED = (stays().died == "yes").to_numpy()
NOISE = np.random.default_rng(3).normal(size=ROWS)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (DIED.astype(int), "outcome_copy"),
        (np.where(DIED, "Expired", np.where(NOISE > 0, "Home", "Rehab")), "outcome_copy"),
        (np.where(NOISE > 0, ~DIED, np.nan), "outcome_copy"),
        (np.where(DIED, NOISE, np.nan), "outcome_copy"),
        (np.where(DIED ^ (np.arange(ROWS) < 4), NOISE, np.nan), "leak"),
        (DIED & (NOISE > 0), "leak"),
        (np.where(DIED & (NOISE > 0), NOISE, np.nan), "leak"),
        (np.where(NOISE > 0, np.where(DIED, "Morgue", "Home"), "Other"), "leak"),
        (NOISE + 6 * DIED, "leak"),
        (np.where(DIED, NOISE + 8 * np.sign(NOISE), NOISE), "leak"),
    ],
    ids=[
        *("copy", "text", "half recorded", "missing", "mostly missing", "some deaths flagged"),
        *("some deaths recorded", "a level of some deaths", "shifted", "u-shaped"),
    ],
)
def test_a_leak_is_set_aside_until_it_is_trusted(cells, kind):
    cohort = load(stays(x17=cells))
    assert set_aside(cohort) == {"x17": kind}
    assert cohort.excluded[0].restore == "trusted: [x17]"
    assert cohort.warnings[0].code == "suspected_leak"
    trusting = load(stays(x17=cells), trusted=["x17"])
    assert "x17" in trusting.names
    assert not warned(trusting, "suspected_leak")


def test_a_name_that_follows_the_stay_is_a_leak_unless_the_outcome_follows_it_too():
    late = ("LOS", "icu_length_of_stay", "DischargeLocation")
    late += ("DISCHDEST", "losicu", "Verweildauer", "durée_de_séjour")
    honest = ("prior_los", "blood_loss", "nipple_discharge", "foul_discharge", "los_last_admission")
    frame = stays(**{name: np.roll(NOISE, shift) for shift, name in enumerate(late + honest)})
    assert set_aside(load(frame)) == dict.fromkeys(late, "leak")
    assert not load(frame.rename(columns={"died": "readmitted"}), target="readmitted").excluded


def test_a_leak_in_a_reference_set_is_refused_with_the_line_to_add():
    with pytest.raises(InputError, match=r"reference_sets\.bedside.*trusted: \[x\]"):
        load(stays(x=NOISE + 6 * DIED), reference_sets={"bedside": ["x"]})


def test_codes_are_screened():
    long = pd.DataFrame(
        {"k": [*np.flatnonzero(DIED), *range(50)], "c": ["R99"] * DIED.sum() + ["I10"] * 50}
    )
    cohort = load(
        stays(k=range(ROWS)), {"long": long}, codes={"dataset": "long", "key": "k", "code": "c"}
    )
    assert set_aside(cohort)["R99"] == "outcome_copy"
    assert (cohort.names[-1], cohort.codes.sum()) == ("I10", 50)


def test_rows_after_the_cutoff_have_no_say():
    frame = stays(t=np.arange(ROWS), x=NOISE + 6 * DIED * (np.arange(ROWS) < 200))
    assert "x" not in set_aside(load(frame))
    assert (
        set_aside(load(frame, validation={"time": {"column": "t", "cutoff": 200}}))["x"] == "leak"
    )


@pytest.mark.parametrize("rows", [40, 300])
def test_wide_noise_is_not_thinned(rows):
    frame = pd.DataFrame(np.random.default_rng(rows).normal(size=(rows, 2000)))
    cohort = load(frame.assign(died=np.arange(rows) < 20))
    assert len(cohort.names) == 2000
    assert not warned(cohort, "suspected_leak")


def test_an_easy_problem_loses_no_measurement():
    cohort = load(load_breast_cancer(as_frame=True).frame, target="target")
    assert (len(cohort.names), cohort.excluded) == (30, [])
    assert "was kept" in warned(cohort, "suspected_leak")["worst perimeter"]


def test_the_screen_agrees_with_the_plain_auc_of_a_monotone_feature():
    frame = stays(rows=2000).dropna()
    frame["x"] = np.random.default_rng(4).normal(size=len(frame)) + 1.5 * (frame.died == "yes")
    cohort = load(frame)
    found = separation(cohort, np.arange(cohort.n_rows)).auc[cohort.names.index("x"), 0]
    assert found == pytest.approx(roc_auc_score(cohort.classes.labels, frame.x), abs=0.01)


FOLLOW_UP = (
    *("time", "futime", "d.time", "rtime", "lenfol", "fu_days", "followup", "OS", "OS_MONTHS"),
    *("DFS_MONTHS", "PFS", "rfstime", "survtime", "tte", "t2dth", "days_to_death", "TIMEDTH"),
    *(
        "days_to_last_followup",
        "TimeToRecurrence",
        "last_contact_days_to",
        "time_to_aki",
        "person_years",
    ),
)
AT_BASELINE = (
    *("protime", "prothrombin_time", "door_to_balloon_time", "time_to_antibiotics", "Tx.time"),
    *("time_since_dx", "bypass_time", "pack_years", "fol", "surv2m", "year", "osmolality"),
    *("osmo", "fumo", "infu_time", "losart"),
)


def test_the_time_of_follow_up_is_a_leak_and_other_times_are_not():
    names = FOLLOW_UP + AT_BASELINE
    frame = stays(**{name: np.roll(NOISE, shift) + 5 for shift, name in enumerate(names)})
    frame = frame.rename(columns={"died": "aki"})
    assert set_aside(load(frame, target="aki")) == dict.fromkeys(FOLLOW_UP, "leak")
    assert "time" in load(frame, target="aki", trusted=["time"]).names


def test_a_bare_time_is_a_leak_only_if_events_come_sooner():
    times, died = np.roll(NOISE, 1) + 9, stays().died == "yes"
    frame = stays(time=times, status=NOISE > 0, OS=np.roll(NOISE, 2) + 9)

    def aside(time):
        return set(set_aside(load(frame.assign(time=time), outcome="classes")))

    assert set(warned(load(frame), "doubtful_timing")) == {"time", "status", "OS"}
    assert aside(times) == aside(times + died) == set()
    assert aside(times - died) == aside(times - frame.status) == {"time", "status", "OS"}


def test_another_outcome_is_a_leak_only_beside_a_time_of_follow_up():
    frame = stays(recurrence=NOISE > 0, smoking_status=NOISE > 1, TTE=NOISE < -1)
    assert not load(frame).excluded
    frame["rtime"] = np.roll(NOISE, 1) + 5
    assert set_aside(load(frame)) == {"rtime": "leak", "recurrence": "leak"}
    assert set_aside(load(frame, exclude=["rtime"]))["recurrence"] == "leak"


def test_a_level_that_marks_the_event_is_a_leak_even_if_the_event_is_common():
    cells = np.where(~DIED & (NOISE > 0), "no follow-up", "seen")
    assert set_aside(load(stays(x=cells, died=~DIED))) == {"x": "leak"}
    assert not load(stays(x=cells, died=DIED)).excluded


def test_the_verdict_does_not_depend_on_the_order_of_a_patients_rows():
    random = np.random.default_rng(5)
    who, day = np.repeat(np.arange(150), 5), np.tile(np.arange(5), 150)
    onset = np.where(random.random(150) < 0.5, random.integers(1, 5, 150), 99)[who]
    treated = (day > 0) & (random.random(750) < 0.6)
    frame = stays(rows=750, patient_id=who, treated=treated, died=day >= onset)
    frame["telling"] = (random.normal(size=750) + 2.1 * frame.died).round(2)
    verdicts = [
        warned(load(rows), "suspected_leak")
        for rows in (frame, frame[::-1], frame.sample(frac=1, random_state=0))
    ]
    assert verdicts[0].keys() == {"telling"}
    assert verdicts[0] == verdicts[1] == verdicts[2]


@pytest.mark.parametrize("classes", [("appendicitis", "other"), ("yes", "no"), (0, 1), ("b", "a")])
def test_a_level_that_marks_the_commoner_class_is_found_however_that_is_spelled(classes):
    treatment = np.where(~DIED & (NOISE > -0.4), "surgical", "conservative")
    cohort = load(stays(x=treatment, died=np.where(DIED, *classes[::-1])))
    assert "all but guarantees" in warned(cohort, "suspected_leak")["x"]


SPAN = np.round(np.exp(4 + 0.7 * NOISE))


@pytest.mark.parametrize(
    "cells",
    [
        np.where(np.roll(NOISE, 1) > 0.7, SPAN // 2, SPAN),
        (SPAN / 30.4).round(1),
        np.where(SPAN > 90, "long", np.where(SPAN > 30, "medium", "short")),
        SPAN > 100,
    ],
    ids=["equal in most rows", "other unit", "bands", "flag"],
)
@pytest.mark.parametrize("exclude", [[], ["futime"]])
def test_what_nearly_equals_or_recodes_a_leak_goes_with_it(cells, exclude):
    frame = stays(futime=SPAN, x=cells)
    cohort = load(frame, exclude=exclude)
    assert set_aside(cohort).keys() == {"futime", "x"}
    assert "'futime'" in warned(cohort, "suspected_leak")["x"]
    assert "x" in load(frame, exclude=exclude, trusted=["x"]).names


def test_a_recoding_of_the_site_goes_with_it_and_one_of_an_excluded_column_is_queried():
    site = np.arange(ROWS) % 5
    frame = stays(hospital_id=site, x=np.array(list("vwxyz"))[site], teaching=site > 2)
    assert set_aside(load(frame)) == {"hospital_id": "identifier", "x": "identifier"}
    cohort = load(stays(a=SPAN, b=SPAN / 7), exclude=["a"])
    assert "'a'" in warned(cohort, "doubtful_timing")["b"]


def test_a_patients_constant_measurements_are_no_recoding_of_their_follow_up():
    who = np.arange(ROWS) // 5
    frame = stays(patient_id=who, futime=np.exp(NOISE)[who], height=np.roll(NOISE, 99)[who])
    assert "height" in load(frame).names


def test_a_name_sets_a_column_aside_only_if_it_leaves_no_doubt():
    certain = ("DURATION OF STAY", "stay_length_icu", "days_followup_total")
    doubtful = ("duracion_de_los_sintomas", "abnormal_discharge", "permth_int", "days")
    names = certain + doubtful
    frame = stays(**{name: np.roll(SPAN, shift) for shift, name in enumerate(names)})
    cohort = load(frame)
    assert set_aside(cohort) == dict.fromkeys(certain, "leak")
    assert warned(cohort, "doubtful_timing").keys() == set(doubtful)
    assert not warned(load(frame, trusted=doubtful), "doubtful_timing")


def test_a_dictionary_settles_when_a_column_is_known():
    entries = {"los": {"known": "before"}, "urine": {"known": "after"}}
    cohort = load(stays(los=SPAN, x=lambda table: table.urine / 24), dictionary=entries)
    assert set_aside(cohort) == {"urine": "leak", "x": "leak"}
    assert cohort.known_before == {"los"}


@pytest.mark.parametrize("unusual", [np.arange(1, 30), list("abcdefghijkl")])
def test_an_amount_or_many_levels_that_only_one_class_has_are_a_leak(unusual):
    frame, random = stays(), np.random.default_rng(3)
    marked = (frame.died == "yes") & (random.random(len(frame)) < 0.6)
    cells = np.where(marked, random.choice(unusual, len(frame)), type(unusual[0])(0))
    assert set_aside(load(frame.assign(x=cells))) == {"x": "leak"}


def test_a_band_of_a_leak_goes_with_it_despite_a_few_wrong_rows():
    is_long = (np.median(SPAN) < SPAN) ^ (np.arange(ROWS) % 50 == 0)
    assert set_aside(load(stays(los=SPAN, x=is_long * 1))).keys() == {"los", "x"}


@pytest.mark.parametrize(("usual", "code", "share"), [(6, 6, 0.6), (25, 11.5, 0.6), (1, 1, 0.2)])
def test_one_value_that_only_the_event_has_is_queried(usual, code, share):
    frame, random = stays(rows=800), np.random.default_rng(3)
    marked = (frame.died == "yes") & (random.random(800) < share)
    cells = np.where(marked, code, random.integers(0, usual, 800))
    assert "x" in warned(load(frame.assign(x=cells)), "suspected_leak")


def test_the_far_end_of_a_strong_measurement_is_not_queried():
    frame = stays(rows=800)
    strong = np.random.default_rng(3).normal(size=800) * (1 + 2 * (frame.died == "yes"))
    assert not warned(load(frame.assign(x=strong)), "suspected_leak")


def test_days_in_hospital_that_most_patients_lack_are_only_queried():
    cohort = load(stays(hospdays=np.where(np.arange(ROWS) % 5, 0, SPAN)))
    assert (cohort.excluded, set(warned(cohort, "doubtful_timing"))) == ([], {"hospdays"})


def test_a_time_that_shares_the_targets_stem_is_its_follow_up():
    frame = stays(pgtime=SPAN).rename(columns={"died": "pgstat"})
    assert set_aside(load(frame, target="pgstat", outcome="classes")) == {"pgtime": "leak"}


@pytest.mark.parametrize(
    ("early", "late"), [("admission_weight", "discharge_weight"), ("weight@one", "weight@two")]
)
def test_an_earlier_measurement_is_queried_and_does_not_go_with_the_later_one(early, late):
    weight = (75 + 15 * NOISE).round(1)
    frame = stays(**{early: weight, late: weight + np.roll(NOISE, 7).round(1)})
    cohort = load(frame, dictionary={late: {"known": "after"}})
    assert (set_aside(cohort), set(warned(cohort, "doubtful_timing"))) == ({late: "leak"}, {early})


def test_a_baseline_measurement_is_no_recoding_of_the_patient_that_groups_the_rows():
    who = np.arange(ROWS) // 3
    frame = stays(patient_id=who, height=(170 + 9 * NOISE[who]).round(6))
    assert "height" in load(frame, validation={"group": "patient_id"}).names
