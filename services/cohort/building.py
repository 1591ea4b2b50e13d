"""Build the cohort that a spec describes."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse

from featpick.services.cohort.columns import read_column
from featpick.services.cohort.model import Cohort
from featpick.services.cohort.table import Table
from featpick.services.errors import InputError, suggestion
from featpick.services.results import Exclusion
from featpick.services.spec import Spec


def check_columns(spec: Spec, names: Iterable[str]) -> None:
    known = set(names)
    for name in [spec.target, *spec.exclude, *spec.categorical, *spec.subgroups]:
        if name not in known:
            raise InputError(f"The table has no column {name!r}.{suggestion(name, known)}")


def load_cohort(spec: Spec, read: Callable[[str], Table]) -> Cohort:
    table = read(spec.dataset or "")
    check_columns(spec, table.names)
    target = read_column(spec.target, table.columns[spec.target], categorical=True)
    rows = np.flatnonzero(~np.isnan(target.values))
    outcome, classes = target.values[rows].astype(np.intp), target.levels or ()
    if len(classes) == 2 and outcome.mean() > 0.5:
        outcome, classes = 1 - outcome, classes[::-1]
    aside = {spec.target, *spec.exclude, spec.codes and spec.codes.key}
    columns = [
        read_column(name, table.columns[name], name in spec.categorical)
        for name in sorted(table.names)
        if name not in aside
    ]
    code_names: tuple[str, ...] = ()
    codes = sparse.csc_array((len(rows), 0), dtype=np.float32)
    if spec.codes:
        long = read(spec.codes.dataset)
        code = read_column("", long.columns[spec.codes.code], categorical=True)
        keys = table.columns[spec.codes.key].to_numpy()
        order = np.argsort(keys)
        owner = order[np.searchsorted(keys[order], long.columns[spec.codes.key].to_numpy())]
        code_names = code.levels or ()
        cells = (np.ones(len(owner), np.float32), (owner, code.values.astype(np.intp)))
        codes = sparse.csc_array(cells, shape=(len(keys), len(code_names)))[rows]
    return Cohort(
        names=(*(column.name for column in columns), *code_names),
        values=np.array([column.values[rows] for column in columns]).T,
        levels={j: column.levels for j, column in enumerate(columns) if column.levels is not None},
        codes=codes,
        outcome=outcome,
        classes=classes,
        excluded=[
            Exclusion(feature=name, kind="requested", reason="The spec excludes it.")
            for name in spec.exclude
        ],
        sha256=table.sha256,
    )
