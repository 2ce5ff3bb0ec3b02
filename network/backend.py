"""What an array library offers to an `Operation`, so that NumPy, PyTorch and Keras share its definition."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from csifpga.files import Array
from csifpga.network.fixed import Fixed

Tensor = Any
"""Of the backend's library. Indices and codes are whole numbers in floating point too."""


class Backend(NamedTuple):
    xp: Any
    """Functions with NumPy's names."""
    constant: Callable[[Array], Tensor]
    look_up: Callable[[Array, Tensor], Tensor]
    """(table, index): the table's row for each index."""
    picker: Callable[[Tensor, Tensor], Callable[[int], Tensor]]
    """For N x rows x width values and an N x count index: each sample's own rows at index + an offset."""

    def pick(self, values: Tensor, index: Tensor) -> Tensor:
        return self.picker(values, index)(0)

    def wrap(self, codes: Tensor, modulus: int) -> Tensor:
        """0..`modulus` - 1. NumPy's own remainder is several times slower."""
        return codes - modulus * self.xp.floor(codes / modulus)

    def round(self, codes: Tensor, shift: int, bits: int) -> Tensor:
        """`codes` / 2^`shift` as codes of `bits` bits: ties to even, saturating."""
        most = 2.0 ** (bits - 1)
        return self.xp.round(self.xp.clip(codes * 2.0**-shift, -most, most - 1))

    def codes(self, values: Tensor, fixed: Fixed) -> Tensor:
        return self.round(values, -fixed.fraction, fixed.bits)


def _look_up(table: Array, index: Array) -> Array:
    few = len(table) < index.size  # convert whichever is smaller
    return np.asarray((table.astype(float) if few else table).take(index.astype(np.intp), axis=0), float)


def _picker(values: Array, index: Array) -> Callable[[int], Array]:
    flat = np.ascontiguousarray(values).reshape(-1, values.shape[2])
    rows = index.astype(np.intp) + values.shape[1] * np.arange(len(values))[:, None]
    return lambda offset: flat[offset:].take(rows, axis=0)


NUMPY = Backend(np, np.asarray, _look_up, _picker)
