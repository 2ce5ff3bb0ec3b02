"""The radio link and its multipath channel model."""

import math

import msgspec
import numpy as np

from csifpga.channel.paths import PathTable
from csifpga.errors import InputError
from csifpga.files import Array

MAX_ANTENNAS = 1024
MAX_SUBCARRIERS = 4096
MAX_PATHS = 64
MAX_USER_ANTENNAS = 8


class Link(msgspec.Struct, frozen=True):
    """Half-wavelength linear arrays, an OFDM band, and how many of a user's strongest paths count."""

    antennas: int = 32
    subcarriers: int = 64
    bandwidth_hz: float = 50e6
    paths: int = 4
    user_antennas: int = 1

    def __post_init__(self) -> None:
        for name, most in (
            ("antennas", MAX_ANTENNAS),
            ("subcarriers", MAX_SUBCARRIERS),
            ("paths", MAX_PATHS),
            ("user_antennas", MAX_USER_ANTENNAS),
        ):
            if not 1 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be 1 to {most}, got {getattr(self, name)}")
        if not 1e3 <= self.bandwidth_hz <= 1e11:
            raise InputError(f"the bandwidth must be 1 kHz to 100 GHz, got {self.bandwidth_hz:g} Hz")

    @property
    def shape(self) -> tuple[int, ...]:
        """Of a channel. A single user antenna has no axis."""
        return (self.user_antennas, self.antennas, self.subcarriers)[self.user_antennas == 1 :]

    @property
    def rows(self) -> int:
        """Of a channel as the firmware takes it: for each antenna, one for each user antenna."""
        return self.antennas * self.user_antennas

    @property
    def axes(self) -> list[tuple[int, int]]:
        """For direction, delay and any arrival: the change that turns each step once more, and the steps."""
        return [(2, self.antennas), (self.subcarriers,) * 2, (2, self.user_antennas)][: len(self.shape)]

    def to_rows(self, channels: Array) -> Array:
        by_user_antenna = channels.reshape(-1, self.user_antennas, self.antennas, self.subcarriers)
        return by_user_antenna.swapaxes(1, 2).reshape(-1, self.rows, self.subcarriers)

    def from_rows(self, rows: Array) -> Array:
        by_antenna = rows.reshape(-1, self.antennas, self.user_antennas, self.subcarriers)
        return by_antenna.swapaxes(1, 2).reshape(-1, *self.shape)

    def parameters(self, table: PathTable) -> tuple[Array, ...]:
        """Gain, direction, delay and any arrival of the paths that count, in the terms of `synthesise`."""
        if self.user_antennas > 1 and table.arrival is None:
            raise InputError("the table has no angles of arrival; give read_data the same link")
        missing = max(0, self.paths - table.gain.shape[1])
        gain, direction, delay_s, *arrival = (
            np.pad(array[:, : self.paths], ((0, 0), (0, missing)))
            for array in (table.gain, table.direction, table.delay_s, table.arrival)[: 1 + len(self.axes)]
            if array is not None
        )
        place = direction, delay_s * self.bandwidth_hz, *arrival
        return gain * self.to_centre(*place), *place

    def to_centre(self, direction: Array, delay_taps: Array, arrival: Array | float = 0) -> Array:
        """How a path turns from the first antennas and subcarrier to the centre of the arrays and band."""
        along_band = delay_taps * (self.subcarriers - 1) / (2 * self.subcarriers)
        across = direction * (self.antennas - 1) / 4 + arrival * (self.user_antennas - 1) / 4
        return np.asarray(np.exp(2j * np.pi * (across - along_band)))

    def synthesise(
        self, gain: Array, direction: Array, delay_taps: Array, arrival: Array | None = None
    ) -> Array:
        """Sum N x paths parameters into channels. Without `arrival` they are those of one user antenna.

        A gain's phase is that at the centre of the arrays and of the band, where an error in direction
        or delay does not rotate it. A tap is 1 / bandwidth.
        """
        across_array, across_band = self.steering(direction, delay_taps)
        if arrival is None:
            return np.asarray((across_array * gain[..., None]).mT @ across_band)
        gains = (gain[..., None] * phase_ramp(arrival / 2, self.user_antennas)).mT
        return np.asarray((across_array[:, None] * gains[..., None]).mT @ across_band[:, None])

    def steering(self, direction: Array, delay_taps: Array) -> tuple[Array, Array]:
        """Each path's phases across the array and across the band, as a new last axis."""
        return (
            phase_ramp(direction / 2, self.antennas),
            phase_ramp(-delay_taps / self.subcarriers, self.subcarriers),
        )

    def overlap(self, a: Array, b: Array) -> Array:
        """The inner products of the paths in `a` and `b`, which are ... x paths x a value for each axis."""
        apart = np.moveaxis(a[..., :, None, :] - b[..., None, :, :], -1, 0)
        axes = zip(apart, self.axes, strict=False)
        return np.asarray(math.prod(dirichlet(each / period, size) for each, (period, size) in axes))

    def channels(self, table: PathTable) -> Array:
        """The users' channels, each of mean power 1."""
        if table.channels is None:
            return unit_power(self.synthesise(*self.parameters(table)))
        if table.channels.shape[1:] != self.shape:
            found, wanted = (" x ".join(map(str, each)) for each in (table.channels.shape[1:], self.shape))
            raise InputError(f"the data has {found} channels, but the model is for {wanted}")
        late_taps = np.zeros(1) if table.offset_s is None else table.offset_s * self.bandwidth_hz
        late_taps = late_taps.reshape(-1, *[1] * len(self.shape))
        ramp = np.exp(-2j * np.pi * late_taps * np.arange(self.subcarriers) / self.subcarriers)
        return unit_power(table.channels * ramp)


def dirichlet(turns: Array, steps: int) -> Array:
    """The mean of exp(2 pi j turns n) over `steps` centred n. It is real."""
    whole = turns.round()
    part = turns - whole  # within half a turn, where the denominator has no zero
    return np.asarray((1 - 2 * (whole * (steps - 1) % 2)) * np.sinc(steps * part) / np.sinc(part))


def phase_ramp(turns_per_step: Array, steps: int) -> Array:
    """exp(2 pi j turns n) for centred n, by a running product: one exponential a step costs far more."""
    ramp = np.repeat(np.exp(2j * np.pi * turns_per_step)[..., None], steps, axis=-1)
    ramp[..., 0] = np.exp(-1j * np.pi * turns_per_step * (steps - 1))
    return np.cumprod(ramp, axis=-1)


def unit_power(channels: Array) -> Array:
    """Scale each channel, at whatever level, to a mean power of 1. An all-zero channel stays zero."""
    parts = np.array(channels, complex, order="C").reshape(len(channels), -1).view(float)
    peak = np.maximum(parts.max(axis=1), -parts.min(axis=1))
    parts /= np.where(peak, peak, 1)[:, None]  # the squares can now neither overflow nor vanish
    parts *= np.sqrt(channels[0].size / np.where(peak, np.vecdot(parts, parts), 1))[:, None]
    return parts.view(complex).reshape(channels.shape)
