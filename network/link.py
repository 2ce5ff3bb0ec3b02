"""The arithmetic between a raw channel and a network, and the tables that every engine uses for it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from csifpga.files import Array
from csifpga.network.backend import Backend, Tensor
from csifpga.network.fixed import Fixed
from csifpga.network.layers import Amplify, Keep, Level, Pack, Synthesise, Transform

MANTISSA_BITS = 12
"""Of the energy, that choose the gain: the power then misses 1 by at most 0.06%."""
LEVEL = Fixed(16, 0)
PHASE_BITS = 10
SINE = Fixed(14, 12)


class Gauge(NamedTuple):
    """How `values` codes of `bits` bits are normalised.

    The shift s brings their energy E to 4^top <= E 4^s < 4^(top + 1), and that product's leading bits choose
    the gain. So inputs that differ by a power of two give the same result.
    """

    values: int
    bits: int

    @property
    def top(self) -> int:
        return self.bits - 1 + (self.values.bit_length() - 1) // 2

    @property
    def mantissa_shift(self) -> int:
        return 2 * self.top + 2 - MANTISSA_BITS

    @property
    def gain_fraction(self) -> int:
        return Fixed.spanning(math.sqrt(self.values / 2), LEVEL.bits).fraction

    @property
    def product_fraction(self) -> int:
        """Of code x 2^shift x gain."""
        return self.top + self.gain_fraction


@cache
def gains(gauge: Gauge) -> Array:
    """By mantissa. Only an input of zeros has one in the first quarter."""
    energy = np.maximum(1, (np.arange(2**MANTISSA_BITS) + 0.5) / 2 ** (MANTISSA_BITS - 2))
    return Fixed(LEVEL.bits, gauge.gain_fraction).codes(np.sqrt(gauge.values / 2 / energy))


@cache
def phasors() -> Array:
    """Phases x (cosine, sine), at the middle of each step."""
    turned = np.exp(2j * np.pi * (np.arange(2**PHASE_BITS) + 0.5) / 2**PHASE_BITS)
    return SINE.codes(np.stack([turned.real, turned.imag], axis=1))


def transform(on: Backend, layer: Transform, x: Tensor) -> Tensor:
    lines = on.xp.reshape(x if layer.axis else on.xp.moveaxis(x, 1, 2), (-1, len(layer.weights)))
    y = on.xp.matmul(lines, on.constant(layer.weights)) + on.constant(layer.bias)
    y = on.xp.reshape(y, (-1, layer.shape[1 - layer.axis], layer.shape[layer.axis], layer.shape[2]))
    return y if layer.axis else on.xp.moveaxis(y, 1, 2)


def level(on: Backend, layer: Level, x: Tensor) -> Tensor:
    xp, gauge = on.xp, Gauge(layer.values, layer.source.bits)
    x, powers = xp.reshape(x, (-1, layer.values)), 4.0 ** np.arange(gauge.top + 1)
    energy = xp.einsum("nv,nv->n", x, x)
    shift = xp.sum(xp.clip(on.constant(powers[1:]) - energy[:, None], 0, 1), axis=1)
    mantissa = xp.floor(energy * on.look_up(powers / 2.0**gauge.mantissa_shift, shift))
    return xp.stack([on.look_up(gains(gauge), mantissa), shift], axis=1)


def amplify(on: Backend, layer: Amplify, x: Tensor, found: Tensor) -> Tensor:
    gauge = Gauge(layer.size, layer.source.bits)
    scales = 2.0 ** (np.arange(gauge.top + 1) + layer.result.fraction - gauge.product_fraction)
    return on.xp.reshape(x, (-1, layer.size)) * (found[:, :1] * on.look_up(scales, found[:, 1:]))


@cache
def wiring(in_widths: tuple[int, ...], out_widths: tuple[int, ...], bits: int) -> tuple[Array, Array]:
    """For each output and each of its `bits` bits, lowest first: the input, and its bit or -1 for a zero."""
    owner = np.repeat(np.arange(len(in_widths)), in_widths)
    bit = np.cumsum(in_widths)[owner] - 1 - np.arange(len(owner))
    widths = np.array(out_widths)[:, None]
    position = np.cumsum(widths, axis=0) - 1 - np.minimum(np.arange(bits), widths - 1)
    position = position.clip(max=len(owner))
    return np.append(owner, 0)[position], np.append(bit, -1)[position]


def word_wiring(layer: Pack) -> Array:
    """As `wiring`, with each source as one number: its bit in the input's word."""
    owner, bit = wiring(layer.in_widths, layer.out_widths, layer.result.bits)
    return np.where(bit < 0, -1, owner * layer.source.bits + bit)


def pack(on: Backend, layer: Pack, x: Tensor) -> Tensor:
    owner, bit = wiring(layer.in_widths, layer.out_widths, layer.result.bits)
    place = 2.0 ** np.arange(layer.result.bits)
    place[-1] *= -1
    index = 0 * x[:, :1] + on.constant(owner.ravel())
    moved = on.pick(x[:, :, None], index)[:, :, 0] * on.constant(2.0 ** -bit.ravel())
    bits = on.wrap(on.xp.floor(moved), 2)
    return on.xp.matmul(on.xp.reshape(bits, (-1, layer.result.bits)), on.constant(place))


def arg_max(on: Backend, x: Tensor) -> Tensor:
    return on.look_up(np.arange(int(x.shape[1])), on.xp.argmax(x, axis=1))


def keep(on: Backend, layer: Keep, x: Tensor, chosen: Tensor) -> Tensor:
    kept = np.arange(layer.size) // layer.group <= np.arange(2**layer.class_bits)[:, None]
    return x * on.look_up(kept, on.wrap(chosen[:, 0], len(kept)))


def synthesise(on: Backend, layer: Synthesise, x: Tensor) -> Tensor:
    xp, paths = on.xp, layer.paths

    def ramp(axis: int) -> Tensor:
        """N x paths x positions x 2. Of the input's kinds, directions are number 2 and arrivals 4."""
        sizes = layer.shape[1:2] if axis else layer.row_axes
        steps = [2 * at.ravel() - size + 1 for at, size in zip(np.indices(sizes), sizes, strict=True)]
        turns = sum(
            x[:, kind * paths : (kind + 1) * paths, None]
            * on.constant(each * 2.0 ** (PHASE_BITS - layer.turn_bits[axis]))
            for kind, each in zip((2 + axis, 4), steps, strict=False)
        )
        return on.look_up(phasors(), on.wrap(xp.floor(turns), 2**PHASE_BITS))

    def as_matrix(z: Tensor) -> Tensor:
        """A new axis 2, with z and j z: a complex product is then a real one."""
        return xp.stack([z, xp.stack([-z[..., 1], z[..., 0]], axis=-1)], axis=2)

    gain = as_matrix(xp.reshape(x[:, : 2 * paths], (-1, paths, 2)))
    rows = on.round(xp.matmul(ramp(0), gain), SINE.fraction, layer.source.bits)
    rows = xp.reshape(xp.moveaxis(rows, 1, 2), (-1, layer.shape[0], 2 * paths))
    summed = xp.matmul(rows, xp.reshape(as_matrix(ramp(1)), (-1, 2 * paths, 2 * layer.shape[1])))
    return summed * 2.0 ** -sum_shift(layer)


def sum_shift(layer: Synthesise) -> int:
    """From the sum of the paths' products to the result's codes."""
    return layer.source.fraction + SINE.fraction - layer.result.fraction
