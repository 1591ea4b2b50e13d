"""Time and peak memory of whole studies as their rows, codes or columns grow."""

import tempfile
from pathlib import Path

from benchmarks.command import run_command
from benchmarks.studies import CLAIMS, ICU
from benchmarks.workloads import arguments, make, print_row

# A cohort that fills the cache of compiled kernels, those that are timed, and the spec's fields.
SERIES = {
    "icu-rows": (["icu-small", "icu", "icu-10x"], ICU),
    "claims-rows": (["claims-small", "claims", "claims-10x"], CLAIMS),
    "claims-codes": (["claims-small", "claims", "claims-10x-codes"], CLAIMS),
    "columns": (["genes-300x1000", "genes-300x5000", "genes-300x50000"], {}),
    "every-k": ([f"genes-200x{columns}" for columns in (100, 100, 200, 400, 800)], {"k": "all"}),
}


def main():
    args = arguments(__doc__, list(SERIES))
    print_row("Series", "Cohort", "Seconds", "Growth", "GiB", "Growth", header=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in args.names:
            cohorts, fields = SERIES[name]
            _, *runs = (
                run_command(make(cohort, scratch, args.seed).spec(**fields), scratch / "out")
                for cohort in cohorts
            )
            for cohort, before, run in zip(cohorts[1:], [runs[0], *runs], runs, strict=False):
                time = f"{run.seconds:.1f}", f"{run.seconds / before.seconds:.1f}x"
                memory = f"{run.gibibytes:.2f}", f"{run.gibibytes / before.gibibytes:.1f}x"
                print_row(name, cohort, *time, *memory)


if __name__ == "__main__":
    main()
