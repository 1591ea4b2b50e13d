"""Write a synthetic cohort with the shape of a real kind of study, and its ground truth.

    python -m benchmarks.make_cohort icu    OUT_DIR [--rows 145000] [--seed 0]
    python -m benchmarks.make_cohort claims OUT_DIR [--rows 45000]  [--seed 0] [--codes 15075]
    python -m benchmarks.make_cohort genes  OUT_DIR [--rows 300]    [--seed 0] [--columns 5000]

icu:    icu.parquet, 194 features and `died` (5%). Labs are correlated, skewed, in mixed units and
        go missing by panel, more often for the less sick. Risk is partly U-shaped.
claims: patients.parquet (five covariates and the three-class `medication`) and codes.parquet
        (one row per patient and code, Zipf-distributed and clustered by condition).
genes:  genes.parquet, expression levels that move together in pathways, and `relapsed`.

Each also writes truth.json, naming the columns that the outcome was drawn from.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, softmax

LABS, FLAGS, PANELS, ORGANS = 174, 20, 58, 12


def icu(out: Path, rows: int, rng: np.random.Generator) -> None:
    organs = rng.standard_normal((rows, ORGANS))
    loadings = rng.normal(0, 0.6, (ORGANS, LABS)) * (rng.random((ORGANS, LABS)) < 0.2)
    labs = organs @ loadings + rng.standard_normal((rows, LABS))
    labs /= labs.std(axis=0)
    for twin in range(60, 70):  # the same lab reported by two systems
        labs[:, twin] = 0.97 * labs[:, twin - 60] + 0.243 * rng.standard_normal(rows)
    flags = rng.random((rows, FLAGS)) < np.geomspace(0.4, 0.002, FLAGS)

    causes = rng.choice(60, 24, replace=False)
    effects = 0.8 * 0.88 ** np.arange(24) * rng.choice([-1, 1], 24)
    risk = labs[:, causes] @ effects + flags[:, :3] @ np.array([0.7, 0.5, 0.4])
    risk += 0.25 * (labs[:, causes[3:7]] ** 2).sum(axis=1)
    risk += 0.3 * labs[:, causes[0]] * labs[:, causes[1]]
    risk += brentq(lambda shift: expit(risk + shift).mean() - 0.05, -30, 30)
    died = rng.random(rows) < expit(risk)

    skewed = rng.random(LABS) < 0.35
    labs[:, skewed] = np.exp(0.6 * labs[:, skewed])
    labs = (labs + 5 * ~skewed) * 10 ** rng.uniform(-1, 2.5, LABS)
    sickness = (risk - risk.mean()) / risk.std()
    for panel, log_odds in enumerate(np.linspace(4, -5, PANELS)):
        drawn = rng.random(rows) < expit(log_odds + 0.2 * sickness)
        labs[~drawn, 3 * panel : 3 * panel + 3] = np.nan

    table = pd.DataFrame(labs.round(3), columns=[f"lab_{j:03}" for j in range(LABS)])
    flag_table = pd.DataFrame(flags.astype("int8"), columns=[f"flag_{j:02}" for j in range(FLAGS)])
    pd.concat([table, flag_table], axis=1).assign(died=died.astype("int8")).to_parquet(
        out / "icu.parquet"
    )
    truth = [f"lab_{j:03}" for j in causes] + ["flag_00", "flag_01", "flag_02"]
    (out / "truth.json").write_text(json.dumps({"causes": truth}, indent=1))


def claims(out: Path, rows: int, codes: int, rng: np.random.Generator) -> None:
    popularity = 1 / (np.arange(codes) + 40.0) ** 1.05
    patient = np.repeat(np.arange(rows), 1 + rng.poisson(12, rows))
    code = rng.choice(codes, patient.size, p=popularity / popularity.sum())
    parts = [np.column_stack([patient, code])]
    for condition in range(40):  # a condition brings three codes that tend to occur together
        has = np.flatnonzero(rng.random(rows) < 0.08 / (1 + condition))
        for member in rng.choice(min(codes, 2000), 3, replace=False):
            coded = has[rng.random(has.size) < 0.8]
            parts.append(np.column_stack([coded, np.full(coded.size, member)]))
    parts.append(np.column_stack([rng.integers(rows, size=codes), np.arange(codes)]))
    pairs = np.unique(np.vstack(parts), axis=0)

    refills = rng.poisson(2, rows)
    scores = np.tile(np.log([0.552, 0.3998, 0.0482]), (rows, 1))
    scores[:, 2] += 0.25 * (refills - 2.3)
    causes = rng.choice(np.arange(20, 150), 9, replace=False)
    for index, cause in enumerate(causes):
        scores[pairs[pairs[:, 1] == cause, 0], index % 3] += 1.4
    drawn = (softmax(scores, axis=1).cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)

    pd.DataFrame(
        {
            "patient_id": np.arange(rows),
            "sex": rng.choice(["F", "M"], rows),
            "age_group": rng.choice(["0-17", "18-34", "35-44", "45-54", "55-64"], rows),
            "region": rng.choice(["northeast", "northcentral", "south", "west", "unknown"], rows),
            "admission_type": rng.choice(["surgical", "medical", "maternity", "psych"], rows),
            "refill_count": refills,
            "medication": np.array(["A", "B", "both"])[np.minimum(drawn, 2)],
        }
    ).to_parquet(out / "patients.parquet")
    names = np.array([f"C{j:05}" for j in rng.permutation(codes)])
    pd.DataFrame({"patient_id": pairs[:, 0], "code": names[pairs[:, 1]]}).to_parquet(
        out / "codes.parquet"
    )
    (out / "truth.json").write_text(json.dumps({"causes": names[causes].tolist()}, indent=1))


def genes(out: Path, rows: int, columns: int, rng: np.random.Generator) -> None:
    pathways = rng.standard_normal((rows, 1 + columns // 50))
    levels = 0.6 * pathways[:, rng.integers(pathways.shape[1], size=columns)]
    levels += 0.8 * rng.standard_normal((rows, columns))
    causes = rng.choice(columns, 5, replace=False)
    relapsed = rng.random(rows) < expit(levels[:, causes].sum(axis=1) - 0.5)
    table = pd.DataFrame((8 + levels).round(3)).add_prefix("gene_")
    table.assign(relapsed=relapsed.astype("int8")).to_parquet(out / "genes.parquet")
    (out / "truth.json").write_text(json.dumps({"causes": list(table.columns[causes])}, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shape", choices=["icu", "claims", "genes"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--codes", type=int, default=15_075)
    parser.add_argument("--columns", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(args.seed)
    if args.shape == "icu":
        icu(args.out, args.rows or 145_000, generator)
    elif args.shape == "genes":
        genes(args.out, args.rows or 300, args.columns, generator)
    else:
        claims(args.out, args.rows or 45_000, args.codes, generator)
