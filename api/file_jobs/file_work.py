"""What the API asks of the compute core. It runs only in helper processes."""

from pathlib import Path
from typing import Any

from featpick.api.file_jobs.brief_spec import brief_spec as brief_spec
from featpick.services.cohort.building import check_columns
from featpick.services.columns.profile import profile_table
from featpick.services.dictionaries.applying import entries_for
from featpick.services.dictionaries.parsing import dictionary_from_file
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.report.spreadsheets import features_csv
from featpick.services.report.validation import render_validation
from featpick.services.results.background import Background
from featpick.services.results.document import Results
from featpick.services.results.validation import Validation
from featpick.services.spec.dictionary import Dictionary
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.tables.reading import read_table


def profile(
    path: Path, read: Read | None = None, entries: Dictionary | None = None
) -> dict[str, Any]:
    """The table's profile, as an experiment with these overrides and entries would read it."""
    declared = Spec(target="", dictionary=entries) if entries else None
    return profile_table(read_table(path, read), declared).model_dump(mode="json")


def dictionary(path: Path, columns: list[str]) -> Dictionary:
    """The entries of a dictionary's file that describe these columns."""
    return entries_for(columns, dictionary_from_file(path))


def check(spec: Spec, columns: list[str] | None, files: dict[str, Path] | None) -> Spec:
    """The resolved spec, or the InputError that the job would end in, if what is given shows it."""
    resolved = resolve(spec)
    if files:
        Experiment.open(resolved, files.__getitem__)
    elif columns:
        check_columns(resolved, columns)
    return resolved


def report(document: str, background: Background) -> str:
    from featpick.services.report.html import render_report  # matplotlib is slow to import

    return render_report(Results.model_validate_json(document), background)


def validation_report(document: str) -> str:
    return render_validation(Validation.model_validate_json(document))


def rankings(document: str) -> str:
    return features_csv(Results.model_validate_json(document))
