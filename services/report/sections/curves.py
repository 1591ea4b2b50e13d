"""The ROC, precision-recall, calibration and decision curves."""

from collections.abc import Callable
from dataclasses import replace

from featpick.services.report import lookups
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import reference_title
from featpick.services.results.diagnostics import Curves, Points
from featpick.services.results.document import Results

_WHOLE = (-0.01, 1.01)
_DIAGONAL = [(0.0, 0.0), (1.0, 1.0)]
_RISKS = [percent / 100 for percent in range(100)]

_Labelled = list[tuple[str, Curves]]


def curve_charts(results: Results) -> list[LineChart]:
    """With one risk, a line for each model; with several, a line for each class of one model."""
    if words_for(results).has_one_risk():
        curves = [(model_title(results, each), each) for each in results.curves]
    else:
        curves = [(c.outcome, c) for c in results.curves if c.name == results.curves[0].name]
    if not curves:
        return []
    return [chart(curves) for chart in (roc_chart, _precision_recall, calibration_chart, _decision)]


def model_title(results: Results, curves: Curves) -> str:
    is_reference = any(reference.name == curves.name for reference in results.references)
    return (
        reference_title(results, curves.name) if is_reference else lookups.assessment_title(results)
    )


def _lines(curves: _Labelled, points: Callable[[Curves], Points]) -> list[Series]:
    return [Series(label, points(each), look=look) for look, (label, each) in enumerate(curves)]


def _baselines(curves: _Labelled, title: str, points: Callable[[float], Points]) -> list[Series]:
    """What takes no model, given the outcome's prevalence: one line, or one for each class."""
    if len({each.outcome for _, each in curves}) == 1:
        return [Series(title, points(curves[0][1].prevalence), "guide")]
    return [
        Series(f"{title}: {label}", points(each.prevalence), "baseline", look)
        for look, (label, each) in enumerate(curves)
    ]


def roc_chart(curves: _Labelled) -> LineChart:
    return LineChart(
        "ROC curve",
        "Cases caught against false alarms, as the threshold moves. Higher is better.",
        Axis("False alarms (1 - specificity)", _WHOLE, "percent"),
        Axis("Cases caught (sensitivity)", _WHOLE, "percent"),
        [*_lines(curves, lambda each: each.roc), Series("Chance", _DIAGONAL, "guide")],
    )


def _precision_recall(curves: _Labelled) -> LineChart:
    return LineChart(
        "Precision and recall",
        "How many alarms are real, as more cases are caught. The broken line is chance.",
        Axis("Cases caught (sensitivity)", _WHOLE, "percent"),
        Axis("Alarms that are real (precision)", _WHOLE, "percent"),
        [
            *_lines(curves, lambda each: each.precision_recall),
            *_baselines(curves, "Chance", lambda share: [(0, share), (1, share)]),
        ],
    )


def calibration_chart(curves: _Labelled) -> LineChart:
    highest = max((max(point) for _, each in curves for point in each.calibration), default=1)
    limits = (0, min(highest * 1.08, 1.01))
    lines = _lines(curves, lambda each: each.calibration)
    return LineChart(
        "Calibration",
        "Whether a predicted risk can be taken at face value. On the diagonal, it can.",
        Axis("Predicted risk", limits, "percent"),
        Axis("Observed share", limits, "percent"),
        [*(replace(line, role="beads") for line in lines), Series("Perfect", _DIAGONAL, "guide")],
    )


def _decision(curves: _Labelled) -> LineChart:
    riskiest = max((risk for _, each in curves for risk, _ in each.net_benefit), default=1)
    highest = max(each.prevalence for _, each in curves)
    return LineChart(
        "Decision curve",
        "Cases caught per patient, less the false alarms weighed by the risk at which you would "
        "act. A model helps where it beats the broken lines: acting on everyone, and on no one.",
        Axis("Risk at which you would act", (0, riskiest), "percent"),
        Axis("Net benefit", (-0.12 * highest, 1.08 * highest)),
        [
            *_lines(curves, lambda each: each.net_benefit),
            *_baselines(curves, "Act on everyone", _benefit_of_acting_on_everyone),
            Series("Act on no one", [(0, 0), (1, 0)], "guide", 1),
        ],
    )


def _benefit_of_acting_on_everyone(prevalence: float) -> Points:
    return [(risk, (prevalence - risk) / (1 - risk)) for risk in _RISKS]
