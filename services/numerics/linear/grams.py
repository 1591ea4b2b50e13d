"""Parts of X'WX for a design X. Weights are (outputs, rows), and results lead with the outputs."""

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design


def gram(design: Design, weights: Floats) -> Floats:
    """All of it: (outputs, columns, columns)."""
    return np.stack([_gram(design, np.sqrt(of_output)) for of_output in weights])


def _gram(design: Design, roots: Floats) -> Floats:
    device, dense, sparse = design.device, len(design.dense_at), len(design.sparse_at)
    of_dense = device.xp.zeros((dense, dense), dtype=device.xp.float64, device=device.name)
    across, of_sparse = np.zeros((sparse, dense)), np.zeros((sparse, sparse))
    for block in design.blocks:
        scaled = block.dense * device.put(roots[block.rows])
        of_dense += scaled @ scaled.T
        if block.sparse is not None:
            coded = block.sparse.multiply(roots[block.rows, None]).tocsc()
            across += coded.T @ device.get(scaled).T
            of_sparse += (coded.T @ coded).toarray()
    if not sparse:
        return device.get(of_dense)
    back = np.argsort(np.append(design.dense_at, design.sparse_at))
    return np.block([[device.get(of_dense), across.T], [across, of_sparse]])[np.ix_(back, back)]


def gram_diagonal(design: Design, weights: Floats) -> Floats:
    """(outputs, columns)."""
    device, diagonal = design.device, np.zeros((len(weights), design.width))
    for block in design.blocks:
        part = weights[:, block.rows]
        diagonal[:, design.dense_at] += device.get(device.put(part) @ (block.dense**2).T)
        if block.sparse is not None:
            diagonal[:, design.sparse_at] += part @ block.sparse.power(2)
    return diagonal


def gram_rows(design: Design, weights: Floats, columns: Ints) -> Floats:
    """Some columns against all: (outputs, some, columns)."""
    device, is_sparse = design.device, np.isin(columns, design.sparse_at)
    dense = np.searchsorted(design.dense_at, columns[~is_sparse])
    sparse = np.searchsorted(design.sparse_at, columns[is_sparse])
    cross = np.zeros((len(weights) * len(columns), design.width))
    for block in design.blocks:
        values = np.empty((len(columns), block.dense.shape[1]), np.float32)
        values[~is_sparse] = device.get(block.dense[dense])
        if block.sparse is not None:
            values[is_sparse] = block.sparse[:, sparse].T.toarray()
        weighted = (weights[:, None, block.rows] * values).reshape(len(cross), -1)
        cross[:, design.dense_at] += device.get(device.put(weighted) @ block.dense.T)
        if block.sparse is not None:
            cross[:, design.sparse_at] += weighted @ block.sparse
    return cross.reshape(len(weights), len(columns), -1)


def gram_blocks(design: Design, weights: Floats, groups: Ints) -> Floats:
    """Within each of (groups, size) columns: (outputs, groups, size, size).

    Only groups of one may be sparse.
    """
    if groups.shape[1] == 1:
        return gram_diagonal(design, weights)[:, groups, None]
    device, dense = design.device, np.searchsorted(design.dense_at, groups)
    blocks = np.zeros((len(weights), *groups.shape, groups.shape[1]))
    for block in design.blocks:
        stacked = block.dense[dense]
        for total, part in zip(blocks, weights[:, block.rows], strict=True):
            total += device.get((stacked * device.put(part)) @ stacked.mT)
    return blocks
