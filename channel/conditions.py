"""What a real link adds to the reference task."""

import math
from dataclasses import replace

import msgspec
import numpy as np

from csifpga.channel.paths import PathTable
from csifpga.errors import InputError
from csifpga.files import Array

MAX_SNR_DB = 200
MAX_OFFSET_NS = 1e6


class Conditions(msgspec.Struct, frozen=True):
    snr_db: float | None = None
    """Of each element of the estimate that the encoder sees. The error is against the clean channel."""
    timing_offset_ns: float = 0.0
    """Each user's paths all come this much early to this much late, uniformly. The offset is fed back too."""
    hold_out_x_m: tuple[float, float] | None = None
    """The users with from <= x < to are the test rows, and none of them is trained on."""

    def __post_init__(self) -> None:
        if self.snr_db is not None and not abs(self.snr_db) <= MAX_SNR_DB:
            raise InputError(f"the SNR must be within +-{MAX_SNR_DB} dB, got {self.snr_db:g}")
        if not 0 <= self.timing_offset_ns <= MAX_OFFSET_NS:
            raise InputError(
                f"the timing offset must be 0 to {MAX_OFFSET_NS:g} ns, got {self.timing_offset_ns:g}"
            )
        if self.hold_out_x_m is not None:
            area = tuple(map(float, self.hold_out_x_m))
            if len(area) != 2 or not -math.inf < area[0] < area[1] < math.inf:
                raise InputError(f"the held-out area must be from one finite x to a larger one, got {area}")
            msgspec.structs.force_setattr(self, "hold_out_x_m", area)

    @property
    def noise_power(self) -> float:
        return 0 if self.snr_db is None else 10 ** (-self.snr_db / 10)

    def delayed(self, table: PathTable) -> PathTable:
        """The same table always gets the same offsets."""
        if not self.timing_offset_ns:
            return table
        offsets = np.random.default_rng(0).uniform(-1, 1, (len(table), 1)) * self.timing_offset_ns * 1e-9
        return replace(table, delay_s=np.where(table.gain != 0, table.delay_s + offsets, 0), offset_s=offsets)

    def estimated(self, channels: Array, seed: int) -> Array:
        """Channels of mean power 1, with noise."""
        if self.snr_db is None:
            return channels
        noise = np.random.default_rng(seed).normal(0, math.sqrt(self.noise_power / 2), (*channels.shape, 2))
        return np.asarray(channels + noise.view(complex)[..., 0])


CLEAN = Conditions()
