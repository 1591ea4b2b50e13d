"""Bayesian search for the network's settings, judged on an inner fold of the training rows."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from featpick.services.models.mlp.options import MlpOptions
from featpick.services.models.mlp.training import Examples, train_and_judge
from featpick.services.numerics.arrays import Ints

_RANDOM_TRIALS = 5


def tuned(options: MlpOptions, examples: Examples, kept: Ints, held: Ints) -> MlpOptions:
    """The settings with the least held-out loss. The first of the trials is `options` itself."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(
        seed=examples.training.seed, n_startup_trials=_RANDOM_TRIALS
    )
    study = optuna.create_study(sampler=sampler)
    best, least = options, train_and_judge(options, examples, kept, held).loss
    for _ in range(options.trials - 1):
        trial = study.ask(_space(options))
        candidate = _with(options, trial.params)
        loss = train_and_judge(candidate, examples, kept, held).loss
        study.tell(trial, loss)
        if loss < least:
            best, least = candidate, loss
    return best


def _space(options: MlpOptions) -> dict[str, BaseDistribution]:
    widths = {f"width{i}": IntDistribution(8, 256, log=True) for i in range(len(options.hidden))}
    sgd = options.optimizer == "sgd"
    return {
        **widths,
        "learning_rate": FloatDistribution(3e-4, 0.3 if sgd else 0.03, log=True),
        "weight_decay": FloatDistribution(1e-6 if sgd else 1e-3, 0.1 if sgd else 1, log=True),
        **({"momentum": FloatDistribution(0, 0.95)} if sgd else {}),
    }


def _with(options: MlpOptions, drawn: dict[str, Any]) -> MlpOptions:
    settings = dict(drawn)
    hidden = tuple(settings.pop(f"width{i}") for i in range(len(options.hidden)))
    return options.model_copy(update={**settings, "hidden": hidden})
