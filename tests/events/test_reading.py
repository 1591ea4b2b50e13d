"""Event tables as hospitals save them: files, keys, times and time zones."""

import gzip
import os
import subprocess
import sys
import traceback
from pathlib import Path

import pandas as pd
import pytest

from featpick.services.common.errors import InputError
from featpick.services.events import relations
from featpick.services.events.engine import FOLDER_SETTING, started
from featpick.services.events.progress import reporting_to
from tests.events.ward import LONG, icu, long_table, stays_of, summarised

TIMED = LONG | {"time": "at"}
COLUMNS = ("stay", "at", "test", "value")
A_DAY_IN = {"column": "intime", "after": "24h"}


def last_of(times, intime="2024-03-01 08:00", **fields):
    """The number, from 1, of the last of these times that is before a day after `intime`."""
    events = long_table(*((1, at, "K", n) for n, at in enumerate(times, 1)), columns=COLUMNS)
    fields = {"predict_at": A_DAY_IN, **fields}
    return summarised(stays_of(1, intime=[intime]), events, TIMED, **fields)[0]["K_last"][0]


@pytest.mark.parametrize(
    "times",
    [
        ["2024-03-01 09:00", "2024-03-02T07:59:59.999999", "2024-03-02 08:00:00"],
        ["28.02.2024 09:00", "02.03.2024 07:59", "02.03.2024 08:00"],
        ["2/28/2024 9:00 AM", "3/2/2024 7:59 AM", "3/2/2024 8:00 AM"],
        ["01MAR2024:09:00:00", "2024-03-02 07:59", "02MAR2024:08:00:00"],
        ["2024-02-29", "2024-03-01", "2024-03-02"],  # the last may be from the afternoon
        [20240229, 20240301, 20240302],
        [45352.4, 45353.33, 45353.34],  # a spreadsheet's
        pd.to_datetime(["2024-03-01 09:00", "2024-03-02 07:59", "2024-03-02 08:00"]),
        pd.to_datetime(["2024-02-29", "2024-03-01", "2024-03-02"]).date,
        pd.to_timedelta(["1h", "23h59min", "24h"]),
    ],
)
def test_each_way_of_writing_a_time_is_cut_at_the_moment(times):
    assert last_of(times) == 2


@pytest.mark.parametrize("saved", [pd.to_datetime, lambda days: [f"{d} 00:00:00" for d in days]])
def test_dates_that_were_saved_as_midnights_count_once_their_day_is_over(saved):
    days = ["2024-02-29", "2024-03-01", "2024-03-02"]
    assert last_of(saved(days)) == 2
    assert last_of([*map(str, saved(days)), "2024-03-05 09:30:00"]) == 2  # it is late, so no clue
    assert last_of(["2024-03-01 09:30:00", *map(str, saved(days))]) == 4


@pytest.mark.parametrize("months", [["2024-02", "2024-03"], ["Feb 2024", "Mar 2024"], [202403]])
def test_a_month_is_not_taken_for_its_first_day(months):
    with pytest.raises(InputError, match="times in 'at' cannot be read"):
        last_of(months)


def test_offsets_count_from_the_prediction_s_column_in_the_unit_that_is_given():
    assert last_of([1, "23,5", 24], time_unit="hours") == 2
    with pytest.raises(InputError, match="offsets in an unknown unit; add `time_unit"):
        last_of([1, 23, 24])
    with pytest.raises(InputError, match="offsets in an unknown unit, so 24h is unclear"):
        last_of([1, 23, 24], predict_at="24h")
    with pytest.raises(InputError, match="holds timestamps, but predict_at is an offset"):
        last_of(["2024-03-01 09:00"], predict_at=1440)


def test_zones_are_honoured_and_a_mixture_is_refused_with_counts():
    zoned = ["2024-03-02T06:00Z", "2024-03-02 08:59+02:00", "2024-03-02T07:00:00Z"]
    assert last_of(zoned, "2024-03-01T08:00+01:00") == 2
    assert last_of(pd.to_datetime(zoned, utc=True, format="mixed"), time_zone="Europe/Berlin") == 2
    assert last_of([*zoned[:1], "2024-03-02 07:59", *zoned[2:]], time_zone="Europe/Berlin") == 2
    with pytest.raises(InputError, match="the 3 times in 'at' state a zone, and the 1 in 'intime'"):
        last_of(zoned)
    with pytest.raises(InputError, match="mixes time zones: 3 times state a zone and 1 do not"):
        last_of([*zoned, "2024-03-01 09:00"])
    with pytest.raises(InputError, match="time_zone: name a zone"):
        last_of(zoned, time_zone="Mars'; --")


def test_times_that_cannot_be_read_are_counted_and_never_quoted():
    with pytest.raises(InputError, match="2 of the 3 times in 'at' cannot be read") as caught:
        last_of(["2024-03-01 09:00", "Jane Doe", "2024-13-45 09:00"])
    assert "Jane" not in str(caught.value)
    stays, events = icu(40)
    events = events.astype({"minute": object})
    events.loc[:11, "minute"], events.loc[12:24, "minute"] = "soon", None
    messages = " ".join(notice.message for notice in summarised(stays, events)[1].notices)
    assert "12 events have a time that cannot be read" in messages
    assert "13 events have no time" in messages


def test_keys_match_however_they_were_saved_and_those_that_do_not_are_counted():
    rows = [
        ("007", 1, "K", 4.0),
        ("ab ", 1, "K", 5.0),
        *((f"x{n}", 1, "K", 6.0) for n in range(12)),
    ]
    stays = stays_of(2).rename(columns={"stay": "id"}).assign(id=["7", "AB"])
    table, made = summarised(stays, long_table(*rows), LONG | {"main_key": "id"})
    assert table["K_last"].tolist() == [4, 5]
    assert "12 keys match no row" in made.notices[0].message
    with pytest.raises(InputError, match="none of its 12 keys matches any of the 2 in the main"):
        summarised(stays_of(2), long_table(*rows[2:]))


@pytest.mark.parametrize("long_text_bytes", [0, 2**30])
def test_a_european_export_gives_what_the_clean_table_gives(tmp_path, monkeypatch, long_text_bytes):
    monkeypatch.setattr(relations, "LONG_TEXT_BYTES", long_text_bytes)
    stays, events = icu(20)
    events["test"] = events.test.replace("Urea", "Urée; sérum")
    text = "Export du laboratoire\n\n" + events.to_csv(sep=";", decimal=",", index=False)
    (path := tmp_path / "labs.csv.gz").write_bytes(gzip.compress(text.encode("cp1252")))
    pd.testing.assert_frame_equal(summarised(stays, path)[0], summarised(stays, events)[0])


def test_a_folder_s_parts_are_one_table_in_their_order(tmp_path):
    stays, events = icu(20)
    (folder := tmp_path / "it's [all] *here*").mkdir()
    for part, start in enumerate(range(0, len(events), 70)):
        events[start : start + 70].to_parquet(folder / f"part-{part}.parquet")
    (folder / "_SUCCESS").touch()
    pd.testing.assert_frame_equal(summarised(stays, folder)[0], summarised(stays, events)[0])


def test_names_and_cells_stay_text_in_every_query(tmp_path):
    odd = "x\"'); DROP TABLE t0; -- {0} $1 ?"
    path = tmp_path / "events.parquet"
    pd.DataFrame({"stay": [1], f"{odd}t": [1], odd: [4.0], "item": [odd]}).to_parquet(path)
    mapping = {"key": "stay", "time": f"{odd}t"}
    for columns in ({"values": [odd]}, {"item": "item", "value": odd}):
        assert summarised(stays_of(1), path, mapping | columns)[0][f"{odd}_last"][0] == 4


def test_a_missing_column_or_file_is_named(tmp_path):
    with pytest.raises(
        InputError, match=r"'events': it has no column 'values'\. Did you mean 'value'"
    ):
        summarised(*icu(2), LONG | {"value": "values"})
    with pytest.raises(InputError, match="There is no file"):
        summarised(stays_of(1), tmp_path / "absent.csv")
    (tmp_path / "cut.parquet").write_bytes(b"PAR1\0Jane Doe")
    with pytest.raises(InputError, match="a file is damaged"):
        summarised(stays_of(1), tmp_path / "cut.parquet")


def test_the_engine_downloads_nothing_quotes_nothing_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_SETTING, str(tmp_path))
    (killed := tmp_path / "featpick-events-killed").mkdir()
    (killed / "owned").touch()
    cell = "Jane" + " Doe"
    with started() as engine, started():
        ((installs, loads, spill),) = engine.rows(
            "SELECT current_setting('autoinstall_known_extensions'), "
            "current_setting('autoload_known_extensions'), current_setting('temp_directory')"
        )
        assert (installs, loads, killed.exists()) == (False, False, False)
        assert Path(spill).parent.parent == tmp_path
        assert os.name == "nt" or Path(spill).parent.stat().st_mode & 0o077 == 0
        with pytest.raises(InputError) as caught:
            engine.fetch(f"SELECT CAST('{cell}' AS INTEGER)")
        assert caught.value.__context__ is None
        assert cell not in "".join(traceback.format_exception(caught.value))
    assert not list(tmp_path.iterdir())


def test_progress_names_each_stage():
    stages = []
    with reporting_to(lambda doing, share: stages.append(doing)):
        summarised(*icu(2))
    assert list(dict.fromkeys(stages)) == ["Reading events", "Summarising events"]


def test_an_experiment_without_events_never_loads_the_engine():
    script = "import sys, featpick.services.cohort.building; assert 'duckdb' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
