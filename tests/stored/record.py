"""Record what a release stores, by driving its `featpick serve` on a synthetic cohort.

python -m tests.stored.record tests/stored/VERSION
"""

import gzip
import json
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tests.queue.stack import Jobs
from tests.servers import Postgres, Serve, program

LEFT_OUT = ["MRN-700013", "MRN-700177", "MRN-799999"]  # the last matches no row
PLAIN = {
    "name": "plain",
    "target": "died",
    "selectors": ["anova", "elastic_net"],
    "classifiers": ["logistic"],
    "k": [1, 2, 4],
    "validation": {"folds": 5},
}
FULL = PLAIN | {
    "name": "full",
    "selectors": ["forward", "anova", "pca"],
    "classifiers": ["logistic", "additive"],
    "always_include": ["age"],
    "reference_sets": {"bedside": ["pulse", "age"]},
    "subgroups": ["sex"],
    "costs": {"lactate": 12},
}
FILTERED = PLAIN | {
    "name": "filtered",
    "rows": [{"column": "RecordID", "not_in": LEFT_OUT}, {"column": "age", "at_least": 30}],
}
CLASSES = PLAIN | {"name": "classes", "target": "ward", "exclude": ["died"]}
DICTIONARY = {
    "urea": {
        "label": "Blood urea nitrogen",
        "unit": "mg/dL",
        "codings": [{"system": "http://loinc.org", "code": "3094-0"}],
    }
}


def cohort(rows, seed):
    random = np.random.default_rng(seed)
    urea, lactate, pulse, age, sodium = random.normal(size=(5, rows))
    risk = 0.9 * urea + 0.7 * lactate + 0.4 * pulse + 0.3 * age + random.logistic(size=rows)
    severity = pulse + random.logistic(size=rows)
    table = {
        "RecordID": [f"MRN-{700000 + 1000 * seed + row}" for row in range(rows)],
        "age": (62 + 14 * age).round(),
        "sex": random.choice(["F", "M"], rows),
        "ward": np.array(["general", "step-down", "intensive"])[np.digitize(severity, [-1, 1])],
        "urea": (20 * np.exp(0.4 * urea)).round(1),
        "lactate": np.where(random.random(rows) < 0.2, np.nan, np.exp(0.5 * lactate).round(2)),
        "pulse": (85 + 15 * pulse).round(),
        "sodium": (139 + 4 * sodium).round(),
        "died": (risk > 1).astype(int),
    }
    return pd.DataFrame(table).to_csv(index=False).encode()


def fill(jobs):
    """Use the service, and give the ids, secrets and replies that a later release must honour."""
    call = jobs.call
    datasets = {
        name: call("POST", f"/datasets?name={name}", content=cohort(300, seed))["id"]
        for seed, name in enumerate(["stays", "elsewhere", "deleted"])
    }
    for name in ("stays", "deleted"):
        call("PUT", f"/datasets/{datasets[name]}/dictionary", json=DICTIONARY)
    validation = {"folds": 5, "nested": True, "external": datasets["elsewhere"]}
    specs = [PLAIN, FULL | {"validation": validation}, FILTERED, CLASSES]
    experiments = {spec["name"]: jobs.submit(datasets["stays"], spec) for spec in specs}
    experiments["orphan"] = jobs.submit(datasets["deleted"], PLAIN | {"name": "orphan"})
    for experiment in experiments.values():
        jobs.results(experiment)
    jobs.client.delete(f"/datasets/{datasets.pop('deleted')}").raise_for_status()
    cancelled = jobs.submit(datasets["stays"], FULL | {"name": "cancelled"})
    call("POST", f"/experiments/{cancelled}/cancel")

    for name, experiment, choice in [
        ("icu", "plain", {}),
        ("icu", "full", {}),
        ("icu", "full", {"reference": "bedside"}),
        ("ICU", "classes", {"selector": "anova", "k": 2}),
        ("adults", "plain", {}),
        ("adults", "filtered", {}),
    ]:
        body = {"experiment": experiments[experiment], "reason": "Agreed", "acknowledge": True}
        call("POST", f"/rankings/{name}/versions", json=body | choice)
    back = {"version": 2, "reason": "The list scores worse"}
    call("PUT", "/rankings/icu", json=back, headers={"If-Match": "*"})

    scopes = {"reader": ["rankings:read"], "revoked": ["rankings:read"]}
    scopes["analyst"] = ["datasets:write", "experiments:run", "reports:read", "rankings:publish"]
    keys = {
        name: call("POST", "/keys", json={"name": name, "scopes": granted})
        for name, granted in scopes.items()
    }
    jobs.client.delete(f"/keys/{keys['revoked']['id']}").raise_for_status()
    paths = ["/datasets", "/experiments", "/keys", "/rankings", "/rankings/icu/history"]
    paths += [f"/datasets/{dataset}" for dataset in datasets.values()]
    paths += [f"/rankings/{name}" for name in ("icu", "ICU", "adults")]
    paths += [f"/rankings/icu/versions/{version}" for version in (1, 2, 3)]
    return {
        "datasets": datasets,
        "experiments": experiments,
        "keys": {name: key["key"] for name, key in keys.items()},
        "replies": {path: call("GET", path) for path in paths},
        "audit": call("GET", "/audit?outcome=succeeded&action=PUT /rankings/{name}")["items"],
    }


def record(out, kind, database_url=None):
    with TemporaryDirectory() as folder:
        home = Path(folder)
        with Serve(home=home, database_url=database_url) as serve:
            made = fill(Jobs(serve.client))
            if not database_url:
                documents = {"ranking.json": "/rankings/adults"} | {
                    f"results-{name}.json": f"/experiments/{made['experiments'][name]}/results"
                    for name in ("plain", "full", "filtered", "classes")
                }
                for name, path in documents.items():
                    content = gzip.compress(serve.client.get(path).content, mtime=0)
                    (out / f"{name}.gz").write_bytes(content)
        if database_url:
            dump = [program("pg_dump"), "--no-owner", "--no-privileges", "--inserts"]
            subprocess.run([*dump, "-f", home / "dump.sql", database_url], check=True)
        (home / "made.json").write_text(json.dumps(made))
        with tarfile.open(out / f"{kind}.tar.xz", "w:xz") as archive:
            for name in ("datasets", "made.json", "dump.sql" if database_url else "featpick.db"):
                archive.add(home / name, name)


if __name__ == "__main__":
    record(Path(sys.argv[1]), "sqlite")
    with Postgres() as server:
        record(Path(sys.argv[1]), "postgres", server.new_database())
