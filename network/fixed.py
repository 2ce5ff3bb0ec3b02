"""Signed fixed-point formats."""

import math

import msgspec
import numpy as np

from csifpga.files import Array


class Fixed(msgspec.Struct, frozen=True, array_like=True):
    """Two's-complement codes of `bits` bits, each worth 2^-`fraction`. Any whole `fraction` is allowed."""

    bits: int
    fraction: int

    @classmethod
    def spanning(cls, peak: float, bits: int) -> "Fixed":
        """The finest format of `bits` bits whose range reaches past `peak`."""
        return cls(bits, bits - 1 - math.frexp(peak)[1])

    @classmethod
    def holding(cls, peak: float, fraction: int) -> "Fixed":
        """The narrowest format with this `fraction` that holds every value up to +-`peak`."""
        return cls(max(2, math.ceil(math.ldexp(peak, fraction)).bit_length() + 1), fraction)

    @classmethod
    def covering(cls, *formats: "Fixed") -> "Fixed":
        """The narrowest format that holds every value of all `formats`."""
        fraction = max(each.fraction for each in formats)
        return cls(max(each.integer for each in formats) + fraction, fraction)

    @property
    def integer(self) -> int:
        """Bits left of the point, sign included, as in `ap_fixed`."""
        return self.bits - self.fraction

    @property
    def step(self) -> float:
        return math.ldexp(1, -self.fraction)

    @property
    def limit(self) -> float:
        """Values lie in -limit .. limit - step."""
        return math.ldexp(1, self.integer - 1)

    def round(self, values: Array) -> Array:
        """The nearest values of this format, as float64: ties to even, saturating."""
        result: Array = np.clip(values, -self.limit, self.limit - self.step, dtype=float)
        result *= 1 / self.step
        np.rint(result, out=result)
        result *= self.step
        return result

    def fill(self, batch: Array) -> Array:
        """Each sample times the largest power of two that keeps it in range."""
        rows = batch.reshape(len(batch), -1)
        peak = np.maximum(rows.max(axis=1), np.nextafter(-rows.min(axis=1), 0))
        return np.asarray(np.ldexp(rows, (self.integer - 1 - np.frexp(peak)[1])[:, None])).reshape(
            batch.shape
        )

    def codes(self, values: Array) -> Array:
        """The integer codes of `round(values)`."""
        return (self.round(values) / self.step).astype(np.int64)
