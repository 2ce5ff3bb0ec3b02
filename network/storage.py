"""Layers and networks as a JSON header, and each of their arrays as integers with a power-of-two scale."""

from collections.abc import Callable, Mapping

import msgspec
import numpy as np

from csifpga.files import Array
from csifpga.network.layers import Operation

Entry = tuple[str, int | None]
"""What stands for an array in the header: its key, and its fraction bits unless it held integers."""


def fraction_bits(values: Array) -> int:
    """The fewest fraction bits that make every value whole."""
    fraction = 0
    while (np.ldexp(values, fraction) % 1).any():
        fraction += 1
    return fraction


def take_apart(record: msgspec.Struct) -> tuple[bytes, dict[str, Array]]:
    arrays: dict[str, Array] = {}

    def stash(array: Array) -> Entry:
        key = f"array_{len(arrays)}"
        fraction = fraction_bits(array) if array.dtype.kind == "f" else None
        codes = np.ldexp(array, fraction or 0, dtype=float).astype(np.int64)
        arrays[key] = codes.astype(np.min_scalar_type(-1 - abs(codes).max()))
        return key, fraction

    return msgspec.json.encode(record, enc_hook=stash), arrays


def array_fetcher(arrays: Mapping[str, Array]) -> Callable[[type, Entry], Array]:
    """The `dec_hook` that reads a header from `take_apart`."""

    def fetch(_: type, entry: Entry) -> Array:
        key, fraction = entry
        if key not in arrays:
            raise ValueError(f"{key} is missing")
        if fraction is None:
            return arrays[key].astype(np.int64)
        return np.asarray(np.ldexp(arrays[key], -fraction, dtype=float))

    return fetch


def put_together(header: str | bytes, arrays: Mapping[str, Array]) -> Operation:
    """Raises `ValueError`."""
    return msgspec.json.decode(header, type=Operation, dec_hook=array_fetcher(arrays))
