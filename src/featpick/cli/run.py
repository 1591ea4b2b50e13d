"""`featpick run` and `featpick demo`: a whole experiment, with no server."""

import argparse
import gc
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featpick.cli.imports import uncollected
from featpick.cli.progress import progress_bar
from featpick.services.common.errors import InputError

if TYPE_CHECKING:
    from featpick.services.spec.fields import Spec

# The reference is an arbitrary list for the demo, and no clinician's.
_DEMO_SPEC = {
    "name": "Breast cancer demo",
    "target": "diagnosis",
    "reference_sets": {"size_and_texture": ["mean radius", "mean texture", "mean smoothness"]},
}
_COLUMN_FLAGS = {
    "--reference": "the clinicians' list, to compare with",
    "--exclude": "columns never to rank, such as those known only after the outcome",
    "--trusted": "columns known before the outcome, so never treated as leaks",
}


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    demo = commands.add_parser("demo", help="run a whole experiment on a breast-cancer table")
    demo.set_defaults(handle=_demo)
    run = commands.add_parser("run", help="run an experiment on a file")
    run.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="the table; by default the spec's"
    )
    run.add_argument("--target", metavar="COLUMN", help="the outcome column")
    run.add_argument("--spec", type=Path, help="an experiment spec, in YAML or JSON")
    run.add_argument("--codes", type=Path, metavar="FILE", help="replaces the spec's code table")
    run.add_argument(
        "--dictionary",
        type=Path,
        metavar="FILE",
        help="a data dictionary, featpick's own or REDCap's; entries in the spec overrule it",
    )
    for flag, meaning in _COLUMN_FLAGS.items():
        run.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=meaning
        )
    run.add_argument("--positive", metavar="CLASS", help="the event to predict")
    run.add_argument(
        "--follow-up", metavar="COLUMN", help="the time to the event, or to the end of follow-up"
    )
    run.add_argument(
        "--horizon", type=float, metavar="N", help="the time by which to predict the risk"
    )
    run.add_argument("--max-features", type=int, metavar="N", help="the longest list to recommend")
    run.set_defaults(handle=_run)
    for parser in (demo, run):
        parser.add_argument(
            "--out",
            type=Path,
            metavar="DIR",
            default=Path("featpick-results"),
            help="where the results, the model and the report go (default: %(default)s)",
        )


def _run(args: argparse.Namespace) -> None:
    with uncollected():
        from featpick.services.dictionaries.datasets import with_dictionary
        from featpick.services.report.files import prepare_folder
        from featpick.services.spec.faults import validated
        from featpick.services.spec.fields import Spec
        from featpick.services.spec.files import load_spec

    if args.file and args.file.suffix.casefold() in (".yaml", ".yml", ".json"):
        raise InputError(f"FILE is the table. For a spec, use: featpick run --spec {args.file}")
    dataset = str(args.file.absolute()) if args.file else None
    spec = load_spec(
        args.spec and args.spec.absolute(),
        dataset=dataset,
        target=args.target,
        follow_up=args.follow_up,
        horizon=args.horizon,
    )
    if not spec.dataset:
        raise InputError("name the table: featpick run FILE --target COLUMN.")
    if args.dictionary:
        spec = with_dictionary(spec, args.dictionary.absolute())
    spec = validated(Spec, _with_flags(spec.model_dump(), args))
    prepare_folder(args.out)
    _answer(spec, args.out)


def _with_flags(fields: dict[str, Any], args: argparse.Namespace) -> dict[str, Any]:
    """Columns add to the spec's, so that a flag cannot bring back what the spec excludes."""
    fields["exclude"] += args.exclude
    fields["trusted"] += args.trusted
    if args.reference:
        fields["reference_sets"]["clinicians"] = args.reference
    if args.positive is not None:
        fields["positive"] = args.positive
    if args.max_features is not None:
        fields["recommend"]["max_features"] = args.max_features
    if args.codes:
        if not fields["codes"]:
            raise InputError("--codes needs a spec whose `codes` names the key and code columns.")
        fields["codes"]["dataset"] = str(args.codes.absolute())
    return fields


def _demo(args: argparse.Namespace) -> None:
    with uncollected():
        from sklearn.datasets import load_breast_cancer

        from featpick.services.report.files import prepare_folder
        from featpick.services.spec.fields import Spec

    prepare_folder(args.out)
    data, table = load_breast_cancer(as_frame=True), args.out.absolute() / "breast_cancer.csv"
    data.data.assign(diagnosis=data.target_names[data.target]).to_csv(table, index=False)
    # Every measurement is taken from the biopsy's image, before the diagnosis.
    fields = {"dataset": str(table), "trusted": list(data.data.columns)}
    _answer(Spec.model_validate(_DEMO_SPEC | fields), args.out)


def _answer(spec: "Spec", folder: Path) -> None:
    with uncollected():
        from featpick.services.evaluation.running.experiment import Experiment
        from featpick.services.evaluation.running.local import run_to_end
        from featpick.services.numerics.allocator import reuse_freed_memory
        from featpick.services.report.answer import answer_text
        from featpick.services.report.files import write_outputs

    reuse_freed_memory()
    with progress_bar() as show:

        def advance(done: int, total: int) -> None:
            show("Selecting and validating", done / total)
            if done == 1:  # a slow import, while this process is only waiting
                with uncollected():
                    import_module("featpick.services.report.html")

        experiment = Experiment.open(spec, Path)
        show("Selecting and validating", 0)
        products = run_to_end(experiment, advance, may_fork=True)
        show("Writing the report", 1)
        model = products.model.to_json() if products.model else None
        write_outputs(products.results, folder, model)
    print(answer_text(products.results))
    print(f"\nReport: {folder / 'report.html'}")
    gc.freeze()  # or the exit would first search all the results for garbage
