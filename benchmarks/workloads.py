"""The cohorts that benchmarks run on: synthetic ones of the two studies' shapes, and real ones."""

import argparse
import secrets
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
COVARIATES = ["sex", "age_group", "region", "admission_type", "refill_count"]

SYNTHETIC = {
    "icu-small": ["icu", "--rows", "2000"],
    "icu": ["icu"],
    "icu-10x": ["icu", "--rows", "1450000"],
    "claims-small": ["claims", "--rows", "2000", "--codes", "1000"],
    "claims": ["claims"],
    "claims-10x": ["claims", "--rows", "450000"],
    "claims-10x-codes": ["claims", "--codes", "150750"],
}
REAL = {
    "physionet2012": "In-hospital_death",
    "eicu_demo": "hospitaldischargestatus",
    "diabetes130": "readmitted",
    "z_alizadeh_sani": "Cath",
    "gravier_breast": "outcome",
}
NAMES = [*SYNTHETIC, *REAL]


@dataclass(frozen=True)
class Data:
    table: Path
    target: str
    codes: Path | None = None

    def spec(self, **fields):
        spec = {"dataset": str(self.table), "target": self.target}
        if self.codes:
            spec["codes"] = {"dataset": str(self.codes), "key": "patient_id", "code": "code"}
            spec["always_include"] = COVARIATES
        return spec | fields


def make(name: str, scratch: Path, seed: int) -> Data:
    if name in REAL:
        return Data(SHARED / "data" / f"{name}.csv.gz", REAL[name])
    if name.startswith("genes-"):
        rows, columns = name.removeprefix("genes-").split("x")
        shape, options = "genes", ["--rows", rows, "--columns", columns]
    else:
        shape, *options = SYNTHETIC[name]
    folder = scratch / name
    if not folder.exists():
        tool = [sys.executable, Path(__file__).with_name("make_cohort.py")]
        subprocess.run([*tool, shape, folder, *options, "--seed", str(seed)], check=True)
    if shape == "genes":
        return Data(folder / "genes.parquet", "relapsed")
    if shape == "icu":
        return Data(folder / "icu.parquet", "died")
    return Data(folder / "patients.parquet", "medication", folder / "codes.parquet")


def is_at_hand(name: str) -> bool:
    """Whether a cohort, or a study named after one, is synthetic or has been downloaded."""
    is_public = any(real.startswith(name.partition("-")[0]) for real in REAL)
    return not is_public or (SHARED / "data").is_dir()


def arguments(description: str, choices: list[str], only: str | None = None) -> argparse.Namespace:
    """The names to run, and a seed that is fresh unless given."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(choices)}; by default all at hand"
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    if only:
        parser.add_argument("--only", default="", help=f"a regular expression for the {only}")
    parsed = parser.parse_args()
    if unknown := set(parsed.names) - set(choices):
        parser.error(f"unknown: {', '.join(unknown)}")
    parsed.names = parsed.names or [name for name in choices if is_at_hand(name)]
    if absent := [name for name in parsed.names if not is_at_hand(name)]:
        parser.error(f"{', '.join(absent)}: the public cohorts are not in {SHARED / 'data'}")
    print(f"seed {parsed.seed}\n", flush=True)
    return parsed


def print_row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")
