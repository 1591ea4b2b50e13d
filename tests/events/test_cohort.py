"""Events in a cohort: its rows, its measurements, and reading another cohort alike."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.cohort.building import load_cohort
from featpick.services.cohort.costs import Measurements
from featpick.services.cohort.schema import FeatureSchema
from featpick.services.columns.name_matching import match_features
from featpick.services.common.errors import InputError
from featpick.services.events.kept_summaries import KeptSummaries, remembering_in
from featpick.services.events.posted import posted_events
from featpick.services.spec.events import EventTable
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec
from featpick.services.tables.frames import table_from_frame
from tests.events.ward import LONG, cohort_of, icu, long_table, opened_with, stays_of

DRUGS = {"key": "stay", "time": "minute", "item": "drug"}


def drugs_of(count):
    """Heparin is given again and again, and each of many other drugs once to a few."""
    rng = np.random.default_rng(0)
    drugs = ["Heparin"] * count + [f"D{n % 40}" for n in range(count)]
    stays = [*rng.integers(1, count + 1, count), *range(1, count + 1)]
    return pd.DataFrame({"stay": stays, "minute": rng.integers(0, 1440, 2 * count), "drug": drugs})


def test_rows_that_are_over_by_the_moment_are_dropped_and_counted():
    stays, events = icu(200)
    stays["los_days"] = [0.5] * 20 + [1.0] * 20 + [np.nan] * 20 + [3.0] * 140
    stays["death_minute"] = [np.nan] * 185 + [1439.0] * 15
    cohort = cohort_of(stays, events, stay_ends="los_days", outcome_at="death_minute")
    assert {removal.reason: removal.rows for removal in cohort.removed} == {
        "the stay ended before the prediction": 20,
        "the outcome came before the prediction": 15,
    }
    assert cohort.n_rows == 165
    assert {"stay", "los_days", "death_minute"} <= {each.feature for each in cohort.excluded}


def test_one_patient_s_several_moments_stay_in_one_fold():
    stays, events = icu(100)
    twice = pd.concat([stays.assign(at=600), stays.assign(at=1500)])
    cohort = cohort_of(twice, events, predict_at="at")
    assert np.array_equal(*cohort.kept_together.codes.reshape(2, 100))
    assert len(set(cohort.kept_together.codes)) == 100


def test_rows_without_events_are_not_taken_for_copies_of_one_patient():
    stays, events = icu(300)
    windows = ["6h", "12h", "18h", "all"]
    cohort = cohort_of(stays.drop(columns="age"), events[events.stay > 30], windows=windows)
    assert cohort.patients is None


def test_codes_stay_sparse_unless_they_are_often_repeated():
    stays, drugs = icu(800)[0], drugs_of(800)
    cohort = cohort_of(stays, drugs, DRUGS)
    assert cohort.names[:3] == ("age", "Heparin_count", "Heparin_time_since")
    assert (cohort.values.shape[1], cohort.codes.shape[1], cohort.codes.nnz) == (3, 40, 800)
    assert cohort.column(1).sum() == 800


def test_an_item_is_one_measurement_and_its_name_stands_for_its_summaries():
    fields = {"exclude": ["sodium"], "reference_sets": {"usual": ["Urea"]}, "costs": {"Lactate": 9}}
    cohort = cohort_of(*icu(200), summaries=["min", "max"], **fields)
    assert cohort.names == ("age", "Lactate_max", "Lactate_min", "Urea_max", "Urea_min")
    spec = match_features(Spec(target="died", **fields), cohort.names, cohort.measurements)
    assert spec.reference_sets == {"usual": ["Urea_max", "Urea_min"]}
    assert Measurements.of(cohort, spec).bill(np.arange(5)) == (3, 11)
    with pytest.raises(InputError, match=r"spec\.exclude: there is no column, item"):
        cohort_of(*icu(200), exclude=["Potassium"])


def test_an_item_s_name_cannot_make_it_late():
    stays, events = icu(200)
    cohort = cohort_of(stays, events.replace("Urea", "discharge_disposition"), summaries="last")
    assert "discharge_disposition_last" in cohort.known_before.intersection(cohort.names)


def test_the_stored_schema_reads_the_same_features_and_names_no_file():
    (stays, labs), drugs = icu(400), drugs_of(400)
    codes = pd.DataFrame({"stay": stays.stay[::3], "code": "I10"})
    frames = {"labs.csv": labs, "drugs.csv": drugs, "codes": codes}
    cohort = load_cohort(
        *opened_with(
            stays,
            frames,
            events=[
                {"name": "labs", "dataset": "labs.csv", **LONG},
                {"name": "drugs", "dataset": "drugs.csv", **DRUGS},
            ],
            codes={"dataset": "codes", "key": "stay", "code": "code"},
            predict_at="24h",
            windows=["6h", "all"],
        )
    )
    schema = FeatureSchema.model_validate_json(text := cohort.schema.model_dump_json())
    given = {"main": stays, "labs": labs, "drugs": drugs, "codes": codes}
    tables = {name: table_from_frame(frame) for name, frame in given.items()}
    read = schema.read(tables)
    assert read.names == cohort.names == schema.names
    np.testing.assert_array_equal(read.values, cohort.values)
    assert (read.codes != cohort.codes).nnz == 0
    assert ".csv" not in text
    assert schema.restricted(["Urea_last"]).tables == ["main", "labs"]
    with pytest.raises(InputError, match="need the table of events named 'labs'"):
        schema.read({"main": tables["main"]})


def test_another_hospital_s_unit_is_refused_rather_than_read_as_never_tested():
    stays, events = icu(100)
    schema = cohort_of(stays, events.assign(unit="mmol/L"), LONG | {"unit": "unit"}).schema
    tables = {"main": stays, "events": events.assign(unit="mg/dL")}
    with pytest.raises(InputError, match="the model takes 'Lactate' in 'mmol/L'"):
        schema.read({name: table_from_frame(frame) for name, frame in tables.items()})


def test_one_patient_s_result_in_words_names_no_feature_however_many_rows_they_have():
    stays, events = icu(100)
    words = [(1, 5, "Urea", "call Mr Example"), *((n, 5, "Urea", "haemolysed") for n in range(30))]
    hourly = pd.concat([stays, *[stays[:1]] * 20]).assign(at=np.arange(1000, 1120))
    events = pd.concat([events.astype({"value": str}), long_table(*words)])
    names = cohort_of(hourly, events, predict_at="at").names
    assert {name.partition("_")[0] for name in names if "=" in name} == {"Urea=haemolysed"}


def test_a_model_remembers_that_its_table_s_midnights_are_dates():
    stays = stays_of(60, at="2024-03-04 08:00")
    days = pd.date_range("2024-03-01", periods=4)
    events = long_table(*((n, day, "K", n % 7 + day.day) for n in range(1, 61) for day in days))
    schema = cohort_of(stays, events, predict_at="at", summaries="last").schema
    schema = FeatureSchema.model_validate_json(schema.model_dump_json())
    one = {"main": stays[:1], "events": events[2:4]}
    assert schema.read({name: table_from_frame(each) for name, each in one.items()}).values == 4


def test_a_posted_event_s_misspelt_field_is_not_taken_for_a_gap():
    def posted(mapping, **event):
        return posted_events("labs", EventTable(**mapping), [{"labs": [event]}], ["a"])["labs"][0]

    labs = {"dataset": "-", **LONG, "available": "reported"}
    event = {"minute": 5, "test": "K", "value": 4}
    assert posted(labs, **event, Reported=9000)["reported"] == 9000
    assert posted(labs, **event, stay=7)["reported"] is None
    with pytest.raises(InputError, match="lacks 'reported' and has a field that is not read"):
        posted(labs, **event, reported_at=9000)
    with pytest.raises(InputError, match="lacks 'time'"):
        posted({"meds": "-"}, code="K", timestamp="2030-01-01")
    with pytest.raises(InputError, match="lacks 'numeric_value'"):
        posted({"meds": "-"}, code="K", time="2020-01-01", value=4)


def test_a_wide_table_needs_only_the_columns_that_are_used():
    stays, events = icu(100)
    wide = events.pivot(columns="test", values="value").join(events[["stay", "minute"]])
    cohort = cohort_of(stays, wide, {"key": "stay", "time": "minute", "values": ["Urea", "Sodium"]})
    tables = {"main": stays, "events": wide.drop(columns="Sodium")}
    read = cohort.schema.restricted(["Urea_max"]).read(
        {n: table_from_frame(t) for n, t in tables.items()}
    )
    np.testing.assert_array_equal(read.column(0), cohort.column(cohort.names.index("Urea_max")))


def test_an_external_cohort_is_cut_at_its_own_moments():
    stays, events = icu(300)
    stays["ends_minute"] = [2000] * 285 + [100] * 15
    fields = {"events": [{"dataset": "events", **LONG}], "predict_at": 1440}
    fields |= {"stay_ends": "ends_minute", "validation": {"external": "other"}}
    cohort = load_cohort(
        *opened_with(stays[:150], {"events": events, "other": stays[150:]}, **fields)
    )
    whole = cohort_of(stays.drop(columns="ends_minute"), events)
    np.testing.assert_array_equal(cohort.external.values, whole.values[150:285])


def test_remembered_summaries_need_no_event_table(tmp_path):
    stays, events = icu(100)
    with remembering_in(memory := KeptSummaries()):
        first = cohort_of(stays, events)
    memory.save(tmp_path / "summaries")
    with remembering_in(KeptSummaries.load(tmp_path / "summaries")):
        second = cohort_of(stays, tmp_path / "gone.parquet")
    np.testing.assert_array_equal(first.values, second.values)
    assert (first.schema, first.warnings) == (second.schema, second.warnings)


@pytest.mark.parametrize(
    ("name", "cell"), [("charttime", "2024-01-31 08:00"), ("labresultoffset", 5)]
)
def test_a_table_of_codes_with_times_does_not_pass_unremarked(name, cell):
    stays = icu(100)[0]
    tables = {"codes": drugs_of(100).drop(columns="minute").assign(**{name: cell})}
    codes = {"dataset": "codes", "key": "stay", "code": "drug"}
    cohort = load_cohort(*opened_with(stays, tables, codes=codes))
    (notice,) = (each for each in cohort.warnings if each.code == "codes_have_times")
    assert f"time: {name}, item: drug" in notice.message
    with pytest.raises(InputError, match=r"spec\.codes: The table of codes has times"):
        load_cohort(*opened_with(stays, tables, codes=codes, predict_at=1440))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"predict_at": None}, "say when the prediction is made"),
        ({"predict_at": "24 fortnights"}, "like 90min, 6h or 365d"),
        ({"windows": ["-6h"]}, "above zero"),
        ({"events": [{"dataset": "a", "key": "k", "item": "i"}]}, "name its `key` and `time`"),
        ({"events": [{"dataset": "a", **LONG, "prefix": 3}]}, "would pool"),
        ({"events": [{"omop": "a", "item": "i"}]}, "need no mapping"),
    ],
)
def test_a_spec_that_cannot_work_says_why(fields, message):
    with pytest.raises(InputError, match=message):
        validated(Spec, {"target": "y", "events": [{"meds": "a"}], "predict_at": 1, **fields})
