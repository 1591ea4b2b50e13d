"""The product of a pair is in the saved model, its contributions and its SQL."""

import numpy as np
import pytest

from featpick.model import Model
from featpick.services.models.predictors.base import Inputs
from featpick.services.scoring.contributions import contributions
from tests.scoring.test_saved_model import assert_same_scores, codes_for, newcomers
from tests.scoring.test_sql import queried
from tests.scoring.wards import fitted, ward


@pytest.fixture(scope="module", params=[2, 3])
def paired(request):
    """A number with gaps matters only in one unit, and age only with a code."""
    table, rng = ward(3000).assign(id=np.arange(3000)), np.random.default_rng(1)
    codes = codes_for(table)
    has_code = table["id"].isin(codes["id"][codes["code"] == "I50"])
    risk = 6 * (np.log(table["lactate"]).fillna(0.5) - 0.5) * (table["unit"] == "medical")
    risk += (has_code - 0.3) * (table["age"] - 60) / 8 + rng.logistic(size=3000)
    table["y"] = np.digitize(risk, [0] if request.param == 2 else [-1, 1])
    source = {"dataset": "codes", "key": "id", "code": "code"}
    model, fold, fit = fitted(table, "additive", {"codes": codes}, codes=source)
    assert len(model.predictor.products) == 2
    return model, fold, fit


def test_the_saved_model_gives_the_assessed_scores(paired):
    assert_same_scores(*paired, {"main": newcomers(), "codes": codes_for(newcomers())})


def test_sql_gives_the_same_predictions(paired, database_url):
    model, new = Model(paired[0]), newcomers()
    expected = model.predict(new, details=True, codes=codes_for(new)).filter(like="prediction")
    found = queried(database_url, model.sql(keep=["id"]), patients=new, codes=codes_for(new))
    np.testing.assert_allclose(found.sort_values("id")[list(expected)], expected, atol=1e-9)


def test_contributions_are_the_shapley_values(paired):
    """With pairs at most, these are the mean of joining first and of joining last."""
    model = paired[0]
    typical = model.typical.values
    row = np.where(typical > 20, 90.0, typical + 1)
    recorded = np.zeros(row.shape, bool)
    found = contributions(model, Inputs(row, recorded))

    def score(values):
        return model.scores_of(Inputs(values, recorded))

    for feature, own in enumerate(np.eye(len(row), dtype=bool)[:, :, None]):
        first = score(np.where(own, row, typical)) - score(typical)
        last = score(row) - score(np.where(own, typical, row))
        np.testing.assert_allclose(found[feature], (first + last) / 2, atol=1e-9)
