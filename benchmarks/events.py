"""Summarising events: its speed, its memory, and what it adds to an experiment.

    python -m venv /tmp/peers && /tmp/peers/bin/pip install featuretools tsfresh pyarrow \
        "pandas<3" "setuptools<80"
    python -m benchmarks.events speed --peers /tmp/peers/bin/python
    python -m benchmarks.events scale --events 200000000
    python -m benchmarks.events accuracy

Times are CPU seconds on one thread, from the files to a table in memory, without imports. Every
rival's table is checked against featpick's.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import featpick
from featpick.services.cohort.building import read_tables
from featpick.services.cohort.sources.base import RowIndex
from featpick.services.cohort.sources.events import EventSource
from featpick.services.columns.columns import Columns
from featpick.services.dictionaries.datasets import opened
from featpick.services.spec.fields import Spec

DATA = Path(__file__).parents[2] / "shared" / "data"
PHYSIONET = DATA / "physionet2012_long"
MAPPING = {"key": "RecordID", "time": "minute", "item": "variable", "value": "value"}
TARGET = "In-hospital_death"
ITEMS, EVENTS_A_STAY, EVENTS_A_PART = 40, 400, 4_000_000

BY_HAND = """
WITH summaries AS (
    SELECT RecordID, variable, arg_min(value, place) AS first, arg_max(value, place) AS last,
        min(value) AS min, max(value) AS max, avg(value) AS mean, count(value) AS count
    FROM (
        SELECT *, minute * 10000000000 + file_index::BIGINT * 10000000 + file_row_number
            AS place
        FROM read_parquet('{events}') WHERE minute < 1440
    ) GROUP BY ALL
), wide AS (
    PIVOT summaries ON variable USING any_value(first) AS first, any_value(last) AS last,
        any_value(min) AS min, any_value(max) AS max, any_value(mean) AS mean,
        any_value(count) AS count GROUP BY RecordID
)
SELECT wide.* FROM read_csv('{stays}') LEFT JOIN wide USING (RecordID)
"""


def spec_of(stays, events, **fields):
    tables = [{"dataset": str(events), **MAPPING}]
    return {"dataset": str(stays), "target": TARGET, "events": tables, "predict_at": 1440} | fields


def built(stays, events):
    spec = Spec(**spec_of(stays, events, preprocessing={"max_missing": None}))
    tables, spec = read_tables(*opened(spec, Path))
    columns = Columns.of(tables["main"], spec)
    return EventSource.of(spec, columns).build(tables, RowIndex(columns, slice(None)), spec).matrix


def by_hand(stays, events):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as engine:
        files = events / "*.parquet" if events.is_dir() else events
        return engine.sql(BY_HAND.format(stays=stays, events=files)).to_arrow_table()


def quickest(*builds, repeats):
    """Each one's least time, taken in turns, and its table."""
    seconds, tables = np.full(len(builds), np.inf), [None] * len(builds)
    for _ in range(repeats):
        for number, build in enumerate(builds):
            started = time.process_time()
            tables[number] = build()
            seconds[number] = min(seconds[number], time.process_time() - started)
    return seconds, tables


def check(matrix, stays, theirs):
    theirs = theirs.reindex(pd.read_csv(stays).RecordID)
    for feature, name in enumerate(matrix.names[: matrix.values.shape[1]]):
        own = theirs[name].fillna(0) if name.endswith("_count") else theirs[name]
        np.testing.assert_allclose(matrix.column(feature), own, rtol=1e-9, atol=1e-9, err_msg=name)


def against_a_query(title, stays, events, repeats):
    builds = (lambda: built(stays, events), lambda: by_hand(stays, events))
    (ours, query), (matrix, table) = quickest(*builds, repeats=repeats)
    check(matrix, stays, table.to_pandas().dropna(subset="RecordID").set_index("RecordID"))
    print(f"{title}: featpick {ours:.2f} s, one query {query:.2f} s, ratio {ours / query:.2f}")
    return ours, matrix


def speed(args):
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stays, events = folder / "stays.csv", folder / "events.parquet"
        sample = pd.read_csv(PHYSIONET / "stays.csv.gz")[: args.stays]
        sample.to_csv(stays, index=False)
        own = [("RecordID", "in", sample.RecordID.tolist())]
        pq.write_table(pq.read_table(PHYSIONET / "events.parquet", filters=own), events, 122_880)
        ours, matrix = against_a_query(f"PhysioNet, {len(sample):,} stays", stays, events, 5)
        if args.peers:
            script = Path(__file__).with_name("events_peers.py")
            printed = subprocess.check_output([args.peers, script, folder], env=_alone())
            for peer, seconds in json.loads(printed).items():
                check(matrix, stays, pd.read_parquet(folder / f"{peer}.parquet"))
                print(f"  {peer} {seconds:.2f} s: {seconds / ours:.1f} times featpick's")
        synthetic(folder, args.events)
        against_a_query(f"{args.events:,} synthetic events", stays, folder / "parts", 2)


def _alone():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def synthetic(folder, count):
    """Events in no order at all, the worst case for memory, half of them after the moment."""
    rng, n_stays = np.random.default_rng(0), count // EVENTS_A_STAY
    stays = {"RecordID": np.arange(n_stays), TARGET: rng.integers(0, 2, n_stays)}
    pd.DataFrame(stays).to_csv(folder / "stays.csv", index=False)
    (folder / "parts").mkdir()
    names = pa.array([f"test{number}" for number in range(ITEMS)])
    for part, start in enumerate(range(0, count, EVENTS_A_PART)):
        size = min(EVENTS_A_PART, count - start)
        events = {
            "RecordID": rng.integers(0, n_stays, size),
            "minute": rng.integers(0, 2880, size),
            "variable": names.take(rng.integers(0, ITEMS, size)),
            "value": rng.normal(100, 15, size).round(1),
        }
        pq.write_table(pa.table(events), folder / "parts" / f"{part:03}.parquet", 122_880)


def scale(args):
    """`featpick features` in a process of its own, whose peak memory the system reports."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        synthetic(folder, args.events)
        (folder / "spec.json").write_text(json.dumps(spec_of("stays.csv", "parts")))
        command = ["features", "--spec", folder / "spec.json", "--out", folder / "table.parquet"]
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "featpick", *command], check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(
            f"{args.events:,} events: peak {used.ru_maxrss / 2**20:.2f} GiB, "
            f"{used.ru_utime + used.ru_stime:.0f} CPU s, {time.monotonic() - started:.0f} s in all"
        )


def accuracy(args):
    """The same folds and methods on the ready-made table, and on the events in several ways."""
    stays, events = PHYSIONET / "stays.csv.gz", PHYSIONET / "events.parquet"
    late = {"predict_at": 2881}  # the last events are at 48:00
    windows = {"windows": ["6h", "all"]}
    slopes = {"summaries": ["first", "last", "min", "max", "mean", "count", "slope"]}
    # The file has no counts, and has ventilation as a flag.
    ready = {*pd.read_csv(DATA / "physionet2012.csv.gz", nrows=1), "MechVent_count"}
    own = ["first", "last", "min", "max", "mean", "sum", "count"]
    items = pd.read_parquet(events, columns=["variable"]).variable.unique()
    others = [
        name for item in items for summary in own if (name := f"{item}_{summary}") not in ready
    ]
    variants = {
        "physionet2012.csv.gz": {"dataset": str(DATA / "physionet2012.csv.gz"), "target": TARGET},
        "the same summaries": spec_of(stays, events, summaries=own, exclude=others),
        "24 hours": spec_of(stays, events),
        "24 hours, with slopes": spec_of(stays, events, **slopes),
        "24 hours, with the last 6": spec_of(stays, events, **windows),
        "48 hours": spec_of(stays, events, **late),
        "48 hours, with both": spec_of(stays, events, **late, **windows, **slopes),
    }
    methods = {"selectors": ["forward"], "classifiers": ["logistic"], "validation": {"folds": 5}}
    for title, spec in variants.items():
        if args.only and args.only not in title:
            continue
        exclude = ["set", "SAPS-I", "SOFA", *spec.get("exclude", [])]
        results = featpick.run(spec=spec, exclude=exclude, **methods).results
        chosen = results.recommendation
        (everything,) = (each.metrics["roc_auc"].mean for each in results.references)
        print(
            "{}: AUC {mean:.3f} ({low:.3f} to {high:.3f})".format(
                title, **dict(chosen.metrics["roc_auc"])
            ),
            f"with {chosen.k} features from {chosen.measurements} measurements;",
            f"{everything:.3f} with all {results.dataset.features}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["speed", "scale", "accuracy"])
    parser.add_argument("--peers", help="a Python that has featuretools and tsfresh")
    parser.add_argument("--stays", type=int, default=8000, help="of PhysioNet's 8,000")
    parser.add_argument("--events", type=int, default=8_000_000, help="synthetic ones")
    parser.add_argument("--only", help="the accuracy rows whose title has this")
    arguments = parser.parse_args()
    globals()[arguments.what](arguments)
