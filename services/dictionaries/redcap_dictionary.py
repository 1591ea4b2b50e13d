"""Turn a REDCap data dictionary into featpick's entries."""

import html
import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from featpick.services.common.errors import InputError
from featpick.services.common.records import Record
from featpick.services.spec.dictionary import Dictionary, Entry
from featpick.services.tables.numbers import parse_number
from featpick.services.tables.spelling import tidy

# How each heading starts, in the downloaded file and in the API's.
_HEADINGS = {
    "name": r"variable\W+field name|field_name",
    "form": r"form.name",
    "kind": r"field.type",
    "label": r"field.label",
    "choices": r"(select_)?choices",
    "note": r"field.note",
    "validation": r"text.validation.type",
    "identifier": r"identifier",
}
_PERSONAL = re.compile(r"email|phone|zipcode|postalcode|ssn|.*mrn")
_LONGEST_LABEL = 2000


class _Field(Record):
    """One row of the data dictionary."""

    name: str = ""
    form: str = ""
    kind: str = ""
    label: str = ""
    choices: str = ""
    note: str = ""
    validation: str = ""
    identifier: str = ""

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> Self:
        return cls(
            **{
                part: str(cell).strip()
                for heading, cell in row.items()
                for part, start in _HEADINGS.items()
                if cell is not None and re.match(start, str(heading), re.I)
            }
        )


def from_redcap(rows: Iterable[Mapping[Any, Any]]) -> Dictionary:
    """An entry for each column that an export can have. `rows` are by the dictionary's headings."""
    fields = [field for field in map(_Field.of, rows) if field.name and field.kind]
    if not fields:
        raise InputError(
            "the dictionary is a table, but not REDCap's: it lacks `Variable / Field Name` or "
            "`Field Type`. Write featpick's own in YAML or JSON."
        )
    entries = {f"{field.form}_complete": Entry(type="bookkeeping") for field in fields}
    for field in fields[1:]:
        if field.kind == "checkbox":
            entries |= _boxes(field)
        elif field.kind != "descriptive":
            entries[field.name] = _entry(field)
    return {fields[0].name: Entry(label=_plain(fields[0].label), identifier="record"), **entries}


def _entry(field: _Field) -> Entry:
    given: dict[str, Any] = {"label": _plain(field.label)}
    if field.kind in ("radio", "dropdown"):
        levels = _choices(field)
        is_scale = all(
            _number(label) == _number(code) is not None for code, label in levels.items()
        )
        given |= {"type": "numeric"} if is_scale else {"type": "categorical", "levels": levels}
    elif field.kind in ("calc", "slider") or field.validation.startswith(("integer", "number")):
        is_unit = re.fullmatch(r"[^\s\d.]\S{0,11}", field.note)  # where units are usually put
        given |= {"type": "numeric", "unit": field.note if is_unit else None}
    elif field.validation.startswith("date"):
        given["type"] = "date"
    elif field.kind in ("notes", "file"):
        given["type"] = "text"
    elif field.kind == "sql":
        given["type"] = "categorical"
    if field.identifier.casefold() in ("y", "yes") or _PERSONAL.match(field.validation):
        given["identifier"] = "personal"
    return Entry(**given)


def _boxes(field: _Field) -> Dictionary:
    """Each choice is exported as a column of its own."""
    return {
        f"{field.name}___{re.sub(r'[^0-9a-z_]', '_', code.casefold())}": Entry(
            label=_plain(f"{field.label}: {choice}"), type="numeric"
        )
        for code, choice in _choices(field).items()
    }


def _choices(field: _Field) -> dict[str, str]:
    """They are written like `1, Male | 2, Female`."""
    pairs = (choice.partition(",") for choice in re.split(r"[|\n]", field.choices))
    return {code: _plain(label) or code for given, _, label in pairs if (code := _plain(given))}


def _number(text: str) -> float | None:
    number = parse_number(text, ".")
    return number.value if number and not number.unit and not number.bound else None


def _plain(text: str) -> str | None:
    """Without the HTML that a label may hold."""
    return tidy(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text)))[:_LONGEST_LABEL] or None
