"""Read the scores that a table already holds, which are judged as they stand."""

import numpy as np

from featpick.services.columns.columns import Columns
from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec

_FEW = 0.05  # a share of the rows


def existing_scores(columns: Columns, spec: Spec, rows: Ints | slice) -> dict[str, Floats]:
    """Each score's values in these rows, as written; NaN where there is none."""
    scores = {}
    for name, score in spec.existing_scores.items():
        values = columns.quantity(score.column).values[rows]
        where = f"spec.existing_scores.{name}: {score.column!r}"
        if np.isnan(values).all():
            raise InputError(f"{where} holds no numbers.")
        if score.is_risk:
            _check_unit(values[~np.isnan(values)], score.cutoff, where)
        scores[name] = values
    return scores


def _check_unit(risks: Floats, cutoff: float | None, where: str) -> None:
    """Risks are percentages if any is above 1. They and their cut-off must share one unit."""
    if not 0 <= risks.min() <= risks.max() <= 100:
        raise InputError(
            f"{where} holds values that are neither from 0 to 1 nor percentages. Remove "
            "`is_risk`, or list the codes for 'not recorded' under `missing_values`."
        )
    percentages = np.mean(risks > 1)
    if 0 < percentages < _FEW:
        raise InputError(
            f"{where} holds risks from 0 to 1, and a few above 1. Write them all from 0 to 1, or "
            "list the codes for 'not recorded' under `missing_values`."
        )
    if cutoff and not percentages and cutoff > 1:
        raise InputError(f"{where} runs from 0 to 1, so write `cutoff` as {cutoff / 100:g}.")
    if cutoff and percentages and cutoff < 1 and np.mean(risks < cutoff) < _FEW:
        raise InputError(
            f"{where} is in percent, and hardly a row is below {cutoff:g}%. For "
            f"{100 * cutoff:g}%, write `cutoff` as {100 * cutoff:g}."
        )
