"""How often the search for pairs fires where effects add up, and how often it finds a real pair.

Features share a factor, and include flags, a category, gaps and skewed values. The true effects
include a bend and a step. `repeated` gives each patient five rows.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.workloads import arguments, print_row
from featpick.matrices import Columns
from featpick.services.fitting.additive.pairs import pairs_of
from featpick.services.outcomes.classes import Classes
from featpick.services.outcomes.continuous import Continuous
from featpick.services.outcomes.survival import Survival
from featpick.services.preparation.recipe import prepare
from featpick.services.spec.fields import Spec

PATIENTS, FEATURES, REPEATS = 1500, 30, 200
KINDS = ["binary", "rare", "three", "continuous", "skewed", "survival", "repeated"]


def outcome(kind, signal, rng):
    if kind == "survival":
        onset, lost = rng.exponential([np.exp(-signal), np.full(len(signal), 0.5)])
        return Survival(np.minimum(onset, lost), (onset < lost) * 1, 1.0)
    if kind in ("continuous", "skewed"):
        values = signal + rng.standard_normal(len(signal))
        return Continuous(np.exp(values), True) if kind == "skewed" else Continuous(values)
    cuts = {"rare": [3.8], "three": [0, 1.5]}.get(kind, [1])
    return Classes.numbered(np.digitize(signal + rng.logistic(size=len(signal)), cuts))


def found(kind, singly, together, rng):
    x = 0.85 * rng.standard_normal((PATIENTS, FEATURES)) + 0.5 * rng.standard_normal((PATIENTS, 1))
    x[:, 8:14], x[:, 14] = x[:, 8:14] > 1, np.digitize(x[:, 14], [-1, 0, 1])
    signal = 0.7 * x[:, 0] + 0.25 * x[:, 1] ** 2 + 0.7 * (x[:, 2] > 1) + 0.6 * x[:, 8]
    y = outcome(kind, singly * signal + together * x[:, 3] * x[:, 4], rng)
    x[:, 5:8] = np.where(rng.random((PATIENTS, 3)) < 0.2, np.nan, np.exp(x[:, 5:8]))
    rows = np.arange(PATIENTS).repeat(5 if kind == "repeated" else 1)
    columns = Columns.of(x, [f"x{j:02}" for j in range(FEATURES)], ["x14"])
    cohort = columns.cohort(x[rows], y.take(rows), rows)
    training = prepare(cohort, np.arange(len(rows)), Spec(target="y"))[1]
    return [set(pair.features) for pair in pairs_of(training, True, "cpu")]


def main():
    args = arguments(__doc__, KINDS)
    rng = np.random.default_rng(args.seed)
    print_row("Outcome", "Fires on noise", "Fires on added effects", "Finds a pair", header=True)
    with threadpool_limits(1):
        for kind in args.names:
            false = [sum(bool(found(kind, s, 0, rng)) for _ in range(REPEATS)) for s in (0, 1)]
            true = sum({3, 4} in found(kind, 1, 0.5, rng) for _ in range(REPEATS // 4))
            print_row(kind, *(f"{n} of {REPEATS}" for n in false), f"{true} of {REPEATS // 4}")


if __name__ == "__main__":
    main()
