"""Lloyd-Max quantisers for a codebook's coordinates, and each one's share of the bits."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from csifpga.files import Array

MOST_BITS = 10
SPARE_CELL_BITS = 5
"""The firmware grades a coordinate by the cell that it lies in. Cells are this much finer than the grades."""
MOST_CELL_BITS = 12
SMOOTHING = 0.004
UNSEEN = 2e-3
"""The share of the weight that is spread over the whole range, for users unlike those drawn."""
ROUNDS = 30


class Quantiser(NamedTuple):
    grades: Array
    """For each cell of -1..1, in order."""
    levels: Array
    error: float


def lloyd_max(density: Array, bits: int) -> Quantiser:
    middles = (np.arange(len(density)) + 0.5) * 2 / len(density) - 1
    spread = np.cumsum(np.cbrt(density))  # the best density of levels, if they are many
    levels = np.interp((np.arange(2**bits) + 0.5) / 2**bits, spread / spread[-1], middles)
    for _ in range(ROUNDS):
        grades = np.searchsorted((levels[1:] + levels[:-1]) / 2, middles)
        weight, moment = (np.bincount(grades, each, 2**bits) for each in (density, density * middles))
        levels = np.divide(moment, weight, out=levels, where=weight > 0)
    return Quantiser(grades, levels, float(density @ (levels[grades] - middles) ** 2))


def share_bits(coordinates: Array, bits: int) -> list[Quantiser]:
    """For each real and imaginary part of users x paths x 2 coordinates, with at most `bits` in all."""
    paths = coordinates.shape[1]
    cells = 2 ** min(MOST_CELL_BITS, bits // (2 * paths) + 1 + SPARE_CELL_BITS)

    @cache
    def quantiser(path: int, width: int) -> Quantiser:
        counts = np.histogram(coordinates[:, path].clip(-1, 1), cells, (-1, 1))[0].astype(float)
        density = gaussian_filter1d(counts + counts[::-1], SMOOTHING * cells / 2)
        return lloyd_max(density / density.sum() + UNSEEN / cells, width)

    def worth(value: int) -> float:
        return quantiser(value // 2, widths[value]).error - quantiser(value // 2, widths[value] + 1).error

    widths = [1] * (2 * paths)
    for _ in range(min(bits, MOST_BITS * len(widths)) - len(widths)):
        widths[max((value for value, width in enumerate(widths) if width < MOST_BITS), key=worth)] += 1
    return [quantiser(value // 2, width) for value, width in enumerate(widths)]
