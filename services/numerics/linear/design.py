"""A design matrix held in row blocks, and its products with many coefficient vectors at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.devices import Device, Tensor
from featpick.services.numerics.linear.flags import Flags

_CACHED_ROWS = 2000  # a block and its scores stay in a core's cache
_GPU_ROWS = 64_000
_ROWS_PER_SPARSE_COLUMN = 8  # every block visits every sparse column, however few its entries
_BATCH_OUTPUTS = 32  # enough for a product at full speed, few enough to skip most zeros


@dataclass(frozen=True)
class Block:
    rows: slice
    dense: Tensor  # (dense columns, rows)
    sparse: Flags | None  # always on the CPU


@dataclass(frozen=True)
class _Batch:
    """Some models' coefficients, one row an output, cut to the columns that any of them uses."""

    models: slice
    dense: Tensor  # (outputs, dense columns)
    sparse: Floats  # (outputs, sparse columns)


@dataclass(frozen=True)
class Design:
    """Dense and sparse columns in one order. Column 0 is the intercept's ones.

    Coefficients have shape (models, outputs, columns). Model i is zero from column `widths[i]`
    on, and `widths` ascends.
    """

    blocks: list[Block]
    sparse: Flags | None  # over all the blocks' rows
    dense_at: Ints  # the position of each dense column
    sparse_at: Ints
    device: Device

    @classmethod
    def build(
        cls,
        n_rows: int,
        is_sparse: Bools,
        fill: Callable[[slice, Floats], None],
        sparse: Flags | None,
        device: str,
    ) -> Self:
        """`fill(rows, out)` writes the dense columns of some rows into `out`, (columns, rows)."""
        place = Device(device)
        dense_at = np.flatnonzero(np.append(True, ~is_sparse))
        height = _CACHED_ROWS * max(1, 128 // len(dense_at)) if device == "cpu" else _GPU_ROWS
        height = max(height, _ROWS_PER_SPARSE_COLUMN * int(is_sparse.sum()))
        # One allocation is given huge pages, and so far fewer page faults than one a block.
        storage = np.empty((n_rows, len(dense_at)), np.float32)
        blocks = []
        for start in range(0, n_rows, height):
            rows = slice(start, min(start + height, n_rows))
            dense = storage[rows].reshape(len(dense_at), -1)
            dense[0] = 1
            fill(rows, dense[1:])
            blocks.append(Block(rows, place.put(dense), sparse.rows(rows) if sparse else None))
        return cls(blocks, sparse, dense_at, np.flatnonzero(is_sparse) + 1, place)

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
        sparse = slice(width - dense)
        blocks = [
            Block(block.rows, block.dense[:dense], block.sparse and block.sparse.columns(sparse))
            for block in self.blocks
        ]
        flags = self.sparse and self.sparse.columns(sparse)
        return type(self)(blocks, flags, self.dense_at[:dense], self.sparse_at[sparse], self.device)

    def first_blocks(self, count: int) -> Self:
        blocks = self.blocks[:count]
        sparse = self.sparse and self.sparse.rows(slice(0, blocks[-1].rows.stop))
        return replace(self, blocks=blocks, sparse=sparse)

    def merged(self, of_dense: Floats, of_sparse: Floats) -> Floats:
        """(outputs, columns), from the leading columns of each kind; zero for the others."""
        merged = np.zeros((len(of_dense), self.width))
        merged[:, self._dense_places(of_dense.shape[1])] = of_dense
        if self.sparse:
            merged[:, self.sparse_at[: of_sparse.shape[1]]] = of_sparse
        return merged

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
        xp, place, outputs = self.device.xp, self.device.name, coefficients.shape[1]
        batches = list(self._batches(coefficients, widths))
        dense = [xp.zeros(each.dense.shape, dtype=xp.float64, device=place) for each in batches]
        sparse = [np.zeros(batch.sparse.shape) for batch in batches]
        for block in self.blocks:
            for index, batch in enumerate(batches):
                scores = self._scores(block, batch)
                by_model = scores.reshape(-1, outputs, scores.shape[1])
                slope = slopes(by_model, block.rows).reshape(scores.shape)
                dense[index] += slope @ block.dense[: batch.dense.shape[1]].T
                if block.sparse:
                    count = batch.sparse.shape[1]
                    sparse[index] += block.sparse.products(self.device.get(slope), count)
        gradients = np.empty(coefficients.shape)
        for batch, of_dense, of_sparse in zip(batches, dense, sparse, strict=True):
            merged = self.merged(self.device.get(of_dense), of_sparse)
            gradients[batch.models] = merged.reshape(-1, outputs, self.width)
        return gradients

    def coupled_gradients(
        self, coefficients: Floats, widths: Ints, slopes: Callable[[Floats, slice], Floats]
    ) -> Floats:
        """As `gradients`, in two passes, for `slopes` that need all rows' scores on the CPU."""
        device, outputs = self.device, coefficients.shape[1]
        gradients = np.empty(coefficients.shape)
        for batch in self._batches(coefficients, widths):
            scores = np.empty((len(batch.sparse), self.n_rows), np.float32)
            for block in self.blocks:
                scores[:, block.rows] = device.get(self._scores(block, batch))
            by_model = scores.reshape(-1, outputs, self.n_rows)
            slope = slopes(by_model, slice(None)).reshape(scores.shape)
            products = self.products(slope, int(widths[batch.models][-1]))
            gradients[batch.models] = products.reshape(-1, outputs, self.width)
        return gradients

    def products(self, values: Floats, width: int | None = None) -> Floats:
        """From (m, rows) on the CPU to (m, columns); zero beyond the first `width` columns."""
        device, width = self.device, width or self.width
        values, count = values.astype(np.float32, copy=False), self._dense_among(width)
        dense = np.zeros((len(values), count))
        for block in self.blocks:
            own = device.xp.asarray(values[:, block.rows], device=device.name)
            dense += device.get(own @ block.dense[:count].T)
        sparse = self.sparse.products(values, width - count) if self.sparse else dense[:, :0]
        return self.merged(dense, sparse)

    def _dense_among(self, width: int) -> int:
        return int(self.dense_at.searchsorted(width)) if self.sparse else width

    def _dense_places(self, count: int) -> slice | Ints:
        return self.dense_at[:count] if self.sparse else slice(count)

    def _batches(
        self, coefficients: Floats, widths: Ints, dtype: DTypeLike = np.float32
    ) -> Iterator[_Batch]:
        models, outputs, _ = coefficients.shape
        size = max(1, _BATCH_OUTPUTS // outputs)
        for stop in range(models, 0, -size):
            batch = slice(max(0, stop - size), stop)
            flat = coefficients[batch].reshape(-1, self.width)
            width = int(widths[batch][-1])
            dense = self._dense_among(width)
            yield _Batch(
                batch,
                self.device.put(flat[:, self._dense_places(dense)], dtype),
                flat.take(self.sparse_at[: width - dense], axis=1),
            )

    def _scores(self, block: Block, batch: _Batch) -> Tensor:
        scores = batch.dense @ block.dense[: batch.dense.shape[1]]
        if not block.sparse:
            return scores
        on_cpu = self.device.get(scores)
        block.sparse.add_to(on_cpu, batch.sparse)
        return self.device.put(on_cpu, on_cpu.dtype)
