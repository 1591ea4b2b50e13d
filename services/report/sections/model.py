"""The final model as a table of points that anyone can apply."""

from collections.abc import Iterator, Mapping

from featpick.services.report import cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.tables import to_csv
from featpick.services.report.wording import quantity, score
from featpick.services.results import NOT_RECORDED, Equation, Results, Scores, Term


def blocks(results: Results, labels: Mapping[str, str]) -> Iterator[Block]:
    equation = results.recommendation and results.recommendation.equation
    if not equation:
        return
    risk = (
        f"The risk of class {equation.outcomes[0]} is then 1 / (1 + exp(\N{MINUS SIGN}total))."
        if len(equation.outcomes) == 1
        else "Do so for each class; its risk is its exp(total) divided by the sum of them all."
    )
    yield Text(
        "Start from the intercept, and add each feature's points. Between two listed values, "
        f"interpolate; beyond the last, keep its points. {risk} Clipping, imputation and scaling "
        "are already in the points. On the rows that it was fitted to, the table's risks differ "
        f"from the model's by {equation.risk_error * 100:.2f} percentage points on average. It "
        "documents the model, which needs prospective validation before it guides care."
    )
    yield _points(equation, labels)


def _points(equation: Equation, labels: Mapping[str, str]) -> Table:
    """A row for each feature on the page, and for each value in the CSV."""
    terms = [(term.feature, _entries(term)) for term in equation.terms]
    terms.insert(0, ("Intercept", [("", equation.intercept)]))
    several = len(equation.outcomes) > 1
    rows: list[list[Cell | str]] = [
        [cells.feature(feature, labels), *[outcome] * several, _spelled(entries, position)]
        for feature, entries in terms
        for position, outcome in enumerate(equation.outcomes)
    ]
    each = (
        (feature, outcome, value, scores[position])
        for feature, entries in terms
        for position, outcome in enumerate(equation.outcomes)
        for value, scores in entries
    )
    return Table(
        "Points for each feature",
        ["Feature", *["Class"] * several, "Value: points"],
        rows,
        longhand=to_csv(("Feature", "Class", "Value", "Points"), each),
    )


def _entries(term: Term) -> list[tuple[str | float, Scores]]:
    other = [("any other", term.other)] if term.other else []
    return [*term.knots, *term.levels.items(), *other, (NOT_RECORDED, term.not_recorded)]


def _spelled(entries: list[tuple[str | float, Scores]], position: int) -> Cell:
    pairs = [
        (value if isinstance(value, str) else quantity(value), score(scores[position], "+"))
        for value, scores in entries
    ]
    text = "\N{EM SPACE}".join(":\N{NO-BREAK SPACE}".join(filter(None, pair)) for pair in pairs)
    return Cell(text, None, "points")
