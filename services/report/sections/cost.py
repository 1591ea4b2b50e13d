"""The best score to be had for each cost."""

from collections.abc import Iterator

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.sections.how_many import flattery_note, score_axis_label
from featpick.services.report.wording import reference_title
from featpick.services.results.document import Results


def blocks(results: Results) -> Iterator[Block]:
    if not (
        results.frontier and (results.spec.costs or results.spec.panels or results.spec.events)
    ):
        return
    yield Text(
        "Features that one order yields, such as a blood gas, are paid for once. Each point is a "
        "list that no cheaper list outscores."
    )
    yield Charts([_frontier_chart(results)], flattery_note(results), _frontier_table(results))


def _frontier_chart(results: Results) -> LineChart:
    points = sorted((point.cost, point.score) for point in results.frontier)
    series = [Series("Best for the cost", points, "steps")]
    references = lookups.references_with(results, lookups.main_classifier(results))
    for look, reference in enumerate((each for each in references if not each.column), 1):
        if own := lookups.score(results, reference.metrics).mean:
            title = reference_title(results, reference.name)
            series.append(Series(title, [(reference.cost, own)], "spot", look))
    chosen = results.recommendation
    if chosen and (own := lookups.score(results, chosen.metrics).mean):
        series.append(Series(lookups.assessment_title(results), [(chosen.cost, own)], "mark"))
    costs = [cost for each in series for cost, _ in each.points]
    limits = (min(costs) * 0.9, max(costs) * 1.1 or 1)
    x = Axis("Cost", limits, "count" if min(costs) >= 1 else "plain")
    title = f"{lookups.primary(results).title} against cost"
    return LineChart(title, "", x, Axis(score_axis_label(results)), series)


def _frontier_table(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.amount(point.cost),
            cells.amount(point.measurements),
            cells.amount(point.k),
            cells.score(point.score),
            f"{point.selector}, {point.classifier}",
        ]
        for point in results.frontier
    ]
    header = ("Cost", "Measurements", "Features", lookups.primary(results).title, "Method")
    return Table("The best list tried for each cost", header, rows, limit=15)
