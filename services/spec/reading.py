"""The `read` section, which overrules what the reader guesses about a file."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from featpick.services.spec.base import Section

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _guessed(description: str) -> Any:
    return Field(None, description=description, exclude_if=lambda given: given is None)


class Read(Section):
    """How to read one file. What is left out is guessed, and what does not apply is ignored."""

    separator: str | None = _guessed("The character between a text file's cells, or `tab`.")
    header_row: Annotated[int, Field(ge=0, le=10**6)] | None = _guessed(
        "The line or sheet row that names the columns, from 1. With 0 there is none, and the "
        "columns are named `column_1`, `column_2` and so on."
    )
    sheet: Annotated[str, Field(min_length=1, max_length=200)] | None = _guessed(
        "A workbook's sheet, by its name or its number from 1."
    )
    encoding: Annotated[str, Field(max_length=40)] | None = _guessed(
        "The text's encoding, such as `cp1250` or `shift_jis`."
    )
    decimal: Literal[".", ","] | None = _guessed("The decimal mark.")
    date_order: Literal["day_first", "month_first"] | None = _guessed(
        "How to read 03/04/2024, in a column whose other dates do not settle it."
    )
    join_records: bool | None = _guessed(
        "With `false`, a REDCap export keeps its rows instead of getting one for each record."
    )

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        mark = given and _SEPARATOR_NAMES.get(given.casefold(), given)
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '\0\r\n"'):
            raise ValueError("give one ASCII character other than a quote, or `tab`")
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            "a".encode(given)  # also refuses the codecs that are not text's, such as zlib
        except (LookupError, ValueError):
            raise ValueError("it is not an encoding; give one such as cp1250 or utf-8") from None
        return codecs.lookup(given).name


class EveryRow(Read):
    """For a file to score: a row of blank cells is a patient, and must keep its place."""

    wanted: tuple[str, ...] = Field((), exclude=True)  # a file may hold just one of these columns
