"""The report's sections. Each yields blocks for what the experiment has, or none at all."""

from collections.abc import Mapping

from featpick.services.report.blocks import Section, filled_sections
from featpick.services.report.sections import (
    card,
    cost,
    features,
    glossary,
    groups,
    how_many,
    left_out,
    methods,
    model,
    moments,
    patients,
    performance,
    selectors,
    tripod,
)
from featpick.services.results.document import Results


def sections_of(
    results: Results, labels: Mapping[str, str], prior_runs: int | None
) -> list[Section]:
    contents = (
        ("moments", "How early", "How early can we know?", moments.blocks(results)),
        ("how-many", "How many", "How many features are enough?", how_many.blocks(results)),
        (
            "features",
            "The features",
            "What does each feature bring?",
            features.blocks(results, labels),
        ),
        ("card", "Score card", "The score card", card.blocks(results, labels)),
        ("performance", "Performance", "How well does it predict?", performance.blocks(results)),
        ("groups", "Subgroups and sites", "Does it work for everyone?", groups.blocks(results)),
        ("cost", "Cost", "What does accuracy cost?", cost.blocks(results)),
        ("selectors", "Selectors", "Do the selectors agree?", selectors.blocks(results)),
        ("patients", "Patients", "Who was studied?", patients.blocks(results, labels)),
        ("left-out", "Left out", "What was left out, and why?", left_out.blocks(results)),
        ("model", "The model", "The final model", model.blocks(results, labels)),
        ("methods", "Methods", "Methods", methods.blocks(results, prior_runs)),
        ("tripod", "TRIPOD+AI", "TRIPOD+AI reporting items", tripod.blocks(results)),
        ("terms", "Terms", "Terms used here", glossary.blocks(results)),
    )
    return filled_sections(contents)
