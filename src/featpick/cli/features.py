"""`featpick features`: save the table that an experiment would start from."""

import argparse
import sys
from pathlib import Path

from featpick.cli.imports import uncollected
from featpick.cli.progress import progress_bar
from featpick.services.common.errors import InputError


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "summarise a spec's events, and save the table with a row for each stay"
    parser = commands.add_parser("features", help=summary, description=summary)
    parser.add_argument("--spec", type=Path, required=True, help="an experiment spec")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        default=Path("features.parquet"),
        help="the Parquet file to write (default: %(default)s)",
    )
    parser.set_defaults(handle=_features)


def _features(args: argparse.Namespace) -> None:
    with uncollected():
        from featpick.services.cohort.feature_table import FeatureTable
        from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
        from featpick.services.dictionaries.datasets import opened
        from featpick.services.scoring.files import replacing
        from featpick.services.spec.files import load_spec

    spec = load_spec(args.spec.absolute())
    if not spec.dataset:
        raise InputError("spec.dataset: name the table to read.")
    if args.out.suffix.casefold() != ".parquet":
        raise InputError("the table is saved as Parquet, so --out must end in .parquet.")
    if any(args.out.resolve().is_relative_to(Path(name).resolve()) for name in spec.datasets()):
        raise InputError("--out would change data that the spec reads; name another place.")
    with progress_bar():
        table = FeatureTable.of(*opened(spec, Path))
    with replacing(args.out) as partial:
        table.save(partial)
    for removal in table.removed:
        rows = f"fewer than {SMALLEST_REPORTED_COUNT}" if removal.rows is None else removal.rows
        print(f"Left out {rows} rows: {removal.reason}.", file=sys.stderr)
    for notice in table.notices:
        print(notice.message, file=sys.stderr)
    columns = len(table.leading) + len(table.sparse)
    print(f"Saved {table.n_rows:,} rows and {columns:,} columns: {args.out}")
