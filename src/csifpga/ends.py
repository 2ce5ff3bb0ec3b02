"""The two ends of the link, each one integer network around a model's encoder or decoder.

`ue` takes a channel as 16-bit I/Q and gives the payload's bytes. `bs` takes those and gives the channel.
"""

import math
from typing import Literal, Self

import numpy as np

from csifpga.card import Settings
from csifpga.channel.transform import matrices
from csifpga.files import Array
from csifpga.network.chain import Chain
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT
from csifpga.network.integer import Network
from csifpga.network.layers import Amplify, Concat, Expand, Level, Pack, Scale, Synthesise, Transform
from csifpga.network.link import LEVEL
from csifpga.network.search import PATHS

SAMPLE = Fixed(16, 12)
"""Of a channel's real and imaginary parts, at the ports and between the two halves of a transform."""
BYTE = Fixed(8, 0)
TRANSFORM_BITS = 14
MOST_DIRECTION = 1.9
"""Of what a decoder gives. A true one is within +-1."""


def full_scale(channels: Array) -> Array:
    """The `ue`'s input for complex channels of any scale, each brought to its range by a power of two.

    Level normalisation undoes a power of two exactly, so 16-bit I/Q gives the payload that it would unscaled.
    """
    parts = np.ascontiguousarray(channels, complex).view(float).reshape(*channels.shape, 2)
    return np.moveaxis(SAMPLE.fill(parts), 3, 1)


class LinkChain(Chain):
    def normalise(self) -> Self:
        x, shape = self.last, self.shapes[self.last]
        self.add(Level, "level", (2,), LEVEL, values=math.prod(shape))
        return self.add(Amplify, "normalise", shape, SAMPLE, x, "level")

    def transform(
        self, name: str, axis: Literal[0, 1], matrix: Array, result: Fixed, zero: float = 0
    ) -> Self:
        """A complex matrix, of inputs x outputs, on an image whose parts are each less `zero`."""
        weights = np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, 1], [-1, 0]])
        fixed = Fixed.spanning(abs(weights).max(), TRANSFORM_BITS)
        shape = list(self.shapes[self.last])
        shape[axis] = matrix.shape[1]
        bias = -zero * fixed.round(weights).sum(axis=0)
        self.add(Transform, name, tuple(shape), result, weights=weights, bias=bias, axis=axis)
        self.formats.weights[name] = fixed
        return self


def _widths(settings: Settings, decoder: Network) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Of the codeword's values, and of the payload's bytes."""
    first = decoder.graph.layers[0]
    values = first.widths if isinstance(first, Expand) else (settings.bits,) * settings.codeword
    return values, (BYTE.bits,) * -(-settings.feedback_bits // BYTE.bits)


def ue(settings: Settings, encoder: Network, decoder: Network) -> Network:
    link, (to_angle, to_delay) = settings.link, matrices(settings.transform)
    values, octets = _widths(settings, decoder)
    return (
        LinkChain((*link.shape, 2), SAMPLE)
        .normalise()
        .transform("to_delay", 1, to_delay / link.subcarriers, SAMPLE)
        .transform("to_angle", 0, to_angle.T / link.antennas, encoder.formats.tensors[INPUT])
        .include(encoder)
        .add(Pack, "pack", (len(octets),), BYTE, in_widths=values, out_widths=octets)
        .network("payload")
    )


def bs(settings: Settings, decoder: Network) -> Network:
    values, octets = _widths(settings, decoder)
    chain = LinkChain((len(octets),), BYTE)
    codeword = decoder.formats.tensors[INPUT]
    chain.add(Pack, "unpack", (len(values),), codeword, in_widths=octets, out_widths=values).include(decoder)
    if settings.recovers_paths:
        _sum_paths(chain, settings, [port.tensor for port in decoder.graph.outputs])
    else:
        to_angle, to_delay = matrices(settings.transform)
        chain.transform("from_angle", 0, 2 * to_angle.conj(), SAMPLE, zero=0.5)
        chain.transform("from_delay", 1, to_delay.conj().T, SAMPLE)
    return chain.normalise().network("channel")


def _sum_paths(chain: Chain, settings: Settings, outputs: list[str]) -> None:
    """Join the decoder's outputs, bring directions and delays to turns at full scale, and sum the paths."""
    for number, output in enumerate(outputs[1:], start=2):
        shape = (chain.shapes[chain.last][0] + chain.shapes[output][0],)
        chain.add(Concat, f"join{number}", shape, PATHS, chain.last, output)
    link, (size,) = settings.link, chain.shapes[chain.last]
    paths, (offset, scale) = size // 4, settings.path_scale(size // 4)
    # A delay of 2 K taps turns no subcarrier, so the window may move by that much towards zero.
    period, (middle, half_width) = 2 * link.subcarriers, settings.delay_scale
    laps = period * round(middle / period)
    offset[-paths:] -= laps
    latest = abs(middle - laps) + 2 * half_width + 4
    angle, delay = (
        Fixed.spanning(peak, PATHS.bits).fraction for peak in (MOST_DIRECTION / 4, latest / period)
    )
    turns = np.repeat([1, 1, 2**angle * PATHS.step / 4, -(2**delay) * PATHS.step / period], paths)
    chain.add(Scale, "turns", (size,), PATHS, weights=scale * turns, bias=PATHS.round(offset * turns))
    chain.add(Synthesise, "sum_paths", (*link.shape, 2), PATHS, paths=paths, turn_bits=(angle, delay))
