"""The best AUC to be had for each cost."""

from collections.abc import Iterator

from featpick.services.report import arms, cells
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.wording import reference_title
from featpick.services.results.document import Results


def blocks(results: Results) -> Iterator[Block]:
    if not (results.frontier and (results.spec.costs or results.spec.panels)):
        return
    yield Text(
        "Features that one order yields, such as a blood gas, are paid for once. Each point is a "
        "list that no cheaper list outscores."
    )
    yield Charts([_frontier_chart(results)], beside=_frontier_table(results))


def _frontier_chart(results: Results) -> LineChart:
    points = sorted((point.cost, point.roc_auc) for point in results.frontier)
    series = [Series("Best for the cost", points, "steps")]
    lead = arms.leading_arm(results)
    for look, reference in enumerate(arms.references_with(results, lead.classifier), 1):
        if auc := arms.metric(reference.metrics).mean:
            series.append(
                Series(reference_title(reference.name), [(reference.cost, auc)], "spot", look)
            )
    if results.recommendation and (auc := arms.metric(lead.metrics).mean):
        series.append(Series("Recommended", [(lead.cost, auc)], "mark"))
    costs = [cost for each in series for cost, _ in each.points]
    limits = (min(costs) * 0.9, max(costs) * 1.1 or 1)
    x = Axis("Cost", limits, "count" if min(costs) >= 1 else "plain")
    return LineChart("AUC against cost", "", x, Axis("AUC"), series)


def _frontier_table(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.amount(point.cost),
            cells.amount(point.measurements),
            cells.amount(point.k),
            cells.score(point.roc_auc),
            f"{point.selector}, {point.classifier}",
        ]
        for point in results.frontier
    ]
    header = ("Cost", "Measurements", "Features", "AUC", "Method")
    return Table("The best list for each cost", header, rows, limit=15)
