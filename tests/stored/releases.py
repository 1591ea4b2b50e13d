"""Reading and restoring what 0.1.0 stored."""

import gzip
import json
import subprocess
import tarfile
from pathlib import Path

from tests.servers import program

FOLDER = Path(__file__).parent / "0.1.0"
RESULTS = ("plain", "full", "filtered", "classes")


def document(name):
    """The JSON text of `ranking`, or of `results-NAME`."""
    return gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()).decode()


def restore(home, postgres_url=None):
    """Fill a home, and the Postgres database if one is given. Returns the archive's `made.json`."""
    with tarfile.open(FOLDER / f"{'postgres' if postgres_url else 'sqlite'}.tar.xz") as archive:
        archive.extractall(home, filter="data")
    if postgres_url:
        load = [program("psql"), "-1", "-v", "ON_ERROR_STOP=1", "-f", home / "dump.sql"]
        subprocess.run([*load, postgres_url], check=True, capture_output=True)
    return json.loads((home / "made.json").read_text())


def lost(old, new, path=""):
    """The paths of whatever `old` holds that `new` lacks or has changed. Additions do not count."""
    if isinstance(old, dict) and isinstance(new, dict):
        absent = object()
        return [at for key in old for at in lost(old[key], new.get(key, absent), f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return lost(dict(enumerate(old)), dict(enumerate(new)), path)
    return [] if old == new else [path]
