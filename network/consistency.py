"""Whether an operation that came from a file fits its inputs, so that every engine computes the same."""

import math
from typing import assert_never

import numpy as np

from csifpga.files import Array
from csifpga.network import search
from csifpga.network.integer import MAX_BITS
from csifpga.network.layers import (
    Amplify,
    ArgMax,
    Codebook,
    Expand,
    Keep,
    Level,
    Match,
    Operation,
    Pack,
    Peak,
    Shape,
    Shortlist,
    Synthesise,
    Transform,
)
from csifpga.network.link import LEVEL, PHASE_BITS

MOST_CLASS_BITS = 8


def _is_table(table: Array, bits: int, *shape: int | None) -> bool:
    """Of codes of `bits` bits. A size of None is any power of two."""
    sizes = all(n.bit_count() == 1 if m is None else n == m for n, m in zip(table.shape, shape, strict=True))
    return sizes and table.dtype.kind == "i" and not np.any(np.maximum(table, ~table) >> bits - 1)


def _is_codebook(layer: Codebook) -> bool:
    return (
        _is_table(layer.places, MAX_BITS, None, layer.paths, 2)
        and _is_table(layer.shifts, MAX_BITS, None, 2)
        and _is_table(layer.bases, search.BASIS.bits, len(layer.places), layer.paths, layer.paths)
        and search.reach(layer)[0] >= 0
        and max(search.reach(layer)[1]) <= search.MOST_PIXELS
    )


def fits(layer: Operation, x: Shape, *others: Shape) -> bool:
    """May also raise `ValueError` or `IndexError`, for arrays with too few or too many axes."""
    shape, complex_image = layer.shape, len(x) == 3 and x[2] == 2
    if len(others) != isinstance(layer, Amplify | Keep | Match):
        return False
    match layer:
        case Transform():
            sizes = 2 * x[layer.axis], 2 * shape[layer.axis]
            kept = (
                complex_image
                and shape[1 - layer.axis :: 1 + layer.axis] == x[1 - layer.axis :: 1 + layer.axis]
            )
            return kept and (layer.weights.shape, layer.bias.shape, layer.slope) == (sizes, sizes[1:], 1)
        case Level():
            return (shape, layer.values, layer.result) == ((2,), math.prod(x), LEVEL)
        case Amplify():
            return complex_image and (shape, others) == (x, ((2,),))
        case Pack():
            sides = (layer.in_widths, x, layer.source), (layer.out_widths, shape, layer.result)
            widths = all((len(w),) == size and 0 < max(w) <= fixed.bits for w, size, fixed in sides)
            return widths and min(layer.in_widths) >= 0 and min(layer.out_widths) > 0
        case Synthesise():
            turning = all(PHASE_BITS <= bits <= 2 * MAX_BITS for bits in layer.turn_bits)
            rows = layer.user_antennas > 0 and shape[0] % layer.user_antennas == 0
            return turning and rows and (x, shape[2:]) == (((3 + len(layer.row_axes)) * layer.paths,), (2,))
        case ArgMax():
            return (len(x), shape) == (1, (1,)) and x[0] <= 2 ** (layer.result.bits - 1)
        case Keep():
            classes = layer.group > 0 and 0 < layer.class_bits <= MOST_CLASS_BITS
            return classes and (len(x), x, others, layer.source) == (1, shape, ((1,),), layer.result)
        case Peak():
            return complex_image and shape == (1,) and _is_table(layer.labels, layer.result.bits, *x[:2])
        case Shortlist():
            return x == (1,) and _is_table(layer.lists, layer.result.bits, None, *shape)
        case Match():
            inside = all(
                size % search.TAPS == 0 and size >= n
                for size, n in zip(x, search.reach(layer)[1], strict=False)
            )
            graded = layer.grades is None or (
                shape == (2 + 2 * layer.paths,)
                and _is_table(layer.grades, layer.result.bits, shape[0] - 2, None)
            )
            return (
                (complex_image and inside and graded and _is_codebook(layer))
                and (layer.source, others, layer.candidates % layer.groups)
                == (search.UNIT, ((layer.candidates,),), 0)
                and _is_table(layer.interpolation, search.UNIT.bits, 2, 2**search.PHASE_BITS, search.TAPS)
            )
        case Expand():
            sizes_agree = (x, x, shape) == ((2 + 2 * layer.paths,), (len(layer.widths),), (4 * layer.paths,))
            levels = _is_table(layer.levels, search.UNIT.bits, 2 * layer.paths, None)
            return sizes_agree and levels and layer.result == search.PATHS and _is_codebook(layer)
        case _:
            assert_never(layer)
