"""The classical baseline: the paths that NOMP finds, quantised one number at a time.

Direction and delay go first. The gains are then refitted to the rounded places, and sent as magnitude and
phase in the basis that orthonormalises those paths in turn, where close paths cannot have large, cancelling
gains. The first magnitude is not sent, because the level is not.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from csifpga.arrays import by_chunks
from csifpga.channel.link import Link, unit_power
from csifpga.channel.nomp import correlate, gram, pursue
from csifpga.channel.transform import Window
from csifpga.files import Array

DIRECTION, DELAY, MAGNITUDE, PHASE = range(4)
FEWEST_BITS_A_PATH = 13
MOST_FIELD_BITS = 16
CLIPPED = 1e-3
"""The share of the tuning rows' values beyond each end of a quantiser's range."""


def _rounded(values: Array, ends: Array, bits: Array) -> Array:
    """To the middles of 2^`bits` equal cells between `ends`."""
    step = np.maximum(ends[1] - ends[0], 1e-9) / 2.0**bits
    return np.asarray(ends[0] + step * (np.clip((values - ends[0]) // step, 0, 2.0**bits - 1) + 0.5))


def _coordinates(link: Link, places: Array, correlations: Array) -> tuple[Array, Array]:
    """The matrices that orthonormalise the paths, and the channels in those bases."""
    basis = np.linalg.inv(np.linalg.cholesky(gram(link, places)))
    return basis, np.matvec(basis, correlations)


def _magnitudes(coordinates: Array) -> Array:
    return np.asarray(abs(coordinates) / np.maximum(abs(coordinates[:, :1]), 1e-9))


def _strongest_first(link: Link, channels: Array, places: Array) -> Array:
    order = np.argsort(-abs(correlate(link, channels, places)), axis=1)
    return np.take_along_axis(places, order[..., None], axis=1)


@dataclass(frozen=True)
class PathFeedback:
    link: Link
    window: Window
    bits: Array
    """Paths x (direction, delay, magnitude, phase)."""
    ends: Array
    """2 x paths x (direction, delay, magnitude): the quantisers' ranges."""

    def round_places(self, places: Array) -> Array:
        return _rounded(places, self.ends[..., :MAGNITUDE], self.bits[:, :MAGNITUDE])

    def round_coordinates(self, coordinates: Array) -> Array:
        magnitude = _rounded(_magnitudes(coordinates), self.ends[..., MAGNITUDE], self.bits[:, MAGNITUDE])
        phase = _rounded(np.angle(coordinates), np.array([-np.pi, np.pi]), self.bits[:, PHASE])
        return np.asarray(magnitude * np.exp(1j * phase))

    def round_trip(self, channels: Array) -> Array:
        link, channels = self.link, unit_power(channels)
        found = pursue(link, self.window, channels, len(self.bits))[:, -1]
        places = self.round_places(_strongest_first(link, channels, found))
        basis, coordinates = _coordinates(link, places, correlate(link, channels, places))
        gains = np.matvec(basis.mT, self.round_coordinates(coordinates))
        return unit_power(link.synthesise(gains, places[..., 0], places[..., 1]))


def tune(link: Link, window: Window, seen: Array, true: Array, feedback_bits: int) -> PathFeedback:
    """The number of paths, and each number's bits, that best rebuild the channels `true` from `seen`."""
    seen, most = unit_power(seen), min(max(1, feedback_bits // FEWEST_BITS_A_PATH), link.paths + 1)
    found = by_chunks(partial(pursue, link, window, paths=most), seen)
    tuned = [
        _allocate(link, window, seen, true, found[:, paths - 1, :paths], feedback_bits)
        for paths in range(1, most + 1)
    ]
    return min(tuned, key=lambda each: each[0])[1]


def _allocate(
    link: Link, window: Window, seen: Array, true: Array, places: Array, feedback_bits: int
) -> tuple[float, PathFeedback]:
    """From an even share, move one bit at a time for as long as that lowers the error."""
    places = _strongest_first(link, seen, places)
    magnitudes = _magnitudes(_coordinates(link, places, correlate(link, seen, places))[1])
    ends = np.quantile(np.dstack([places, magnitudes]), [CLIPPED, 1 - CLIPPED], axis=0)
    fields = np.delete(np.arange(4 * places.shape[1]), MAGNITUDE)

    @cache
    def correlations(path: int, *bits: int) -> Array:
        place = _rounded(places[:, path, None], ends[:, path, :MAGNITUDE], np.array(bits))
        return np.stack([correlate(link, channels, place)[:, 0] for channels in (seen, true)])

    def scheme(shares: Array) -> PathFeedback:
        return PathFeedback(link, window, np.insert(shares, MAGNITUDE, 0).reshape(-1, 4), ends)

    def error(shares: Array) -> float:
        if shares.min() < 0 or shares.max() > MOST_FIELD_BITS:
            return np.inf
        tried = scheme(shares)
        both = np.dstack([correlations(path, *bits[:MAGNITUDE]) for path, bits in enumerate(tried.bits)])
        sent, wanted = _coordinates(link, tried.round_places(places), both)[1]
        sent = tried.round_coordinates(sent)
        return float(2 - 2 * np.mean(np.vecdot(sent, wanted).real / np.linalg.norm(sent, axis=1)))

    one_bit = np.eye(len(fields), dtype=int)
    places_first = np.argsort(fields % 4 >= MAGNITUDE, kind="stable")
    shares = one_bit[np.resize(places_first, feedback_bits)].sum(axis=0).clip(max=MOST_FIELD_BITS)
    while True:
        takers, givers = (np.argsort([error(shares + sign * bit) for bit in one_bit])[:3] for sign in (1, -1))
        moved = min((shares + one_bit[a] - one_bit[b] for a in takers for b in givers), key=error)
        if error(moved) >= error(shares):
            return error(shares), scheme(shares)
        shares = moved
