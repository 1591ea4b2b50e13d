"""A folder of event files that travels as one zip, as a configured source's snapshot does."""

import zipfile
from pathlib import Path
from typing import get_args

from featpick.services.events.engine import Engine
from featpick.services.spec.events import OmopTable
from featpick.services.tables.safe_errors import guarded
from featpick.services.tables.unpacking import ZIP, check_growth


def is_folder_archive(path: Path, holds_one_table: bool) -> bool:
    """One table's archive holds only Parquet parts; a workbook or a zipped CSV is not one."""

    def judged() -> bool:
        with path.open("rb") as file:
            if file.read(len(ZIP)) != ZIP:
                return False
        with zipfile.ZipFile(path) as archive:
            names = [name.casefold() for name in archive.namelist()]
        return not holds_one_table or any(name.endswith(".parquet") for name in names)

    return path.is_file() and guarded(judged, "The file cannot be opened, or is damaged.")


def unzipped(engine: Engine, path: Path) -> Path:
    """The archive's folder, in the engine's private space."""
    folder = engine.new_file()

    def extract() -> None:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())  # none is read past it
            check_growth(size, size / path.stat().st_size)
            archive.extractall(folder)

    guarded(extract, "The zip archive cannot be unpacked: it is damaged, or the disk is full.")
    inside = list(folder.glob("[!._]*"))
    is_wrapped = len(inside) == 1 and inside[0].is_dir() and not _is_a_table(inside[0].name)
    return inside[0] if is_wrapped else folder


def _is_a_table(name: str) -> bool:
    """Whether a folder's name means something: a partition, MEDS's data or an OMOP table."""
    return "=" in name or name == "data" or name.casefold() in get_args(OmopTable)
