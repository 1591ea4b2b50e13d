"""The default experiment beside release 0.1.0's with `nested: true`, and what each compiles first.

Both are whole processes, by the clock, with the same libraries. Get the release with
`git worktree add ../featpick-0.1.0 2466f22`.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.command import run_command
from benchmarks.public_cohorts import CLASSIFICATION, two_class_table
from benchmarks.workloads import print_row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of 0.1.0")
    parser.add_argument("names", nargs="*", default=CLASSIFICATION, help="public cohorts")
    parser.add_argument("--runs", type=int, default=3, help="of today's; the median is given")
    args = parser.parse_args()
    old = {"PYTHONPATH": str(args.release.absolute() / "src")}
    print_row("Cohort", "Shape", "0.1.0, s", "Now, s", "Ratio", header=True)
    with tempfile.TemporaryDirectory() as folder:
        out, cache = Path(folder, "out"), {"NUMBA_CACHE_DIR": folder}

        def spec_of(name):
            table, _, fields = two_class_table(name)
            table.to_csv(path := Path(folder, "table.csv"), index=False)
            return fields | {"dataset": str(path), "target": "outcome"}, table.shape

        spec, _ = spec_of("z_alizadeh_sani")
        then, now = (
            run_command(spec, out, **own).seconds - run_command(spec, out, **own).seconds
            for own in (cache | old, cache)
        )
        print_row("Compiling, on a first run", "", f"{then:.1f}", f"{now:.1f}", f"{then / now:.1f}")
        for own in (cache | old, cache):  # this one needs the kernels for rare levels too
            run_command(spec_of("eicu_demo")[0], out, **own)

        for name in args.names:
            spec, shape = spec_of(name)
            nested = spec | {"validation": spec["validation"] | {"nested": True}}
            then = run_command(nested, out, **cache, **old).seconds
            now = median(run_command(spec, out, **cache).seconds for _ in range(args.runs))
            figures = (f"{each:.1f}" for each in (then, now, then / now))
            print_row(name, "{:,} x {:,}".format(*shape), *figures)


if __name__ == "__main__":
    main()
