"""Each kind of outcome has all of its pieces, and each metric is measured."""

import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from featpick.services.cohort.outcomes.registry import READERS
from featpick.services.metrics.catalogue import METRICS, OF_OUTCOME
from featpick.services.metrics.predictions import Predictions
from featpick.services.metrics.registry import SCORERS
from featpick.services.models.registry import classifiers_of
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.outcomes.continuous import Continuous
from featpick.services.outcomes.survival import Survival
from featpick.services.report.outcomes.registry import WORDS
from featpick.services.scoring.outcomes.registry import TARGETS
from featpick.services.spec.outcomes import EVERY_OUTCOME, LINEAR_MODELS

ROOT = Path(__file__).parents[2]
KINDS = sorted(EVERY_OUTCOME)
LISTS = {
    "READERS, in services/cohort/outcomes/registry.py": READERS,
    "OF_OUTCOME, in services/metrics/catalogue.py": OF_OUTCOME,
    "SCORERS, in services/metrics/registry.py": SCORERS,
    "Target, in services/scoring/outcomes/registry.py": TARGETS,
    "WORDS, in services/report/outcomes/registry.py": WORDS,
    "LINEAR_MODELS, in services/spec/outcomes.py": LINEAR_MODELS,
}

rng = np.random.default_rng(0)
SIGNAL, NOISE = rng.normal(size=(2, 200))
# For each kind, an outcome and the outputs that its `Link` would give for it.
EXAMPLES = {
    "classes": (Classes.numbered((SIGNAL > NOISE).astype(np.intp)), [SIGNAL]),
    "continuous": (Continuous(SIGNAL + NOISE), [SIGNAL, SIGNAL - 2, SIGNAL + 2]),
    "survival": (Survival(np.exp(NOISE - SIGNAL), rng.integers(2, size=200), 1), [SIGNAL] * 2),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_folder_of_outcomes_has_the_kind(kind):
    folders = list((ROOT / "services").glob("**/outcomes"))
    lacking = [each for each in folders if kind not in {path.stem for path in each.iterdir()}]
    assert len(folders) == 5, "docs/internals/architecture.md lists five"
    assert not lacking, f"add {kind} to {[str(each.relative_to(ROOT)) for each in lacking]}"


@pytest.mark.parametrize("where", LISTS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_kind_is_listed(kind, where):
    assert kind in LISTS[where], f"add {kind!r} to {where}"


@pytest.mark.parametrize("kind", KINDS)
def test_the_kind_s_classes_leave_no_method_unwritten(kind):
    import_module(f"featpick.services.outcomes.{kind}")
    (outcome,) = [each for each in Outcome.__subclasses__() if each.kind == kind]
    for each in (outcome, TARGETS[kind], WORDS[kind]):
        assert not inspect.isabstract(each), f"{each.__name__} lacks {each.__abstractmethods__}"


@pytest.mark.parametrize("kind", KINDS)
def test_the_kind_s_default_model_serves_it(kind):
    assert LINEAR_MODELS[kind] in classifiers_of(kind)


@pytest.mark.parametrize("kind", KINDS)
def test_the_calculator_can_show_the_kind(kind):
    script = "api/web/static/outcomes.js"
    assert f"  {kind}(" in (ROOT / script).read_text("utf-8"), f"add {kind} to {script}"


@pytest.mark.parametrize("kind", KINDS)
def test_every_metric_is_measured_within_its_bounds(kind):
    assert kind in EXAMPLES, f"add an example of {kind} to this file"
    outcome, outputs = EXAMPLES[kind]
    predictions = Predictions(
        scores=np.array([outputs], np.float32),
        calls=(SIGNAL > 0).astype(np.int16)[None],
        train_accuracy=np.array([0.8]),
    )
    weights = np.column_stack([np.ones(200), np.arange(200) % 3]).astype(np.float32)
    (values,) = SCORERS[kind].values(predictions, outcome, weights)
    for metric, (whole, resampled) in zip(OF_OUTCOME[kind], values, strict=True):
        low, high = metric.bounds
        assert low <= whole <= high, f"{metric.name} is {whole}"
        assert metric.of_training or whole != resampled, f"{metric.name} ignores the weights"
        assert METRICS[metric.name] == metric, f"another outcome defines {metric.name} otherwise"
    assert values[0, 0] > OF_OUTCOME[kind][0].chance, "the primary metric must rise with skill"
