"""The example specs, and the selection quality promised on real data."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from featpick.cli import main
from featpick.services.evaluation.running.local import run_experiment
from featpick.services.results.document import Results
from tests.experiments import auc_at
from tests.folds import spec_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def make_cohort(shape, folder, *options):
    tool = EXAMPLES.parent / "benchmarks" / "make_cohort.py"
    subprocess.run([sys.executable, tool, shape, folder, *options], check=True)
    return json.loads((folder / "truth.json").read_text())["causes"]


def run(out, *arguments):
    assert main(["run", *map(str, arguments), "--out", str(out)]) == 0
    return Results.model_validate_json((out / "results.json").read_bytes())


def test_the_claims_study_finds_the_planted_codes(tmp_path):
    causes = make_cohort("claims", tmp_path)
    files = [tmp_path / "patients.parquet", "--codes", tmp_path / "codes.parquet"]
    results = run(tmp_path, *files, "--spec", EXAMPLES / "claims.yaml")
    assert len(set(causes) & {ranked.feature for ranked in results.rankings["lasso"][:9]}) >= 8
    assert len(results.evaluations) == 30
    assert results.itemsets


@pytest.mark.parametrize(("example", "arms"), [("icu_top20", 7 * 2), ("icu_sweep", 6 * 194)])
def test_the_icu_study_runs_on_a_small_cohort(tmp_path, example, arms, monkeypatch):
    monkeypatch.setattr("featpick.services.evaluation.folds.splits.NESTED_BELOW", 0)  # one split
    causes = make_cohort("icu", tmp_path, "--rows", "6000")
    spec = tmp_path / "spec.yaml"
    spec.write_text((EXAMPLES / f"{example}.yaml").read_text() + "validation: {holdout: 0.3}\n")
    results = run(tmp_path, tmp_path / "icu.parquet", "--spec", spec)
    assert arms - 12 <= len(results.evaluations) <= arms
    assert causes[0] in {ranked.feature for ranked in results.rankings["anova"][:10]}
    assert auc_at(results, "elastic_net", "mlp", 20) > auc_at(results, "variance", "mlp", 20)


def test_forward_and_additive_need_half_the_features_of_the_icu_study_s_recipe(shared_data):
    spec = spec_of(
        dataset=str(shared_data / "physionet2012.csv.gz"),
        target="In-hospital_death",
        exclude=["SAPS-I", "SOFA"],
        selectors=["forward"],
        classifiers=["additive"],
        k=[10, 20],
    )
    results = run_experiment(spec)
    assert auc_at(results, "forward", "additive", 10) > 0.799
    assert auc_at(results, "forward", "additive", 20) >= 0.82
    assert "RecordID" in {exclusion.feature for exclusion in results.excluded}
