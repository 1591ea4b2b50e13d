"""Saved models: do all four ways of scoring agree, and how fast are they?

python -m benchmarks.scoring agreement   needs the public cohorts, and Postgres
python -m benchmarks.scoring million     beside the same scikit-learn pipeline
python -m benchmarks.scoring http        needs wrk; one row, beside GET /rankings/{name}
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
import warnings
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import featpick
from benchmarks.public_cohorts import CLASSIFICATION, two_class_table
from benchmarks.serving import CONNECTIONS, wrk
from featpick.cli import main as command
from featpick.model import Model
from tests.scoring.test_sql import queried
from tests.scoring.wards import fitted, ward
from tests.servers import ADMIN_KEY, Postgres, Serve

QUICK = {"selectors": ["anova"], "k": [8], "validation": {"folds": 5}}


def newcomers(table, model):
    """500 rows of the model's columns, with further gaps and a level that nobody had."""
    rng = np.random.default_rng(1)
    new = table.sample(500, replace=True, random_state=1)[model.columns].reset_index(drop=True)
    for feature in model.saved.features.features:
        if feature.type == "category":
            column = new[feature.name]
            new[feature.name] = column.mask(
                rng.random(500) < 0.05, 987 if column.dtype.kind in "if" else "novel"
            )
    return new.mask(rng.random(new.shape) < 0.1)


def largest_difference(client, name, table, folder, databases):
    model = client.model(name)
    new = newcomers(table, model)
    model.save(folder / "model.json")
    new.to_csv(folder / "new.csv", index=False)
    files = [str(folder / each) for each in ("model.json", "new.csv", "out.csv")]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert command(["predict", *files[:2], "--out", files[2]]) == 0
    singly = [client.predict(name, new[row : row + 1])["predictions"][0] for row in range(40)]
    others = [
        pd.read_csv(files[2]),
        pd.DataFrame(singly + client.predict(name, new[40:])["predictions"]),
        *(queried(url, model.sql(), patients=new) for url in databases),
    ]
    python = model.predict(new, details=True)["prediction"].to_numpy()
    return np.abs(np.array([each["prediction"] for each in others], float) - python).max()


def agreement(folder):
    classifiers = cycle(["additive", "logistic", "score_card"])
    with (
        Postgres() as postgres,
        Serve(home=folder) as serve,
        featpick.Client(serve.url, ADMIN_KEY, trust_env=False) as client,
    ):
        databases = [f"sqlite:///{folder / 'patients.db'}", postgres.new_database()]
        for cohort in CLASSIFICATION:
            table, _, fields = two_class_table(cohort)
            small = table.groupby("outcome").head(75) if len(table) > 300 else table[:150]
            for rows in (table.sample(min(len(table), 3000), random_state=0), small):
                name, classifier = f"{cohort}-{len(rows)}", next(classifiers)
                spec = QUICK | {"categorical": fields["categorical"], "outcome": "classes"}
                job = client.submit(
                    client.upload(rows), "outcome", classifiers=[classifier], **spec
                )
                client.wait(job, progress=False)
                if not client.results(job).model:
                    print(f"{name:24}{classifier:12}nothing is recommended")
                    continue
                client.publish(name, job, reason="benchmark", acknowledge=True)
                difference = largest_difference(client, name, table, folder, databases)
                print(f"{name:24}{classifier:12}{difference:.1e}", flush=True)


def peer_of(table, classifier, n_trees):
    numbers, categories = ["age", "creatinine", "lactate", "smoker"], ["sex", "unit"]
    low, high = np.nanquantile(table[numbers], [0.005, 0.995], axis=0)
    clip = FunctionTransformer(lambda x: np.asarray(x).clip(low, high))
    levels = OneHotEncoder(
        handle_unknown="infrequent_if_exist", min_frequency=11, sparse_output=False
    )
    preparation = make_column_transformer(
        (make_pipeline(clip, SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), levels), categories),
    )
    last = LogisticRegression()
    if classifier == "boosting":
        last = HistGradientBoostingClassifier(
            max_iter=n_trees, max_leaf_nodes=8, early_stopping=False
        )
    return make_pipeline(preparation, last).fit(table.drop(columns="y"), table["y"])


def least_seconds(work):
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def million(_):
    """Four numbers and two categories, with gaps. CPU seconds on one thread, the best of three."""
    table, new = ward(5000), ward(1_000_000, seed=1).drop(columns="y")
    for classifier in ("logistic", "additive", "score_card", "boosting"):
        model = Model(fitted(table, classifier)[0])
        peer = peer_of(table, classifier, len(getattr(model.saved.predictor, "trees", ())))
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            ours = least_seconds(partial(model.predict, new))
            theirs = least_seconds(partial(peer.predict_proba, new))
        print(
            f"{classifier:12}{ours:6.2f} s; scikit-learn {theirs:.2f} s: {theirs / ours:.1f} times"
        )


def http(folder, seconds=3):
    with (
        Serve(home=folder) as serve,
        featpick.Client(serve.url, ADMIN_KEY, trust_env=False) as client,
    ):
        job = client.submit(client.upload(ward(3000)), "y", classifiers=["additive"], **QUICK)
        client.publish("icu", client.wait(job, progress=False)["id"], reason="benchmark")
        row = {
            "age": 71,
            "creatinine": 1.3,
            "lactate": None,
            "sex": "female",
            "smoker": 0,
            "unit": "medical",
        }
        client.predict("icu", [row])
        script = folder / "post.lua"
        script.write_text(f'wrk.method = "POST"\nwrk.body = [[{json.dumps({"rows": [row]})}]]\n')
        for connections in CONNECTIONS:
            # Taken in turns, so that whatever else the machine does falls on both.
            rates = [
                [
                    wrk(serve.url, ADMIN_KEY, seconds, connections, *how).per_second
                    for how in ((), ("/predictions", script))
                ]
                for _ in range(3)
            ]
            read, scored = np.median(rates, axis=0)
            print(f"{connections:3} at once: {scored:,.0f}/s, GET {read:,.0f}: {scored / read:.2f}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (agreement, million, http)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        parts[parser.parse_args().part](Path(scratch))
