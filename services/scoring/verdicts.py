"""What a validation comes to, in a sentence."""

import math

from featpick.services.common.notices import Notice
from featpick.services.metrics.catalogue import METRICS
from featpick.services.results.diagnostics import Subgroup
from featpick.services.results.estimates import Estimate, Metrics
from featpick.services.results.validation import Drift, Verdict

_WORTH_NOTING, _LARGE_FALL = 0.02, 0.1  # of the primary metric


def verdict_of(
    drift: list[Drift], primary: str, now: Metrics | None, then: Metrics, too_few: bool
) -> Verdict:
    """`now` is None without an outcome. The first finding that holds is the verdict.

    With `too_few` rows of an outcome, the bootstrap's intervals are too narrow to judge by.
    """
    if converted := [each.feature for each in drift if each.changed_unit]:
        message = f"Check the data first: the unit of {_listed(converted)} seems to have changed."
        return Verdict(code="check_data", message=message)
    if now is None:
        return _of_drift(drift)
    new, old = now[primary], then[primary]
    scores = f"{METRICS[primary].title} is {_said(new)}, against {_said(old)} when it was assessed"
    unclear = f"There are too few patients to tell whether the model holds: {scores}."
    if too_few:
        return Verdict(code="inconclusive", message=unclear)
    if has_fallen(new, old):
        message = f"The model does worse than it did: {scores}. Recalibrating cannot restore that."
        return Verdict(code="worse", message=message)
    if off := [name for name in now if is_off(now, name)]:
        measures = " and ".join(f"{METRICS[n].title.lower()} {_said(now[n])}" for n in off)
        message = f"The model's predictions need recalibrating: {measures}. {scores}."
        return Verdict(code="miscalibrated", message=message)
    if new.low is None or old.mean is None or new.low < old.mean - _LARGE_FALL:
        return Verdict(code="inconclusive", message=unclear)
    message = f"The model holds: {scores}, and its predictions show no clear miscalibration."
    return Verdict(code="holds", message=message)


def has_fallen(new: Estimate, old: Estimate) -> bool:
    """By an amount that matters, and by more than the two independent intervals allow."""
    if new.mean is None or old.mean is None or new.high is None:
        return False
    slack = math.hypot(new.high - new.mean, old.mean - (old.mean if old.low is None else old.low))
    return old.mean - new.mean > max(slack, _WORTH_NOTING)


def is_off(metrics: Metrics, name: str) -> bool:
    """Whether a measure of calibration is far from its ideal, and its interval excludes it."""
    aim, found = METRICS[name].ideal, metrics.get(name)
    if not (aim and found) or found.mean is None or found.low is None or found.high is None:
        return False
    ideal, tolerance = aim
    return abs(found.mean - ideal) > tolerance and not found.low <= ideal <= found.high


def subgroup_notices(primary: str, now: list[Subgroup], then: list[Subgroup]) -> list[Notice]:
    before = {(each.column, each.level): each.metrics.get(primary) for each in then}
    return [
        Notice(
            code="subgroup_worse",
            feature=each.column,
            message=f"Where {each.column!r} is {each.level!r}, {METRICS[primary].title} has "
            f"fallen from {_said(old)} to {_said(new)}.",
        )
        for each in now
        if (new := each.metrics.get(primary))
        and (old := before.get((each.column, each.level)))
        and has_fallen(new, old)
    ]


def _of_drift(drift: list[Drift]) -> Verdict:
    caveat = "Without the outcome, the model's accuracy was not measured."
    if moved := [each.feature for each in drift if each.values_shifted or each.missingness_shifted]:
        message = f"These patients differ from the training rows in {_listed(moved)}. {caveat}"
        return Verdict(code="drifted", message=message)
    return Verdict(code="no_drift", message=f"No feature has clearly shifted. {caveat}")


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(repr, names[:5])) + more


def _said(estimate: Estimate) -> str:
    if estimate.mean is None:
        return "unknown"
    if estimate.low is None or estimate.high is None:
        return f"{estimate.mean:z.2f}"
    return f"{estimate.mean:z.2f} ({estimate.low:z.2f} to {estimate.high:z.2f})"
