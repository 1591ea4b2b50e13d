"""Write the reference pages that come from the code: `python docs/generate.py`.

They are committed, so that they can be read in the repository. A test fails if one is out of date.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from featpick.services.metrics.catalogue import METRICS, OF_OUTCOME
from featpick.services.models.registry import CLASSIFIERS, classifier_for
from featpick.services.report.outcomes.base import OutcomeWords
from featpick.services.report.sections.glossary import TERMS
from featpick.services.report.sections.references import SOURCES
from featpick.services.report.wording import capitalised
from featpick.services.selectors.registry import SELECTORS, selector_for
from featpick.services.spec.fields import Spec
from featpick.services.spec.options import Configured
from featpick.services.spec.sections import Method

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Change the code, and run that again. -->"

# The manual's own terms. The others are those that the report explains.
MANUAL_TERMS = {
    "Arm": "A selector, a classifier and a k: one point on the curves.",
    "Candidate": "A feature that passed the screen and a fold's filters, and so is ranked.",
    "Cohort": "The rows and features that an experiment uses, after the row rules and the screen.",
    "Event": "Of an outcome, what is predicted to happen. In a table of events, one time-stamped "
    "row, such as a lab result.",
    "Experiment": "One run of a spec.",
    "k": "The number of features in a list, besides those of `always_include`.",
    "Measurement": "What is collected and paid for once: a feature, a panel, or all the summaries "
    "of one item.",
    "Project": "One team's datasets, experiments, keys and rankings in the service.",
    "Quoted score": "The score of choosing a list by the recommendation's rule, on patients who "
    "played no part in the choice.",
    "Ranking": "A selector's order of the features. A published ranking is a named, versioned list "
    "that other systems fetch.",
    "Recommendation": "The one arm that an experiment advises, with its features and final model.",
    "Reference": "What the recommendation is compared with: a clinicians' list, an existing score, "
    "or all features. In the service, also the address of data in a configured source.",
    "Screen": "The checks of the whole table that set identifiers, leaks and repeats aside.",
    "Spec": "The YAML or JSON that says what an experiment should do.",
}

LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
TYPES = {"string": "text", "boolean": "true or false", "object": "mapping"}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def takes(schema: Mapping[str, Any]) -> str:
    """A JSON schema's type, in words."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](fields.md#{name.lower()})"
    if choices := schema.get("anyOf"):
        if {choice.get("type") for choice in choices} >= {"string", "boolean", "number"}:
            others = [choice for choice in choices if choice.get("type") == "array"]
            return " or ".join(["value", *map(takes, others)])
        return " or ".join(takes(choice) for choice in choices if choice.get("type") != "null")
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{value}`" for value in values)
    if "items" in schema:
        return f"list of {takes(schema['items'])}"
    entries = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    if entry := next((entry for entry in entries if isinstance(entry, dict)), None):
        return f"mapping to {takes(entry)}"
    # A limit in the millions only guards against overflow.
    limits = [
        f"{sign} {schema[key]:,g}" for key, sign in LIMITS.items() if schema.get(key, 1e6) < 1e6
    ]
    return f"{TYPES.get(schema['type'], schema['type'])} {', '.join(limits)}".strip()


def shown(default: Any) -> str:
    """A default as a spec would hold it; nothing for an empty one or a section."""
    if default in (None, [], {}) or isinstance(default, BaseModel):
        return ""
    if isinstance(default, list):
        default = [item.name if isinstance(item, Method) else item for item in default]
    return "`" + json.dumps(to_jsonable_python(default)).replace('"', "") + "`"


def fields_table(model: type[BaseModel], title: str) -> str:
    schemas = model.model_json_schema()["properties"]
    rows = []
    for attribute, field in model.model_fields.items():
        name = field.alias or attribute
        if not field.description:
            raise ValueError(f"{model.__name__}.{attribute} needs a description")
        default = (
            "Required"
            if field.is_required()
            else shown(field.get_default(call_default_factory=True))
        )
        rows.append([f"`{name}`", takes(schemas[name]), default, field.description])
    return table([title, "Takes", "Default", "Meaning"], rows)


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models within a type, each before those of its own fields."""
    inner = get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        inner = tuple(field.annotation for field in annotation.model_fields.values())
    for part in inner:
        yield from sections_in(part)


def fields_page() -> Iterator[str]:
    yield "# The spec's fields"
    yield "[The spec](spec.md) has an example, and says how the fields work together."
    for section in dict.fromkeys(sections_in(Spec)):
        yield f"## {section.__name__}"
        if section.__doc__:
            yield section.__doc__.splitlines()[0]
        yield fields_table(section, "Field")


def methods() -> dict[str, dict[str, Configured]]:
    return {
        "Selectors": {name: selector_for(Method(name=name)) for name in SELECTORS},
        "Classifiers": {name: classifier_for(Method(name=name)) for name in CLASSIFIERS},
    }


def options_page() -> Iterator[str]:
    yield "# Each method's options"
    yield (
        "Give options beside the name, as in `{name: rfe, step: 1}`. [Selectors](selectors.md) and "
        "[classifiers](classifiers.md) define each method."
    )
    for family, members in methods().items():
        yield f"## {family}"
        for name, method in members.items():
            yield f"### `{name}`"
            kinds = ", ".join(kind for kind in OF_OUTCOME if kind in method.outcomes)
            needs = " Needs the `torch` extra." if method.uses_torch else ""
            yield f"{method.meaning.rstrip('.')}. Outcomes: {kinds}.{needs}"
            if type(method).model_fields:
                yield fields_table(type(method), "Option")


def bibliography_page() -> Iterator[str]:
    yield "# Bibliography"
    yield "A report's Methods section lists those of these that its experiment used."
    of_outcomes = [
        item for words in OutcomeWords.__subclasses__() for item in words.sources.items()
    ]
    yield "## Validation and statistics"
    yield table(["For", "Source"], sorted([*SOURCES.items(), *of_outcomes]))
    for family, members in methods().items():
        yield f"## {family}"
        rows = [
            [f"`{name}`", capitalised(method.title), method.citation]
            for name, method in members.items()
            if method.citation
        ]
        yield table(["Name", "Method", "Source"], rows)


def glossary_page() -> Iterator[str]:
    of_outcomes = {k: v for words in OutcomeWords.__subclasses__() for k, v in words.terms.items()}
    terms = of_outcomes | TERMS | MANUAL_TERMS
    yield "# Glossary"
    yield table(["Term", "Meaning"], sorted(terms.items(), key=lambda item: item[0].lower()))
    yield "## Metrics"
    rows = []
    for name, metric in METRICS.items():
        kinds = ", ".join(kind for kind, own in OF_OUTCOME.items() if metric in own)
        rows.append([f"`{name}`", metric.title, kinds, metric.meaning])
    yield table(["Name", "Title", "Outcomes", "Meaning"], rows)


def pages() -> dict[Path, str]:
    """The text that each generated page should have."""
    blocks = {
        "fields.md": fields_page(),
        "options.md": options_page(),
        "bibliography.md": bibliography_page(),
        "glossary.md": glossary_page(),
    }
    return {FOLDER / name: "\n\n".join([*page, NOTICE]) + "\n" for name, page in blocks.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
