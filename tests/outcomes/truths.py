"""Simulated outcomes whose truth is known. Each depends on the first three columns of `x`."""

import numpy as np
import pandas as pd

from featpick.services.outcomes.continuous import Continuous
from featpick.services.outcomes.survival import Survival

EFFECTS = np.array([0.7, -0.5, 0.4])
HORIZON = 5.0


def features(rows, columns=8, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, columns))


def hazards(x, competing):
    """Of the event, and of a competing event that depends on the first and the third column."""
    return 0.06 * np.exp(x[:, :3] @ EFFECTS), competing * 0.08 * np.exp(x[:, :3] @ [0.3, 0, -0.9])


def true_risks(x, competing=False, horizon=HORIZON):
    own, other = hazards(x, competing)
    return own / (own + other) * -np.expm1(-(own + other) * horizon)


def survival(x, competing=False, tied=False, seed=1):
    """Censoring is heavy, and heavier for patients with a high first column."""
    rng = np.random.default_rng(seed)
    rates = np.array([0.12 * np.exp(0.6 * x[:, 0]), *hazards(x, competing)])
    times = rng.exponential(size=rates.shape) / np.maximum(rates, 1e-12)
    ended = np.ceil(times.min(axis=0)) if tied else times.min(axis=0)
    return Survival(ended, times.argmin(axis=0), HORIZON, models_competing=competing)


def continuous(x, skewed=False, seed=1):
    noisy = x[:, :3] @ EFFECTS + 0.8 * np.random.default_rng(seed).standard_normal(len(x))
    return Continuous(1000 * np.exp(noisy) if skewed else 120 + 15 * noisy, skewed)


def table(x, outcome):
    """The features as `lab0` and so on, with the outcome as `y` and any follow-up as `years`."""
    frame = pd.DataFrame(x.round(4), columns=[f"lab{j}" for j in range(x.shape[1])])
    if outcome.kind == "survival":
        return frame.assign(y=outcome.status, years=outcome.times)
    return frame.assign(y=outcome.values)
