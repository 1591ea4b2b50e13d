"""The ROC, precision-recall, calibration and decision curves."""

from collections.abc import Callable

from featpick.services.report.blocks import Axis, LineChart, Series
from featpick.services.report.wording import reference_title
from featpick.services.results import Curves, Points, Results

_WHOLE = (-0.01, 1.01)
_DIAGONAL = [(0.0, 0.0), (1.0, 1.0)]

_Labelled = list[tuple[str, Curves]]


def curve_charts(results: Results) -> list[LineChart]:
    """With two classes, a line for each model; with more, a line for each class of one model."""
    if not results.curves:
        return []
    if results.dataset.positive is not None:
        curves = [(model_title(results, each), each) for each in results.curves]
        suffix, prevalence = "", results.curves[0].prevalence
    else:
        first = results.curves[0]
        curves = [(each.outcome, each) for each in results.curves if each.name == first.name]
        suffix, prevalence = " by class", None
    charts = (
        _roc(curves, suffix),
        _precision_recall(curves, suffix, prevalence),
        _calibration(curves, suffix),
        _decision(curves, suffix, prevalence),
    )
    return [chart for chart in charts if chart.series[0].points]


def model_title(results: Results, curves: Curves) -> str:
    is_reference = any(reference.name == curves.name for reference in results.references)
    return reference_title(curves.name) if is_reference else "Recommended"


def _lines(
    curves: _Labelled, points: Callable[[Curves], Points], dots: bool = False
) -> list[Series]:
    return [
        Series(label, points(each), "dotted_line" if dots else "line", look)
        for look, (label, each) in enumerate(curves)
    ]


def _roc(curves: _Labelled, suffix: str) -> LineChart:
    return LineChart(
        f"ROC curve{suffix}",
        "Cases caught against false alarms, as the threshold moves. Higher is better.",
        Axis("False alarms (1 - specificity)", _WHOLE, "percent"),
        Axis("Cases caught (sensitivity)", _WHOLE, "percent"),
        [*_lines(curves, lambda each: each.roc), Series("Chance", _DIAGONAL, "guide")],
    )


def _precision_recall(curves: _Labelled, suffix: str, prevalence: float | None) -> LineChart:
    chance = [(0.0, prevalence), (1.0, prevalence)] if prevalence else []
    return LineChart(
        f"Precision and recall{suffix}",
        "How many alarms are real, as more of the cases are caught. Higher is better.",
        Axis("Cases caught (sensitivity)", _WHOLE, "percent"),
        Axis("Alarms that are real (precision)", _WHOLE, "percent"),
        [*_lines(curves, lambda each: each.precision_recall), Series("Chance", chance, "guide")],
    )


def _calibration(curves: _Labelled, suffix: str) -> LineChart:
    highest = max((max(point) for _, each in curves for point in each.calibration), default=1)
    limits = (0, min(highest * 1.08, 1.01))
    return LineChart(
        f"Calibration{suffix}",
        "Whether a predicted risk can be taken at face value. On the diagonal, it can.",
        Axis("Predicted risk", limits, "percent"),
        Axis("Observed share", limits, "percent"),
        [
            *_lines(curves, lambda each: each.calibration, dots=True),
            Series("Perfect", _DIAGONAL, "guide"),
        ],
    )


def _decision(curves: _Labelled, suffix: str, prevalence: float | None) -> LineChart:
    risks = sorted({risk for _, each in curves for risk, _ in each.net_benefit if risk < 1})
    highest = max(each.prevalence for _, each in curves)
    everyone = (
        [(risk, prevalence - (1 - prevalence) * risk / (1 - risk)) for risk in risks]
        if prevalence
        else []
    )
    return LineChart(
        f"Decision curve{suffix}",
        "Cases caught per patient, less the false alarms weighed by the risk at which you would "
        "act. A model helps where it lies above the grey lines.",
        Axis("Risk at which you would act", (0, max(risks, default=1)), "percent"),
        Axis("Net benefit", (-0.12 * highest, 1.08 * highest)),
        [
            *_lines(curves, lambda each: each.net_benefit),
            Series("Act on everyone", everyone, "guide"),
            Series("Act on no one", [(0, 0), (1, 0)], "guide", 1),
        ],
    )
