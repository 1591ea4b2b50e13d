"""A frozen model of each kind, recalibrated where the outcome has become commoner or larger."""

import numpy as np
import pytest

from featpick.services.columns.definitions import MAIN
from featpick.services.scoring.validation import validate
from featpick.services.tables.frames import table_from_frame
from tests.outcomes import truths
from tests.outcomes.test_studies_of_each_kind import KINDS, predicted, run


@pytest.mark.parametrize("kind", KINDS)
def test_the_recalibrated_model_predicts_the_new_mean(kind):
    simulate, fields = KINDS[kind]
    x, new = truths.features(1000, 4), truths.features(4000, 4, seed=5)
    model = run(kind, truths.table(x, simulate(x, seed=1)), k=[3]).model
    sicker = new - [0, 1, 0, 0]  # than their recorded values say
    frame = truths.table(new, simulate(sicker, seed=2))
    updated = validate(model, {MAIN: table_from_frame(frame)}).recalibrated
    truth = truths.true_risks(sicker, "competing" in fields) if fields else frame.y
    before, after = (predicted(each, frame)[0] for each in (model, updated))
    assert after.mean() == pytest.approx(truth.mean(), rel=0.07 if fields else 1e-4)
    assert before.mean() < 0.95 * after.mean()
    assert np.corrcoef(before, after)[0, 1] > 0.98
