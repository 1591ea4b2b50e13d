"""Pairs of features whose effects depend on each other, found from a fold's training rows.

The additive model on all the features leaves residuals. Each product of two features' columns (a
number's linear term, a flag or a level) is tested against them by Rao's score test, with
Bonferroni's correction for the number of products.
"""

import json
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.special import chdtri

from featpick.services.fitting.additive.basis import Basis, Factor, Pair, Term
from featpick.services.fitting.additive.model import AdditiveRidge
from featpick.services.fitting.moments import class_sums
from featpick.services.fitting.univariate import anova_scores
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training, once_per_fold

FALSE_PAIR_RATE = 0.01
"""The most often that a fold finds any pair when effects really add up."""

_LEAST_SHARE = 0.05  # of what all the features explain singly; a smaller gain is not worth a term
_LEAST_PREVALENCE = 0.05  # of a flag or a level; products of rarer ones rest on too few rows
_MAX_COLUMNS = 500
_MAX_TESTED = 12  # products that get the exact test
_MAX_PAIRS = 3
_SCREEN_SLACK = 3  # how far the quick statistic may fall short of the exact one


def pairs_of(training: Training, missing_flags: bool, device: str) -> tuple[Pair, ...]:
    """The fold's pairs, strongest first. No feature is in two.

    A fold that holds only a chosen list inherits those found among all the features, since
    searching again among features that were chosen as a pair would confirm it too easily.
    """
    if not training.inherited:
        return _search(training, missing_flags, device)
    prefix, layout = _key(missing_flags), training.layout
    usable = {layout.names[j]: j for j in np.flatnonzero(layout.widths).tolist()}
    pairs = []
    for key, stored in training.inherited.items():
        if key.startswith(prefix):
            gain, *offsets = stored
            names = json.loads(key.removeprefix(prefix))
            if usable.keys() >= set(names):
                first, second = (
                    Factor(usable[n], int(o)) for n, o in zip(names, offsets, strict=True)
                )
                pairs.append(Pair(first, second, float(gain)))
    return tuple(pairs)


def pair_settings(training: Training, missing_flags: bool, device: str) -> dict[str, Floats]:
    """The pairs as `Training.inherited` holds them: by name, as a list renumbers its features."""
    return {
        _key(missing_flags) + json.dumps([training.layout.names[j] for j in pair.features]): (
            np.array([pair.gain, pair.first.offset, pair.second.offset])
        )
        for pair in pairs_of(training, missing_flags, device)
    }


def _key(missing_flags: bool) -> str:
    return "pair: " if missing_flags else "pair without flags: "


@once_per_fold
def _search(training: Training, missing_flags: bool, device: str) -> tuple[Pair, ...]:
    if training.synthetic is not None:  # SMOTE's rows repeat others, so no test would hold
        return ()
    factors = _factors(training, missing_flags)
    owners = np.array([factor.feature for factor in factors], np.intp)
    allowed = np.triu(owners != owners[:, None])
    if not allowed.any():
        return ()
    fit = _Fit.of(training, missing_flags, device)
    columns = Basis(training, owners[:0], missing_flags).values(training, factors, len(fit))
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.maximum(np.sqrt(np.vecdot(columns, columns) / len(fit)), 1e-6)[:, None]
    needed = chdtri(1, FALSE_PAIR_RATE / (allowed.sum() * len(fit.residuals)))

    rough = np.where(allowed, fit.screen(columns), 0).ravel()
    promising = np.flatnonzero(rough > needed / _SCREEN_SLACK)
    promising = promising[np.argsort(-rough[promising], kind="stable")[:_MAX_TESTED]]
    pairs: list[Pair] = []
    products: list[Floats] = []
    for a, b in zip(*np.unravel_index(promising, allowed.shape), strict=True):
        if {owners[a], owners[b]} & set(chain(*(pair.features for pair in pairs))):
            continue
        both = Basis(training, owners[[a, b]], missing_flags)
        singly = both.values(training, both.factors(np.arange(len(both.terms))), len(fit))
        statistic = fit.test(columns[a] * columns[b], np.vstack([singly, *products]))
        if statistic > needed and len(pairs) < _MAX_PAIRS:
            pairs.append(Pair(factors[a], factors[b], statistic * len(training) / len(fit) - 1))
            products.append(columns[a] * columns[b])
    return tuple(pairs)


def _factors(training: Training, missing_flags: bool) -> list[Factor]:
    """The columns to multiply. Of too many, those of the features that are strongest alone."""
    layout = training.layout
    strongest = training.candidates[np.argsort(-anova_scores(training), kind="stable")]
    features = np.append(training.fixed, strongest)
    # A two-valued column's mean depends on its units, so its prevalence is counted.
    shares = class_sums(training).sums.sum(axis=1) / len(training)
    is_common = np.minimum(shares, 1 - shares) >= _LEAST_PREVALENCE
    firsts = layout.starts[features]
    features = features[(firsts < training.n_dense) | is_common[firsts]][:_MAX_COLUMNS]
    basis = Basis(training, features, missing_flags)
    usable = (basis.terms == Term.TREND) | ((basis.sources >= 0) & is_common[basis.sources])
    return basis.factors(np.flatnonzero(usable)[:_MAX_COLUMNS])


@dataclass(frozen=True)
class _Fit:
    """The additive model on all the features, at the first training rows."""

    residuals: Floats  # (outputs, rows)
    weights: Floats  # (outputs, rows): the loss's curvatures
    dispersion: float
    explained: Floats  # (outputs,): the weighted sum of squares of the scores about their mean
    patients: Ints

    @classmethod
    def of(cls, training: Training, missing_flags: bool, device: str) -> "_Fit":
        scores = AdditiveRidge(missing_flags).shrinkage(training, device).scores
        assert scores is not None
        rows = slice(scores.shape[1])
        given = None if training.weights is None else training.weights[rows]
        loss = training.outcome.take(rows).loss(given, "cpu")
        weights = loss.curvatures(scores) + 1e-12
        centred = scores - np.average(scores, axis=1, weights=weights, keepdims=True)
        return cls(
            residuals=-loss.slopes(scores[None].copy())[0],
            weights=weights,
            dispersion=loss.dispersion(scores, 0),
            explained=np.vecdot(weights, centred**2),
            patients=training.units[rows],
        )

    def __len__(self) -> int:
        return len(self.patients)

    def screen(self, columns: Floats) -> Floats:
        """Every product's statistic, were these standardised columns independent."""
        statistics = [
            ((columns * residuals) @ columns.T) ** 2 / (self.dispersion * weights.sum())
            for residuals, weights in zip(self.residuals, self.weights, strict=True)
        ]
        largest: Floats = np.max(statistics, axis=0)
        return largest

    def test(self, product: Floats, others: Floats) -> float:
        """The chi-square for what `product` adds to `others`; 0 if that is too slight to matter.

        Its variance is the larger of the model's and the sandwich estimate over patients, so that
        neither repeated rows nor a misfitted variance can make it too large.
        """
        given = np.vstack([np.ones(len(self)), others])
        best = 0.0
        for residuals, weights, explained in zip(
            self.residuals, self.weights, self.explained, strict=True
        ):
            weighted = given * weights
            slopes = np.linalg.lstsq(weighted @ given.T, weighted @ product, rcond=1e-9)[0]
            new = product - slopes @ given
            by_patient = np.bincount(self.patients, residuals * new)
            square, information = by_patient.sum() ** 2, weights @ new**2
            if (
                information > 1e-6 * weights.sum()
                and square >= _LEAST_SHARE * explained * information
            ):
                best = max(
                    best, square / max(self.dispersion * information, by_patient @ by_patient)
                )
        return float(best)
