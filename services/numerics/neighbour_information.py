"""Mutual information between a number and a label, in nats, from nearest neighbours."""

import numpy as np
from scipy.special import digamma

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.information import DECIMALS, entropy
from featpick.services.numerics.jit import kernel, within_kernels

_VALUES_A_BATCH = 2**17  # stays in cache between being gathered, sorted and searched
# A float32 widened to float64 leaves 29 bits zero. Noise in 27 of them breaks ties, and narrowing
# the result gives back the original value.
_JITTER_BITS = 27
_JITTER_SPAN = 2.0 ** (_JITTER_BITS - 52)  # the most that it adds, as a share of the value
_JITTER_OF_ZERO = 1e-300  # more than it adds to a zero


def neighbour_information(
    values: Floats, columns: Ints, labels: Ints, neighbours: int, seed: int
) -> Floats:
    """Ross's (2014) estimate of what each of `columns` of float32 `values` says about `labels`.

    Ties are broken by seeded noise. Where more than `neighbours` rows of a class share a value, the
    estimate's expectation over that noise has a closed form, which is used instead.
    """
    sizes = np.bincount(labels)
    rows = np.argsort(labels, kind="stable")
    rows = rows[sizes[labels[rows]] > 1]  # a class of one has no neighbour
    sizes = sizes[sizes > 1]
    bounds = np.append(0, sizes.cumsum())
    jitter = np.random.default_rng(seed).integers(2**_JITTER_BITS, size=len(rows))
    digammas = digamma(np.arange(len(rows) + 1))

    totals = np.zeros(len(columns))
    ends, counts = np.empty((2, len(rows))), np.empty((2, len(rows)), np.uint32)
    batch = np.empty((max(_VALUES_A_BATCH // len(labels), 1), len(rows)))
    for start in range(0, len(columns), len(batch)):
        chosen = columns[start : start + len(batch)]
        points = batch[: len(chosen)]
        _gather(values.T, chosen, rows, points)
        bits = points.view(np.int64)
        bits |= jitter
        for by_class in np.split(points, bounds[1:-1], axis=1):
            by_class.sort()
        _log_purities(points, bounds, neighbours, digammas, ends, counts, totals[start:])
    information: Floats = digammas[-1] + (totals - sizes @ digammas[sizes]) / len(rows)
    return np.clip(information.round(DECIMALS), 0, entropy(sizes))


@kernel
def _gather(values: Floats, columns: Ints, rows: Ints, points: Floats) -> None:
    """Fill `points` with these rows of these columns, widened."""
    for j in range(len(columns)):
        source, target = values[columns[j]], points[j]
        for i in range(len(rows)):
            target[i] = source[np.uint64(rows[i])]


@kernel
def _log_purities(
    points: Floats,
    bounds: Ints,
    neighbours: int,
    digammas: Floats,
    ends: Floats,
    counts: Ints,
    totals: Floats,
) -> None:
    """Add to `totals` the sum over rows of digamma(neighbours in class) - digamma(in any).

    Each class's stretch of `points` is sorted. `ends` and `counts` are room to work in.
    """
    lows, highs, repeats, others = ends[0], ends[1], counts[0], counts[1]
    for j in range(len(points)):
        for label in range(len(bounds) - 1):
            own = points[j, bounds[label] : bounds[label + 1]]
            k = min(neighbours, len(own) - 1)
            count = _neighbourhoods(own, k, lows, highs, repeats)
            others[:count] = 0
            for other in range(len(bounds) - 1):
                if other != label:
                    rivals = points[j, bounds[other] : bounds[other + 1]]
                    _count_within(rivals, lows[:count], highs[:count], others)
            total = 0.0
            for i in range(count):
                alike = np.uint64(max(repeats[i], k))
                total += repeats[i] * (digammas[alike] - digammas[alike + others[i]])
            totals[j] += total


@within_kernels
def _neighbourhoods(own: Floats, k: int, lows: Floats, highs: Floats, repeats: Ints) -> int:
    """List the interval around each point out to its k-th neighbour, and return their number.

    A run of more than k equal values is listed once, with the interval that its noise can span.
    """
    size = len(own)
    radii = highs  # overwritten behind the point being read
    radii[:size] = np.inf
    for below in range(k + 1):
        first, last, centre, radius = own, own[k:], own[below:], radii[below:]
        for i in range(size - k):
            radius[i] = min(radius[i], max(centre[i] - first[i], last[i] - centre[i]))

    count = start = 0
    while start < size:
        stop = start + 1
        centre_value, reach = own[start], radii[start]
        value = np.float32(centre_value)
        if start + k < size and np.float32(own[start + k]) == value:
            while stop < size and np.float32(own[stop]) == value:
                stop += 1
            centre_value, reach = np.float64(value), abs(value) * _JITTER_SPAN + _JITTER_OF_ZERO
        lows[count], highs[count] = centre_value - reach, centre_value + reach
        repeats[count] = stop - start
        count, start = count + 1, stop
    return count


@within_kernels
def _count_within(points: Floats, lows: Floats, highs: Floats, counts: Ints) -> None:
    """Add the number of sorted points in each interval. Both ends of the intervals ascend."""
    size, one = np.uint64(len(points)), np.uint64(1)
    first = last = np.uint64(0)
    for i in range(len(lows)):
        while last < size and points[last] < highs[i]:
            last += one
        while first < last and points[first] <= lows[i]:
            first += one
        counts[i] += last - first
