"""Read the scores that a table already holds, which are judged as they stand."""

import numpy as np

from featpick.services.columns.columns import Columns
from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec


def existing_scores(columns: Columns, spec: Spec, rows: Ints | slice) -> dict[str, Floats]:
    """Each score's values in these rows, as written; NaN where there is none."""
    scores = {}
    for name, score in spec.existing_scores.items():
        values = columns.quantity(score.column).values[rows]
        where = f"spec.existing_scores.{name}: {score.column!r}"
        if np.isnan(values).all():
            raise InputError(f"{where} holds no numbers.")
        if score.is_risk and not 0 <= np.nanmin(values) <= np.nanmax(values) <= 100:
            raise InputError(
                f"{where} holds values that are neither from 0 to 1 nor percentages. Remove "
                "`is_risk`, or list the codes for 'not recorded' under `missing_values`."
            )
        scores[name] = values
    return scores
