"""Events from configured sources: cut in their database, or copied as a folder."""

import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import NullPool, create_engine

import featpick
from featpick.services.cohort.event_bounds import bounds_of
from featpick.services.spec.fields import Spec
from featpick.services.store.data.datasets import summaries_key
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.source_settings import SourceSettings
from featpick.services.store.sources import snapshot
from featpick.services.tables.frames import table_from_frame
from featpick.worker.event_data import open_experiment
from tests.events.ward import LONG, QUICK, icu
from tests.servers import ADMIN_KEY, Serve, wait_for

START = pd.Timestamp("2024-03-01")


def copied(tmp_path, url, stays, **fields):
    """The rows of the view `labs` that leave its database."""
    name, mapping = "sql:db/labs", LONG | fields.pop("mapping", {})
    spec = Spec(dataset="stays", target="died", events=[{"dataset": name, **mapping}], **fields)
    settings = SourceSettings(home=tmp_path, sources={"db": {"url": url, "views": ["labs"]}})
    bounds = bounds_of(spec, name, lambda *_: table_from_frame(stays))
    snapshot(name, settings, tmp_path / "copy", True, bounds)
    return pd.read_csv(tmp_path / "copy")


@pytest.mark.parametrize("is_dated", [False, True])
def test_postgres_cuts_each_patient_s_rows_at_their_own_moment(tmp_path, postgres, is_dated):
    stays, events = icu(6)
    stays = stays[:5].assign(at=[60, 600, 1200, 1800, 2400])
    expected = events[events.minute < events.stay.map(stays.set_index("stay")["at"])]
    if is_dated:
        stays["at"] = START + pd.to_timedelta(stays["at"], "min")
        events = events.assign(stay="00" + events.stay.astype(str))
        events["minute"] = START + pd.to_timedelta(events.minute, "min")
    url = postgres.new_database()
    events.rename(columns={"minute": 'Tim"e'}).to_sql(
        "labs", create_engine(url, poolclass=NullPool)
    )
    found = copied(tmp_path, url, stays, predict_at="at", mapping={"time": 'tim"e'})
    assert sorted(found["index"]) == list(expected.index)


def test_another_database_cuts_at_the_latest_moment(tmp_path):
    stays, events = icu(6)
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        events.to_sql("labs", connection)
    found = copied(tmp_path, f"sqlite:///{tmp_path / 'db'}", stays, predict_at=["6h", "12h"])
    assert list(found["index"]) == list(events.index[events.minute < 720])


def test_a_bucket_s_folder_is_copied_without_its_other_files(tmp_path, bucket):
    for name in ("labs/a/0.parquet", "labs/notes.txt", "labs2/1.parquet"):
        bucket.put(f"lake/{name}", name.encode())
    settings = SourceSettings(home=tmp_path, sources={"lake": bucket.setting("lake")})
    snapshot("s3:lake/labs/", settings, tmp_path / "copy", True)
    with zipfile.ZipFile(io.BytesIO((tmp_path / "copy").read_bytes())) as archive:
        assert archive.namelist() == ["a/0.parquet"]
        assert archive.read("a/0.parquet") == b"labs/a/0.parquet"


def test_only_an_experiment_s_first_task_reads_its_events(tmp_path):
    blobs = open_blob_store(SourceSettings(home=tmp_path))
    for name, frame in zip(("stays", "labs"), icu(200), strict=True):
        frame.to_parquet(tmp_path / name)
        blobs.put(name, shutil.move(tmp_path / name, blobs.scratch_dir / name))
    fields = {"events": [{"dataset": "labs", **LONG}], "predict_at": [600, 1440], **QUICK}
    spec = Spec(dataset="stays", target="died", **fields)
    first = open_experiment(spec, "one", blobs, is_first=True)
    blobs.delete("labs")
    later = open_experiment(spec, "one", blobs, is_first=False)
    assert later.steps == first.steps
    np.testing.assert_array_equal(later.study.cohort.values, first.study.cohort.values)


def test_uploads_folders_and_an_omop_database_lead_to_a_published_ranking(tmp_path, postgres):
    stays, events = icu()
    stays = stays.rename(columns={"stay": "person_id"}).assign(intime=START)
    lactate, sodium, urea = (own for _, own in events.groupby("test"))
    times = START + pd.to_timedelta(lactate.minute + 1, "min")
    cdm = {
        "measurement": pd.DataFrame(
            {
                "person_id": lactate.stay,
                "measurement_concept_id": 7,
                "value_as_number": lactate.value,
            }
            | {"measurement_date": times.dt.date, "measurement_datetime": times}
        ),
        "concept": pd.DataFrame(
            [(7, "Lactate", "LOINC", "2524-7")],
            columns=["concept_id", "concept_name", "vocabulary_id", "concept_code"],
        ),
        "death": pd.DataFrame(columns=["person_id", "death_date"]),
    }
    url, parts, home = postgres.new_database(), tmp_path / "exports" / "sodium", tmp_path / "home"
    for name, frame in cdm.items():
        frame.to_sql(name, create_engine(url, poolclass=NullPool), index=False)
    parts.mkdir(parents=True)
    for part in range(2):
        sodium[sodium.stay % 2 == part].to_parquet(parts / f"{part}.parquet")

    def fields(omop, *others):
        tables = [{"dataset": each, **LONG, "main_key": "person_id"} for each in others]
        timing = {"predict_at": {"column": "intime", "after": "24h"}, "summaries": ["mean", "max"]}
        return {"events": [{"omop": omop}, *tables], **timing, **QUICK}

    local = featpick.run(stays, "died", **fields(cdm, sodium, urea))
    sources = {"exports": parts.parent.as_uri(), "cdm": {"url": url, "views": list(cdm)}}
    with (
        Serve(home=home, sources=json.dumps(sources)) as service,
        featpick.Client(service.url, ADMIN_KEY, trust_env=False) as client,
    ):
        given = fields("sql:cdm", "file:exports/sodium", client.upload(urea))
        experiment = client.submit(client.upload(stays), "died", **given)
        spec = client.wait(experiment, progress=False)["spec"]
        assert client.results(experiment).results.evaluations == local.results.evaluations
        assert client.dataset(spec["events"][0]["omop"]["measurement"])["rows"] == sum(
            times.dt.day == 1
        )
        wait_for(lambda: not (home / "datasets" / summaries_key(experiment)).exists())

        first = client.publish("sepsis", experiment, reason="approved")["features"][0]
        assert (first["label"], first["codings"][0]["code"]) == ("Lactate", "2524-7")
        assert first["definition"]["predict_at"] == {"column": "intime", "after": ["24h"]}
        assert first["definition"]["summary"] == first["aggregation"]

        checked = client.validate("sepsis", spec["dataset"], events={"events_1": "sql:cdm"})
        assert checked["results"]["metrics"]["roc_auc"]["mean"] > 0.8
        with pytest.raises(featpick.InputError, match="also needs the table 'events_1'"):
            client.validate("sepsis", spec["dataset"])
        own = cdm["measurement"].query("person_id == 1")
        row = {"age": 50, "intime": START, "events_1": {"measurement": own.to_dict("records")}}
        posted, unmeasured = client.predict("sepsis", [row, row | {"events_1": {}}])["predictions"]
        parts = {"events_1.measurement": own}
        assert posted["prediction"] == pytest.approx(
            local.model.predict(stays[:1].assign(age=50), **parts).prediction[0]
        )
        assert posted["prediction"] != unmeasured["prediction"]
        with pytest.raises(featpick.InputError, match="Row 1 needs its events in 'events_1'"):
            client.predict("sepsis", [row | {"events_1": None}])
        with pytest.raises(featpick.InputError, match="before another experiment's moments"):
            client.submit(
                spec["dataset"], spec=spec, predict_at={"column": "intime", "after": "2d"}
            )
