"""What is made of the events before the moment, and that nothing is made of the others."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featpick.services.common.errors import InputError
from featpick.services.tables.frames import table_from_frame
from tests.events.ward import (
    EVERY_SUMMARY,
    LONG,
    by_hand,
    cohort_of,
    icu,
    long_table,
    stays_of,
    summarised,
)

WITH_UNITS = ("stay", "minute", "test", "value", "unit")
DRUGS = {"key": "stay", "time": "minute", "item": "test"}


def test_every_summary_of_every_window_equals_pandas_for_each_row_s_own_moment():
    stays, events = icu(12)
    events.loc[::7, "value"] = np.nan
    stays = pd.concat([stays.assign(at=600), stays.assign(at=1500)], ignore_index=True)
    table, _ = summarised(
        stays, events, predict_at="at", windows=["6h", "all"], summaries=EVERY_SUMMARY
    )
    for row, stay in stays.iterrows():
        for test, own in events[events.stay == stay.stay].groupby("test"):
            for suffix, window in (("_6h", 360), ("", 10**6)):
                expected = by_hand(own, stay["at"], window)
                found = {summary: table[f"{test}_{summary}{suffix}"][row] for summary in expected}
                assert found == pytest.approx(expected, nan_ok=True, abs=1e-9)


_EVENT = st.tuples(
    st.integers(1, 4),
    st.integers(0, 3),
    st.sampled_from(["Na", "NA", "Urea", "Culture", "Late"]),
    st.sampled_from(["1.5", "2,25", "140", "<0.5", "7 mmol/l", "positive", "Positive", None]),
    st.sampled_from(["mg/dL", "MG/DL", "mmol/L", None]),
)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(_EVENT, min_size=1, max_size=12), st.lists(_EVENT, max_size=25), st.randoms())
def test_events_at_or_after_the_moment_change_nothing(early, late, random):
    """Adding them changes nothing, and so neither does changing or removing them."""
    stays = stays_of(4, at=[10, 20, 30, 40])
    early = [(1, 0, "Urea", "3", None), *early]
    before = [(s, 10 * s - 1 - t, 10 * s - 1, *rest) for s, t, *rest in early]
    mixed = list(before)
    for stay, delay, *rest in late:
        times = (10 * stay + delay, None) if random.random() < 0.5 else (0, 10 * stay + delay)
        mixed.insert(random.randint(0, len(mixed)), (stay, *times, *rest))
    columns, mapping = ("stay", "minute", "known", *WITH_UNITS[2:]), LONG | {"unit": "unit"}
    (ours, one), (theirs, other) = (
        summarised(
            stays,
            long_table(*rows, columns=columns),
            mapping | {"available": "known"},
            predict_at="at",
            windows=[2, "all"],
            summaries=EVERY_SUMMARY,
        )
        for rows in (before, mixed)
    )
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    assert one.notices == other.notices
    assert [feature for feature, _ in one.sparse] == [feature for feature, _ in other.sparse]


def test_a_result_counts_from_when_it_is_available_and_keeps_its_own_time():
    events = long_table(
        (1, 100, "K", 4.0, 1439),
        (1, 200, "K", 5.0, None),
        (1, 300, "K", 9.0, 1440),
        (1, 1440, "K", 9.0, 0),
        columns=("stay", "minute", "test", "value", "reported"),
    )
    table, _ = summarised(stays_of(1), events, LONG | {"available": "reported"})
    assert table.loc[0, ["K_first", "K_last", "K_count"]].tolist() == [4, 5, 2]


def test_a_wide_table_gives_what_the_same_events_give_in_a_long_one():
    stays, events = icu(10)
    wide = events.pivot(columns="test", values="value").join(events[["stay", "minute"]])
    mapping = {"key": "stay", "time": "minute", "values": ["Lactate", "Sodium", "Urea"]}
    pd.testing.assert_frame_equal(summarised(stays, wide, mapping)[0], summarised(stays, events)[0])


def test_codes_and_results_in_words_get_counts_and_recency():
    events = long_table(
        (1, 100, "Culture", "Positive"),
        (1, 400, "culture ", "positive"),
        (2, 500, "Culture", "negative"),
        (2, 600, "Intubation", None),
        (2, 700, "CRP", "<5"),
        (2, 800, "CRP", "haemolysed"),
        (2, 900, "CRP", None),
    )
    table = summarised(stays_of(2), events)[0].rename(columns=str.casefold)
    assert table["culture=positive_count"].tolist() == [2, 0]
    assert table["culture=positive_time_since"].tolist() == pytest.approx(
        [1040, np.nan], nan_ok=True
    )
    assert table["intubation_count"].tolist() == [0, 1]
    assert table.loc[1, ["crp_last", "crp_count", "crp=haemolysed_count"]].tolist() == [5, 1, 1]


def test_codes_roll_up_by_prefix_with_or_without_their_point():
    events = long_table((1, 1, "E11.9", 0), (1, 2, "E1165", 0), (2, 3, "E11", 0), (2, 4, "I10", 0))
    table, _ = summarised(stays_of(2), events, DRUGS | {"prefix": 3, "summaries": "count"})
    assert table.iloc[:, 2:].to_dict("list") == {"E11_count": [2, 1], "I10_count": [0, 1]}
    table, _ = summarised(stays_of(2), events, DRUGS | {"prefix": [3, "all"]})
    assert table[["E11*_count", "E11_count"]].to_numpy().tolist() == [[2, 0], [1, 1]]


def test_two_units_are_named_and_never_summarised_together():
    rows = [(s, 1, "Glucose", 90.0, "mg/dL") for s in range(1, 13)]
    rows += [(1, 2, "Glucose", 5.0, "mmol/L"), (1, 3, "Glucose", 110.0, "MG/DL")]
    rows += [(1, 1, "Urea", 4.0, "mmol/L"), (1, 2, "Urea", 6.0, None)]
    events = long_table(*rows, columns=WITH_UNITS)
    table, made = summarised(stays_of(12), events, LONG | {"unit": "unit"})
    means = table.filter(like="_mean").loc[0].to_dict()
    assert means == {"Glucose [mg/dL]_mean": 100, "Glucose [mmol/L]_mean": 5, "Urea_mean": 5}
    (notice,) = (each for each in made.notices if each.code == "mixed_units")
    assert "mg/dL (12 rows), mmol/L (fewer than 11 rows)" in notice.message


def test_a_lookup_names_items_and_keeps_apart_those_that_share_a_name():
    events = long_table((1, 1, 501, 7.4), (1, 1, 502, 5.5), (1, 1, 503, 140.0), (1, 1, 9, 1.0))
    names = pd.DataFrame(
        {"test": ["501", "502", "0503"], "label": ["pH", "pH", "Sodium"], "loinc": list("abc")}
    )
    lookup = {"dataset": "names", "code": "loinc", "system": "http://loinc.org"}
    table, made = summarised(
        stays_of(1), events, LONG | {"lookup": lookup}, {"names": names}, summaries="last"
    )
    assert table.iloc[0, 2:].to_dict() == {
        "9_last": 1,
        "pH (501)_last": 7.4,
        "pH (502)_last": 5.5,
        "Sodium_last": 140,
    }
    assert [coding.code for coding in made.sparse[-1][0].event.codings] == ["c"]


def test_the_spec_s_missing_values_hold_for_events():
    events = long_table((1, 1, "Weight", -1.0), (1, 2, "Weight", 80.0), (1, 3, "Weight", np.inf))
    table, _ = summarised(stays_of(1), events, missing_values=[-1])
    assert table.loc[0, ["Weight_first", "Weight_last", "Weight_count"]].tolist() == [80, 80, 1]


def test_codes_for_not_recorded_are_found_for_each_item_and_read_alike_later():
    stays, events = icu(100)
    events.loc[events.test == "Sodium", "value"] -= 5  # so that -1 is among its real values
    coded = events.index[events.test != "Sodium"][::9]
    dirty = events.copy()
    dirty.loc[coded, "value"] = np.where(events.test[coded] == "Urea", -1, 9999)
    table, made = summarised(stays, dirty)
    pd.testing.assert_frame_equal(table, summarised(stays, events.drop(coded))[0])
    assert {each.remedy for each in made.notices} == {"not_missing: [-1]", "not_missing: [9999]"}
    assert summarised(stays, dirty, not_missing=[9999])[0].Lactate_max.max() == 9999
    schema = cohort_of(stays, dirty).schema.restricted(["Lactate_max"])
    one = {"main": stays[:1], "events": long_table((1, 1, "Lactate", 9999), (1, 1, "Lactate", 2))}
    assert schema.read({name: table_from_frame(each) for name, each in one.items()}).values == 2


def test_a_summary_never_takes_the_name_of_a_column_or_of_another_table_s():
    stays, events = stays_of(2, K_last=[7, 8]), long_table((1, 1, "K", 4.0), (2, 1, "K", 5.0))
    table, _ = summarised(stays, events, summaries="last")
    assert table.iloc[0, 2:].to_dict() == {"K_last": 7, "K (events)_last": 4}
    both = [{"name": name, "dataset": "events", **LONG} for name in ("lab", "gas")]
    table, _ = summarised(stays, None, tables={"events": events}, events=both, summaries="last")
    assert table.columns[3:].tolist() == ["K (gas)_last", "K (lab)_last"]


def test_a_moment_before_every_event_is_refused():
    with pytest.raises(InputError, match="no event lies in a window before the moment"):
        summarised(stays_of(1), long_table((1, 2000, "K", 4.0)))
