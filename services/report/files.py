"""The files that an experiment leaves in a folder: all are replaced together, or none is."""

import errno
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from featpick.services.common.errors import InputError
from featpick.services.report.spreadsheets import features_csv
from featpick.services.results.document import Results

OUTPUTS = ("results.json", "model.json", "features.csv", "report.html")


def write_outputs(results: Results, folder: Path, model: bytes | None = None) -> Path:
    """Replace the folder's outputs, and return the report's path.

    Args:
        results: What results.json, features.csv and report.html are made from.
        folder: Made if it does not exist. Its other files are left alone.
        model: The contents of model.json. Without it, an earlier run's model.json is removed.
    """
    from featpick.services.report.html import render_report  # matplotlib is slow to import

    contents = {
        "results.json": results.model_dump_json(indent=1).encode(),
        "model.json": model,
        "features.csv": features_csv(results).encode("utf-8-sig"),
        "report.html": render_report(results).encode(),
    }
    replace_files(folder, contents)
    return folder / "report.html"


def replace_files(folder: Path, contents: Mapping[str, bytes | None]) -> None:
    """Write these files by name, all or none. One whose contents are None is removed."""
    prepare_folder(folder)
    with _explained(folder):
        _replace_together(folder, contents)


def prepare_folder(folder: Path) -> None:
    """Make the folder, and raise InputError if its outputs could not be replaced now."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
        for path in (folder / name for name in OUTPUTS):
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, f"{path.name} is a folder")
            if path.exists():
                path.replace(path)  # changes nothing, but Windows refuses it for an open file


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = Path(error.filename or "")
        if isinstance(error, PermissionError) and path.name in OUTPUTS:
            raise InputError(
                f"cannot replace {str(folder / path.name)!r}. If it is open in Excel or another "
                "program, close it and run again. No file was changed."
            ) from None
        raise InputError(f"cannot write to {str(folder)!r}: {error.strerror}.") from None


def _replace_together(folder: Path, contents: Mapping[str, bytes | None]) -> None:
    """Every old file is moved aside before a new one is moved in, so two runs' files never mix.

    An error or Ctrl-C puts the old files back. After a kill they are in `.featpick-*/old`.
    """
    staging = folder / f".featpick-{uuid4().hex[:8]}"
    old, new = staging / "old", staging / "new"
    written = {name: data for name, data in contents.items() if data is not None}
    moving_in = False
    try:
        old.mkdir(parents=True)
        new.mkdir()
        for name, data in written.items():
            (new / name).write_bytes(data)
        for name in contents:
            if (folder / name).exists():
                (folder / name).replace(old / name)
        moving_in = True
        for name in written:
            (new / name).replace(folder / name)
    except BaseException:
        for name in written if moving_in else ():
            (folder / name).unlink(missing_ok=True)
        for path in list(old.glob("*")):
            path.replace(folder / path.name)
        shutil.rmtree(staging, ignore_errors=True)
        raise
    shutil.rmtree(staging, ignore_errors=True)
