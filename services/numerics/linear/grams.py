"""Parts of X'WX for a design X. Weights are (outputs, rows), and results lead with the outputs."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design

_SQUARED_AT_ONCE = 2048  # columns, so that a wide design is not copied whole


def gram(design: Design, weights: Floats) -> Floats:
    """All of it: (outputs, columns, columns)."""
    return np.stack([_gram(design, of_output) for of_output in weights])


def _gram(design: Design, weights: Floats) -> Floats:
    device, dense, roots = design.device, len(design.dense_at), np.sqrt(weights)
    of_dense = device.xp.zeros((dense, dense), dtype=device.xp.float64, device=device.name)
    across = np.zeros((dense, len(design.sparse_at)))
    for block in design.blocks:
        scaled = block.dense * device.put(roots[block.rows])
        of_dense += scaled @ scaled.T
        if block.sparse:
            across += block.sparse.products(device.get(scaled) * roots[block.rows])
    if not design.sparse:
        return device.get(of_dense)
    of_sparse = design.sparse.gram(weights)
    back = np.argsort(np.append(design.dense_at, design.sparse_at))
    return np.block([[device.get(of_dense), across], [across.T, of_sparse]])[np.ix_(back, back)]


def gram_diagonal(design: Design, weights: Floats) -> Floats:
    """(outputs, columns)."""
    device, diagonal = design.device, np.zeros((len(weights), design.width))
    for block in design.blocks:
        part = device.put(weights[:, block.rows])
        for start in range(0, len(design.dense_at), _SQUARED_AT_ONCE):
            some = slice(start, start + _SQUARED_AT_ONCE)
            diagonal[:, design.dense_at[some]] += device.get(part @ (block.dense[some] ** 2).T)
    if design.sparse:
        diagonal[:, design.sparse_at] = design.sparse.products(weights) * design.sparse.heights
    return diagonal


def gram_rows(design: Design, weights: Floats, columns: Ints) -> Floats:
    """Some columns against all: (outputs, some, columns)."""
    device, is_sparse = design.device, np.isin(columns, design.sparse_at, kind="table")
    dense = np.searchsorted(design.dense_at, columns[~is_sparse])
    sparse = np.searchsorted(design.sparse_at, columns[is_sparse])
    of_dense = np.zeros((len(weights) * len(columns), len(design.dense_at)))
    of_sparse = np.zeros((len(of_dense), len(design.sparse_at)))
    for block in design.blocks:
        values = np.zeros((len(columns), block.dense.shape[1]), np.float32)
        values[~is_sparse] = device.get(block.dense[dense])
        if block.sparse:
            block.sparse.columns(sparse).add_to(values, np.eye(len(columns))[:, is_sparse].copy())
        weighted = (weights[:, None, block.rows] * values).reshape(len(of_dense), -1)
        of_dense += device.get(device.put(weighted) @ block.dense.T)
        if block.sparse:
            of_sparse += block.sparse.products(weighted)
    return design.merged(of_dense, of_sparse).reshape(len(weights), len(columns), -1)
