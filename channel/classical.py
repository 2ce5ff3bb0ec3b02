"""Baselines with no network, which feed back unquantised values."""

import numpy as np

from csifpga.channel.link import Link
from csifpga.channel.nomp import fitted_gains, pursue
from csifpga.channel.paths import PathTable
from csifpga.channel.transform import AngleDelay, Window
from csifpga.files import Array

BREGMAN_STEPS = 20
LSQR_STEPS = 5
FIDELITY = 30
"""The weight of the measurements against the total variation."""


def strongest_paths(link: Link, table: PathTable, paths: int) -> Array:
    """The paper's upper bound: the true strongest `paths`, at the level of `link.channels`."""
    gain, direction, delay = link.parameters(table)
    gain = gain / abs(gain[:, :1])
    level = np.sqrt(np.mean(abs(link.synthesise(gain, direction, delay)) ** 2, axis=(1, 2)))
    return link.synthesise(gain * (np.arange(link.paths) < paths) / level[:, None], direction, delay)


def pursued_paths(link: Link, window: Window, channels: Array, paths: int) -> Array:
    """The channels of the `paths` that NOMP finds."""
    places = pursue(link, window, channels, paths)[:, -1]
    return link.synthesise(fitted_gains(link, channels, places), places[..., 0], places[..., 1])


def least_variation(images: Array, measurements: int) -> Array:
    """The N x planes x rows x columns of least total variation that have the same random projections.

    This is the problem of TVAL3, solved by PyLops's split Bregman method.
    """
    import pylops

    values = np.moveaxis(images, 0, -1)
    sensing = np.linalg.qr(np.random.default_rng(0).normal(size=(images[0].size, measurements)))[0].T
    project = pylops.MatrixMult(sensing, otherdims=len(images))
    slopes = [pylops.FirstDerivative(values.shape, axis, kind="backward") for axis in (1, 2)]
    found, *_ = pylops.optimization.sparsity.splitbregman(
        project,
        project @ values.ravel(),
        slopes,
        niter_outer=BREGMAN_STEPS,
        niter_inner=1,
        mu=FIDELITY,
        epsRL1s=[0.1, 0.1],
        iter_lim=LSQR_STEPS,
    )
    return np.moveaxis(np.reshape(found, values.shape), -1, 0)


def total_variation(transform: AngleDelay, channels: Array, measurements: int) -> Array:
    """The channels that `least_variation` recovers from their angle-delay images."""
    return transform.inverse(least_variation(transform.forward(channels), measurements))
