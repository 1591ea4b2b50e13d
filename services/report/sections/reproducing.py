"""The tables from which a run can be repeated: each method's options, and the provenance."""

from featpick.services.report import cells
from featpick.services.report.blocks import Table
from featpick.services.report.cells import Cell
from featpick.services.results.document import Results

_PRIOR_RUNS = "The intervals do not allow for choosing among runs"


def settings_table(results: Results) -> Table:
    rows: list[list[Cell | str]] = []
    as_given = [*results.spec.selectors, *results.spec.classifiers]
    for method, given in zip(results.methods, as_given, strict=True):
        stated = {k: v for k, v in (given.model_extra or {}).items() if v is not None}
        options = "; ".join(f"{name}: {_spelled(value)}" for name, value in stated.items())
        is_selector = method.role == "selector"
        score = f"Score: {results.selectors[method.label].score_type}" if is_selector else ""
        meaning = Cell(method.meaning, method.meaning, "wide", score)
        rows.append([method.label, method.role.title(), meaning, Cell(options, options, "muted")])
    return Table("Selectors and classifiers", ("Name", "Role", "What it is", "Options"), rows)


def _spelled(option: object) -> str:
    if isinstance(option, dict):
        return str(option.get("label") or option.get("name") or option)
    if isinstance(option, list | tuple):
        return ", ".join(map(_spelled, option))
    return str(option)


def provenance_table(results: Results, prior_runs: int | None) -> Table:
    stamps = {"Data, SHA-256": results.dataset.sha256}
    if results.validation.external:
        stamps["External data, SHA-256"] = results.validation.external.sha256
    stamps |= {
        "Spec, SHA-256": results.provenance.spec_sha256,
        "Seed": str(results.spec.seed),
        "Device": results.provenance.device or "not recorded",
        "Software": ", ".join(" ".join(pair) for pair in results.provenance.software.items()),
    }
    rows: list[list[Cell | str]] = [[k, Cell(v, v, "code")] for k, v in stamps.items()]
    prior = "Not counted outside the service" if prior_runs is None else f"{prior_runs:,}"
    rows.append([cells.name("Earlier runs on this data", detail=_PRIOR_RUNS), prior])
    note = "results.json holds the whole spec; running it on the same data gives the same numbers."
    return Table("Provenance", ("Item", "Value"), rows, note)
