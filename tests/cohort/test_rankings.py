"""How a table is spelled, ordered, saved or stored does not change a ranking."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_locally
from featpick.services.spec.fields import Spec
from tests.hospital_tables import ROWS, load, saved, stays

FIELDS = {
    "selectors": ["anova", "mutual_information", "lasso"],
    "classifiers": ["logistic"],
    "k": [2],
}


def rankings(data, others=None, **fields):
    spec = resolve(Spec.model_validate({"dataset": "main", "target": "died"} | FIELDS | fields))
    results = run_locally(Experiment(spec, load(data, others, **fields)), threads=1)
    return {name: [each.feature for each in ranked] for name, ranked in results.rankings.items()}


@pytest.mark.parametrize("seed", range(2))
def test_spelling_order_and_format_leave_the_ranking_alone(seed, tmp_path):
    frame = stays(seed=seed)
    clean = rankings(frame)
    assert {ranked[0] for ranked in clean.values()} == {"lactate"}
    messy = frame.sample(frac=1, axis=1, random_state=seed)
    messy.loc[::3, ["ward", "died"]] = messy.loc[::3, ["ward", "died"]].map(str.upper)
    text = "Stays\n\n" + messy.to_csv(index=False, sep=";", decimal=",", na_rep="NULL")
    assert rankings(saved(tmp_path, text.encode("utf-16"))) == clean
    assert rankings(saved(tmp_path, messy.to_parquet())) == clean


@pytest.mark.parametrize("seed", range(2))
def test_codes_rank_as_their_dense_flags_do(seed):
    frame = stays(seed=seed, member=range(ROWS))
    chance = 0.2 + np.outer(frame.died == "yes", [0.3, 0.15, 0, 0])
    held = np.random.default_rng(seed + 9).random(chance.shape) < chance
    flags = pd.DataFrame(held, columns=["Z10", "Z20", "Z30", "Z40"])
    member, code = np.nonzero(held)
    long = pd.DataFrame({"member": member, "code": flags.columns[code]})
    codes = {"dataset": "long", "key": "member", "code": "code"}
    assert rankings(frame, {"long": long}, codes=codes) == rankings(frame.join(flags))


def test_a_variable_and_its_bands_are_not_both_ranked_high():
    frame = stays().assign(band=lambda d: pd.cut(d.lactate, [0, 1.5, 3, 99]).astype(str))
    frame = frame.assign(band=frame.band.where(frame.lactate > 0), high=(frame.lactate > 2) * 1)
    for ranked in rankings(frame).values():
        assert ranked[0] in ("lactate", "band", "high")
        assert ranked[1] not in ("lactate", "band", "high")
    assert "band" in load(frame).names
    assert rankings(frame, always_include=["lactate"])["anova"][0] not in ("band", "high")
