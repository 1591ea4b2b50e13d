"""What the service costs: HTTP against the command line, and two workers against one.

    python -m benchmarks.scaling FILE --target COLUMN [--spec SPEC.json] [--runs 3]

Each figure is the median wall time after one run to warm up. The command line is timed as a whole
process; the service, from the start of the upload until the results and the report are fetched.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import joblib
import psutil

from benchmarks.command import peak_bytes
from tests.queue.stack import Stack, numbers, run_cli
from tests.servers import Worker


def timed(action, runs):
    results, seconds = numbers(action()), []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), results


def http_against_cli(path, spec, folder, runs):
    cli, expected = timed(lambda: run_cli(path, spec, folder / "cli"), runs)
    with Stack(folder / "embedded", distributed=False, workers=joblib.cpu_count()) as stack:

        def whole_visit():
            job = stack.submit(stack.upload(path), spec)
            results = stack.results(job)
            stack.client.get(f"/experiments/{job}/report").raise_for_status()
            return results

        http, results = timed(whole_visit, runs)
    assert results == expected
    print(f"command line {cli:.2f} s, HTTP {http:.2f} s: {http / cli:.2f} times as long")
    return expected


def two_workers_against_one(path, spec, folder, runs, expected):
    """Timed from the reply to the submission until the results are fetched."""
    medians, answers, peaks = [], [], []
    with Stack(folder / "distributed", distributed=True) as stack:
        dataset = stack.upload(path)
        for core in psutil.Process().cpu_affinity()[:2]:
            worker = Worker(**stack.settings)
            worker.command = ["taskset", "--cpu-list", str(core), *worker.command]
            stack.add_workers(worker)
            seconds = []
            for _ in range(1 + runs):
                job, started = stack.submit(dataset, spec), time.perf_counter()
                with peak_bytes(stack.computers) as peak:
                    answers.append(numbers(stack.results(job)))
                    seconds.append(time.perf_counter() - started)
            medians.append(statistics.median(seconds[1:]))
            peaks.append(peak.result() / 2**20)
    assert all(answer == expected for answer in answers)
    one, two = medians
    print(f"one one-core worker {one:.2f} s, two {two:.2f} s: {one / two:.2f} times as fast")
    print(f"their compute processes' peak PSS: one {peaks[0]:,.0f} MiB, two {peaks[1]:,.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--spec", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    spec = (json.loads(args.spec.read_text()) if args.spec else {}) | {"target": args.target}
    with tempfile.TemporaryDirectory() as folder:
        expected = http_against_cli(args.file, spec, Path(folder), args.runs)
        two_workers_against_one(args.file, spec, Path(folder), args.runs, expected)


if __name__ == "__main__":
    main()
