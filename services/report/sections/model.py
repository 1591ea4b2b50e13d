"""The final model as a table of points that anyone can apply."""

from collections.abc import Iterator, Mapping

from featpick.services.report import cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.spreadsheets import to_csv
from featpick.services.report.wording import quantity, score
from featpick.services.results.document import Results
from featpick.services.results.model_tables import NOT_RECORDED, Equation, Scores, Term

_MOST_ROWS = 65


def blocks(results: Results, labels: Mapping[str, str]) -> Iterator[Block]:
    equation = results.recommendation and results.recommendation.equation
    if not equation:
        return
    words = words_for(results)
    yield Text(
        "Start from the intercept, and add each feature's points. Between two listed values, "
        f"interpolate; beyond either end, keep its points. {words.from_points(equation)} "
        "Clipping, imputation, scaling and any shrinkage are already in the points. On the rows "
        f"that it was fitted to, the table's {words.table_error(equation)} on average. It "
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
        (feature, name, value, scores[position])
        for feature, entries in terms
        for position, name in enumerate(outcomes)
        for value, scores in entries
    )
    header = [
        "Feature",
        "Class" if equation.scale == "log_odds" else "Event",
        "Values, each above its points",
    ]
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
