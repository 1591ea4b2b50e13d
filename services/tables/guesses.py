"""What the reader guessed about a file, and how to overrule each guess."""

from featpick.services.spec.base import Cell
from featpick.services.spec.lines import as_yaml
from featpick.services.tables.table import Table

_MARKS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


def file_guesses(table: Table) -> list[tuple[str, str]]:
    """Each guess as a sentence, with an example of the spec line that overrules it."""
    read = table.read
    guesses: dict[str, tuple[str, Cell]] = {}
    if others := [name for name in table.sheets if name != read.sheet]:
        guesses["sheet"] = f"The table is on the sheet {read.sheet!r}.", others[0]
    if read.encoding:
        guesses["encoding"] = f"The text is in {read.encoding}.", "cp1250"
    if mark := read.separator:
        message = f"Cells are separated by {_MARKS.get(mark, repr(mark))}."
        guesses["separator"] = message, ";" if mark == "," else ","
    if row := read.header_row:
        guesses["header_row"] = f"Row {row:,} names the columns.", row + 1
    if read.decimal:
        word, other = ("comma", ".") if read.decimal == "," else ("point", ",")
        guesses["decimal"] = (
            f"The decimal mark is a {word}, unless a column shows otherwise.",
            other,
        )
    if read.join_records:
        guesses["join_records"] = "It is a REDCap export, and each record's rows are joined.", False
    return [
        (message, f"read: {{{field}: {as_yaml(instead)}}}")
        for field, (message, instead) in guesses.items()
        if getattr(table.asked, field) is None
    ]
