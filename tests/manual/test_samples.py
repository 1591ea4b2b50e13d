"""The manual's samples, run as written. `.ci/run` runs the README's two installing commands."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from docs.generate import pages
from featpick.services.metrics.metric import Metric
from featpick.services.metrics.predictions import Predictions
from featpick.services.metrics.registry import SCORERS
from featpick.services.outcomes.continuous import Continuous
from featpick.services.spec.fields import Spec
from tests.folds import cohort_of, request_for, training_of
from tests.servers import ADMIN_KEY, Serve, environment, free_port, program

ROOT = Path(__file__).parents[2]


def samples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def shell(script, folder):
    env = environment(home=folder / "home", task_niceness=0)
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    stop_the_server = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"
    command = ["bash", "-eo", "pipefail", "-c", stop_the_server + script]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def test_the_readme_and_the_service_agree_on_the_demo_s_table(tmp_path):
    program("curl"), program("jq")
    _, _, local = samples("README.md", "sh")
    shell("featpick demo\n" + local, tmp_path)
    assert len(pd.read_csv(tmp_path / "risks.csv")) == 569

    session = "".join(samples("docs/guide/service.md", "sh"))
    printed = shell(session.replace("8000", str(free_port())), tmp_path)
    listed, _, published = printed.partition('"succeeded"')[2].partition("\n]\n")
    recommended = results_in(tmp_path / "answer")["recommendation"]["features"]
    assert [feature["feature"] for feature in json.loads(listed + "]")] == recommended
    assert published.startswith("1\n")


def test_the_walk_through_finds_true_causes_from_a_bare_clone(tmp_path, monkeypatch):
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
    shell("".join(samples("docs/guide/walkthrough.md", "sh")), tmp_path)
    folder = tmp_path / "featpick-results" / "walkthrough"
    chosen = results_in(folder / "icu")["recommendation"]
    causes = json.loads((folder / "truth.json").read_text())["causes"]
    assert len(set(chosen["features"]) - set(causes)) <= 1 < len(chosen["features"])
    assert chosen["contrasts"][0]["confirmed"]
    added = results_in(folder / "add")
    first = {ranked["feature"] for ranked in added["rankings"]["forward"][:5]}
    assert first == set(added["spec"]["reference_sets"]["bedside"])
    assert len(pd.read_csv(folder / "risks.csv")) == 16_000

    monkeypatch.chdir(folder)
    names = {}
    exec(*samples("docs/guide/walkthrough.md", "python"), names)
    assert names["found"].results.recommendation.external["roc_auc"].mean > 0.77


def test_the_models_page_scores_and_validates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(*samples("docs/guide/models.md", "python"), names)
    assert len(names["risks"]) == len(names["later"])
    assert names["check"].metrics["mean"]["roc_auc"] > 0.95


def test_the_architecture_page_s_selector_ranks():
    names = {}
    exec(*samples("docs/internals/architecture.md", "python"), names)
    x = np.random.default_rng(0).normal(size=(100, 3))
    x[:30, 0] = x[:10, 2] = np.nan
    cohort = cohort_of(x, np.arange(100) % 2)
    ranking = names["Completeness"]().rank(training_of(cohort), request_for(cohort))
    assert ranking.order.tolist() == [1, 2, 0]


def test_the_architecture_page_s_metric_is_measured(monkeypatch):
    bias = eval(*samples("docs/internals/architecture.md", "py"), {"Metric": Metric, "inf": np.inf})
    scorer = SCORERS["continuous"]
    monkeypatch.setattr(scorer, "metrics", (*scorer.metrics, bias))
    predictions = Predictions.without_calls(np.array([[[2.0, 2.0, 8.0]]]))
    values = scorer.values(predictions, Continuous(np.array([1.0, 2.0, 3.0])), np.ones((3, 1)))
    assert values[0, -1].tolist() == [2]


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = [*project["dependencies"], *project["optional-dependencies"]["torch"]]
    declared = {re.match(r"[\w-]+", each)[0] for each in listed}
    folders = ("api", "migrations", "services", "src", "worker")
    code = "".join(f.read_text("utf-8") for each in folders for f in (ROOT / each).rglob("*.py"))
    statements = r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:  #.*)?$)"
    imported = {"".join(found) for found in re.findall(statements, code, re.MULTILINE)}
    providers = packages_distributions()
    undeclared = [
        name
        for name in imported - sys.stdlib_module_names - {"featpick"}
        if declared.isdisjoint(each.lower().replace("_", "-") for each in providers[name])
    ]
    assert "numpy" in imported
    assert undeclared == []


@pytest.mark.parametrize(
    "page",
    sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]),
    ids=lambda p: str(p.relative_to(ROOT)),
)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_events_page_goes_from_raw_tables_to_a_published_model(
    shared_data, tmp_path, monkeypatch
):
    """On a tenth of the stays."""
    stays = pd.read_csv(shared_data / "physionet2012_long" / "stays.csv.gz")[:800]
    stays.to_csv(tmp_path / "stays.csv.gz", index=False)
    own = [("RecordID", "in", stays.RecordID.tolist())]
    events = pd.read_parquet(shared_data / "physionet2012_long" / "events.parquet", filters=own)
    events.to_parquet(tmp_path / "events.parquet")
    printed = shell("".join(samples("docs/guide/events.md", "sh")), tmp_path)
    assert "item: variable" in printed
    assert "GCS" in [each["name"] for each in results_in(tmp_path / "icu")["measurements"]]
    assert len(pd.read_csv(tmp_path / "risks.csv")) == 800

    monkeypatch.chdir(tmp_path)
    with Serve(home=tmp_path / "home") as service:
        monkeypatch.setenv("FEATPICK_URL", service.url)
        monkeypatch.setenv("FEATPICK_KEY", ADMIN_KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        names = {}
        exec(*samples("docs/guide/events.md", "python"), names)
        with names["client"] as client:
            assert len(names["risks"]) == 2
            assert "GCS" in [each["label"] for each in client.ranking("icu-first-day")["features"]]


def test_the_generated_pages_are_up_to_date():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "run `python docs/generate.py`"


@pytest.mark.parametrize("page", ["reference/spec.md", "guide/outcomes.md"])
def test_a_page_s_specs_are_valid(page):
    specs = [Spec.model_validate(yaml.safe_load(text)) for text in samples(f"docs/{page}", "yaml")]
    assert specs
