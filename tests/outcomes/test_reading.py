"""Which kind of outcome a table is taken to hold, and what is refused."""

import numpy as np
import pytest
from pydantic import ValidationError

from featpick.services.common.errors import InputError
from featpick.services.evaluation.folds.plan import resolve
from tests.experiments import experiment_on
from tests.folds import spec_of
from tests.hospital_tables import load, set_aside, warned
from tests.outcomes import truths

X = truths.features(600, 4)
FOLLOWED = truths.table(X, truths.survival(X)).rename(columns={"y": "died"})
COMPETING = truths.table(X, truths.survival(X, competing=True)).rename(columns={"y": "died"})
MEASURED = truths.table(X, truths.continuous(X))
TIMED = {"follow_up": "years"}


@pytest.mark.parametrize("name", ["years", "time", "futime", "Follow-up (days)", "OS_MONTHS"])
def test_censored_patients_are_never_counted_as_survivors(name):
    frame = FOLLOWED.rename(columns={"years": name})
    with pytest.raises(InputError, match="looks like the follow-up time") as caught:
        load(frame)
    assert f"follow_up: {name}" in str(caught.value).replace('"', "")
    cohort = load(frame, follow_up=name)
    assert (cohort.outcome.kind, name in cohort.names, cohort.excluded) == ("survival", False, [])
    assert warned(load(frame, exclude=[name]), "follow_up_ignored")
    assert load(frame, outcome="classes").outcome.kind == "classes"


def test_the_time_that_is_named_for_the_target_is_offered_first():
    frame = FOLLOWED.assign(rtime=FOLLOWED.years / 2).rename(columns={"years": "dtime"})
    with pytest.raises(InputError, match=r"`follow_up: dtime`.*'rtime'"):
        load(frame)


def test_a_follow_up_time_is_not_taken_for_a_continuous_outcome():
    with pytest.raises(InputError, match="`target: died` with `follow_up: years`"):
        load(FOLLOWED, target="years")


def test_an_outcome_at_a_fixed_time_runs_as_classes():
    assert load(FOLLOWED.rename(columns={"died": "hospital_death"}), target="hospital_death")
    everyone_followed = FOLLOWED.assign(futime=FOLLOWED.years, died=FOLLOWED.years < 2)
    cohort = load(everyone_followed.drop(columns="years"))
    assert (cohort.outcome.kind, set_aside(cohort)) == ("classes", {"futime": "leak"})


@pytest.mark.parametrize(
    "spelled", [(0, 1), (1, 2), ("no", "yes"), ("Alive", "Dead"), ("0:LIVING", "1:DECEASED")]
)
def test_the_event_is_the_value_spelled_like_one_however_common(spelled):
    had_it = 1 - FOLLOWED.died.to_numpy()
    assert had_it.mean() > 0.6
    cohort = load(FOLLOWED.assign(died=np.array(spelled)[had_it]), **TIMED)
    np.testing.assert_array_equal(cohort.outcome.status, had_it)


def test_competing_events_are_read_and_unlisted_values_are_queried():
    cohort = load(COMPETING, positive=1, competing=2, **TIMED)
    np.testing.assert_array_equal(cohort.outcome.status, COMPETING.died)
    assert cohort.outcome.models_competing
    assert warned(load(COMPETING, positive=1, **TIMED), "censoring_values")
    assert load(COMPETING, positive=[1, 2], **TIMED).outcome.effective_size == sum(
        COMPETING.died > 0
    )


@pytest.mark.parametrize(
    ("name", "scale", "horizon"), [("years", 1, 2), ("fu_months", 12, 24), ("time", 365, 730)]
)
def test_the_default_horizon_is_a_round_time_that_half_reach(name, scale, horizon):
    frame = FOLLOWED.drop(columns="years").assign(**{name: np.linspace(0.1, 5, 600) * scale})
    assert load(frame, follow_up=name).outcome.horizon == horizon


def with_cell(frame, column, value):
    return frame.assign(**{column: frame[column].mask(frame.index == 6, value)})


@pytest.mark.parametrize(
    ("frame", "fields", "message"),
    [
        (with_cell(FOLLOWED, "years", -0.3), TIMED, "negative .* row 7 .* at_least: 0"),
        (with_cell(FOLLOWED, "years", np.nan), TIMED, "missing .* row 7"),
        (FOLLOWED.assign(years="2020-01-31"), TIMED, "lengths of time"),
        (FOLLOWED.assign(died=0), TIMED, "no events"),
        (FOLLOWED, TIMED | {"horizon": 500}, "past the end of all follow-up"),
        (FOLLOWED, TIMED | {"horizon": 0.001}, "so early"),
        (FOLLOWED, {"follow_up": "yeers"}, "Did you mean 'years'"),
        (FOLLOWED, TIMED | {"always_include": ["years"]}, "is the outcome"),
        (COMPETING, TIMED, "say which value"),
        (COMPETING, TIMED | {"positive": 1, "competing": [1]}, "the event itself"),
        (MEASURED.assign(y=7.5), {"target": "y"}, "constant"),
        (MEASURED.assign(y=7.5), {"target": "y", "outcome": "continuous"}, "constant"),
        (MEASURED.assign(y="high"), {"target": "y", "outcome": "continuous"}, "no numbers"),
        (MEASURED, {"target": "lab0", "skewed": True}, "negative values"),
    ],
)
def test_bad_input_gets_its_cause(frame, fields, message):
    with pytest.raises(InputError, match=message):
        load(frame, **fields)


def test_the_line_that_leaves_out_rows_without_a_time_works():
    rule = [{"column": "years", "at_least": 0}]
    assert load(with_cell(FOLLOWED, "years", np.nan), rows=rule, **TIMED).n_rows == 599


@pytest.mark.parametrize("fields", [{"horizon": 5}, {"outcome": "survival"}, {"competing": [2]}])
def test_survival_fields_need_a_follow_up(fields):
    with pytest.raises(ValidationError, match="follow_up"):
        spec_of(**fields)


def test_a_number_is_continuous_unless_it_looks_like_codes():
    rng = np.random.default_rng(0)
    plain, cost = load(MEASURED, target="y"), truths.table(X, truths.continuous(X, skewed=True))
    assert (plain.outcome.kind, plain.outcome.skewed) == ("continuous", False)
    assert load(cost, target="y").outcome.skewed
    assert load(MEASURED.assign(y=rng.poisson(4, 600)), target="y").outcome.kind == "continuous"
    assert load(MEASURED.assign(y=rng.integers(12, size=600)), target="y").outcome.kind == "classes"


def test_copies_of_a_number_are_set_aside_and_a_strong_predictor_is_kept():
    y, noise = MEASURED.y, np.random.default_rng(5).normal(size=600)
    frame = MEASURED.assign(logged=np.log(y), band=(y > 120) * 1, earlier=y + 4 * noise)
    cohort = load(frame, target="y")
    assert set_aside(cohort) == {"logged": "outcome_copy", "band": "outcome_copy"}
    assert "earlier" in cohort.names
    assert "earlier" in warned(cohort, "suspected_leak")


def test_what_gives_away_the_event_or_its_time_is_set_aside():
    frame = COMPETING.assign(
        a=COMPETING.years * 12, b=COMPETING.died == 1, c=COMPETING.died > 0, relapse=X[:, 3] > 1
    )
    cohort = load(frame.drop(columns="lab3"), positive=1, competing=[2], **TIMED)
    assert set_aside(cohort).keys() == {"a", "b", "c", "relapse"}


def test_default_methods_follow_the_kind_and_others_are_refused_with_the_reason():
    assert [m.name for m in resolve(spec_of(**TIMED)).classifiers] == ["cox", "additive"]
    stored = resolve(spec_of()).model_dump(include={"classifiers"})
    assert experiment_on(MEASURED, **stored).study.spec.classifiers[0].name == "linear"
    with pytest.raises(InputError, match=r"classes only.* Use `cox`"):
        resolve(spec_of(classifiers=["logistic"], **TIMED))
    with pytest.raises(InputError, match="rfecv"):
        resolve(spec_of(selectors=["rfecv"], **TIMED))
    with pytest.raises(InputError, match="balance"):
        resolve(spec_of(preprocessing={"balance": "smote"}, **TIMED))
    with pytest.raises(InputError, match="threshold"):
        experiment_on(MEASURED, classifiers=["linear"], threshold={"risk": 0.2})


@pytest.mark.parametrize("name", ["weeks", "duration", "length"])
def test_a_gestation_is_no_follow_up_though_it_is_shorter_for_those_who_died(name):
    weeks = np.random.default_rng(0).integers(28, 42, 600) - 3 * FOLLOWED.died
    assert name in load(FOLLOWED.drop(columns="years").assign(**{name: weeks})).names


@pytest.mark.parametrize("name", ["censored", "is_censored"])
def test_a_flag_for_the_censored_is_not_taken_for_the_event(name):
    frame = FOLLOWED.drop(columns="died").assign(**{name: 1 - FOLLOWED.died})
    with pytest.raises(InputError, match=f"say which value of '{name}' is the event"):
        load(frame, target=name, **TIMED)
    cohort = load(frame, target=name, positive=0, **TIMED)
    np.testing.assert_array_equal(cohort.outcome.status, FOLLOWED.died)


def test_the_censored_are_not_dropped_for_having_an_empty_cell():
    frame = FOLLOWED.assign(died=FOLLOWED.died.where(FOLLOWED.died == 1))
    with pytest.raises(InputError, match=r'is empty in .* not_in: \[""\]'):
        load(frame, **TIMED)
    rule = [{"column": "died", "not_in": [""]}]
    assert load(frame, rows=rule, **TIMED).n_rows == FOLLOWED.died.sum()
    assert load(with_cell(FOLLOWED, "died", np.nan), **TIMED).n_rows == 599


def test_a_refund_leaves_a_cost_skewed():
    cost = truths.table(X, truths.continuous(X, skewed=True))
    cost.loc[:2, "y"] = -cost.y.mean() * np.array([0.11, 0.23, 0.37])
    outcome = load(cost, target="y").outcome
    assert outcome.skewed
    assert outcome.values.min() < 0 == outcome.standardised.min()
    assert not load(cost.assign(y=cost.y - cost.y.median()), target="y").outcome.skewed
