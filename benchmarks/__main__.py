"""Every benchmark in turn, on fresh seeds. It takes hours; each also runs alone."""

import subprocess
import sys

from benchmarks.workloads import SHARED

PHYSIONET = [str(SHARED / "data" / "physionet2012.csv.gz"), "--target", "In-hospital_death"]

for module, *arguments in (
    ["studies"],
    ["growth"],
    ["stages"],
    ["interfaces"],
    ["scaling", *PHYSIONET],
    ["serving"],
    ["scoring", "agreement"],
    ["scoring", "million"],
    ["scoring", "http"],
    ["coverage"],
    ["survival_coverage"],
    ["honesty"],
    ["outcomes"],
):
    print(f"\n## {module}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
