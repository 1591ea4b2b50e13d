"""For a time to an event: each risk group's course, and the check of proportional hazards."""

from collections.abc import Iterator

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.outcomes.survival import SurvivalWords
from featpick.services.report.wording import capitalised, percent
from featpick.services.results.diagnostics import PredictionGroup
from featpick.services.results.document import Results


def blocks(results: Results) -> Iterator[Block]:
    if not results.dataset.follow_up:
        return
    words = SurvivalWords(results)
    method = "cumulative incidence" if words.follow_up.competing else "Kaplan-Meier"
    if results.prediction_groups:
        yield Text(
            "Patients are grouped by the risk that the recommended list gave them, in a model "
            f"that had not seen them. Each line is a group's {method} curve: the further "
            "apart, the more the list tells. Groups with few events are merged.",
            "What happened at each level of risk?",
        )
    for where, groups in lookups.prediction_groups(results):
        yield Charts([_incidence(words, groups, where)], beside=_groups(words, groups, where))
    if results.proportional_hazards:
        yield _hazard_checks(results)


def _incidence(words: SurvivalWords, groups: list[PredictionGroup], where: str) -> LineChart:
    lines = [
        Series(capitalised(group.label), group.incidence or [], look=look)
        for look, group in enumerate(groups)
    ]
    horizon = words.follow_up.horizon
    times, risks = zip(*(point for line in lines for point in line.points), strict=True)
    top = min(1.01, 1.08 * max(risks) or 1)
    return LineChart(
        f"The event over time, by predicted risk{where}",
        "",
        Axis(
            capitalised(words.follow_up.unit or str(words.spec.follow_up)),
            (0, 1.02 * max(*times, horizon)),
        ),
        Axis("Have had the event", (0, top), "percent"),
        [*reversed(lines), Series("Horizon", [(horizon, 0), (horizon, top)], "guide")],
    )


def _groups(words: SurvivalWords, groups: list[PredictionGroup], where: str) -> Table:
    rows: list[list[Cell | str]] = []
    for group in reversed(groups):
        seen = group.observed
        ends = f"{percent(seen.low)} to {percent(seen.high)}" if seen.high else ""
        rows.append(
            [
                capitalised(group.label),
                cells.patients(group.rows),
                Cell(percent(group.predicted), group.predicted, "number"),
                Cell(percent(seen.mean), seen.mean, "number", ends),
            ]
        )
    header = ("Group", "Rows", "Predicted", "Observed")
    return Table(f"Risk by {words.horizon}{where}", header, rows)


def _hazard_checks(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [
            cells.name(check.feature),
            Cell(
                "<0.001" if check.p_value < 0.001 else f"{check.p_value:.3f}",
                check.p_value,
                "number",
            ),
            "Changes over follow-up" if check.changes else "No change shown",
        ]
        for check in sorted(results.proportional_hazards, key=lambda check: check.p_value)
    ]
    return Table(
        "Does each hazard ratio hold throughout follow-up?",
        ("Feature", "p", "Its hazard ratio"),
        rows,
        "The models assume proportional hazards. This is Grambsch and Therneau's test of that, "
        "in a linear Cox model of the list; the verdict allows for the number of features. A "
        "large cohort shows even a slight change, so judge its harm by the calibration.",
    )
