"""Does the headline's interval cover, and how often is a verdict false? A seeded simulation.

Every run is a whole experiment. The truth is the served model's AUC on 20,000 new patients of the
same simulation. The reference is the true causes, which a selected list can tie with but not beat.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import featpick
from benchmarks.workloads import print_row

NEW_PATIENTS = 20_000
GRADED = (0.6, 0.5, 0.4, 0.3, 0.2)
SPEC = {
    "selectors": ["forward", "anova"],
    "k": [1, 2, 3, 5, 8, 12],
    "reference_sets": {"causes": [f"x{j}" for j in range(5)]},
}


@dataclass(frozen=True)
class Scenario:
    """Gaussian features, the first five of which shift by `effects` from each class to the next."""

    patients: int
    effects: tuple[float, ...]
    shares: tuple[float, ...] = (0.86, 0.14)
    stays: int = 1  # rows a patient, which share the outcome and most of each feature's variance
    features: int = 30

    def table(self, patients, rng):
        y = np.searchsorted(np.cumsum(self.shares), (rng.permutation(patients) + 0.5) / patients)
        shifts = np.pad(self.effects, (0, self.features - len(self.effects)))
        own, each = (rng.standard_normal((patients * n, self.features)) for n in (1, self.stays))
        x = (
            0.8 * own.repeat(self.stays, axis=0)
            + 0.6 * each
            + np.outer(y.repeat(self.stays), shifts)
        )
        table = pd.DataFrame(x, columns=[f"x{j}" for j in range(self.features)])
        return table.assign(y=y.repeat(self.stays), patient=np.arange(patients).repeat(self.stays))


SCENARIOS = {
    "Graded causes, 300 rows": Scenario(300, GRADED),
    "Equal causes, 1,000 rows": Scenario(1000, (0.5,) * 5),
    "Graded causes, 4,000 rows": Scenario(4000, (0.6, 0.4, 0.2, 0.1, 0.05)),
    "300 patients with 4 rows each": Scenario(300, GRADED, (0.7, 0.3), stays=4),
    "Three classes, 400 rows": Scenario(400, GRADED, (0.5, 0.3, 0.2)),
    "Noise, 150 rows by 60": Scenario(150, (0,) * 5, (0.6, 0.4), features=60),
}


def one_run(scenario, seed):
    warnings.filterwarnings("ignore", ".*out of range")
    rng = np.random.default_rng([scenario.patients, seed])
    table = scenario.table(scenario.patients, rng)
    found = featpick.run(table, "y", **SPEC, seed=seed, validation={"group": "patient"})
    chosen = found.results.recommendation
    quoted, truth = (chosen or found.results.rejected).metrics["roc_auc"], np.nan
    if not any(scenario.effects):
        truth = 0.5
    elif chosen:
        new = scenario.table(NEW_PATIENTS // scenario.stays, rng)
        risks = found.model.predict(new).filter(like="prediction").to_numpy().squeeze()
        truth = roc_auc_score(new.y, risks, multi_class="ovr")
    return {
        "recommended": bool(chosen),
        "error": quoted.mean - truth,
        "covered": np.nan if np.isnan(truth) else float(quoted.low <= truth <= quoted.high),
        "beats": bool(chosen and chosen.contrasts[0].confirmed),
        "curve beats": any(c.smallest_k_beating["causes"] for c in found.results.comparisons),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    seeds = range(parser.parse_args().runs)
    columns = ["A list is recommended", "Error", "Covered", "False verdict", "False smallest k"]
    print_row("Scenario", *columns, header=True)
    with ProcessPoolExecutor(joblib.cpu_count(), None, threadpool_limits, (1,)) as pool:
        for name, scenario in SCENARIOS.items():
            means = pd.DataFrame(pool.map(partial(one_run, scenario), seeds, chunksize=10)).mean()
            cells = [
                f"{mean:+.3f}" if of == "error" else f"{mean:.1%}" for of, mean in means.items()
            ]
            print_row(name, *cells)


if __name__ == "__main__":
    main()
