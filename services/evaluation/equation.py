"""The final model as a sum of look-up terms, which can be applied without featpick."""

import numpy as np

from featpick.services.cohort.model import Cohort
from featpick.services.evaluation.effects import Dependence
from featpick.services.evaluation.risks import one_versus_rest, sigmoid
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results import Equation, Term

LARGEST_RISK_ERROR = 0.01
_DECIMALS = 4


def equation_of(
    cohort: Cohort, dependences: list[Dependence], rows: Ints, scores: Floats
) -> Equation | None:
    """None unless it gives `rows` nearly the risks of their (1, outputs, rows) `scores`.

    A model that is a sum over its features passes; one that rests on interactions does not.
    """
    points = [(each.scores - each.actual).mean(axis=2).round(_DECIMALS) for each in dependences]
    total = sum(
        _looked_up(dependence, own, cohort.column(dependence.feature)[rows])
        for dependence, own in zip(dependences, points, strict=True)
    )
    intercept = np.median(scores[0] - total, axis=1, keepdims=True).round(_DECIMALS)
    risks, tabled = (sigmoid(one_versus_rest(each)) for each in (scores, (intercept + total)[None]))
    error = float(np.abs(risks - tabled).mean())
    if error > LARGEST_RISK_ERROR:
        return None
    return Equation(
        outcomes=list(cohort.classes[-len(intercept) :]),
        intercept=intercept[:, 0].tolist(),
        terms=[_term(cohort, *pair) for pair in zip(dependences, points, strict=True)],
        risk_error=round(error, _DECIMALS),
    )


def _looked_up(dependence: Dependence, points: Floats, column: Floats) -> Floats:
    """(outputs, rows), from one feature's (outputs, settings) `points`."""
    values = np.array([setting.value for setting in dependence.settings[:-1]])
    if not len(values):
        return np.repeat(points, len(column), axis=1)
    if dependence.is_quantity:
        found = np.array([np.interp(column, values, own[:-1]) for own in points])
    else:
        matches = column == values[:, None]
        found = points[:, np.where(matches.any(axis=0), matches.argmax(axis=0), -2)]
    return np.where(np.isnan(column), points[:, -1:], found)


def _term(cohort: Cohort, dependence: Dependence, points: Floats) -> Term:
    *listed, (_, not_recorded) = zip(dependence.settings, points.T.tolist(), strict=True)
    is_quantity = dependence.is_quantity
    other = None if is_quantity else listed.pop()[1]
    return Term(
        feature=cohort.names[dependence.feature],
        knots=[(setting.value, own) for setting, own in listed if is_quantity],
        levels={setting.label: own for setting, own in listed if not is_quantity},
        other=other,
        not_recorded=not_recorded,
    )
