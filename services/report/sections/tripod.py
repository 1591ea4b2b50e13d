"""The TRIPOD+AI items: those that the run can answer, and those left to the authors."""

from collections.abc import Iterator

from featpick.services.report import arms
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.sections import methods
from featpick.services.report.wording import counted, listed, with_interval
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
    yield Table("Checklist", ("Item", "Topic", "In this analysis"), rows)


def _items(results: Results) -> list[tuple[str, str, str | None]]:
    dataset = results.dataset
    candidates = f"{counted(dataset.features, 'candidate')}; what was left out is listed above."
    return [
        ("3, 4", "Purpose and intended use", None),
        ("5, 6", "Data source, dates and eligibility", None),
        ("7, 11", "Preparation and missing data", methods.preparation(results)),
        ("8", "Outcome definition and horizon", None),
        ("9a", "Candidate predictors", candidates),
        ("9b", "When predictors were measured", None),
        ("10", "Sample size", _sample_size(results)),
        ("12", "Analysis", methods.validation(results)),
        ("13", "Class imbalance", methods.imbalance(results)),
        ("14", "Fairness", None),
        ("15", "Model output and threshold", methods.threshold(results)),
        ("17 to 19", "Ethics, funding, protocol, sharing, patient involvement", None),
        ("20, 21", "Participants and events", _participants(results)),
        ("22", "Final model", _final_model(results)),
        ("23", "Performance", _performance(results)),
        ("25, 26", "Interpretation and limitations", None),
        (
            "27a",
            "Missing inputs in use",
            "Filled in as in training, by the rule under items 7, 11.",
        ),
    ]


def _sample_size(results: Results) -> str:
    dataset = results.dataset
    counts = [rows for rows in dataset.classes.values() if rows is not None]
    if len(counts) < len(dataset.classes):
        return f"{counted(dataset.rows, 'row')}; the rarest class is too small to report."
    return (
        f"{counted(dataset.rows, 'row')}, {min(counts):,} of them in the rarest class: "
        f"{min(counts) / dataset.features:,.1f} for each candidate feature."
    )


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
    auc = with_interval(arms.metric(arms.leading_arm(results).metrics))
    subgroups = f", also by {listed(results.spec.subgroups)}" if results.subgroups else ""
    return f"AUC {auc}. Other measures are given above{subgroups}."
