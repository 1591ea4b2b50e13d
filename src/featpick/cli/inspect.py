"""`featpick inspect`: how a table's columns will be read, and a spec to start from."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featpick.services.common.errors import InputError

if TYPE_CHECKING:
    from featpick.services.columns.profile import ColumnProfile, Profile
    from featpick.services.tables.table import Table

_LEVELS_SHOWN = 5
_WIDEST_NAME = 40
_ADVICE = """\
# Leave out whatever is not yet known when the prediction would be made:
# exclude: [COLUMN, COLUMN]
# Add the clinicians' list, to learn whether fewer features beat it:
# reference_sets:
#   bedside: [COLUMN, COLUMN]
"""


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "show how a table's columns will be read, and propose a spec"
    parser = commands.add_parser("inspect", help=summary, description=summary)
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="CSV, Excel, Parquet, SAS, SPSS or Stata"
    )
    parser.add_argument(
        "--target", metavar="COLUMN", help="the outcome; also screens the columns for leaks"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="SPEC",
        help="write the starter spec to this .yaml or .json file",
    )
    parser.set_defaults(handle=_inspect)


def _inspect(args: argparse.Namespace) -> None:
    from featpick.services.columns.name_matching import Names
    from featpick.services.columns.profile import profile_table
    from featpick.services.tables.reading import read_table

    table = read_table(args.file)
    target = args.target and Names(table.names).require(args.target, "target")
    profile = profile_table(table)
    _show(_profile_lines(profile))
    if target:
        _show(_outcome_lines(table, target))
    fields = _starter(profile, target, args.file, args.out.parent if args.out else Path())
    if args.out:
        _write(args.out, fields)
        command = shlex.join(["featpick", "run", "--spec", str(args.out)])
        command += "" if target else " --target COLUMN"
        _show(["", f"Wrote a starter spec to {args.out}. Edit it, and then run: {command}"])
    else:
        _show(["", "A spec to start from (--out saves it):", "", *_as_yaml(fields).splitlines()])


def _show(lines: Iterator[str] | list[str]) -> None:
    """A name in a file must not be able to steer the terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(_inert(line).rstrip().encode(encoding, "backslashreplace").decode(encoding))


def _inert(text: str) -> str:
    return "".join(mark if mark.isprintable() else repr(mark)[1:-1] for mark in text)


def _profile_lines(profile: "Profile") -> Iterator[str]:
    from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT

    yield f"{profile.rows:,} rows, {len(profile.columns):,} columns"
    yield ""
    names = [_inert(column.name) for column in profile.columns]
    width = min(_WIDEST_NAME, max(map(len, ["Column", *names])))
    layout = f"{{:<{width}}}  {{:<11}}  {{:>7}}  {{:>8}}  {{}}".format
    yield layout("Column", "Type", "Missing", "Distinct", "")
    for name, column in zip(names, profile.columns, strict=True):
        missing = "*" if column.missing is None else f"{column.missing / profile.rows:.1%}"
        distinct = "" if column.distinct is None else f"{column.distinct:,}"
        yield layout(name, column.type, missing, distinct, _remark(column))
    if any(column.missing is None for column in profile.columns):
        yield f"* Fewer than {SMALLEST_REPORTED_COUNT} rows lack a value, or so few have one."
    notes = [notice.message for notice in profile.warnings]
    notes += [note for column in profile.columns for note in column.notes]
    yield from ["", *notes] if notes else []


def _remark(column: "ColumnProfile") -> str:
    if column.set_aside:
        return f"Set aside. {column.set_aside}"
    shown = [level.name for level in column.levels[:_LEVELS_SHOWN]]
    more = shown and len(shown) < (column.distinct or 0)
    return "; ".join([*shown, "..."] if more else shown)


def _outcome_lines(table: "Table", target: str) -> list[str]:
    from featpick.services.cohort.building import load_cohort
    from featpick.services.spec.fields import Spec

    try:
        cohort = load_cohort(Spec(target=target), lambda _: table)
    except InputError as error:
        return ["", f"It cannot be run as it is. {error}"]
    classes = [
        f"{name} ({(cohort.classes.labels == label).sum():,})"
        for label, name in enumerate(cohort.classes.names)
    ]
    positive = f"; the positive one is {cohort.classes.names[1]}" if len(classes) == 2 else ""
    return [
        "",
        f"The classes of {target} are {', '.join(classes)}{positive}.",
        *(f"Left out: {removal.reason}." for removal in cohort.removed),
        f"There are {len(cohort.names):,} candidate features.",
        *(
            f"{each.feature!r} was set aside. {each.reason}"
            for each in cohort.excluded
            if each.kind == "correlated"
        ),
        *(
            notice.message
            for notice in cohort.warnings
            if notice.code
            in ("suspected_leak", "few_events", "repeated_patients", "duplicate_rows")
        ),
    ]


def _starter(profile: "Profile", target: str | None, file: Path, folder: Path) -> dict[str, Any]:
    from featpick.services.cohort.panels import propose_panels

    usable = [each.name for each in profile.columns if not each.set_aside and each.name != target]
    panels = {
        title: {"features": names, "cost": 1} for title, names in propose_panels(usable).items()
    }
    dataset = os.path.relpath(file.resolve(), folder.resolve())
    fields = {"dataset": dataset, "target": target, "panels": panels}
    return {name: value for name, value in fields.items() if value}


def _as_yaml(fields: dict[str, Any]) -> str:
    import yaml

    inline_lists = None if "panels" in fields else False
    listed = yaml.safe_dump(
        fields, sort_keys=False, allow_unicode=True, default_flow_style=inline_lists
    )
    return ("" if "target" in fields else "# target: COLUMN\n") + listed + _ADVICE


def _write(path: Path, fields: dict[str, Any]) -> None:
    is_json = path.suffix.casefold() == ".json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps(fields, indent=2) + "\n" if is_json else _as_yaml(fields))
    except OSError as error:
        raise InputError(f"cannot write the spec {str(path)!r}: {error.strerror}.") from None
