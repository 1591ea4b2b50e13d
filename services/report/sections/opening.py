"""What the first screen shows beside the answer's words."""

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Table
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import counted
from featpick.services.results.document import Results
from featpick.services.results.lists import Performance, Reference
from featpick.services.results.recommendation import Assessment


def cohort_line(results: Results) -> str:
    dataset = results.dataset
    facts = [counted(dataset.rows, "row")]
    if dataset.patients and dataset.patients != dataset.rows:
        facts.append(counted(dataset.patients, "patient"))
    facts += [words_for(results).frequency(), counted(dataset.features, "candidate feature")]
    return " \N{MIDDLE DOT} ".join(filter(None, facts))


def scope_line(results: Results) -> str:
    if results.validation.external:
        return "This is an internal validation with one external test."
    return "This is an internal validation: other hospitals may differ."


def scoreboard(results: Results) -> Table:
    models, metric = lookups.contenders(results), lookups.primary(results)
    scores = cells.ranges([lookups.score(results, model.metrics) for _, model in models])
    header = ["List", f"{metric.title} and its 95% interval"]
    rows: list[list[Cell | str]] = [
        [cells.name(title, detail=_inputs(results, model)), score]
        for (title, model), score in zip(models, scores, strict=True)
    ]
    if results.validation.external:
        header.append("External")
        for row, (_, model) in zip(rows, models, strict=True):
            row.append(cells.estimate(lookups.score(results, model.external)))
    note = f"{metric.title}: {metric.meaning[:1].lower()}{metric.meaning[1:]}."
    return Table(f"{metric.title} against the references", header, rows, note)


def _inputs(results: Results, model: Assessment | Reference) -> str:
    if isinstance(model, Reference) and model.column:
        return "as it stands" + (f", on {counted(model.rows, 'row')}" if model.rows else "")
    if isinstance(model, Performance):
        in_all = " in all" if results.spec.always_include else ""
        return counted(model.inputs_required, "feature") + in_all
    return ""
