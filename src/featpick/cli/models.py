"""`featpick predict`, `export` and `validate`: use the model that a run saved."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from featpick.cli.imports import uncollected
from featpick.cli.progress import progress_bar
from featpick.services.common.errors import InputError

if TYPE_CHECKING:
    from featpick.services.scoring.final_model import FinalModel
    from featpick.services.tables.table import Table


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    predict = commands.add_parser("predict", help="score each row of a file with a saved model")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a run's model.json")
    predict.add_argument("file", type=Path, metavar="FILE", help="a table with the model's columns")
    predict.add_argument("--codes", type=Path, metavar="FILE", help="the table of codes, if used")
    predict.add_argument(
        "--out",
        type=Path,
        metavar="CSV",
        default=Path("predictions.csv"),
        help="where the predictions go (default: %(default)s)",
    )
    predict.add_argument(
        "--contributions", action="store_true", help="add each feature's share of the score"
    )
    predict.add_argument(
        "--keep", nargs="+", default=[], metavar="COLUMN", help="also write these, such as an ID"
    )
    predict.set_defaults(handle=_predict)

    export = commands.add_parser("export", help="print a saved model as SQL")
    export.add_argument("model", type=Path, metavar="MODEL", help="a run's model.json")
    export.add_argument(
        "--sql", action="store_true", required=True, help="one SELECT, for SQLite or Postgres"
    )
    export.add_argument("--table", default="patients", help="what it reads (default: %(default)s)")
    export.add_argument(
        "--keep", nargs="+", default=[], metavar="COLUMN", help="also return these, such as an ID"
    )
    export.set_defaults(handle=_export)

    validate = commands.add_parser("validate", help="check a saved model on new data")
    validate.add_argument("model", type=Path, metavar="MODEL", help="a run's model.json")
    validate.add_argument(
        "file", type=Path, metavar="FILE", help="the model's columns and, if known, the outcome"
    )
    validate.add_argument("--codes", type=Path, metavar="FILE", help="the table of codes, if used")
    validate.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        default=Path("featpick-validation"),
        help="where the results, the report and a recalibrated model go (default: %(default)s)",
    )
    validate.set_defaults(handle=_validate)
    for parser in (predict, validate):
        parser.add_argument(
            "--read",
            nargs="+",
            default=[],
            metavar="KEY=VALUE",
            help="overrule the reader for FILE, as in sheet=Data header_row=3",
        )
        parser.add_argument(
            "--events",
            nargs="+",
            action="extend",
            default=[],
            metavar="[NAME=]FILE",
            help="the raw tables of events, if used: by name, or in the spec's order",
        )


def _predict(args: argparse.Namespace) -> None:
    with uncollected():
        from featpick.services.columns.definitions import MAIN
        from featpick.services.columns.name_matching import with_columns_named
        from featpick.services.report.spreadsheets import columns_to_csv
        from featpick.services.scoring.files import replacing
        from featpick.services.scoring.final_model import FinalModel
        from featpick.services.scoring.predicting import Scored

    events = (Path(each.rpartition("=")[2]) for each in args.events)
    if args.out.resolve() in [
        path.resolve() for path in (args.model, args.file, args.codes, *events) if path
    ]:
        raise InputError("--out would overwrite a file that is being read; name another.")
    model = FinalModel.load(args.model)
    with progress_bar():
        tables = _tables(args, model)
        scored = Scored.of(model, tables)
    columns = {name: own.tolist() for name, own in scored.columns(True, args.contributions).items()}
    main = with_columns_named(tables[MAIN], args.keep)
    if args.keep and (main.n_rows != scored.matrix.n_rows or columns.keys() & args.keep):
        raise InputError("--keep needs a row for each patient, and names unlike the output's own.")
    columns |= {name: main.columns[name].to_pylist() for name in args.keep}
    text = columns_to_csv(columns)
    with replacing(args.out) as partial:  # Excel needs a byte order mark for all but ASCII
        partial.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))
    for caution in [*(notice.message for notice in main.notices), *scored.cautions()]:
        print(f"featpick: {caution}", file=sys.stderr)
    print(f"Scored {scored.matrix.n_rows:,} rows: {args.out}")


def _export(args: argparse.Namespace) -> None:
    with uncollected():
        from featpick.services.scoring.final_model import FinalModel
        from featpick.services.scoring.sql import select

    print(select(FinalModel.load(args.model), args.table, args.keep))


def _validate(args: argparse.Namespace) -> None:
    with uncollected():
        from featpick.services.report.validation import validation_text, write_validation
        from featpick.services.scoring.final_model import FinalModel
        from featpick.services.scoring.validation import validate

    model = FinalModel.load(args.model)
    with progress_bar():
        validated = validate(model, _tables(args, model))
    report = write_validation(validated, args.out)
    print(validation_text(validated.results))
    if validated.recalibrated:
        print(f"\nRecalibrated model: {report.with_name('recalibrated.json')}", end="")
    print(f"\nReport: {report}")


def _tables(args: argparse.Namespace, model: "FinalModel") -> dict[str, "Table"]:
    from featpick.services.cohort.event_tables import event_tables, named_files
    from featpick.services.columns.definitions import MAIN
    from featpick.services.spec.faults import validated
    from featpick.services.spec.reading import EveryRow, Read
    from featpick.services.tables.reading import read_table

    read = validated(Read, dict(each.partition("=")[::2] for each in args.read), "--read")
    read = EveryRow(**read.model_dump(), wanted=model.features.columns)
    codes = {"codes": read_table(args.codes)} if args.codes else {}
    events = event_tables(model.features, named_files(model.features, args.events))
    return {MAIN: read_table(args.file, read)} | codes | events
