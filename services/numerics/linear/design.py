"""A design matrix held in row blocks, and its products with many coefficient vectors at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from featpick.services.numerics.arrays import Bools, Floats, Ints, Sparse
from featpick.services.numerics.devices import Device, Tensor

_CACHED_ROWS = 2000  # a block and its scores stay in a core's cache
_GPU_ROWS = 64_000
_ROWS_PER_SPARSE_COLUMN = 8  # every block visits every sparse column, however few its entries
_BATCH_OUTPUTS = 32  # enough for a product at full speed, few enough to skip most zeros


@dataclass(frozen=True)
class Block:
    rows: slice
    dense: Tensor  # (dense columns, rows)
    sparse: Sparse | None  # (rows, sparse columns), CSC; always on the CPU


@dataclass(frozen=True)
class _Batch:
    """Some models' coefficients, one row an output, cut to the columns that any of them uses."""

    models: slice
    dense: Tensor  # (outputs, dense columns)
    sparse: Floats  # (sparse columns, outputs)


@dataclass(frozen=True)
class Design:
    """Dense and sparse columns in one order. Column 0 is the intercept's ones.

    Coefficients have shape (models, outputs, columns). Model i is zero from column `widths[i]`
    on, and `widths` ascends.
    """

    blocks: list[Block]
    dense_at: Ints  # the position of each dense column
    sparse_at: Ints
    device: Device

    @classmethod
    def build(
        cls,
        is_sparse: Bools,
        fill: Callable[[slice, Floats], None],
        sparse: Sparse,
        device: str,
    ) -> Self:
        """`fill(rows, out)` writes the dense columns of some rows into `out`, (columns, rows)."""
        place = Device(device)
        dense_at = np.flatnonzero(np.append(True, ~is_sparse))
        n_rows = sparse.shape[0]
        height = _CACHED_ROWS * max(1, 128 // len(dense_at)) if device == "cpu" else _GPU_ROWS
        height = max(height, _ROWS_PER_SPARSE_COLUMN * sparse.shape[1])
        # One allocation is given huge pages, and so far fewer page faults than one a block.
        storage = np.empty((n_rows, len(dense_at)), np.float32)
        blocks = []
        for start in range(0, n_rows, height):
            rows = slice(start, min(start + height, n_rows))
            dense = storage[rows].reshape(len(dense_at), -1)
            dense[0] = 1
            fill(rows, dense[1:])
            blocks.append(Block(rows, place.put(dense), sparse[rows] if is_sparse.any() else None))
        return cls(blocks, dense_at, np.flatnonzero(is_sparse) + 1, place)

    @property
    def n_rows(self) -> int:
        return int(self.blocks[-1].rows.stop) if self.blocks else 0

    @property
    def width(self) -> int:
        return len(self.dense_at) + len(self.sparse_at)

    def leading(self, width: int) -> Self:
        """The first columns, sharing their dense memory."""
        if width == self.width:
            return self
        dense = self._dense_among(width)
        sparse = width - dense
        blocks = [
            Block(
                block.rows,
                block.dense[:dense],
                block.sparse[:, :sparse] if block.sparse is not None and sparse else None,
            )
            for block in self.blocks
        ]
        return replace(
            self, blocks=blocks, dense_at=self.dense_at[:dense], sparse_at=self.sparse_at[:sparse]
        )

    def scores(self, coefficients: Floats, widths: Ints, keep_ties: bool = True) -> Floats:
        """(models, outputs, rows), float32.

        A product's rounding depends on a row's position, which would part identical rows and move
        an AUC. `keep_ties` sums in float64, so that they round to the same float32.
        """
        scores = np.empty((*coefficients.shape[:2], self.n_rows), np.float32)
        batches = list(self._batches(coefficients, widths, np.float64 if keep_ties else np.float32))
        for stored in self.blocks:
            dense = self.device.xp.astype(stored.dense, batches[0].dense.dtype, copy=False)
            block = replace(stored, dense=dense)
            for batch in batches:
                into = scores[batch.models, :, block.rows]
                into[...] = self.device.get(self._scores(block, batch)).reshape(into.shape)
        return scores

    def gradients(
        self, coefficients: Floats, widths: Ints, slopes: Callable[[Tensor, slice], Tensor]
    ) -> Floats:
        """The matrix, transposed, times `slopes(scores, rows)`, in one pass over the rows.

        Entries beyond a model's width are not meaningful.
        """
        xp, outputs = self.device.xp, coefficients.shape[1]
        batches = list(self._batches(coefficients, widths))
        dense = [xp.zeros_like(batch.dense, dtype=xp.float64) for batch in batches]
        sparse = [np.zeros(batch.sparse.shape) for batch in batches]
        for block in self.blocks:
            for index, batch in enumerate(batches):
                scores = self._scores(block, batch)
                by_model = xp.reshape(scores, (-1, outputs, scores.shape[1]))
                slope = xp.reshape(slopes(by_model, block.rows), scores.shape)
                dense[index] += slope @ block.dense[: batch.dense.shape[1]].T
                if block.sparse is not None:
                    sparse[index] += block.sparse.T @ self.device.get(slope).T
        gradients = np.zeros(coefficients.shape)
        for batch, of_dense, of_sparse in zip(batches, dense, sparse, strict=True):
            flat = gradients[batch.models].reshape(-1, self.width)
            flat[:, self.dense_at[: of_dense.shape[1]]] = self.device.get(of_dense)
            flat[:, self.sparse_at] = of_sparse.T
        return gradients

    def _dense_among(self, width: int) -> int:
        return int(np.searchsorted(self.dense_at, width))

    def _batches(
        self, coefficients: Floats, widths: Ints, dtype: DTypeLike = np.float32
    ) -> Iterator[_Batch]:
        models, outputs, _ = coefficients.shape
        size = max(1, _BATCH_OUTPUTS // outputs)
        for stop in range(models, 0, -size):
            batch = slice(max(0, stop - size), stop)
            flat = coefficients[batch].reshape(-1, self.width)
            dense = self._dense_among(int(widths[batch][-1]))
            yield _Batch(
                batch,
                self.device.put(flat[:, self.dense_at[:dense]], dtype),
                np.ascontiguousarray(flat[:, self.sparse_at].T, dtype),
            )

    def _scores(self, block: Block, batch: _Batch) -> Tensor:
        scores = batch.dense @ block.dense[: batch.dense.shape[1]]
        if block.sparse is not None:
            scores += self.device.put((block.sparse @ batch.sparse).T, batch.sparse.dtype)
        return scores
