"""The final model as a sum of look-up terms, which can be applied without featpick."""

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.evaluation.final.effects import Dependence, Setting
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results.model_tables import Equation, Term
from featpick.services.scoring.outcomes.registry import Target

# A rare outcome's risks are all small, so the error is also held to a share of their spread.
_LARGEST_RISK_ERROR, _LARGEST_SHARE_OF_SPREAD = 0.01, 0.1
_LEAST_BEND = 50  # in the scores' last decimal place: 0.005 of log-odds

_Points = list[tuple[Setting, Floats]]  # one feature's, with a score for each output


def equation_of(
    cohort: Cohort, target: Target, dependences: list[Dependence], rows: Ints, scores: Floats
) -> Equation | None:
    """None unless it gives `rows` nearly the predictions of their (1, outputs, rows) `scores`.

    A model that is a sum over its features passes; one that rests on interactions does not.
    """
    points = {
        dependence.feature: _points(dependence, target.decimals) for dependence in dependences
    }
    total = sum(_looked_up(own, cohort.column(feature)[rows]) for feature, own in points.items())
    intercept = np.median(scores[0] - total, axis=1, keepdims=True).round(target.decimals)
    risks, tabled = (
        target.predictions(each)[: len(each)] for each in (scores[0], intercept + total)
    )
    error = float(np.abs(risks - tabled).mean())
    spread = np.abs(risks - risks.mean(axis=-1, keepdims=True)).mean()
    largest = _LARGEST_RISK_ERROR if target.predicts_risks else np.inf
    if error > min(largest, _LARGEST_SHARE_OF_SPREAD * spread):
        return None
    return Equation(
        outcomes=target.outputs,
        intercept=intercept[:, 0].tolist(),
        terms=[_term(cohort.names[feature], own) for feature, own in points.items()],
        risk_error=round(error, target.decimals),
        **target.equation_fields(),
    )


def _points(dependence: Dependence, decimals: int) -> _Points:
    means = (dependence.scores - dependence.actual).mean(axis=2).round(decimals)
    points = list(zip(dependence.settings, means.T, strict=True))
    return _bends(_of_kind(points, "knot"), _LEAST_BEND / 10.0**decimals) + [
        each for each in points if each[0].kind != "knot"
    ]


def _of_kind(points: _Points, kind: str) -> _Points:
    return [(setting, scores) for setting, scores in points if setting.kind == kind]


def _bends(knots: _Points, least: float) -> _Points:
    """The end knots, and those that interpolation would miss: a straight line needs only two."""
    if len(knots) <= 2:
        return knots
    values = np.array([setting.value for setting, _ in knots])
    exact, kept = _interpolated(knots, values), [0, len(knots) - 1]
    while True:
        bends = [knots[index] for index in sorted(kept)]
        errors = np.abs(_interpolated(bends, values) - exact).max(axis=0)
        if not errors.max() > least:
            return bends
        kept.append(int(errors.argmax()))


def _interpolated(knots: _Points, column: Floats) -> Floats:
    values, scores = [setting.value for setting, _ in knots], [scores for _, scores in knots]
    return np.array([np.interp(column, values, own) for own in np.transpose(scores)])


def _looked_up(points: _Points, column: Floats) -> Floats:
    """(outputs, rows)."""
    knots = _of_kind(points, "knot")
    found = _interpolated(knots, column) if knots else np.zeros((len(points[0][1]), len(column)))
    for _, scores in _of_kind(points, "other"):
        found[:] = scores[:, None]
    for level, scores in _of_kind(points, "level"):
        found[:, column == level.value] = scores[:, None]
    for _, scores in _of_kind(points, "gap"):
        found[:, np.isnan(column)] = scores[:, None]
    return found


def _term(feature: str, points: _Points) -> Term:
    by_kind = {setting.kind: scores.tolist() for setting, scores in points}
    return Term(
        feature=feature,
        knots=[(knot.value, scores.tolist()) for knot, scores in _of_kind(points, "knot")],
        levels={level.label: scores.tolist() for level, scores in _of_kind(points, "level")},
        other=by_kind.get("other"),
        not_recorded=by_kind.get("gap"),
    )
