"""Newtonised orthogonal matching pursuit (Mamandipoor, Ramasamy and Madhow, 2016), for many channels at once.

A path's place is (direction, delay in taps), as in `Link.synthesise`.
"""

import numpy as np

from csifpga.channel.link import Link
from csifpga.channel.transform import Window
from csifpga.files import Array

OVERSAMPLING = 4
NEWTON_STEPS = 2
CYCLES = 6
"""Of refinement over all paths, after each new one."""
LONGEST_STEP = 0.25
"""In beams or taps."""
RIDGE = 1e-6


def correlate(link: Link, channels: Array, places: Array) -> Array:
    """N x paths: the gain that each place would have alone."""
    across_array, across_band = link.steering(places[..., 0], places[..., 1])
    return np.asarray(np.vecdot(across_band, across_array.conj() @ channels) / channels[0].size)


def gram(link: Link, places: Array) -> Array:
    """N x paths x paths inner products, made invertible."""
    return link.overlap(places, places) + RIDGE * np.eye(places.shape[-2])


def fitted_gains(link: Link, channels: Array, places: Array) -> Array:
    """N x paths: the gains with which the places together come closest to the channels."""
    return np.linalg.solve(gram(link, places), correlate(link, channels, places)[..., None])[..., 0]


def pursue(link: Link, window: Window, channels: Array, paths: int) -> Array:
    """N x `paths` x `paths` x 2. Row n has the places of the best n + 1 paths, and then zeros."""
    directions = np.arange(-1, 1, 2 / (OVERSAMPLING * link.antennas))
    delays = window.first_tap + np.arange(0, window.taps, 1 / OVERSAMPLING)
    to_angle, to_delay = (each.conj().astype(np.complex64) for each in link.steering(directions, delays))
    found = np.zeros((len(channels), paths, paths, 2))
    places, gains, residual = found[:, 0, :0], np.zeros((len(channels), 0), complex), channels
    for count in range(1, paths + 1):
        spectrum = abs(to_angle @ (residual.astype(np.complex64) @ to_delay.T))
        angle, tap = np.divmod(spectrum.reshape(len(channels), -1).argmax(axis=1), len(delays))
        places = np.concatenate([places, np.stack([directions[angle], delays[tap]], axis=1)[:, None]], axis=1)
        gains = np.pad(gains, ((0, 0), (0, 1)))
        for cycle in range(CYCLES if count > 1 else 1):
            for path in range(count) if cycle else [count - 1]:
                others = np.where(np.arange(count) == path, 0, gains)
                places[:, path], gains[:, path] = _refine(link, channels, places, others, path)
            gains = fitted_gains(link, channels, places)
        residual = channels - link.synthesise(gains, places[..., 0], places[..., 1])
        found[:, count - 1, :count] = places
    return found


def _refine(link: Link, channels: Array, places: Array, gains: Array, path: int) -> tuple[Array, Array]:
    """One path's place and gain, after Newton steps on what the paths with `gains` leave of the channels."""
    bin_size = np.array([2 / link.antennas, 1])
    array_powers, band_powers = (
        (sign * 2j * np.pi * (np.arange(size) - (size - 1) / 2) / size) ** np.arange(3)[:, None]
        for sign, size in zip((-1, 1), link.shape, strict=True)
    )
    other_arrays, other_bands = link.steering(places[..., 0], places[..., 1])

    def derivatives(place: Array) -> Array:
        """[:, i, j] is the correlation's i-th derivative by beam and j-th by tap."""
        across_array, across_band = link.steering(place[:, :1], place[:, 1:])
        left, right = across_array.conj() * array_powers, (across_band.conj() * band_powers).mT
        explained = (left @ other_arrays.mT * gains[:, None]) @ (other_bands @ right)
        return np.asarray((left @ channels @ right - explained) / channels[0].size)

    place = places[:, path]
    at = derivatives(place)
    for _ in range(NEWTON_STEPS):
        first, second = at[:, [1, 0], [0, 1]], at[:, [[2, 1], [1, 0]], [[0, 1], [1, 2]]]
        value = at[:, :1, 0].conj()
        curvature = (value[..., None] * second + first[..., None].conj() * first[:, None]).real
        at_a_peak = (curvature[:, 0, 0] < 0) & (np.linalg.det(curvature) > 0)
        curvature[~at_a_peak] = -np.eye(2)
        step = -np.linalg.solve(curvature, (value * first).real[..., None])[..., 0]
        moved = place + bin_size * step.clip(-LONGEST_STEP, LONGEST_STEP)
        there = derivatives(moved)
        better = abs(there[:, 0, 0]) > abs(at[:, 0, 0])
        place, at = np.where(better[:, None], moved, place), np.where(better[:, None, None], there, at)
    return place, at[:, 0, 0]
