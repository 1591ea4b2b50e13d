"""The final model as a table of points that anyone can apply."""

from collections.abc import Iterator, Mapping

from featpick.services.report import cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.outcome import class_in_words
from featpick.services.report.tables import to_csv
from featpick.services.report.wording import quantity, score
from featpick.services.results.document import NOT_RECORDED, Equation, Results, Scores, Term

_MOST_ROWS = 65


def blocks(results: Results, labels: Mapping[str, str]) -> Iterator[Block]:
    equation = results.recommendation and results.recommendation.equation
    if not equation:
        return
    risk = (
        f"The risk of {class_in_words(results, equation.outcomes[0])} is then "
        "1 / (1 + exp(\N{MINUS SIGN}total))."
        if len(equation.outcomes) == 1
        else "Do so for each class; its risk is its exp(total) divided by the sum of them all."
    )
    error = f"{equation.risk_error * 100:.2f}" if equation.risk_error else "less than 0.01"
    yield Text(
        "Start from the intercept, and add each feature's points. Between two listed values, "
        f"interpolate; beyond either end, keep its points. {risk} Clipping, imputation, scaling "
        "and any shrinkage are already in the points. On the rows that it was fitted to, the "
        f"table's risks differ from the model's by {error} percentage points on average. It "
        "documents the model, which needs prospective validation before it guides care."
    )
    yield _points(equation, labels)


def _points(equation: Equation, labels: Mapping[str, str]) -> Table:
    """A row for each feature on the page, and for each value in the CSV."""
    terms = [(term.feature, _entries(term)) for term in equation.terms]
    terms.insert(0, ("Intercept", [("", equation.intercept)]))
    outcomes = equation.outcomes
    rows: list[list[Cell | str]] = []
    for feature, entries in terms:
        by_outcome = [(name, _stacked(entries, position)) for position, name in enumerate(outcomes)]
        rows += cells.under(cells.feature(feature, labels), by_outcome)
    each = (
        (feature, outcome, value, scores[position])
        for feature, entries in terms
        for position, outcome in enumerate(outcomes)
        for value, scores in entries
    )
    header = ["Feature", "Class", "Values, each above its points"]
    columns = (0, 1, 2) if len(outcomes) > 1 else (0, 2)
    return Table(
        "Points for each feature",
        [header[column] for column in columns],
        [[row[column] for column in columns] for row in rows],
        limit=len(outcomes) * max(_MOST_ROWS // len(outcomes), 2),
        longhand=to_csv(("Feature", "Class", "Value", "Points"), each),
    )


def _entries(term: Term) -> list[tuple[str | float, Scores]]:
    entries: list[tuple[str | float, Scores]] = [*term.knots, *term.levels.items()]
    if term.other:
        entries.append(("any other" if entries else "any value", term.other))
    if term.not_recorded:
        entries.append((NOT_RECORDED, term.not_recorded))
    return entries


def _stacked(entries: list[tuple[str | float, Scores]], position: int) -> Cell:
    stacks = [
        (value if isinstance(value, str) else quantity(value), score(scores[position], "+"))
        for value, scores in entries
    ]
    return Cell("", None, "points", stacks=stacks)
