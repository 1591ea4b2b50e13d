"""featuretools and tsfresh on one job of `benchmarks.events`, in a Python that has them.

Prints each one's CPU seconds, and saves its table beside the events.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import featuretools as ft
import pandas as pd
import tsfresh
from tsfresh.feature_extraction import feature_calculators

SUMMARIES = ["first", "last", "min", "max", "mean", "count"]


def first_day(folder):
    events = pd.read_parquet(folder / "events.parquet")
    return events[events.minute < 1440].sort_values("minute", kind="stable")


def with_featuretools(folder):
    """A row for each stay and item is its quickest way; it has no `where` for most summaries."""
    events = first_day(folder).reset_index(drop=True)
    events["series"] = events.groupby(["RecordID", "variable"]).ngroup()
    series = events.drop_duplicates("series").set_index("series")[["RecordID", "variable"]]
    data = ft.EntitySet().add_dataframe(
        events[["series", "value"]].reset_index(), "events", index="index"
    )
    data.normalize_dataframe("events", "series", "series")
    table, _ = ft.dfs(
        entityset=data,
        target_dataframe_name="series",
        agg_primitives=SUMMARIES,
        trans_primitives=[],
        max_depth=1,
    )
    table = table.filter(regex=r"value|COUNT").rename(columns=lambda n: n.split("(")[0].lower())
    wide = table.join(series).pivot(index="RecordID", columns="variable")
    return wide.set_axis([f"{item}_{summary}" for summary, item in wide.columns], axis=1)


@feature_calculators.set_property("fctype", "simple")
def first(x):
    return x[0]


@feature_calculators.set_property("fctype", "simple")
def last(x):
    return x[-1]


def with_tsfresh(folder):
    names = {"minimum": "min", "maximum": "max", "length": "count"}
    table = tsfresh.extract_features(
        first_day(folder),
        column_id="RecordID",
        column_kind="variable",
        column_value="value",
        default_fc_parameters=dict.fromkeys([first, last, "mean", *names]),
        n_jobs=0,
        disable_progressbar=True,
    )
    parts = (name.split("__") for name in table.columns)
    return table.set_axis([f"{item}_{names.get(own, own)}" for item, own in parts], axis=1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, seconds = Path(sys.argv[1]), {}
    for name, build in (("featuretools", with_featuretools), ("tsfresh", with_tsfresh)):
        started = time.process_time()
        table = build(folder)
        seconds[name] = time.process_time() - started
        table.astype(float).to_parquet(folder / f"{name}.parquet")
    print(json.dumps(seconds))
