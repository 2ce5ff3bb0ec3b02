"""The angle-delay transform, and the window of delay taps that a network sees."""

from functools import cache

import msgspec
import numpy as np

from csifpga.channel.link import Link
from csifpga.channel.paths import PathTable
from csifpga.errors import InputError
from csifpga.files import Array

ENERGY_OUTSIDE = 1e-3
MARGIN_TAPS = 2
TAP_MULTIPLE = 4


class Window(msgspec.Struct, frozen=True):
    """Delay taps `first_tap` onwards. Taps are circular, so the first may be negative."""

    first_tap: int
    taps: int


def fit_window(link: Link, table: PathTable, taps: int | None = None) -> Window:
    """The window, of `taps` if given, centred on the delays that hold 99.9% of the users' path energy."""
    if taps is not None and not 1 <= taps <= link.subcarriers:
        raise InputError(f"the window must have 1 to {link.subcarriers} taps, one a subcarrier; got {taps}")
    gain, _, delay_taps, *_ = link.parameters(table)
    energy = abs(gain / abs(gain[:, :1])) ** 2
    early, late = np.quantile(
        delay_taps,
        [ENERGY_OUTSIDE / 2, 1 - ENERGY_OUTSIDE / 2],
        weights=energy / energy.sum(axis=1, keepdims=True),
        method="inverted_cdf",
    )
    if taps is None:
        taps = min(
            link.subcarriers, TAP_MULTIPLE * int(np.ceil((late - early + 2 * MARGIN_TAPS) / TAP_MULTIPLE))
        )
    return Window(round((early + late - taps + 1) / 2), taps)


class AngleDelay(msgspec.Struct, frozen=True):
    """Channels, as `Link.to_rows` gives them, to N x 2 x rows x taps images (real and imaginary), and back.

    Broadside is the middle row. A channel of mean power 1 has energy 1 over all taps, so no value
    leaves -1..1. With `centred`, phase is referred to the middle of the array and band, not their start.
    Each beam has a row for each user antenna.
    """

    link: Link
    window: Window
    centred: bool

    @property
    def shape(self) -> tuple[int, int, int]:
        beams, taps = self.axes()
        return 2, len(beams) * self.link.user_antennas, len(taps)

    @property
    def spread(self) -> float:
        """What `forward` divides by, beyond taking means, to keep the energy at 1."""
        return float(np.sqrt(self.link.user_antennas))

    def axes(self) -> tuple[Array, Array]:
        """The beam of each row, and the tap of each column. Beam b has the direction 2 b / antennas."""
        antennas = self.link.antennas
        return np.arange(antennas) - antennas // 2, self.window.first_tap + np.arange(self.window.taps)

    def taper(self, positions: Array) -> Array:
        """The weight of each antenna or subcarrier."""
        return np.ones(len(positions))

    def forward(self, channels: Array) -> Array:
        to_angle, to_delay = matrices(self)
        delayed = channels.reshape(-1, self.link.subcarriers) @ to_delay
        image = to_angle @ delayed.reshape(len(channels), self.link.antennas, -1)
        planes = np.stack([image.real, image.imag], axis=1).reshape(-1, *self.shape)
        return np.asarray(planes / (self.link.antennas * self.link.subcarriers * self.spread))

    def inverse(self, planes: Array) -> Array:
        to_angle, to_delay = matrices(self)
        image = (planes[:, 0] + 1j * planes[:, 1]).reshape(len(planes), len(to_angle), -1)
        delayed = self.spread * to_angle.conj().T @ image
        channels: Array = delayed.reshape(-1, self.window.taps) @ to_delay.conj().T
        return channels.reshape(len(planes), self.link.rows, -1)


@cache
def matrices(transform: AngleDelay) -> tuple[Array, Array]:
    """Rows x antennas, and subcarriers x columns."""
    antennas, subcarriers = transform.link.shape[-2:]
    antenna, subcarrier = (np.arange(n) - transform.centred * (n - 1) / 2 for n in (antennas, subcarriers))
    angle, tap = transform.axes()
    return (
        np.exp(-2j * np.pi * np.outer(angle, antenna) / antennas) * transform.taper(antenna),
        np.exp(2j * np.pi * np.outer(subcarrier, tap) / subcarriers) * transform.taper(subcarrier)[:, None],
    )
