"""A validation as a page, as text for a terminal, and as the files in its folder."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from featpick.services.common.errors import InputError
from featpick.services.metrics.catalogue import METRICS
from featpick.services.report import cells
from featpick.services.report.blocks import Block, Charts, Table, Text, filled_sections
from featpick.services.report.cells import Cell
from featpick.services.report.files import replace_files
from featpick.services.report.lookups import UNDEFINED
from featpick.services.report.sections.curves import calibration_chart, roc_chart
from featpick.services.report.wording import counted, percent, printable, quantity, score
from featpick.services.results.diagnostics import Subgroup
from featpick.services.results.validation import Drift, Validation, VerdictCode
from featpick.services.scoring.recalibration import FEWEST_EVENTS
from featpick.services.scoring.validation import Validated

_HEADLINES: dict[VerdictCode, str] = {
    "check_data": "Check the data first",
    "worse": "The model does worse than it did",
    "miscalibrated": "The model needs recalibrating",
    "inconclusive": "Too few patients to tell",
    "holds": "The model holds",
    "drifted": "The patients have changed",
    "no_drift": "The patients look the same",
}


def write_validation(validated: Validated, folder: Path) -> Path:
    """Write results.json, report.html and any recalibrated.json, and return the report's path."""
    if (folder / "features.csv").exists():
        raise InputError(
            f"{str(folder)!r} holds an experiment, whose results this would replace. Name another "
            "folder."
        )
    results, model = validated.results, validated.recalibrated
    contents = {
        "results.json": results.model_dump_json(indent=1).encode(),
        "report.html": render_validation(results).encode(),
        "recalibrated.json": model.to_json() if model else None,
    }
    replace_files(folder, contents)
    return folder / "report.html"


def validation_text(results: Validation) -> str:
    lines = [results.verdict.message, *(f"- {each.message}" for each in results.warnings)]
    return "\n".join(textwrap.fill(printable(line), 100, subsequent_indent="  ") for line in lines)


def render_validation(results: Validation) -> str:
    from featpick.services.report.html import template  # matplotlib is slow to import

    contents = (
        ("performance", "Performance", "Does it still predict?", _performance(results)),
        ("groups", "Subgroups and sites", "Does it still work for everyone?", _groups(results)),
        ("drift", "Drift", "Have the patients or the data changed?", _drift(results)),
        ("recalibration", "Recalibration", "A recalibrated model", _recalibration(results)),
    )
    return template("validation.html").render(
        title=f"Validation of {results.name or f'the model of {results.target}'}",
        cohort=counted(results.rows, "new row"),
        headline=_HEADLINES[results.verdict.code],
        summary=results.verdict.message,
        doubts=[each.message for each in results.warnings if each.code != "drift"],
        sections=filled_sections(contents),
    )


def _performance(results: Validation) -> Iterator[Block]:
    if not results.metrics:
        return
    rows = [
        [
            cells.name(METRICS[name].title, detail=METRICS[name].meaning),
            cells.estimate(results.published.get(name, UNDEFINED)),
            cells.estimate(now),
        ]
        for name, now in results.metrics.items()
    ]
    note = "With 95% intervals; the new rows' come from resampling patients."
    yield Table("Then and now", ["Measure", "When assessed", "On the new rows"], rows, note)
    is_alone = len(results.curves) == 1
    if curves := [("The model" if is_alone else each.outcome, each) for each in results.curves]:
        yield Charts([calibration_chart(curves), roc_chart(curves)])


def _groups(results: Validation) -> Iterator[Block]:
    primary, title = results.primary_metric, METRICS[results.primary_metric].title
    before = {(each.column, each.level): each.metrics for each in results.published_subgroups}

    def row(each: Subgroup) -> list[Cell | str]:
        then = before.get((each.column, each.level), {}).get(primary, UNDEFINED)
        now = (each.metrics.get(name, UNDEFINED) for name in (primary, "calibration_slope"))
        scores = map(cells.estimate, (then, *now))
        return [each.column, each.level, cells.patients(each.rows), *scores]

    if groups := [*results.subgroups, *(results.sites.sites if results.sites else ())]:
        header = ["Column", "Level", "Rows", f"{title} then", f"{title} now", "Calibration slope"]
        yield Table("By group", header, [*map(row, groups)], cells.WITHHELD_NOTE)


def _drift(results: Validation) -> Iterator[Block]:
    def value(median: float | None) -> Cell:
        return Cell("" if median is None else quantity(median), median, "number")

    def share(given: float | None) -> Cell:
        return cells.WITHHELD if given is None else Cell(percent(given), given, "number")

    rows = [
        [
            cells.feature(each.feature, {}),
            _finding(each),
            cells.score(each.psi),
            *map(value, (each.median_before, each.median)),
            *map(share, (each.missing_before, each.missing, each.out_of_range)),
        ]
        for each in results.drift
    ]
    header = ["Feature", "Finding", "Stability index", "Median then", "Median now"]
    header += ["Missing then", "Missing now", "Out of range or unseen"]
    note = (
        "The population stability index is 0 where the values are distributed as in training; over "
        f"0.1 is a shift, unless chance explains it. {cells.WITHHELD_NOTE}"
    )
    yield Table("Each feature", header, rows, note)
    for removal in results.removed:
        yield Text(f"Left out where {removal.reason}: {cells.patients(removal.rows).text}.")


def _finding(drift: Drift) -> Cell:
    if drift.changed_unit:
        return cells.name("Another unit", marked=True, detail=drift.changed_unit)
    shifts = {"values": drift.values_shifted, "missingness": drift.missingness_shifted}
    moved = " and ".join(name for name, shifted in shifts.items() if shifted)
    return cells.name(f"Shift in {moved}" if moved else "No clear shift", marked=bool(moved))


def _recalibration(results: Validation) -> Iterator[Block]:
    change = results.recalibration
    if not change:
        if results.metrics:
            yield Text(
                f"None was made. It needs {FEWEST_EVENTS} events (or rows of each class), no "
                "changed unit, and a model that still ranks the patients."
            )
        return
    shifts = ", ".join(score(shift, "+") for shift in change.shifts)
    threshold = (
        "" if change.threshold is None else f" Its threshold is {percent(change.threshold)}."
    )
    yield Text(
        f"The recalibrated model multiplies its scores by {score(change.slope)} and adds "
        f"{shifts}, so that its mean prediction is what these rows had.{threshold} It was fitted "
        "to these rows, so only later data can test its calibration."
    )
