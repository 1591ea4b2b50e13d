"""The three files that an experiment leaves in a folder."""

from pathlib import Path

from featpick.services.common.errors import InputError
from featpick.services.report.html import render_report
from featpick.services.report.tables import features_csv
from featpick.services.results.document import Results


def write_outputs(results: Results, folder: Path) -> Path:
    """Write results.json, features.csv and report.html, and return the report's path."""
    report = folder / "report.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _write_whole(folder / "results.json", results.model_dump_json(indent=1))
        _write_whole(folder / "features.csv", features_csv(results))
        _write_whole(report, render_report(results))
    except OSError as error:
        raise InputError(f"cannot write to {str(folder)!r}: {error.strerror}") from None
    return report


def _write_whole(path: Path, text: str) -> None:
    """A failed write leaves the earlier file as it was."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(text.encode())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
