"""`featpick.run`: an experiment in this process, with its results as pandas tables."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from featpick.model import Model
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.common.records import Record
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_to_end
from featpick.services.report.answer import answer_text
from featpick.services.report.lookups import recommended_features
from featpick.services.report.spreadsheets import FEATURES_HEADER, feature_rows
from featpick.services.results.document import Results
from featpick.services.results.estimates import Metrics
from featpick.services.results.lists import Performance
from featpick.services.spec.files import SpecSource, load_spec, spec_fields

FilePath = str | os.PathLike[str]
_FRAME = "<DataFrame: "


def run(
    data: pd.DataFrame | FilePath | None = None,
    target: str | ArrayLike | None = None,
    *,
    spec: SpecSource | None = None,
    **fields: Any,
) -> "Findings":
    """Run an experiment on a DataFrame or a file, as `featpick run` does.

    Args:
        data: The table. It may be left out if the spec names its `dataset`.
        target: The outcome's column or, beside a DataFrame, the outcome of each row.
        spec: A spec's file, or a mapping of its fields.
        fields: Fields of the spec, which override those of `spec`. `codes["dataset"]`,
            `validation["external"]` and the tables under `events` may also be DataFrames.

    Raises:
        InputError: If the data or the spec cannot be used.
    """
    if pd.api.types.is_list_like(target):
        data, target = _with_outcome(data, target)
    if target is not None:
        fields["target"] = target
    path = Path(spec).expanduser() if isinstance(spec, str | os.PathLike) else None
    if spec and not path:
        fields = spec_fields(spec) | fields
    if not path and "target" not in fields:
        raise InputError("name the outcome column with `target`.")
    sources = _Sources()
    if (data := fields.get("dataset") if data is None else data) is not None:
        fields["dataset"] = sources.named(data, "data")
    for field, key in (("codes", "dataset"), ("validation", "external")):
        section = fields.get(field)
        if isinstance(section, Mapping) and section.get(key) is not None:
            fields[field] = {**section, key: sources.named(section[key], f"{field}.{key}")}
    if isinstance(events := fields.get("events"), list | tuple):
        fields["events"] = [sources.within(each, f"events.{n}") for n, each in enumerate(events)]
    elif events is not None:
        fields["events"] = sources.within(events, "events")
    resolved = resolve(load_spec(path, **fields))
    if resolved.dataset is None:
        raise InputError("give a DataFrame or a file, or a spec that names its `dataset`.")
    products = run_to_end(Experiment.open(resolved, sources.locate))
    return Findings(products.results, Model(products.model) if products.model else None)


def _with_outcome(data: object, outcome: Any) -> tuple[pd.DataFrame, str]:
    """Joined by position, as in scikit-learn. A column of the outcome's name is replaced."""
    if not isinstance(data, pd.DataFrame) or np.shape(outcome) != (len(data),):
        raise InputError("`target` is one column's name, or a value for each row of a DataFrame.")
    if isinstance(outcome, pd.Series) and _is_reordered(outcome.index, data.index):
        raise InputError(
            "`target` has the DataFrame's index in another order. Reindex it, or pass "
            "`y.to_numpy()` to join by position."
        )
    column = pd.Series(outcome)
    name = "outcome" if column.name is None else str(column.name)
    return data.rename(columns=str).assign(**{name: column.array}), name


def _is_reordered(first: pd.Index, second: pd.Index) -> bool:
    return not first.equals(second) and bool(first.isin(second).all())


class _Sources:
    """A spec names its datasets, so each DataFrame is given a name to stand for it."""

    def __init__(self) -> None:
        self._frames: dict[str, pd.DataFrame] = {}

    def named(self, data: object, role: str) -> str:
        if isinstance(data, str | os.PathLike):
            return os.path.expanduser(data)
        if not isinstance(data, pd.DataFrame):
            raise InputError(f"{role} must be a pandas DataFrame or a path to a file.")
        name = f"{_FRAME}{role}>"
        self._frames[name] = data
        return name

    def within(self, given: object, role: str) -> object:
        """A section, with a name for each DataFrame or path in it, however deep."""
        if isinstance(given, Mapping):
            return {key: self.within(each, f"{role}.{key}") for key, each in given.items()}
        return self.named(given, role) if isinstance(given, pd.DataFrame | os.PathLike) else given

    def locate(self, name: str) -> pd.DataFrame | Path:
        if name in self._frames:
            return self._frames[name]
        if name.startswith(_FRAME):
            raise InputError(f"the spec was run on {name}; pass that DataFrame again.")
        return Path(name)


@dataclass(frozen=True, repr=False)
class Findings:
    """An experiment's results. It prints as the answer, and a notebook shows it as the report."""

    results: Results
    model: Model | None = None  # None if nothing is recommended, or a warning says why not

    @property
    def features(self) -> list[str]:
        """The recommended features, best first; empty if nothing is recommended."""
        return list(recommended_features(self.results))

    @property
    def metrics(self) -> pd.DataFrame:
        """What new patients will see of the recommendation: a row for each metric."""
        chosen = self.results.recommendation
        rows = {name: dict(each) for name, each in (chosen.metrics if chosen else {}).items()}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "low", "high"])

    @property
    def rankings(self) -> pd.DataFrame:
        """A row for each selector and feature, as in features.csv."""
        return pd.DataFrame(feature_rows(self.results), columns=FEATURES_HEADER)

    @property
    def evaluations(self) -> pd.DataFrame:
        """A row for each selector, classifier and k. The best is flattered; see `metrics`."""
        return pd.DataFrame(
            _performance(arm, selector=arm.selector, k=arm.k, stability=arm.stability)
            for arm in self.results.evaluations
        )

    @property
    def references(self) -> pd.DataFrame:
        """A row for each classifier with each of the clinicians' lists, and with all features."""
        return pd.DataFrame(_performance(each, name=each.name) for each in self.results.references)

    @property
    def comparisons(self) -> pd.DataFrame:
        """A row for each selector and classifier; a missing k means "not shown"."""
        table = pd.json_normalize([each.model_dump() for each in self.results.comparisons])
        sizes = {column: "Int64" for column in table if "smallest_k" in column}
        return table.astype(sizes).set_index(["selector", "classifier"]).reset_index()

    @property
    def excluded(self) -> pd.DataFrame:
        """What was set aside, and why."""
        return _records(self.results.excluded, Exclusion)

    @property
    def warnings(self) -> pd.DataFrame:
        """What to be careful of."""
        return _records(self.results.warnings, Notice)

    def report(self) -> str:
        """The report, as HTML."""
        from featpick.services.report.html import render_report

        return render_report(self.results)

    def save(self, folder: FilePath) -> Path:
        """Write results.json, features.csv, model.json and report.html; return the last's path."""
        from featpick.services.report.files import write_outputs

        model = self.model.saved.to_json() if self.model else None
        return write_outputs(self.results, Path(folder).expanduser(), model)

    def __repr__(self) -> str:
        return answer_text(self.results)

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart. Without its own base, its
        # links to sections would load the notebook's page.
        page = self.report().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe title="featpick report" sandbox="allow-downloads" '
            f'style="width:100%;height:46rem;border:0" srcdoc="{html.escape(page)}"></iframe>'
        )


def _performance(model: Performance, **identity: object) -> dict[str, object]:
    return {
        **identity,
        **model.model_dump(
            include={"basis", "classifier", "inputs_required", "measurements", "cost"}
        ),
        **_columns(model.metrics),
        **_columns(model.external or {}, "external_"),
    }


def _columns(metrics: Metrics, prefix: str = "") -> dict[str, float | None]:
    return {
        f"{prefix}{name}{suffix}": value
        for name, estimate in metrics.items()
        for suffix, value in (("", estimate.mean), ("_low", estimate.low), ("_high", estimate.high))
    }


def _records(records: Sequence[Record], kind: type[Record]) -> pd.DataFrame:
    return pd.DataFrame([each.model_dump() for each in records], columns=list(kind.model_fields))
