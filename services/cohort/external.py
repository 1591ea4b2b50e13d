"""Read an external table by the decisions already made on the main one."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from featpick.services.cohort.codes import CodeTable
from featpick.services.cohort.columns import Columns, Settled, Unusable
from featpick.services.cohort.eligibility import Eligible
from featpick.services.cohort.fields import Names
from featpick.services.cohort.labels import Labels, key_of
from featpick.services.cohort.model import Cohort, Grouping
from featpick.services.cohort.naming import identified
from featpick.services.cohort.outcome import read_outcome_as
from featpick.services.cohort.patients import by_identifier, patients_of
from featpick.services.cohort.roles import role_of
from featpick.services.cohort.table import Table
from featpick.services.errors import InputError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results import Notice
from featpick.services.spec import Spec


def external_cohort(
    table: Table,
    main: Cohort,
    spec: Spec,
    settled: dict[str, Settled],
    codes: CodeTable | None,
) -> Cohort:
    """Nothing read here changes the main cohort."""
    names = main.names[: main.values.shape[1]]
    needed = [spec.target, *(rule.column for rule in spec.rows), *names]
    columns = Columns(_renamed(table, [*needed, spec.codes.key] if spec.codes else needed), spec)
    eligible = Eligible(columns)
    eligible.apply(spec.rows)
    outcome = read_outcome_as(main.classes, columns.labels(spec.target), spec, eligible)
    rows = eligible.rows
    values = np.empty((len(outcome), len(names)), order="F")
    notices = list(eligible.notices)
    for feature, name in enumerate(names):
        if feature in main.levels:
            values[:, feature] = _as_levels(columns.labels(name, True), main.levels[feature])[rows]
        else:
            quantity = columns.quantity(name, settled[name])
            values[:, feature] = quantity.values[rows]
        if not np.any(values[:, feature] >= (0 if feature in main.levels else -np.inf)):
            message = f"In the external table, {name!r} has no value like those in the main table."
            notices.append(Notice(code="external_column", feature=name, message=message))
    held = sparse.csc_array((len(outcome), 0), dtype=np.float32)
    if codes and spec.codes:
        number = {name: code for code, name in enumerate(codes.names)}
        held = codes.joined(columns.labels(spec.codes.key).within(rows), spec.codes.key)
        held = held[:, [number[name] for name in main.names[len(names) :]]]
    return Cohort(
        names=main.names,
        values=values,
        levels=main.levels,
        codes=held,
        outcome=outcome,
        classes=main.classes,
        patients=patients_of(_identified(columns, spec, rows), values, held)[0],
        warnings=notices,
        removed=eligible.removed,
        sha256=table.sha256,
    )


def _renamed(table: Table, needed: list[str]) -> Table:
    known = Names(table.names)
    found = {name: known.find(name) for name in needed}
    if lacking := [name for name, theirs in found.items() if theirs is None]:
        more = f" and {len(lacking) - 5:,} more" if len(lacking) > 5 else ""
        raise InputError(
            f"These columns are missing: {', '.join(map(repr, lacking[:5]))}{more}. Add them, or "
            "list them under `exclude`."
        )
    ours = {theirs: name for name, theirs in found.items()}
    return replace(table, columns={ours.get(n, n): cells for n, cells in table.columns.items()})


def _as_levels(theirs: Labels, levels: tuple[str, ...]) -> Floats:
    ours = Labels(levels, tuple(map(key_of, levels)), np.empty(0, np.intp))
    matched = [(ours.find(level) or [-1])[0] for level in theirs.levels]
    return np.array([*matched, np.nan])[theirs.rows]


def _identified(columns: Columns, spec: Spec, rows: Ints | slice) -> list[Grouping]:
    groupings = []
    for name in columns.table.names:
        is_key = bool(spec.codes and name == spec.codes.key)
        if is_key or identified(name):
            column = columns.read(name)
            if not isinstance(column, Unusable) and (
                is_key or role_of(name, column) in ("patient", "record")
            ):
                groupings.append(by_identifier(name, column, rows))
    return list(filter(None, groupings))
