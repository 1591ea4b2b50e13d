"""A time beside the target is used, asked about or left alone, as its values say."""

import numpy as np
import pytest
import yaml

from featpick.services.common.errors import InputError
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.spec.fields import Spec
from tests.hospital_tables import ROWS, load, set_aside, stays, warned

DIED = (stays().died == "yes").to_numpy()
NOISE = np.random.default_rng(8).normal(size=ROWS)
UNRELATED = np.round(np.exp(4 + NOISE))
FOLLOWED = np.round(np.exp(4 - 0.9 * DIED + 0.7 * NOISE))


@pytest.mark.parametrize("name", ["days", "months", "years", "time", "duration", "os"])
def test_a_bare_time_stops_the_run_only_if_its_values_tell_of_the_target(name):
    assert load(stays(**{name: UNRELATED})).outcome.kind == "classes"
    with pytest.raises(InputError, match=f"`follow_up: {name}`"):
        load(stays(**{name: FOLLOWED}))


def test_two_letters_alone_set_nothing_aside():
    cohort = load(stays(os=np.round(95 + 2 * NOISE)))
    assert ("os" in cohort.names, set(warned(cohort, "doubtful_timing"))) == (True, {"os"})


@pytest.mark.parametrize("name", ["los", "length_of_stay", "hospital_days", "days_to_discharge"])
def test_a_length_of_stay_is_no_follow_up(name):
    cohort = load(stays(**{name: FOLLOWED}))
    assert (cohort.outcome.kind, set_aside(cohort)) == ("classes", {name: "leak"})


@pytest.mark.parametrize("name", ["futime", "last_contact_days_to", "Follow-up (days)"])
def test_the_one_follow_up_time_of_a_death_is_used_and_takes_its_twin_along(name):
    frame = stays(**{name: FOLLOWED}, ptime=np.where(np.arange(ROWS) % 9, FOLLOWED, FOLLOWED // 2))
    study = Experiment.open(Spec(dataset="main", target="died"), lambda _: frame).study
    np.testing.assert_array_equal(study.cohort.outcome.times, FOLLOWED)
    assert (study.spec.follow_up, set_aside(study.cohort)) == (name, {"ptime": "leak"})
    assert name in warned(study.cohort, "follow_up_used")
    assert load(frame, outcome="classes").outcome.kind == "classes"


@pytest.mark.parametrize(
    ("frame", "target"),
    [
        (stays(futime=FOLLOWED, dtime=FOLLOWED + 3), "died"),
        (stays(futime=np.where(np.arange(ROWS) == 5, np.nan, FOLLOWED)), "died"),
        (stays(futime=FOLLOWED).rename(columns={"died": "relapse"}), "relapse"),
        (stays(time=UNRELATED).rename(columns={"died": "status"}), "status"),
    ],
    ids=["two times", "a gap", "another event", "customary pair"],
)
def test_where_something_is_left_to_ask_the_run_stops(frame, target):
    with pytest.raises(InputError, match="looks like the follow-up time"):
        load(frame, target=target)


def test_no_public_survival_cohort_runs_as_classes(shared_data):
    described = yaml.safe_load((shared_data / "cohorts.yaml").read_text())
    for facts in (each for each in described.values() if each["kind"] == "survival"):
        with pytest.raises(InputError, match="looks like the follow-up time") as caught:
            load(shared_data / facts["file"], target=facts["target"])
        assert repr(facts["time"]) in str(caught.value)
