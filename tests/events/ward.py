"""Small hospitals with time-stamped events, and a plain pandas reading of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from featpick.services.cohort.building import load_cohort
from featpick.services.cohort.feature_table import FeatureTable
from featpick.services.dictionaries.datasets import opened
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec

LONG = {"key": "stay", "time": "minute", "item": "test", "value": "value"}
QUICK = {
    "selectors": ["anova"],
    "classifiers": ["logistic"],
    "k": [1, 2],
    "validation": {"folds": 5},
}
EVERY_SUMMARY = ["first", "last", "min", "max", "mean", "sum", "slope", "count", "time_since"]


def opened_with(stays, tables, **fields):
    """`tables` maps each dataset's name to a DataFrame or a path."""
    spec = validated(Spec, {"dataset": "stays", "target": "died", **fields})
    return opened(spec, lambda name: {"stays": stays, **tables}.get(name, Path(name)))


def summarised(stays, events, /, mapping=LONG, tables=None, **fields):
    """The table of features, as a DataFrame, and the warnings about it."""
    fields = {"predict_at": 1440, "events": [{"dataset": "events", **mapping}], **fields}
    table = FeatureTable.of(*opened_with(stays, {"events": events, **(tables or {})}, **fields))
    return pa.concat_tables(table.blocks()).to_pandas(), table


def cohort_of(stays, events, /, mapping=LONG, **fields):
    fields = {"predict_at": 1440, "events": [{"dataset": "events", **mapping}], **fields}
    return load_cohort(*opened_with(stays, {"events": events}, **fields))


def stays_of(count, **columns):
    return pd.DataFrame({"stay": np.arange(1, count + 1), "died": np.arange(count) % 2, **columns})


def long_table(*rows, columns=("stay", "minute", "test", "value")):
    return pd.DataFrame(rows, columns=list(columns))


def icu(count=400, seed=0):
    """Lactate predicts death from the tenth hour on; the other tests, never."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=count)
    died = (risk + 0.7 * rng.normal(size=count) > 0.5).astype(int)
    stays = stays_of(count, age=rng.integers(20, 90, count)).assign(died=died)
    size = 40 * count
    events = pd.DataFrame(
        {
            "stay": rng.integers(1, count + 1, size),
            "minute": rng.integers(0, 48, size) * 60,
            "test": rng.choice(["Lactate", "Sodium", "Urea"], size),
            "value": rng.normal(5, 1, size),
        }
    )
    telling = (events.test == "Lactate") & (events.minute >= 600)
    events["value"] = (events.value + 2 * telling * risk[events.stay - 1]).round(2)
    return stays, events


def by_hand(events, moment, window):
    """Every summary of one row's events of one item, given in the file's order."""
    kept = events[(events.minute < moment) & (events.minute >= moment - window)]
    kept = kept.dropna(subset="value").sort_values("minute", kind="stable")
    if kept.empty:
        return dict.fromkeys(EVERY_SUMMARY, np.nan) | {"count": 0}
    values = kept.value
    return {
        "first": values.iloc[0],
        "last": values.iloc[-1],
        "min": values.min(),
        "max": values.max(),
        "mean": values.mean(),
        "sum": values.sum(),
        "slope": np.polyfit(kept.minute, values, 1)[0] if kept.minute.nunique() > 1 else np.nan,
        "count": len(values),
        "time_since": moment - kept.minute.max(),
    }
