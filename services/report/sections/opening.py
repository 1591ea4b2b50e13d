"""What the first screen shows beside the answer's words."""

from featpick.services.report import arms, cells
from featpick.services.report.blocks import Table
from featpick.services.report.wording import counted, percent
from featpick.services.results.document import Results


def cohort_line(results: Results) -> str:
    dataset = results.dataset
    facts = [counted(dataset.rows, "row")]
    if dataset.patients and dataset.patients != dataset.rows:
        facts.append(counted(dataset.patients, "patient"))
    if dataset.positive and (share := arms.class_shares(results).get(dataset.positive)):
        facts.append(f"{percent(share)} with the outcome")
    facts.append(counted(dataset.features, "candidate feature"))
    return " \N{MIDDLE DOT} ".join(facts)


def scope_line(results: Results) -> str:
    if results.validation.external:
        return "This is an internal validation with one external test."
    return "This is an internal validation: other hospitals may differ."


def scoreboard(results: Results) -> Table:
    models = arms.contenders(results)
    in_all = " in all" if results.spec.always_include else ""
    aucs = cells.ranges([arms.metric(model.metrics) for _, model in models])
    rows = [
        [cells.name(title, detail=counted(model.inputs_required, "feature") + in_all), auc]
        for (title, model), auc in zip(models, aucs, strict=True)
    ]
    note = "AUC says how well patients are told apart: 0.5 is a coin toss, 1 is perfect."
    return Table("AUC against the references", ("List", "AUC and its 95% interval"), rows, note)
