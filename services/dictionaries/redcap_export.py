"""Recognise a REDCap export, raw or with labels, and undo its conventions within each column."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from featpick.services.numerics.arrays import Bools
from featpick.services.spec.dictionary import Dictionary, Entry
from featpick.services.tables.arrow import Cells, from_numpy, matching, spellings, without
from featpick.services.tables.spelling import fold, says_not_recorded
from featpick.services.tables.table import FORM_STATUS_LABEL, Table

EVENT = ("redcap_event_name", "Event Name")
INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
_SITE = ("redcap_data_access_group", "Data Access Group")
_SURVEY = re.compile(r"redcap_survey_identifier|Survey (Identifier|Timestamp)( \(\d+\))?")
_BOX = re.compile(r"(?P<field>.{1,500}?)(___(?P<code>\w+)| \(choice=(?P<choice>.*)\))", re.S)

# REDCap's standard codes for missing data. Among words, the last few may well be answers.
_NEVER_ANSWERS = "UNK|NASK|ASKU|NAVU"
_CODES = _NEVER_ANSWERS + "|NI|NA|NAV|INV|MSK|NP|QS|QI|TRC|UNC|DER|PINF|NINF|OTH"
_LABELLED_CODE = (
    rf"^(No information|Invalid|Unknown|Not |Asked|Temporarily|Masked).* ?\(({_CODES})\)$"
)
_ODD_CODE = re.compile(rf"___(_\d+|([5-9])\2+|9+[5-8]|{_CODES})$", re.I)
_BLANK = r"^\s*(NA|NaN)?\s*$"


def is_export(table: Table) -> bool:
    names = table.names
    if {EVENT[0], INSTRUMENT[0], INSTANCE[0], _SITE[0], FORM_STATUS_LABEL} & set(names):
        return True
    if names[0] == "Record ID" and {EVENT[1], INSTRUMENT[1]} & set(names):
        return True
    has_boxes = any("___" in name for name in names)
    suspects = names if has_boxes or names[0] == "record_id" else names[-1:]
    return any(_is_status(table, name) for name in suspects)


def cleaned(table: Table, declared: Mapping[str, Entry]) -> Table:
    """The export with missing codes blank, checkboxes as flags, and its bookkeeping declared."""
    columns = {
        name: _without_codes(cells, declared.get(name, Entry()))
        for name, cells in table.columns.items()
    }
    entries = _bookkeeping(table)
    for names in _forms(table):
        _clean_boxes(names, columns, entries, declared)
    return replace(table, columns=columns, entries={**entries, **table.entries})


def recorded(cells: Cells) -> Bools:
    texts, rows = spellings(cells)
    return np.append(~matching(texts, _BLANK), False)[rows]


def _is_status(table: Table, name: str) -> bool:
    """Whether the column says if a form is incomplete (0), unverified (1) or complete (2)."""
    if not name.endswith("_complete"):
        return name.startswith(FORM_STATUS_LABEL)
    texts = spellings(table.columns[name])[0]
    held = set(texts.filter(from_numpy(~matching(texts, _BLANK))).to_pylist())
    if held <= {"Incomplete", "Unverified", "Complete"}:
        return True
    held = {text.removesuffix(".0") for text in held}
    return held <= {"0", "1", "2"} and ("2" in held or "1" not in held)


def _bookkeeping(table: Table) -> Dictionary:
    statuses = {name for name in table.names if _is_status(table, name)}
    stamps = {name.removesuffix("complete") + "timestamp" for name in statuses}
    own = {*EVENT, *INSTRUMENT, *INSTANCE, *statuses, *stamps}
    return {
        name: Entry(identifier="site") if name in _SITE else Entry(type="bookkeeping")
        for name in table.names
        if name in own or name in _SITE or _SURVEY.fullmatch(name)
    }


def _without_codes(cells: Cells, entry: Entry) -> Cells:
    """A column whose dictionary entry lists its own missing codes keeps the rest."""
    texts, rows = spellings(cells)
    is_code = matching(texts, rf"^({_CODES})$|{_LABELLED_CODE}")
    if entry.missing is not None or not is_code.any():
        return cells
    if entry.levels:
        is_code &= [text not in entry.levels for text in texts.to_pylist()]
    elif matching(texts, r"^\D*\pL\D*$")[~is_code].any():
        is_code = matching(texts, rf"^({_NEVER_ANSWERS})$|{_LABELLED_CODE}")
    return without(cells, np.append(is_code, False)[rows])


def _forms(table: Table) -> Iterator[list[str]]:
    """The columns of each form, whose status comes last. The record's identifier is in none."""
    form = []
    for name in table.names[1:]:
        form.append(name)
        if _is_status(table, name):
            yield form
            form = []
    yield form


def _clean_boxes(
    form: list[str], columns: dict[str, Cells], entries: Dictionary, declared: Mapping[str, Entry]
) -> None:
    """REDCap writes a box as unticked even where its question was never answered."""
    ticks = {
        name: _holds(columns[name], "^(1|1.0|Checked|true)$")
        for name in form
        if _BOX.fullmatch(name)
        and matching(
            spellings(columns[name])[0], r"^([01](\.0)?|(Unc|C)hecked|NA|true|false|)$"
        ).all()
    }
    if not ticks:
        return
    answered = np.any(list(ticks.values()), axis=0)
    others = (recorded(columns[name]) for name in form if name not in ticks and name not in entries)
    # The fields that are filled whenever a box is ticked show whether the form was ever opened.
    usual = [filled for filled in others if np.sum(filled & answered) > 0.9 * answered.sum()]
    unopened = ~np.any([answered, *usual], axis=0) if usual else np.zeros_like(answered)
    if form[-1] in entries:
        unopened &= ~_holds(columns[form[-1]], r"^(2|2\.0|Complete)$")
    questions = defaultdict(list)
    for found in filter(None, map(_BOX.fullmatch, ticks)):
        questions[found["field"]].append(found)
    for boxes in questions.values():
        is_beside_another = np.sum([ticks[box[0]] for box in boxes], axis=0) > 1
        choices = {box[0]: _choice(box, declared.get(box[0], Entry())) for box in boxes}
        coded = [
            box[0]
            for box in boxes
            if _is_standard_code(box)
            or (_is_own_code(box, choices) and not np.any(ticks[box[0]] & is_beside_another))
        ]
        unknown = np.any([unopened, *(ticks[name] for name in coded)], axis=0)
        for name in (box[0] for box in boxes):
            flags = from_numpy(ticks[name].astype(np.int8))
            columns[name] = without(flags, unknown | ~recorded(columns[name]))
            entries[name] = Entry(type="bookkeeping" if name in coded else "numeric")


def _choice(box: re.Match[str], entry: Entry) -> str:
    """The box's label, if the export or the dictionary has it, without a closing code."""
    label = box["choice"] or (entry.label or "").rpartition(": ")[2]
    return re.sub(r" ?\([-\w]+\)$", "", fold(label))


def _is_own_code(box: re.Match[str], choices: Mapping[str, str]) -> bool:
    """Whether the box may be a project's own missing code. `choices` are its field's labels.

    The code -99 is exported as `field____99`. A plain 99 is as often "none of these", so it counts
    only if the dictionary lists every ordinary choice but not it.
    """
    if choices[box[0]]:
        return says_not_recorded(choices[box[0]])
    ordinary = [label for name, label in choices.items() if not _ODD_CODE.search(name)]
    is_unlisted = bool(ordinary and all(ordinary) and _ODD_CODE.search(box[0]))
    return is_unlisted or bool(re.fullmatch(r"_\d+", box["code"] or ""))


def _is_standard_code(box: re.Match[str]) -> bool:
    return bool(
        re.fullmatch(_NEVER_ANSWERS + "|NI", (box["code"] or "").upper())
        or re.match(_LABELLED_CODE, box["choice"] or "")
    )


def _holds(cells: Cells, pattern: str) -> Bools:
    texts, rows = spellings(cells)
    return np.append(matching(texts, pattern), False)[rows]
