"""Time and peak memory of whole studies at ten times the rows, or ten times the codes."""

import tempfile
from pathlib import Path

from benchmarks.command import run_command
from benchmarks.studies import CLAIMS, ICU
from benchmarks.workloads import arguments, make, print_row

LARGER = {
    "icu-10x": ("icu", ICU),
    "claims-10x": ("claims", CLAIMS),
    "claims-10x-codes": ("claims", CLAIMS),
}


def main():
    args = arguments(__doc__, list(LARGER))
    print_row("Cohort", "Seconds", "Growth", "GiB", "Growth", header=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in args.names:
            usual, fields = LARGER[name]
            _, base, large = (
                run_command(make(cohort, scratch, args.seed).spec(**fields), scratch / "out")
                for cohort in (f"{usual}-small", usual, name)
            )
            print_row(
                name,
                f"{base.seconds:.1f} to {large.seconds:.1f}",
                f"{large.seconds / base.seconds:.1f}x",
                f"{base.gibibytes:.2f} to {large.gibibytes:.2f}",
                f"{large.gibibytes / base.gibibytes:.1f}x",
            )


if __name__ == "__main__":
    main()
