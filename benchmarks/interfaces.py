"""Every selector, classifier and imputer as a whole experiment, by the command line and by HTTP.

Selectors run with `logistic`, and the rest with `anova`, on one 70/30 split. The service is timed
through `featpick.Client`, from submission until the results and the report are fetched.
"""

import re
import tempfile
import time
from pathlib import Path

import joblib

from benchmarks.command import run_command
from benchmarks.workloads import NAMES, arguments, make, print_row
from featpick.client import Client
from featpick.services.models.registry import classifiers_of
from featpick.services.selectors.registry import SELECTORS
from tests.servers import ADMIN_KEY, Serve

BASE = {
    "selectors": ["anova"],
    "classifiers": ["logistic"],
    "k": [5, 10, 20],
    "validation": {"holdout": 0.3},
}
VARIATIONS = {
    **{name: {"selectors": [name]} for name in SELECTORS},
    **{name: {"classifiers": [name]} for name in classifiers_of("classes")},
    **{f"impute {name}": {"preprocessing": {"impute": name}} for name in ("mean", "iterative")},
    **{f"balance {name}": {"preprocessing": {"balance": name}} for name in ("weights", "smote")},
}


def uploaded(client, data):
    spec = data.spec(dataset=client.upload(data.table))
    if data.codes:
        spec["codes"]["dataset"] = client.upload(data.codes)
    return spec


def through_http(client, spec):
    started = time.perf_counter()
    experiment = client.submit(**spec)
    client.wait(experiment, progress=False)
    results = client.results(experiment).results.model_dump(mode="json")
    client.report(experiment)
    return time.perf_counter() - started, results


def main():
    args = arguments(__doc__, NAMES, only="method's name")
    print_row("Cohort", "Method", "Command, s", "GiB", "HTTP, s", "Same numbers", header=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        server = Serve(home=scratch / "home", workers=joblib.cpu_count())
        with server, Client(server.url, ADMIN_KEY) as client:
            for name in args.names:
                data = make(name, scratch, args.seed)
                remote = uploaded(client, data)
                for method, fields in VARIATIONS.items():
                    if re.search(args.only, method):
                        run = run_command(data.spec(**BASE | fields), scratch / "out")
                        seconds, results = through_http(client, remote | BASE | fields)
                        same = results["evaluations"] == run.results["evaluations"]
                        times = [f"{run.seconds:.1f}", f"{run.gibibytes:.2f}", f"{seconds:.1f}"]
                        print_row(name, method, *times, "yes" if same else "NO")


if __name__ == "__main__":
    main()
