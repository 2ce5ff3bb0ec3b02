"""The two ends of the link, each one integer network around a model's encoder or decoder.

`ue` takes a channel as 16-bit I/Q and gives the payload's bytes. `bs` takes those and gives the channel.
With subchannels each takes one of them a frame, and a third network, `level`, normalises the whole channel.
"""

import math
from typing import Literal, Self

import numpy as np

from csifpga.card import CLASS_PATHS, Settings
from csifpga.channel.transform import matrices
from csifpga.files import Array
from csifpga.network.chain import Chain
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT
from csifpga.network.integer import Network
from csifpga.network.layers import (
    Amplify,
    ArgMax,
    Concat,
    Expand,
    Keep,
    Level,
    Pack,
    Reshape,
    Scale,
    Synthesise,
    Transform,
)
from csifpga.network.link import LEVEL
from csifpga.network.search import PATHS

SAMPLE = Fixed(16, 12)
"""Of a channel's real and imaginary parts, at the ports and between the two halves of a transform."""
BYTE = Fixed(8, 0)
TRANSFORM_BITS = 14
MOST_DIRECTION = 1.9
"""Of what a decoder gives. A true one is within +-1."""


def full_scale(channels: Array) -> Array:
    """The `ue`'s input for complex rows of any scale, each brought to its range by a power of two.

    Level normalisation undoes a power of two exactly, so 16-bit I/Q gives the payload that it would unscaled.
    """
    parts = np.ascontiguousarray(channels, complex).view(float).reshape(*channels.shape, 2)
    return np.moveaxis(SAMPLE.fill(parts), 3, 1)


class LinkChain(Chain):
    def normalise(self, wanted: bool = True) -> Self:
        if not wanted:
            return self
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

    def across_antennas(self, name: str, matrix: Array, result: Fixed, zero: float = 0) -> Self:
        """Transform an image with a row for each user antenna of each of the matrix's inputs."""
        (rows, columns, _), inputs = self.shapes[self.last], len(matrix)
        if rows == inputs:
            return self.transform(name, 0, matrix, result, zero)
        self.add(Reshape, f"{name}_lines", (inputs, rows // inputs * columns, 2), result)
        self.transform(name, 0, matrix, result, zero)
        return self.add(Reshape, f"{name}_rows", (rows, columns, 2), result)


def _widths(settings: Settings, decoder: Network) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Of the codeword's values, and of a frame's bytes."""
    first = decoder.graph.layers[0]
    values = first.widths if isinstance(first, Expand) else (settings.bits,) * settings.frame_values
    return values, (BYTE.bits,) * -(-settings.frame_bits // BYTE.bits)


def level(settings: Settings) -> Network:
    return (
        LinkChain((settings.link.rows, settings.link.subcarriers, 2), SAMPLE).normalise().network("channel")
    )


def ue(settings: Settings, encoder: Network, decoder: Network, pcd: Network | None) -> Network:
    link, (to_angle, to_delay) = settings.frame_link, matrices(settings.transform)
    values, octets = _widths(settings, decoder)
    chain = (
        LinkChain((link.rows, link.subcarriers, 2), SAMPLE)
        .normalise(settings.subchannels == 1)
        .transform("to_delay", 1, to_delay / link.subcarriers, SAMPLE)
        .across_antennas(
            "to_angle", to_angle.T / link.antennas / settings.transform.spread, encoder.formats.tensors[INPUT]
        )
    )
    image, codeword = chain.last, chain.include(encoder).last
    if pcd:
        index = Fixed(BYTE.bits, settings.codeword_format.fraction)  # its codes line up with the codeword's
        values += (settings.class_bits,)
        chain.include(pcd, image).add(ArgMax, "path_class", (1,), index)
        chain.add(Concat, "feedback", (len(values),), index, codeword, "path_class")
    chain.add(Pack, "pack", (len(octets),), BYTE, in_widths=values, out_widths=octets)
    return chain.network("payload")


def bs(settings: Settings, decoder: Network) -> Network:
    values, octets = _widths(settings, decoder)
    chain = LinkChain((len(octets),), BYTE)
    codeword = decoder.formats.tensors[INPUT]
    chain.add(Pack, "unpack", (len(values),), codeword, in_widths=octets, out_widths=values).include(decoder)
    first, *others = (port.tensor for port in decoder.graph.outputs)
    if settings.pcd:
        after_codeword = (np.cumsum(octets) - sum(values)).clip(0, BYTE.bits)
        widths = {"in_widths": tuple(after_codeword.tolist()), "out_widths": (settings.class_bits,)}
        chain.add(Pack, "path_class", (1,), BYTE, INPUT, **widths)
        sizes = {"group": 2 * CLASS_PATHS, "class_bits": settings.class_bits}
        chain.add(Keep, "keep", chain.shapes[first], chain.formats.tensors[first], first, chain.last, **sizes)
    if settings.recovers_paths:
        _sum_paths(chain, settings, others)
    else:
        to_angle, to_delay = matrices(settings.transform)
        chain.across_antennas("from_angle", 2 * settings.transform.spread * to_angle.conj(), SAMPLE, zero=0.5)
        chain.transform("from_delay", 1, to_delay.conj().T, SAMPLE)
    return chain.normalise(settings.subchannels == 1).network("channel")


def _sum_paths(chain: Chain, settings: Settings, others: list[str]) -> None:
    """Join the decoder's other outputs on, bring the places to turns at full scale, and sum the paths."""
    for number, output in enumerate(others, start=2):
        shape = (chain.shapes[chain.last][0] + chain.shapes[output][0],)
        chain.add(Concat, f"join{number}", shape, PATHS, chain.last, output)
    link, (size,) = settings.frame_link, chain.shapes[chain.last]
    kinds, (offset, scale) = 2 + len(link.axes), settings.path_scale(size)
    # A delay of 2 K taps turns no subcarrier, so the window may move by that much towards zero.
    period, (middle, half_width) = 2 * link.subcarriers, settings.delay_scale
    laps = period * round(middle / period)
    offset[3 * size // kinds : 4 * size // kinds] -= laps
    latest = abs(middle - laps) + 2 * half_width + 4
    angle, delay = (
        Fixed.spanning(peak, PATHS.bits).fraction for peak in (MOST_DIRECTION / 4, latest / period)
    )
    across, along = 2**angle * PATHS.step / 4, -(2**delay) * PATHS.step / period
    turns = np.repeat([1, 1, across, along, across][:kinds], size // kinds)
    chain.add(Scale, "turns", (size,), PATHS, weights=scale * turns, bias=PATHS.round(offset * turns))
    chain.add(
        Synthesise,
        "sum_paths",
        (link.rows, link.subcarriers, 2),
        PATHS if settings.subchannels == 1 else SAMPLE,
        paths=size // kinds,
        turn_bits=(angle, delay),
        user_antennas=link.user_antennas,
    )
