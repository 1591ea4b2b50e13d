"""Every benchmark in turn, on fresh seeds. It takes hours; each also runs alone.

`benchmarks.release` is not among them, since it needs a checkout of the release.
"""

import subprocess
import sys

from benchmarks.workloads import SHARED

PHYSIONET = [str(SHARED / "data" / "physionet2012.csv.gz"), "--target", "In-hospital_death"]

SYNTHETIC = [
    ["studies"],
    ["growth"],
    ["stages"],
    ["reading"],
    ["interfaces"],
    ["pathways"],
    ["serving"],
    ["scoring", "million"],
    ["scoring", "http"],
    ["coverage"],
    ["survival_coverage"],
]
PUBLIC = [["scaling", *PHYSIONET], ["scoring", "agreement"], ["honesty"], ["outcomes"]]

if not (SHARED / "data").is_dir():
    print(f"Leaving out the public cohorts, which are not in {SHARED / 'data'}.")
    PUBLIC = []
for module, *arguments in SYNTHETIC + PUBLIC:
    print(f"\n## {module}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
