"""Rows as principal components, so that any classifier can sweep them as it does features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import sparse

from featpick.services.numerics.arrays import Floats
from featpick.services.preparation.rows import Kind, Layout, Rows, Training

R = TypeVar("R", bound=Rows)


def component_name(index: int) -> str:
    return f"PC{index + 1}"


@dataclass(frozen=True)
class Projection:
    """The new features are the components, in order, and then the `always_include` features."""

    source: Training
    loadings: Floats

    @cached_property
    def training(self) -> Training:
        count = self.loadings.shape[1]
        fixed = count + np.arange(len(self.source.fixed))
        return replace(self.apply(self.source), candidates=np.arange(count), fixed=fixed)

    def apply(self, rows: R) -> R:
        count, fixed = self.loadings.shape[1], self.source.fixed
        dense = np.empty((len(rows), self._layout.starts[-1]), np.float32, order="F")
        # A float32 product rounds by row position, which would break ties among test patients.
        exact = rows if rows is self.source else replace(rows, dense=rows.dense.astype(np.float64))
        dense[:, :count] = exact.dot(self.loadings)
        dense[:, count:] = rows.take(rows.layout.columns(fixed))
        missing = np.zeros((len(rows), count + len(fixed)), bool, order="F")
        in_table = np.flatnonzero(fixed < rows.missing.shape[1])
        missing[:, count + in_table] = rows.missing[:, fixed[in_table]]
        codes = sparse.csc_array((len(rows), 0), dtype=np.float32)
        return replace(rows, layout=self._layout, dense=dense, codes=codes, missing=missing)

    @cached_property
    def _layout(self) -> Layout:
        count, fixed, layout = self.loadings.shape[1], self.source.fixed, self.source.layout
        columns = layout.columns(fixed)
        return Layout(
            names=(*map(component_name, range(count)), *(layout.names[j] for j in fixed)),
            kinds=np.append(np.full(count, Kind.NUMERIC), layout.kinds[fixed]),
            starts=np.append(np.arange(count + 1), count + layout.widths[fixed].cumsum()),
            centre=np.append(np.zeros(count), layout.centre[columns]),
            scale=np.append(np.ones(count), layout.scale[columns]),
        )
