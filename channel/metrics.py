"""How closely rebuilt channels match the true ones. Both are N x ... x subcarriers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csifpga.arrays import by_chunks
from csifpga.channel.conditions import CLEAN, Conditions
from csifpga.channel.link import Link
from csifpga.channel.paths import PathTable
from csifpga.files import Array


def _inner(a: Array, b: Array) -> Array:
    """Of the vectors over all antennas, for each subcarrier."""
    return np.asarray(np.vecdot(*(each.reshape(len(each), -1, each.shape[-1]).mT for each in (a, b))))


def nmse(true: Array, rebuilt: Array) -> Array:
    """|H - H'|^2 / |H|^2 for each channel, not in dB."""
    error, power = (_inner(part, part).real.sum(axis=1) for part in (true - rebuilt, true))
    return np.asarray(error / power)


def sgcs(true: Array, rebuilt: Array) -> Array:
    """Squared generalised cosine similarity of the antenna vectors, averaged over the subcarriers."""
    power = _inner(true, true).real * _inner(rebuilt, rebuilt).real
    return np.asarray((abs(_inner(true, rebuilt)) ** 2 / np.where(power, power, 1)).mean(axis=1))


class Score(NamedTuple):
    nmse_db: float
    """The mean over users, then in dB."""
    sgcs: float


def score(
    link: Link, table: PathTable, round_trip: Callable[[Array], Array], conditions: Conditions = CLEAN
) -> Score:
    """How well `round_trip` rebuilds the channels of all users in `table`."""
    return mean_score(
        link,
        conditions.delayed(table),
        lambda rows, true: round_trip(conditions.estimated(true, seed=rows[0])),
    )


def mean_score(link: Link, table: PathTable, rebuild: Callable[[Array, Array], Array]) -> Score:
    """`rebuild` gets some users' rows in the table, and their true channels."""

    def measure(rows: Array) -> Array:
        true = link.channels(table[rows[0] : rows[-1] + 1])
        rebuilt = rebuild(rows, true)
        return np.stack([nmse(true, rebuilt), sgcs(true, rebuilt)], axis=1)

    error, similarity = by_chunks(measure, np.arange(len(table))).mean(axis=0)
    return Score(float(10 * np.log10(max(error, 1e-30))), float(similarity))
