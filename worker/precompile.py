"""`python -m featpick.worker.precompile` fills Numba's cache, so that no job waits for a compiler.

A kernel is compiled for the types that it is called with, so this runs small made-up experiments:
every registered method with each of its choices, on each kind of outcome and shape of table. It
fails if some kernel was never reached.
"""

import importlib
import pkgutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np
import pandas as pd
from numba.core.dispatcher import Dispatcher
from pydantic import BaseModel

import featpick.services
from featpick.findings import run
from featpick.services.common.errors import InputError
from featpick.services.models.registry import CLASSIFIERS, classifier_for
from featpick.services.selectors.registry import SELECTORS, selector_for
from featpick.services.spec.fields import DEFAULT_SELECTORS
from featpick.services.spec.options import Configured
from featpick.services.spec.sections import Method, Preprocessing

_ROWS = 1700  # enough of each class to need no nesting
_OUTCOMES: dict[str, dict[str, Any]] = {
    "two": {"outcome": "classes"},
    "three": {"outcome": "classes"},
    "amount": {"outcome": "continuous"},
    "ending": {"outcome": "survival", "follow_up": "years", "positive": [1], "competing": [2]},
}
_QUICK = {"selectors": ["anova"], "k": [1, 8], "validation": {"holdout": 0.3}}


def exercise(folder: Path) -> None:
    """Run the experiments, and use the models that they save. `folder` is for scratch files."""
    for target in _OUTCOMES:
        for study in _studies(target):
            _run_and_use(_QUICK | _OUTCOMES[target] | study, folder)


def unreached() -> list[str]:
    """The kernels that this process has not called, directly or from another kernel."""
    modules = pkgutil.walk_packages(featpick.services.__path__, "featpick.services.")
    kernels = set[Dispatcher]()
    for module in modules:
        with suppress(ModuleNotFoundError):  # PyTorch is optional
            found = vars(importlib.import_module(module.name)).values()
            kernels.update(each for each in found if isinstance(each, Dispatcher))
    reached = [each for each in kernels if each.signatures]
    for caller in reached:
        named = map(caller.py_func.__globals__.get, caller.py_func.__code__.co_names)
        reached += [each for each in named if isinstance(each, Dispatcher) and each not in reached]
    return sorted(
        f"{each.py_func.__module__}.{each.py_func.__name__}" for each in kernels - {*reached}
    )


def _studies(target: str) -> Iterator[dict[str, Any]]:
    kind = _OUTCOMES[target]["outcome"]
    selectors = _suited(SELECTORS, selector_for, kind)
    classifiers = _suited(CLASSIFIERS, classifier_for, kind)
    if target == "three":
        classifiers = [each for each in classifiers if each["name"] != "score_card"]
    plain, coded = (_cohort(target, _ROWS, 6, codes) for codes in (0, 10))
    for cohort in (plain, coded):
        yield cohort | {"selectors": selectors, "classifiers": classifiers[:1]}
    for each in classifiers:  # one at a time, as only the one that is picked is saved
        yield plain | {"classifiers": [each]}
    yield coded | {"classifiers": classifiers}
    defaults = {"selectors": list(DEFAULT_SELECTORS)}
    for options in _choices(Preprocessing):
        if kind == "classes" or "balance" not in options:
            yield coded | defaults | {"preprocessing": options | {"max_correlation": 0.9}}
    if target == "two":
        yield _cohort(target, 100, 620, 0) | defaults
        yield _cohort(target, _ROWS, 6, 700) | defaults
        yield _cohort(target, 40_000, 6, 0) | defaults  # fits on a sample see rows as a slice
    yield plain | {
        "validation": {"folds": 5},
        "subgroups": ["unit"],
        "reference_sets": {"bedside": ["lab1", "unit"]},
        "existing_scores": {} if target == "three" else {"old": {"column": "lab5"}},
    }


def _choices(section: type[BaseModel]) -> Iterator[dict[str, Any]]:
    """Each other value of each option that has only a few."""
    for name, field in section.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        values = [
            value for kind in kinds if get_origin(kind) is Literal for value in get_args(kind)
        ]
        for value in [True, False] if field.annotation is bool else values:
            if value != field.default:
                yield {name: value}


def _suited(
    registry: Mapping[str, str], configured: Callable[[Method], Configured], kind: str
) -> list[dict[str, Any]]:
    """The methods that serve this kind of outcome. PyTorch's choices reach no kernel."""
    methods: list[dict[str, Any]] = []
    for name in registry:
        default = configured(Method(name=name))
        if default.uses_torch and not find_spec("torch"):
            continue
        for options in [{}, *([] if default.uses_torch else _choices(type(default)))]:
            method = {"name": name, "label": f"{name}_{len(methods)}", **options}
            with suppress(InputError):
                configured(Method(**method)).check_outcome(kind)
                methods.append(method)
    return methods


def _cohort(target: str, rows: int, numbers: int, codes: int) -> dict[str, Any]:
    """A table with gaps, a flag and categories, where two features matter as a pair."""
    rng = np.random.default_rng(0)
    x, has = rng.normal(size=(rows, numbers)), rng.random((rows, codes + 1)) < 0.02
    has[:, 0] = rng.random(rows) < 0.3
    unit = rng.choice(5, rows, p=[0.4, 0.3, 0.24, 0.03, 0.03])
    risk = x[:, 0] + x[:, 1] ** 2 / 2 + x[:, 2] * x[:, 3] + unit / 2 + has[:, 0]
    risk += rng.normal(size=rows)
    third = np.digitize(risk, np.quantile(risk, [1 / 3, 2 / 3]))
    outcomes = {
        "two": {"two": (risk > np.median(risk)).astype(int)},
        "three": {"three": np.array(["low", "middle", "high"])[third]},
        "amount": {"amount": risk},
        "ending": {
            "ending": rng.choice(3, rows, p=[0.3, 0.6, 0.1]),
            "years": np.ceil(rng.exponential(50, rows) * np.exp(-risk / 2)) / 10,
        },
    }
    x[rng.random(x.shape) < 0.05] = np.nan
    table = pd.DataFrame(x.round(2), columns=[f"lab{j}" for j in range(numbers)])
    others = {"unit": np.array([*"ABCDE"])[unit], "smoker": rng.integers(2, size=rows)}
    table = pd.concat([table, pd.DataFrame(others | outcomes[target])], axis=1)
    if not codes:
        return {"data": table, "target": target}
    patient, code = np.nonzero(has)
    long = pd.DataFrame({"patient_id": patient, "code": [f"C{each}" for each in code]})
    source = {"dataset": long, "key": "patient_id", "code": "code"}
    return {"data": table.assign(patient_id=table.index), "target": target, "codes": source}


def _run_and_use(study: dict[str, Any], folder: Path) -> None:
    findings = run(**study)
    if model := findings.model:
        table, others = (
            study["data"],
            {"codes": study["codes"]["dataset"]} if "codes" in study else {},
        )
        table.to_parquet(folder / "rows.parquet")
        for rows in (table, table[:1], folder / "rows.parquet"):
            model.predict(rows, details=True, **others)
        model.validate(table, **others)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exercise(Path(scratch))
    if missed := unreached():
        sys.exit(f"These kernels were not compiled: {', '.join(missed)}")
