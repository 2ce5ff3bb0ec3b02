"""An angle-delay image from which the correlation with any path can be interpolated, as in a non-uniform FFT.

It has two pixels to a beam and to a tap. The channel is first tapered by the inverse of a Kaiser-Bessel
window's transform, after which four pixels along each axis give a correlation to about -74 dB.
"""

import numpy as np

from csifpga.channel.transform import AngleDelay
from csifpga.files import Array

PIXELS = 2
"""To a beam or a tap."""
KERNEL_PIXELS = 4
"""The firmware's `search.TAPS`, which refuses a table of any other width."""
KAISER_BETA = 8.5
"""Gives the least interpolation error for these two."""
MARGIN = 2
"""Beams or taps at each end, over which an axis that wraps round repeats itself."""


class Oversampled(AngleDelay, frozen=True):
    def axes(self) -> tuple[Array, Array]:
        antennas, subcarriers = self.link.shape
        margin = MARGIN if self.window.taps > subcarriers - 2 * MARGIN else 0
        spans = (
            (-antennas / 2 - MARGIN, antennas + 2 * MARGIN),
            (
                self.window.first_tap - margin,
                max(self.window.taps + 2 * margin, 2 * MARGIN),
            ),
        )
        beams, taps = (
            first + np.arange(-(-PIXELS * length // KERNEL_PIXELS) * KERNEL_PIXELS) / PIXELS
            for first, length in spans
        )
        return beams, taps

    def taper(self, positions: Array) -> Array:
        spread = np.sqrt(KAISER_BETA**2 - (np.pi * KERNEL_PIXELS / PIXELS * positions / len(positions)) ** 2)
        taper = spread / np.sinh(spread)
        return np.asarray(taper / np.sqrt(np.mean(taper**2)))

    def interpolation(self, phases: int) -> Array:
        """Axes x phases x pixels: least-squares weights for a place 1 + phase / `phases` pixels in."""

        def weights(size: int) -> Array:
            positions = np.arange(size) - (size - 1) / 2
            pixels, wanted = (
                np.exp(2j * np.pi * np.outer(positions, places) / (PIXELS * size))
                for places in (np.arange(KERNEL_PIXELS), 1 + np.arange(phases) / phases)
            )
            return np.asarray(np.linalg.lstsq(self.taper(positions)[:, None] * pixels, wanted)[0].real.T)

        return np.stack([weights(size) for size in self.link.shape])
