"""Decide what kind of outcome a table holds, and read it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from featpick.services.cohort.outcomes import classes, continuous, survival
from featpick.services.cohort.outcomes.unstated_follow_up import refuse_unstated_follow_up
from featpick.services.cohort.row_rules import Eligible
from featpick.services.columns.columns import Columns
from featpick.services.outcomes.base import Outcome
from featpick.services.spec.fields import Spec
from featpick.services.spec.outcomes import OutcomeKind


class _Reader(NamedTuple):
    first: Callable[[Columns, Spec, Eligible], Outcome]
    alike: Callable[[Any, Columns, Spec, Eligible], Outcome]


READERS: dict[OutcomeKind, _Reader] = {
    "classes": _Reader(classes.read, classes.read_like),
    "continuous": _Reader(continuous.read, continuous.read_like),
    "survival": _Reader(survival.read, survival.read_like),
}


def read_outcome(columns: Columns, spec: Spec, eligible: Eligible) -> Outcome:
    """The outcome of the rows in `eligible`, from which those that have none are dropped."""
    kind = spec.stated_outcome or (
        "continuous" if continuous.holds_a_quantity(columns, spec) else "classes"
    )
    if not (spec.outcome or spec.follow_up):
        refuse_unstated_follow_up(columns, spec, eligible, is_number=kind == "continuous")
    return READERS[kind].first(columns, spec, eligible)


def read_outcome_like(known: Outcome, columns: Columns, spec: Spec, eligible: Eligible) -> Outcome:
    """Another table's outcome, with the classes, event, horizon or scale that `known` has."""
    return READERS[known.kind].alike(known, columns, spec, eligible)
