"""A CSV or Parquet file to typed columns, beside pandas reading it: tall, wide and small tables.

Times are the least CPU seconds of several calls, on one thread. A ratio under 1 beats pandas.
"""

import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.stages.readers import agreement, typed_columns
from benchmarks.workloads import SHARED, arguments, make, print_row

WIDE = {"wide-5000": 5_000, "wide-50000": 50_000}
PUBLIC = ["physionet2012", "diabetes130", "gravier_breast", "nki295_genes", "eicu_demo", "gbsg"]
FORMATS = {
    "CSV": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "Parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


def frame_of(name, scratch, seed):
    if name in WIDE:
        values = np.random.default_rng(seed).normal(size=(300, WIDE[name])).round(4)
        return pd.DataFrame(values).add_prefix("gene_")
    if name in PUBLIC:
        return pd.read_csv(SHARED / "data" / f"{name}.csv.gz", low_memory=False)
    return pd.read_parquet(make(name, scratch, seed).table)


def least_seconds(readers, path):
    """The readers take turns, so that a busy spell slows them alike."""
    rounds = []
    while len(rounds) < 3 or (np.sum(rounds) < 2 and len(rounds) < 30):
        rounds.append([])
        for read in readers:
            started = time.process_time()
            read(path)
            rounds[-1].append(time.process_time() - started)
    return np.min(rounds, axis=0)


def main():
    args = arguments(__doc__, ["icu", *WIDE, *(PUBLIC if SHARED.exists() else [])])
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    pa.set_cpu_count(1)
    with suppress(pd.errors.OptionError):  # before 3.1, pandas has only one
        pd.set_option("mode.max_threads", 1)
    print_row("Table", "Shape", "Format", "Ours, s", "pandas, s", "Ratio", "Agreement", header=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        for name in args.names:
            frame = frame_of(name, Path(folder), args.seed)
            shape = "{:,} x {:,}".format(*frame.shape)
            for kind, (write, read) in FORMATS.items():
                write(frame, path)
                same = agreement(typed_columns(path), read(path))
                ours, theirs = least_seconds([typed_columns, read], path)
                times = f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.2f}"
                print_row(name, shape, kind, *times, same)


if __name__ == "__main__":
    main()
