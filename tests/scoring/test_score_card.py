"""The score card: what is printed is the model, and it keeps to the user's constraints."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import featpick
from featpick.model import Model
from tests.experiments import run_on
from tests.scoring.wards import fitted, ward


def card_model(table=None, **options):
    table = ward(1500) if table is None else table
    return Model(fitted(table, {"name": "score_card", **options})[0])


def bands_of(model, name):
    (feature,) = [each for each in model.score_card.features if each.feature == name]
    return feature.bands


def points_by_hand(feature, cell):
    if pd.isna(cell):
        return feature.not_recorded
    if isinstance(cell, str):
        named = [band for band in feature.bands if cell in band.levels]
        return (named or [band for band in feature.bands if band.other_levels])[0].points
    return next(band.points for band in feature.bands if band.below is None or cell < band.below)


def test_adding_up_the_printed_card_gives_the_models_risk():
    model, new = card_model(), ward(200, seed=8).round({"creatinine": 1, "lactate": 0})
    card = model.score_card
    totals = sum(new[f.feature].map(lambda x, f=f: points_by_hand(f, x)) for f in card.features)
    found = model.predict(new, details=True)
    np.testing.assert_allclose([card.risks[t].risk for t in totals], found["prediction"], 1e-12)
    assert ((totals >= card.positive_from) == (found["predicted_class"] == "1")).all()


def test_a_card_is_small_and_round_and_loses_little():
    model, new = card_model(), ward(20_000, seed=9)
    bands = [feature.bands for feature in model.score_card.features]
    assert max(map(len, bands)) <= 5
    assert {band.points for own in bands for band in own} <= set(range(11))
    assert all(band.below % 5 == 0 for band in bands_of(model, "age")[:-1])
    assert all(round(100 * band.below, 9) % 5 == 0 for band in bands_of(model, "creatinine")[:-1])
    card, smooth = (
        each.predict(new, details=True)["prediction"]
        for each in (model, Model(fitted(ward(1500), "additive")[0]))
    )
    assert roc_auc_score(new["y"], card) > roc_auc_score(new["y"], smooth) - 0.015
    assert card.mean() == pytest.approx(new["y"].mean(), abs=0.02)


def test_a_fixed_direction_overrules_a_u_shape():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    table = pd.DataFrame({"Pulse": 80 + 15 * x, "y": x**2 + x + rng.logistic(size=2000) > 2})
    free = [band.points for band in bands_of(card_model(table), "Pulse")]
    fixed = bands_of(card_model(table, directions={"pulse": "increasing"}), "Pulse")
    assert free != sorted(free)
    assert len(fixed) > 1
    assert [band.points for band in fixed] == sorted(band.points for band in fixed)


def test_fixed_cuts_are_the_cards_cuts_even_where_nobody_is_beyond_one():
    bands = bands_of(card_model(cuts={"age": [77, 48, 120]}), "age")
    assert [band.below for band in bands] == [48, 77, 120, None]
    assert bands[0].points < bands[1].points < bands[2].points == bands[3].points


@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({"cuts": {"agee": [65]}}, 2, "Did you mean 'age'"),
        ({"directions": {"unit": "increasing"}}, 2, "'unit' is a category"),
        ({}, 3, "needs two classes"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, classes, message):
    with pytest.raises(featpick.InputError, match=message):
        run_on(ward(classes=classes), classifiers=[{"name": "score_card", **options}], k=[2])
