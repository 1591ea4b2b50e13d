"""The report's sections. Each yields blocks for what the experiment has, or none at all."""

from featpick.services.report.blocks import Section
from featpick.services.report.sections import (
    cost,
    features,
    glossary,
    how_many,
    left_out,
    methods,
    performance,
    selectors,
    tripod,
)
from featpick.services.results import Results

_SECTIONS = (
    ("how-many", "How many", "How many features are enough?", how_many),
    ("features", "The features", "What does each feature bring?", features),
    ("performance", "Performance", "How well does it predict?", performance),
    ("cost", "Cost", "What does accuracy cost?", cost),
    ("selectors", "Selectors", "Do the selectors agree?", selectors),
    ("left-out", "Left out", "What was left out, and why?", left_out),
    ("methods", "Methods", "Methods", methods),
    ("tripod", "TRIPOD+AI", "TRIPOD+AI reporting items", tripod),
    ("terms", "Terms", "Terms used here", glossary),
)


def sections_of(results: Results) -> list[Section]:
    sections = (
        Section(anchor, name, title, list(module.blocks(results)))
        for anchor, name, title, module in _SECTIONS
    )
    return [section for section in sections if section.blocks]
