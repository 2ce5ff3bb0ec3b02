"""Checking users' arrays row by row, and working through them in pieces."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from csifpga.errors import InputError
from csifpga.files import Array

CHUNK_ROWS = 64
"""Rows worked on at once: few enough for a layer's intermediate results to stay in cache."""
KEPT_HEAP_BYTES = 31 << 20
"""Once a block of this size has been freed, glibc reuses smaller ones. Until then it returns each chunk's
arrays to the system, and faulting them in again takes longer than the arithmetic."""


def refuse_rows(bad: ArrayLike, source: object, problem: str) -> None:
    """Raise an error that names the first row where `bad` is true."""
    rows = np.flatnonzero(bad)
    if len(rows):
        more = f" (and {len(rows) - 1} more)" if len(rows) > 1 else ""
        raise InputError(f"{source}: row {rows[0]}{more} {problem}")


def checked_batch(array: Array, shape: tuple[int, ...], source: object) -> Array:
    """`array` as N x `shape` finite numbers. A single sample counts as a batch of one."""
    if array.dtype.kind not in "iufc":
        raise InputError(f"{source}: wanted numbers, got {array.dtype}")
    if array.shape == shape:
        array = array[None]
    if array.shape[1:] != shape:
        wanted, got = (" x ".join(map(str, dims)) for dims in (("N", *shape), array.shape))
        raise InputError(f"{source}: wanted shape {wanted}, got {got or 'a scalar'}")
    if not len(array):
        raise InputError(f"{source} has no rows")
    finite = by_chunks(lambda rows: np.isfinite(rows).reshape(len(rows), -1).all(axis=1), array)
    refuse_rows(~finite, source, "holds NaN or infinity")
    return array


def checked_real_batch(array: Array, shape: tuple[int, ...], source: object) -> Array:
    if array.dtype.kind == "c":
        raise InputError(f"{source}: wanted real values in the network's own layout, got {array.dtype}")
    return checked_batch(array, shape, source)


def by_chunks(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function(*arrays)` for a row-wise function, with working memory that does not grow with the rows."""
    np.empty(KEPT_HEAP_BYTES, np.uint8)
    first = function(*(array[:CHUNK_ROWS] for array in arrays))
    result = np.empty((len(arrays[0]), *first.shape[1:]), first.dtype)
    result[:CHUNK_ROWS] = first
    for start in range(CHUNK_ROWS, len(result), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        result[rows] = function(*(array[rows] for array in arrays))
    return result


def joined_chunks(function: Callable[[Array], Sequence[Array]], array: Array) -> list[Array]:
    """As `by_chunks`, for a function with several results."""
    pieces = [function(array[start : start + CHUNK_ROWS]) for start in range(0, len(array), CHUNK_ROWS)]
    return [np.concatenate(result) for result in zip(*pieces, strict=True)]
