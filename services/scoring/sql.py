"""A saved model as one SELECT that both SQLite and Postgres can run.

Names and levels appear only as quoted identifiers and literals, never in a comment or an alias.
"""

from collections.abc import Sequence

from featpick.services.cohort.sources.codes import CodeSource
from featpick.services.columns.definitions import MAIN, FeatureDefinition
from featpick.services.common.errors import InputError
from featpick.services.common.sql_text import identifier
from featpick.services.models.predictors.points import SumOfPoints
from featpick.services.models.predictors.terms import Polynomial, Steps, SumOfTerms
from featpick.services.scoring import sql_reading
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.outcomes.base import bounded_exp
from featpick.services.scoring.preparation import CategoryRule, NumberRule
from featpick.services.scoring.sql_reading import as_text, is_among, single_spaced

# Both databases would otherwise copy a step's expressions into every later use of its columns.
_COMPUTE_ONCE = "LIMIT 9223372036854775807 OFFSET 0"


def select(model: FinalModel, table: str = "patients", keep: Sequence[str] = ()) -> str:
    """The predictions for each row of `table`, followed by its columns named in `keep`.

    A row with text where a number should be gets NULL. Raises InputError for trees and networks.
    """
    predictor = model.predictor
    if not isinstance(predictor, SumOfTerms | SumOfPoints):
        raise InputError(
            f"A {model.classifier} model cannot be written as SQL; linear, additive and card "
            "models can. Use `featpick predict`."
        )
    kept = {f"k{at}": f"p.{identifier(name)}" for at, name in enumerate(keep)}
    cells = {f"t{at}": _cell(model, each) for at, each in enumerate(model.features.features)}
    steps = [kept | cells]

    def step(columns: dict[str, str], carried: Sequence[str] = ("ok",)) -> None:
        steps.append({name: name for name in (*kept, *carried)} | columns)

    numerals = {
        f"n{at}": sql_reading.numeral_in(each, f"t{at}")
        for at, each in enumerate(model.features.features)
        if each.type == "number" and not each.word
    }
    step(numerals, list(cells))
    step(_read(model), ())
    step(_prepared(model))
    for imputation in model.preparation.imputations:
        guesses = _sums(imputation.regression)
        step({f"g{at}": guess for at, guess in enumerate(guesses)}, _inputs(model))
        filled = {
            f"x{j}": f"CASE WHEN m{j} THEN {_bounded(f'g{at}', rule)} ELSE x{j} END"
            for at, j in enumerate(imputation.features)
            if isinstance(rule := model.preparation.rules[j], NumberRule)
        }
        step(filled, _inputs(model))
    outputs = [f"s{at}" for at in range(len(model.calibration.shifts))]
    step(dict(zip(outputs, _sums(predictor), strict=True)))
    raw = outputs
    if isinstance(predictor, SumOfTerms) and predictor.one_against_rest:
        raw = [
            f"CASE WHEN {s} < -30 THEN {s} ELSE -LN(1 + {bounded_exp(f'-{s}')}) END" for s in raw
        ]
    slope, shifts = model.calibration.slope, model.calibration.shifts
    step({s: f"{slope!r} * {x} + {b!r}" for s, x, b in zip(outputs, raw, shifts, strict=True)})

    predictions = zip(model.target.columns, model.target.sql(outputs), strict=False)
    final = [f"CASE WHEN ok THEN {each} END AS {identifier(name)}" for name, each in predictions]
    final += [f"{alias} AS {identifier(name)}" for alias, name in zip(kept, keep, strict=True)]
    source = ".".join(map(identifier, table.split("."))) + " AS p"
    return f"SELECT\n  {_listed(final)}\nFROM (\n{_chained(steps, source)}\n) AS scored"


def _listed(columns: Sequence[str]) -> str:
    return ",\n  ".join(columns)


def _chained(steps: list[dict[str, str]], source: str) -> str:
    """Each step selects its columns from the one before."""
    queries = []
    for at, step in enumerate(steps):
        columns = [name if name == each else f"{each} AS {name}" for name, each in step.items()]
        queries.append(
            f"featpick_{at} AS (SELECT\n  {_listed(columns)}\nFROM {source} {_COMPUTE_ONCE})"
        )
        source = f"featpick_{at}"
    return "WITH " + ",\n".join(queries) + f"\nSELECT * FROM {source}"


def _cell(model: FinalModel, feature: FeatureDefinition) -> str:
    """A column as text, or else whether the row holds a word or has a code in `codes`."""
    (source,) = (each for each in model.features.sources if each.name == feature.source)
    if isinstance(source, CodeSource):
        own, theirs = (as_text(f"{alias}.{identifier(source.key)}") for alias in "pc")
        listed = is_among(as_text(f"c.{identifier(source.code)}"), [source.code_of(feature)])
        return (
            f"CASE WHEN {own} IN (SELECT {theirs} FROM codes AS c WHERE {listed}) THEN 1 ELSE 0 END"
        )
    if feature.source != MAIN or feature.notation == "date":
        raise InputError(
            f"{feature.name!r} is worked out from dates or events, which the SQL cannot read. Use "
            "`featpick predict`."
        )
    text = as_text(f"p.{identifier(feature.column)}")
    if feature.word:
        return f"CASE WHEN {is_among(single_spaced(text), [feature.word])} THEN 1 ELSE 0 END"
    return single_spaced(text) if feature.type == "category" else text


def _read(model: FinalModel) -> dict[str, str]:
    """`v0`, `v1`, … are NULL for a gap, and `ok` says whether every cell could be read."""
    schema, columns, checks = model.features, {}, []
    for at, (feature, rule) in enumerate(
        zip(schema.features, model.preparation.rules, strict=True)
    ):
        if isinstance(rule, CategoryRule):
            columns[f"v{at}"] = sql_reading.group_of(schema, feature, rule, f"t{at}")
        elif feature.type == "number" and not feature.word:
            columns[f"v{at}"], is_readable = sql_reading.number_of(
                schema, feature, f"t{at}", f"n{at}"
            )
            checks += [] if model.summaries[at].has_text else [is_readable]
        else:  # a code, a word's flag, or a category that is constant
            columns[f"v{at}"] = "0" if feature.type == "category" else f"t{at}"
    return columns | {"ok": "\n    AND ".join(checks) or "1 = 1"}


def _prepared(model: FinalModel) -> dict[str, str]:
    """`x0`, `x1`, … are bounded and filled, and `m0`, `m1`, … say which were gaps."""
    columns = {}
    for at, rule in enumerate(model.preparation.rules):
        value = _bounded(f"v{at}", rule) if isinstance(rule, NumberRule) else f"v{at}"
        columns[f"x{at}"] = f"CAST(COALESCE({value}, {rule.fill!r}) AS DOUBLE PRECISION)"
        columns[f"m{at}"] = f"v{at} IS NULL"
    return columns


def _inputs(model: FinalModel) -> list[str]:
    return ["ok", *(f"{kind}{at}" for at in range(len(model.summaries)) for kind in "xm")]


def _bounded(value: str, rule: NumberRule) -> str:
    low, high = repr(rule.low), repr(rule.high)
    return (
        f"CASE WHEN {value} < {low} THEN {low} WHEN {value} > {high} THEN {high} ELSE {value} END"
    )


def _sums(predictor: SumOfTerms | SumOfPoints) -> list[str]:
    """For each output."""
    if isinstance(predictor, SumOfPoints):
        total = _added(["0", *(_term(term, 0) for term in predictor.terms)])
        return [f"{intercept!r} + {slope!r} * {total}" for intercept, slope in predictor.lines]
    sums = []
    for output, intercept in enumerate(predictor.intercept):
        terms = [_term(term, output) for term in predictor.terms]
        for pair in predictor.products:
            terms.append(f"({_term(pair.first, output)}) * ({_term(pair.second, output)})")
        sums.append(_added([repr(intercept), *terms]))
    return sums


def _added(terms: list[str]) -> str:
    return "CAST(" + "\n    + ".join(terms) + " AS DOUBLE PRECISION)"


def _term(term: Polynomial | Steps, output: int) -> str:
    x = f"x{term.feature}"
    if isinstance(term, Polynomial):
        x = f"({x} - {term.centre!r})" if term.centre else x
        square = f" + {term.square[output]!r} * {x} * {x}" if term.square else ""
        return f"{term.linear[output]!r} * {x}{square}"
    *scores, last = (repr(each[output]) for each in term.scores)
    cases = [f"WHEN m{term.feature} THEN {term.missing[output]!r}"] if term.missing else []
    cases += [f"WHEN {x} < {cut!r} THEN {s}" for cut, s in zip(term.cuts, scores, strict=True)]
    return f"CASE {' '.join(cases)} ELSE {last} END" if cases else last
