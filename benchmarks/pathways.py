"""Each kind of work by the command line, Python and HTTP, small and at ten times the size.

Times are CPU seconds, with kernels compiled. The command line's are of the whole process; Python's
leave out imports; HTTP's add the client's to the service's, from the upload on. Studies are the
default experiment. The survival peer is scaled as in `benchmarks.outcomes`, if scikit-survival is
installed. The peer of `predict` is pandas and a scikit-learn pipeline, on the same file.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

import featpick
from benchmarks import events
from benchmarks.scoring import QUICK, peer_of
from benchmarks.workloads import arguments, print_row
from featpick.services.common.limits import MAX_POSTED_ROWS
from tests.scoring.wards import ward
from tests.servers import ADMIN_KEY, Serve

COLUMNS = 50


def command(*words):
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([sys.executable, "-m", "featpick", *words], check=True, **quietly)


def labs(folder, rng, rows, outcome):
    """A table of `COLUMNS` related numbers, of which ten make the score that `outcome` is given."""
    x = rng.standard_normal((rows, COLUMNS)) + 0.5 * rng.standard_normal((rows, 1))
    columns = outcome(x[:, :10] @ np.linspace(0.5, -0.3, 10))
    pd.DataFrame(x.round(3)).add_prefix("lab").assign(**columns).to_parquet(folder / "t.parquet")
    return {"dataset": str(folder / "t.parquet"), "target": "y"}


def survival(folder, rng, rows):
    def outcome(score):
        event, end = rng.exponential(6000 / np.exp(score)), rng.uniform(0, 3650, rows)
        return {"y": event < end, "days": np.ceil(np.minimum(event, end))}

    return labs(folder, rng, rows, outcome) | {"follow_up": "days"}


def continuous(folder, rng, rows):
    return labs(folder, rng, rows, lambda score: {"y": rng.normal(score).round(3)})


def card(folder, rng, rows):
    spec = labs(folder, rng, rows, lambda score: {"y": rng.logistic(score) > 1})
    return spec | {"selectors": ["forward"], "classifiers": ["score_card"], "k": [6]}


def from_events(folder, rng, rows):
    events.synthetic(folder, rows * events.EVENTS_A_STAY)
    [part] = (folder / "parts").iterdir()
    return events.spec_of(folder / "stays.csv", part)


def study(make, client, folder, rng, rows):
    """Three ways to the same list of scores, and the peer's seconds if there is one."""
    spec = make(folder, rng, rows)
    (folder / "spec.json").write_text(json.dumps(spec))

    def scores(results):
        primary = results["primary_metric"]
        return [each["metrics"][primary]["mean"] for each in results["evaluations"]]

    def by_command():
        command("run", "--spec", folder / "spec.json", "--out", folder)
        return scores(json.loads((folder / "results.json").read_text()))

    def in_python():
        findings = featpick.run(spec=spec)
        findings.save(folder / "python")
        return scores(findings.results.model_dump())

    def by_http():
        remote = spec | {"dataset": client.upload(spec["dataset"])}
        if "events" in spec:
            remote["events"] = [
                e | {"dataset": client.upload(e["dataset"])} for e in spec["events"]
            ]
        job = client.wait(client.submit(**remote), progress=False)["id"]
        client.report(job)
        return scores(client.results(job).results.model_dump())

    def peer():
        if not (make is survival and find_spec("sksurv")):
            return None
        from benchmarks.outcomes import peer_seconds

        return peer_seconds(spec)

    return (by_command, in_python, by_http), peer


def published(client, folder, rng, rows):
    """A model that the service and a file both hold, its training rows, and a CSV of new ones."""
    table = ward(5000)
    job = client.submit(client.upload(table), "y", classifiers=["logistic"], **QUICK)
    client.publish("ward", client.wait(job, progress=False)["id"], reason="benchmark")
    client.model("ward").save(folder / "model.json")
    ward(rows, seed=rng.integers(1, 2**32)).to_csv(folder / "new.csv", index=False)
    return table, folder / "model.json", folder / "new.csv"


def predict(client, folder, rng, rows):
    table, model, new = published(client, folder, rng, rows)
    pipeline = peer_of(table, "logistic", 0)

    def by_command():
        command("predict", model, new, "--out", folder / "out.csv")
        return pd.read_csv(folder / "out.csv", nrows=1000)["prediction"]

    def in_python():
        return featpick.load_model(model).predict(new)["prediction"][:1000]

    def by_http():
        parts = pd.read_csv(new, chunksize=MAX_POSTED_ROWS)
        first, *_ = (client.predict("ward", part)["predictions"][:1000] for part in parts)
        return [each["prediction"] for each in first]

    def peer():
        started = time.process_time()
        pipeline.predict_proba(pd.read_csv(new))
        return time.process_time() - started

    return (by_command, in_python, by_http), peer


def validate(client, folder, rng, rows):
    _, model, new = published(client, folder, rng, rows)

    def auc(results):
        return [results["metrics"]["roc_auc"]["mean"]]

    def by_command():
        command("validate", model, new, "--out", folder)
        return auc(json.loads((folder / "results.json").read_text()))

    def in_python():
        check = featpick.load_model(model).validate(new)
        check.save(folder / "python")
        return auc(check.results.model_dump())

    def by_http():
        return auc(client.validate("ward", client.upload(new))["results"])

    return (by_command, in_python, by_http), lambda: None


WORK = {  # and its smaller number of rows
    "survival": (partial(study, survival), 10_000),
    "continuous": (partial(study, continuous), 10_000),
    "events": (partial(study, from_events), 1000),
    "card": (partial(study, card), 3000),
    "predict": (predict, 100_000),
    "validate": (validate, 100_000),
}


def cpu_seconds():
    """Of this process and all that it has started, whether or not they have ended."""
    total, own = 0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def measured(work, client, rng, rows, with_peer=True):
    with tempfile.TemporaryDirectory() as folder:
        ways, peer = work(client, Path(folder), rng, rows)
        seconds, answers = [], []
        for way in ways:
            before = cpu_seconds()
            answers.append(way())
            seconds.append(cpu_seconds() - before)
        with threadpool_limits(1):
            return seconds, np.ptp(answers, axis=0).max(), with_peer and peer()


def main():
    args = arguments(__doc__, list(WORK))
    columns = ("Command, s", "Python, s", "HTTP, s", "Largest difference", "Peer, s")
    print_row("Work", "Rows", *columns, header=True)
    rng = np.random.default_rng(args.seed)
    with (
        tempfile.TemporaryDirectory() as home,
        Serve(home=home, workers=None) as service,
        featpick.Client(service.url, ADMIN_KEY, trust_env=False) as client,
        warnings.catch_warnings(action="ignore"),
    ):
        for name in args.names:
            work, small = WORK[name]
            measured(work, client, rng, small // 4, with_peer=False)  # imports and compiles
            for rows in (small, 10 * small):
                seconds, gap, peer = measured(work, client, rng, rows)
                times = (f"{each:.2f}" for each in seconds)
                print_row(name, f"{rows:,}", *times, f"{gap:.0e}", f"{peer:.2f}" if peer else "")


if __name__ == "__main__":
    main()
