"""The arithmetic of a search through a codebook of paths, on an oversampled angle-delay image."""

import operator
from collections.abc import Iterable
from functools import reduce

import numpy as np

from csifpga.network.backend import Backend, Tensor
from csifpga.network.fixed import Fixed
from csifpga.network.layers import Codebook, Expand, Match, Peak

TAPS = 4
"""Pixels along each axis that a path's correlation is interpolated from."""
PHASE_BITS = 5
"""A place counts 1 / 32 pixels. Its whole part is the first of its `TAPS` pixels."""
MOST_PIXELS = 1024
"""Along one axis, so that a place fits 16 bits."""
UNIT = Fixed(16, 15)
"""Of the image, the interpolation's weights and results, and the coordinates."""
BASIS = Fixed(16, 12)
PATHS = Fixed(16, 11)
"""Of the gains that `Expand` gives."""
GAIN_SHIFT = UNIT.fraction + BASIS.fraction - PATHS.fraction


def peak(on: Backend, layer: Peak, x: Tensor) -> Tensor:
    x = on.xp.reshape(x * x, (-1, layer.labels.size, 2))
    return on.look_up(layer.labels.ravel(), on.xp.argmax(x[..., 0] + x[..., 1], axis=1))


def match(on: Backend, layer: Match, image: Tensor, entries: Tensor) -> Tensor:
    xp, shifts, paths = on.xp, len(layer.shifts), layer.paths
    entries, tried = on.wrap(entries, len(layer.places)), layer.candidates * shifts
    places = on.look_up(layer.places, entries)[:, :, None] + on.constant(layer.shifts[:, None])
    correlations = _interpolate(on, layer, image, xp.reshape(places, (-1, tried * paths, 2)))
    correlations = xp.reshape(correlations, (-1, layer.candidates, shifts, paths, 2))
    coordinates = xp.matmul(on.look_up(layer.bases, entries)[:, :, None], correlations)
    coordinates = xp.reshape(on.round(coordinates, BASIS.fraction, UNIT.bits), (-1, tried, 2 * paths))
    energy = xp.einsum("ntv,ntv->nt", coordinates, coordinates)

    group = tried // layer.groups
    best = xp.argmax(xp.reshape(energy, (-1, layer.groups, group)), axis=2)
    best = on.look_up(np.arange(group), best) + on.constant(np.arange(0, tried, group))
    entry = on.pick(entries[:, :, None], xp.floor(best / shifts))[:, :, 0]
    if layer.grades is None:
        return entry
    cells = layer.grades.shape[1]
    cell = xp.floor(on.pick(coordinates, best)[:, 0] * (cells / 2**UNIT.bits))
    grades = on.look_up(
        layer.grades.ravel(), on.wrap(cell, cells) + on.constant(cells * np.arange(2 * paths))
    )
    return xp.concatenate([entry, on.wrap(best, shifts), grades], axis=1)


def _interpolate(on: Backend, layer: Match, image: Tensor, places: Tensor) -> Tensor:
    """The image at N x count places: along its rows, and then across them."""
    xp, (rows, columns) = on.xp, map(int, image.shape[1:3])
    first = xp.floor(places / 2**PHASE_BITS)
    phases = places - first * 2**PHASE_BITS
    across, along = (
        [on.look_up(np.stack([tap, tap], axis=1), phases[..., axis]) for tap in layer.interpolation[axis].T]
        for axis in (0, 1)
    )
    pixel = on.picker(xp.reshape(image, (-1, rows * columns, 2)), first[..., 0] * columns + first[..., 1])

    def weighted(terms: Iterable[Tensor], weights: list[Tensor]) -> Tensor:
        return on.round(reduce(operator.iadd, map(operator.mul, terms, weights)), UNIT.fraction, UNIT.bits)

    lines = (weighted(map(pixel, range(row * columns, row * columns + TAPS)), along) for row in range(TAPS))
    return weighted(lines, across)


def expand(on: Backend, layer: Expand, codeword: Tensor) -> Tensor:
    xp, (values, grades) = on.xp, layer.levels.shape
    entry, shift = on.wrap(codeword[:, 0], len(layer.places)), on.wrap(codeword[:, 1], len(layer.shifts))
    index = on.wrap(codeword[:, 2:], grades) + on.constant(grades * np.arange(values))
    coordinates = xp.reshape(on.look_up(layer.levels.ravel(), index), (-1, layer.paths, 2))
    gains = xp.matmul(xp.moveaxis(on.look_up(layer.bases, entry), 1, 2), coordinates) * 2.0**-GAIN_SHIFT
    places = on.look_up(layer.places, entry) + on.look_up(layer.shifts, shift)[:, None]
    return xp.concatenate([xp.reshape(gains, (-1, values)), places[..., 0], places[..., 1]], axis=1)


def reach(layer: Codebook) -> tuple[int, tuple[int, ...]]:
    """The least place that the layer can ask for, and the rows and columns that an image must have."""
    most = layer.places.max(axis=(0, 1)) + layer.shifts.max(axis=0)
    least = layer.places.min(axis=(0, 1)) + layer.shifts.min(axis=0)
    return int(least.min()), tuple(((most >> PHASE_BITS) + TAPS).tolist())
