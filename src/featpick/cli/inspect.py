"""`featpick inspect`: how a table's columns will be read, and a spec to start from."""

import argparse
import shlex
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featpick.services.common.errors import InputError

if TYPE_CHECKING:
    from featpick.services.columns.profile import ColumnProfile, Profile
    from featpick.services.spec.fields import Spec
    from featpick.services.tables.table import Table

_LEVELS_SHOWN = 5
_WIDEST_NAME = 40
_WARNINGS_SHOWN = (
    "suspected_leak",
    "doubtful_timing",
    "repeated_patients",
    "duplicate_rows",
    "follow_up_used",
    "codes_have_times",
    "mixed_units",
    "mostly_without_events",
    "unplaced_events",
)


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "show how a table's columns will be read, and propose a spec"
    parser = commands.add_parser("inspect", help=summary, description=summary)
    parser.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="CSV, Excel, Parquet, SAS, SPSS or Stata"
    )
    parser.add_argument(
        "--target", metavar="COLUMN", help="the outcome; also screens the columns for leaks"
    )
    parser.add_argument(
        "--dictionary",
        type=Path,
        metavar="FILE",
        help="a data dictionary: featpick's own or REDCap's",
    )
    parser.add_argument(
        "--events",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="tables of time-stamped events, or OMOP or MEDS folders, to propose a mapping for",
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--spec", type=Path, help="read the table as this spec says")
    either.add_argument(
        "--out",
        type=Path,
        metavar="SPEC",
        help="write the starter spec to this .yaml or .json file",
    )
    parser.set_defaults(handle=_inspect)


def _inspect(args: argparse.Namespace) -> None:
    from featpick.services.columns.name_matching import Names
    from featpick.services.columns.profile import profile_table
    from featpick.services.dictionaries.datasets import opened
    from featpick.services.events.proposal import mapping_of, proposed

    if args.file and args.file.is_dir():
        _show(_event_lines(args.file))
        return
    given = _spec(args)
    spec, read = opened(given, Path)
    read = cache(read)
    profile = profile_table(read(str(spec.dataset)), spec)
    if spec.target:
        target = Names(column.name for column in profile.columns).require(spec.target, "target")
        given, spec = (each.model_copy(update={"target": target}) for each in (given, spec))
    _show([*_profile_lines(profile), *_guess_lines(profile)])
    if spec.target:
        told = {guess.message for guess in profile.guesses}
        _show([line for line in _outcome_lines(spec, read, profile) if line not in told])
    if not args.spec:
        table = read(str(spec.dataset))
        events = proposed(args.events, table) if args.events else {}
        _show(_starter_lines(profile, given, events, args.out))
        if not (events or spec.target) and args.file and "item" in (mapping_of(table, None) or {}):
            _show(["", *_event_lines(args.file)])


def _event_lines(path: Path) -> list[str]:
    from featpick.cli.starter_spec import as_text
    from featpick.services.events.proposal import proposed

    return [
        "It looks like time-stamped events. Check this, and add it to the spec of a table with a "
        "row for each stay:",
        "",
        *as_text(proposed([path], None)).splitlines(),
    ]


def _spec(args: argparse.Namespace) -> "Spec":
    """The arguments over the spec's file, if any. With no target yet, `target` is empty."""
    from featpick.services.dictionaries.datasets import with_dictionary
    from featpick.services.spec.files import load_spec, spec_fields

    has_target = args.spec and "target" in spec_fields(args.spec)
    spec = load_spec(
        args.spec,
        dataset=args.file and str(args.file),
        target=args.target or (None if has_target else ""),
    )
    if not spec.dataset:
        raise InputError("name the table: featpick inspect FILE.")
    return with_dictionary(spec, args.dictionary) if args.dictionary else spec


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
    yield from ["", *(notice.message for notice in profile.warnings)] if profile.warnings else []


def _guess_lines(profile: "Profile") -> Iterator[str]:
    if profile.guesses:
        yield from ["", "Guesses, each with the spec lines that overrule it:"]
    for guess in profile.guesses:
        yield f"- {guess.message}"
        yield from (f"    {line}" for line in guess.overrule)


def _remark(column: "ColumnProfile") -> str:
    if column.set_aside:
        return f"Set aside. {column.set_aside}"
    shown = [level.name for level in column.levels[:_LEVELS_SHOWN]]
    more = shown and len(shown) < (column.distinct or 0)
    return "; ".join([*shown, "..."] if more else shown)


def _outcome_lines(spec: "Spec", read: Callable[[str], "Table"], profile: "Profile") -> list[str]:
    from featpick.services.cohort.building import load_cohort

    try:
        cohort = load_cohort(spec, read)
    except InputError as error:
        return ["", f"It cannot be run as it is. {error}"]
    warnings = [notice for notice in cohort.warnings if notice.code in _WARNINGS_SHOWN]
    told = {notice.feature for notice in warnings} | {
        guess.column for guess in profile.guesses if guess.kind in ("set_aside", "timing")
    }
    return [
        "",
        cohort.outcome.sentence(spec.target),
        *(f"Left out, {_rows(each.rows)}: {each.reason}." for each in cohort.removed),
        f"There are {len(cohort.names):,} candidate features.",
        *(
            f"{each.feature!r} was set aside. {each.reason} "
            f"To keep it, add `{each.restore}` to the spec."
            for each in cohort.excluded
            if each.restore and each.kind != "requested" and each.feature not in told
        ),
        *(notice.message for notice in warnings),
    ]


def _rows(count: int | None) -> str:
    from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT

    return f"fewer than {SMALLEST_REPORTED_COUNT} rows" if count is None else f"{count:,} rows"


def _starter_lines(
    profile: "Profile", spec: "Spec", events: dict[str, Any], out: Path | None
) -> list[str]:
    """Propose a spec, or save it as `out`."""
    from featpick.cli.starter_spec import starter_fields, starter_yaml, write_starter

    fields = starter_fields(profile, spec, events, out.parent if out else Path())
    if not out:
        return [
            "",
            "A spec to start from (--out saves it):",
            "",
            *starter_yaml(fields).splitlines(),
        ]
    write_starter(out, fields)
    command = shlex.join(["featpick", "run", "--spec", str(out)])
    command += "" if spec.target else " --target COLUMN"
    return ["", f"Wrote a starter spec to {out}. Edit it, and then run: {command}"]
