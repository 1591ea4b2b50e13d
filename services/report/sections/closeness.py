"""For a continuous outcome: how close the predictions come."""

from collections.abc import Iterator

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.wording import measurement, percent
from featpick.services.results.diagnostics import PredictionGroup
from featpick.services.results.document import Results


def blocks(results: Results) -> Iterator[Block]:
    chosen = results.recommendation
    if not (chosen and results.dataset.values and results.prediction_groups):
        return
    error, coverage = (lookups.metric(chosen.metrics, n).mean for n in ("mae", "interval_coverage"))
    yield Text(
        f"A prediction is off by {measurement(error or 0)} on average, and "
        f"{percent(coverage)} of patients had a value within their 95% prediction interval. "
        "Below, patients are grouped by their prediction, from a model that had not seen them. "
        "On the diagonal, predictions are right on average; the shading is how far one patient "
        "may still lie from theirs.",
        "How close are the predictions?",
    )
    for where, groups in lookups.prediction_groups(results):
        yield Charts([_calibration(groups, where)], beside=_table(groups, where))


def _calibration(groups: list[PredictionGroup], where: str) -> LineChart:
    points = [(group.predicted, group.observed.mean or 0) for group in groups]
    band = [group.interval for group in groups if group.interval]
    diagonal = [(group.predicted, group.predicted) for group in (groups[0], groups[-1])]
    return LineChart(
        f"Calibration{where}",
        "",
        Axis("Predicted"),
        Axis("Observed"),
        [
            Series("Each group's mean", points, "beads", band=band),
            Series("Perfect", diagonal, "guide"),
        ],
    )


def _table(groups: list[PredictionGroup], where: str) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.patients(group.rows),
            *(
                Cell(measurement(v), v, "number")
                for v in (group.predicted, group.observed.mean or 0)
            ),
            Cell(
                " to ".join(map(measurement, group.interval or ())),
                None,
                "number",
                bounds=group.interval,
            ),
        ]
        for group in groups
    ]
    header = ("Rows", "Predicted", "Observed", "Prediction interval")
    return Table(f"Means in each group{where}", header, rows)
