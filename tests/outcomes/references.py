"""Survival statistics straight from their definitions, slowly."""

import numpy as np
from scipy.optimize import minimize


def efron_loss(scores, times, events):
    """The negative log partial likelihood, and its gradient in the scores."""
    hazards, loss, gradient = np.exp(scores), -scores[events].sum(), -events.astype(float)
    for time in np.unique(times[events]):
        tied = events & (times == time)
        for gone in np.arange(tied.sum()) / tied.sum():
            present = hazards * ((times >= time) - gone * tied)
            loss += np.log(present.sum())
            gradient += present / present.sum()
    return loss, gradient


def cox_coefficients(x, times, events, penalty=0.0):
    def objective(b):
        loss, gradient = efron_loss(x @ b, times, events)
        return loss + penalty * b @ b / 2, gradient @ x + penalty * b

    return minimize(objective, np.zeros(x.shape[1]), jac=True, method="BFGS").x


def harrell(scores, times, events):
    later = (times > times[:, None]) | ((times == times[:, None]) & ~events)
    return np.mean((np.sign(scores[:, None] - scores)[later & events[:, None]] + 1) / 2)


def aalen_johansen(times, status, horizon):
    risk, free = 0.0, 1.0
    for time in np.unique(times[(times <= horizon) & (status > 0)]):
        now, at_risk = status[times == time], np.sum(times >= time)
        risk += free * np.sum(now == 1) / at_risk
        free *= 1 - np.sum(now > 0) / at_risk
    return risk


def censoring_weights(outcome):
    """1 over the Kaplan-Meier chance of being followed long enough; 0 for those who were not."""
    times, lost = outcome.times, (outcome.status == 0) & (outcome.times < outcome.horizon)
    followed = np.ones(len(times))
    for time in np.unique(times[lost]):
        leaving = np.sum(lost & (times == time))
        followed[times > time] *= 1 - leaving / (leaving + np.sum(times > time))
    return ~lost / followed
