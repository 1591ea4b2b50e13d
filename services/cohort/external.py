"""Read an external table by the decisions already made on the main one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from featpick.services.cohort.cohort import Cohort, Grouping
from featpick.services.cohort.existing_scores import existing_scores
from featpick.services.cohort.patients import by_identifier, copied_from, patients_of
from featpick.services.cohort.row_rules import Eligible
from featpick.services.cohort.sources.codes import CodeTable
from featpick.services.cohort.target import read_outcome_as
from featpick.services.columns.columns import Columns, Unusable
from featpick.services.columns.labels import Labels, key_of
from featpick.services.columns.name_hints import identified
from featpick.services.columns.name_matching import Names
from featpick.services.columns.quantities import Settled
from featpick.services.columns.roles import role_of
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.outcomes.classes import Classes
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table


@dataclass(frozen=True)
class Precedent:
    """What the main table leaves behind, besides its cohort."""

    settled: dict[str, Settled]
    identifiers: dict[str, Labels]  # of the cohort's rows


def external_cohort(
    table: Table,
    main: Cohort,
    spec: Spec,
    precedent: Precedent,
    codes: CodeTable | None,
) -> Cohort:
    """Nothing read here changes the main cohort."""
    names = main.names[: main.values.shape[1]]
    needed = [spec.target, *(rule.column for rule in spec.rows), *names]
    needed += [score.column for score in spec.existing_scores.values()]
    columns = Columns(_renamed(table, [*needed, spec.codes.key] if spec.codes else needed), spec)
    eligible = Eligible(columns)
    eligible.apply(spec.rows)
    outcome = read_outcome_as(main.classes.names, columns.labels(spec.target), spec, eligible)
    rows = eligible.rows
    values = np.empty((len(outcome), len(names)), order="F")
    notices = list(eligible.notices)
    for feature, name in enumerate(names):
        if feature in main.levels:
            values[:, feature] = _as_levels(columns.labels(name, True), main.levels[feature])[rows]
        else:
            quantity = columns.quantity(name, precedent.settled[name])
            values[:, feature] = quantity.values[rows]
        if not np.any(values[:, feature] >= (0 if feature in main.levels else -np.inf)):
            message = f"In the external table, {name!r} has no value like those in the main table."
            notices.append(Notice(code="external_column", feature=name, message=message))
    held = sparse.csc_array((len(outcome), 0), dtype=np.float32)
    if codes and spec.codes:
        number = {name: code for code, name in enumerate(codes.names)}
        held = codes.joined(columns.labels(spec.codes.key).within(rows), spec.codes.key)
        held = held[:, [number[name] for name in main.names[len(names) :]]]
    copied = copied_from(main, values, held, _shared_identifiers(precedent, columns, rows))
    if copied.any():
        notices.append(_drop(copied, eligible))
        values, held, outcome = np.asfortranarray(values[~copied]), held[~copied], outcome[~copied]
        if len(np.unique(outcome)) < main.classes.count:
            raise InputError(
                f"Every row of some class of {spec.target!r} is in the main table too."
            )
    return Cohort(
        names=main.names,
        values=values,
        levels=main.levels,
        codes=held,
        outcome=Classes(outcome, main.classes.names),
        scores=existing_scores(columns, spec, eligible.rows),
        patients=patients_of(_identified(columns, spec, eligible.rows), values, held)[0],
        warnings=notices,
        removed=eligible.removed,
        sha256=table.sha256,
    )


def _shared_identifiers(precedent: Precedent, columns: Columns, rows: Ints | slice) -> list[Floats]:
    known = Names(columns.table.names)
    return [
        np.concatenate([ours.rows, _as_levels(columns.labels(theirs), ours.levels)[rows]])
        for name, ours in precedent.identifiers.items()
        if (theirs := known.find(name))
    ]


def _drop(copied: Bools, eligible: Eligible) -> Notice:
    new = eligible.kept.copy()
    new[eligible.rows] = ~copied
    eligible.keep(new, "the row is also in the main table")
    message = (
        f"Some external rows ({count_in_words(int(copied.sum()))}) are also in the main table. "
        "They were left out of the external test."
    )
    return Notice(code="external_overlap", message=message)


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
