"""What featpick guessed about a column, and how a spec overrules it."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from featpick.services.columns.columns import Column, Columns
from featpick.services.columns.labels import Labels
from featpick.services.columns.odd_values import codes_line, missing_line
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import Role, set_aside
from featpick.services.columns.sentinels import has_doubtful_minus_one
from featpick.services.columns.timing import DECLARED_LATE, Timings
from featpick.services.columns.vocabulary import RESULT_PATTERNS
from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.spec.lines import spec_line
from featpick.services.tables.numbers import spell_number

GuessKind = Literal[
    "file", "type", "missing_codes", "odd_values", "set_aside", "patients", "timing"
]

_NUMERALS = {"codes": "codes, not as amounts", "ticks": "lists of ticked boxes"}
_NOTATIONS = {
    "checkbox": "a box that is ticked (1) or left blank (0)",
    "clock": "a duration, so that 8:30 is 8.5",
    "clock_to_seconds": "a duration in minutes",
    "weeks_and_days": "weeks and days, in weeks",
}


class Guess(Record):
    """One decision that a person may know better."""

    column: str | None  # null for a guess about the file
    kind: GuessKind
    message: str
    overrule: list[str] = Field([])  # spec lines, each of which decides it another way


def column_guesses(
    columns: Columns, name: str, column: Column, role: Role | None, timings: Timings
) -> list[Guess]:
    """Plain numbers read as numbers, and words read as a category, are no guess."""
    entry = columns.table.entries.get(name)
    if role:
        exclusion = set_aside(name, role, column)
        lines = [exclusion.restore] if exclusion.restore else []
        return [_guess(name, "set_aside", f"{name!r} is set aside. {exclusion.reason}", *lines)]
    guesses = []
    if isinstance(column, Labels):
        if column.numerals:
            message = f"The numbers in {name!r} are read as {_NUMERALS[column.numerals]}."
            guesses.append(_guess(name, "type", message, spec_line("numeric", name)))
        if codes := ", ".join(map(spell_number, column.missing_codes)):
            message = f"In {name!r}, cells that hold {codes} are read as missing."
            lines = [codes_line(name), f"not_missing: [{codes}]"]
            guesses.append(_guess(name, "missing_codes", message, *lines))
    elif isinstance(column, Quantity):
        guesses += _of_quantity(columns, name, column)
    if entry and entry.known == "after":
        message = f"{name!r} is set aside. {DECLARED_LATE}"
        guesses.append(_guess(name, "timing", message, spec_line("trusted", name)))
    elif not (entry and entry.known) and timings.of(name):
        message = f"The name {name!r} suggests that it is known only after the outcome."
        lines = [spec_line("trusted", name), spec_line("exclude", name)]
        guesses.append(_guess(name, "timing", message, *lines))
    return guesses


def patient_guess(name: str, notice: Notice) -> Guess:
    """The guess that the column `name` keeps rows together."""
    return _guess(name, "patients", notice.message, *filter(None, [notice.remedy]))


def _of_quantity(columns: Columns, name: str, column: Quantity) -> Iterator[Guess]:
    feature = column.definition
    how = _NOTATIONS.get(feature.notation) or (feature.unit and f"numbers, in {feature.unit}")
    if how and not columns.declared_type(name):
        yield _guess(name, "type", f"{name!r} is read as {how}.", spec_line("categorical", name))
    if column.low == -1 and has_doubtful_minus_one(column.spread):
        message = f"In {name!r}, -1 is read as a real value, not as a code for 'not recorded'."
        yield _guess(name, "missing_codes", message, missing_line(feature, -1.0))
    for notice in column.warnings():
        kind: GuessKind = "missing_codes" if notice.code == "sentinel" else "odd_values"
        lines = [notice.remedy] if notice.remedy else []
        if notice.code == "sentinel":  # its own remedy spares the number in every column
            lines.insert(0, codes_line(name))
        elif notice.code in ("bounds", "results_in_words"):
            placed = [word for word, _ in feature.words if word not in RESULT_PATTERNS]
            if placed and placed[0] in notice.message:
                lines.append(codes_line(name, [*feature.missing_codes, *placed]))
            lines.append(spec_line("categorical", name))
        yield _guess(name, kind, notice.message, *(lines or [spec_line("exclude", name)]))


def _guess(name: str, kind: GuessKind, message: str, *overrule: str) -> Guess:
    return Guess(column=name, kind=kind, message=message, overrule=list(overrule))
