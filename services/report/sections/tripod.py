"""The TRIPOD+AI items: those that the run can answer, and those left to the authors."""

from collections.abc import Iterator

from featpick.services.report import lookups
from featpick.services.report.answer import basis, summary
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.sections import methods, patients
from featpick.services.report.timing import timing_question
from featpick.services.report.wording import counted, listed, percent, with_interval
from featpick.services.results.document import Results

_NOT_PROVIDED = Cell("Not provided", "Not provided", "muted")


def blocks(results: Results) -> Iterator[Block]:
    yield Text(
        "A start on the checklist of Collins and colleagues (BMJ 2024;385:e078378), not a claim of "
        "compliance. Only the study's authors can supply the items marked as not provided."
    )
    rows: list[list[Cell | str]] = [
        [item, topic, answer or _NOT_PROVIDED] for item, topic, answer in _items(results)
    ]
    yield Table("Checklist", ("Item", "Topic", "In this analysis"), rows, limit=len(rows))


def _items(results: Results) -> list[tuple[str, str, str | None]]:
    """Every item's number, its topic, and the answer if the run has one."""
    candidates = counted(results.dataset.features, "candidate")
    size = f"{words_for(results).events_for_each_candidate()} {patients.sample_size(results)}"
    predicted = words_for(results).name()
    no_updating = "No model was updated or recalibrated after it was evaluated."
    return [
        ("1", "Title", f"Authors to add the population to: a prediction model for {predicted}."),
        ("2", "Abstract", f"Authors to write, from: {methods.cohort(results)} {summary(results)}"),
        ("3a, 3b, 3c", "Context, intended use and known inequalities", None),
        ("4", "Objectives", None),
        ("5a, 5b", "Data sources and dates", None),
        ("6a, 6b, 6c", "Setting, eligibility and treatments", None),
        ("7", "Data preparation", methods.preparation(results)),
        ("8a, 8b, 8c", "Outcome: definition, horizon, assessors and blinding", None),
        ("9a", "Candidate predictors", f"{candidates}; what was left out is listed above."),
        ("9b", "How and when predictors were measured", _timing(results)),
        ("9c", "Who assessed subjective predictors", None),
        ("10", "Sample size", size),
        ("11", "Missing data", methods.missing_values(results)),
        ("12a", "Use of the data", methods.validation(results)),
        ("12b", "Handling of predictors", "As under item 7, and each classifier under Methods."),
        ("12c", "Model building", f"{methods.models(results)} The choice is under Methods."),
        ("12d", "Heterogeneity across clusters", _clusters(results)),
        ("12e", "Measures of performance", "Those under Performance, each with its meaning."),
        ("12f", "Model updating", no_updating),
        ("12g", "How predictions were made", "By the fitted models; Provenance has the software."),
        ("13", "Class imbalance", words_for(results).imbalance()),
        ("14", "Fairness", _fairness(results)),
        ("15", "Model output and threshold", words_for(results).threshold_rule()),
        ("16", "Training against evaluation data", _differences(results)),
        ("17", "Ethical approval", None),
        (
            "18a, 18b, 18c, 18d, 18e, 18f",
            "Funding, conflicts, protocol, registration, data and code",
            None,
        ),
        ("19", "Patient and public involvement", None),
        ("20a, 20b, 20c", "Participants", _participants(results)),
        ("21", "Participants and events in each analysis", _numbers(results)),
        ("22", "Final model", _final_model(results)),
        ("23a", "Performance", _performance(results)),
        ("23b", "Performance across clusters", _heterogeneity(results)),
        ("24", "Results of model updating", no_updating),
        ("25", "Interpretation", None),
        ("26", "Limitations", None),
        ("27a", "Poor or missing inputs in use", _inputs_in_use(results)),
        ("27b", "What users must do and know", None),
        ("27c", "Next steps for research", None),
    ]


def _timing(results: Results) -> str | None:
    if results.recommendation and not timing_question(results):
        return "Each recommended feature was declared to precede the outcome. Authors to say how."
    return None


def _clusters(results: Results) -> str:
    if results.sites or results.external_sites:
        return "Each site was scored apart, and the sites pooled by random effects; see Methods."
    return "Not examined."


def _heterogeneity(results: Results) -> str:
    sites = results.sites or results.external_sites
    pooled = sites.pooled.get(results.primary_metric) if sites else None
    if pooled is None:
        return "Not examined."
    return (
        f"Over {pooled.sites:,} sites, the pooled {lookups.primary(results).title} is "
        f"{with_interval(pooled.estimate)}, with I² = {percent(pooled.i_squared)}."
    )


def _fairness(results: Results) -> str | None:
    if not results.subgroups:
        return None
    return f"{methods.groups(results)} Nothing was done to make the subgroups' results equal."


def _differences(results: Results) -> str:
    if results.validation.external:
        return (
            "Patients sets the external data beside this cohort. Authors to describe differences "
            "in setting, eligibility and definitions."
        )
    if results.validation.scheme == "time":
        return "The evaluation rows are later ones of the same table, under the same rules."
    return "Both are rows of the same table, under the same rules."


def _numbers(results: Results) -> str:
    validation = results.validation
    tested = counted(validation.test_rows, "row") if validation.test_rows else "The held-out rows"
    text = "Every row was tested." if validation.scheme == "folds" else f"{tested} were tested."
    if validation.external:
        text += f" So were {counted(validation.external.rows, 'external row')}."
    return f"{words_for(results).counts()} {text}"


def _inputs_in_use(results: Results) -> str | None:
    if results.recommendation is None:
        return None
    return "Prepared as in training, by the rules under items 7 and 11."


def _participants(results: Results) -> str:
    described = " Their characteristics are under Patients." if results.characteristics else ""
    return methods.cohort(results) + described


def _final_model(results: Results) -> str | None:
    chosen = results.recommendation
    if chosen is None:
        return None
    parameters = (
        "It is written out, preparation included, under The model."
        if chosen.equation
        else "A table of points for each feature cannot stand for it; the spec, seed and data "
        "under Provenance fit it again."
    )
    features = listed(chosen.features + chosen.always_include)
    return f"The {chosen.classifier} classifier on {features}. {parameters}"


def _performance(results: Results) -> str:
    assessed = lookups.assessment(results)
    if assessed is None:
        return summary(results)
    subgroups = f", also by {listed(results.spec.subgroups)}" if results.subgroups else ""
    return f"{summary(results)} {basis(results, assessed)} Other measures are above{subgroups}."
