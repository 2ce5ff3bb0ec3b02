"""The integer network: a graph whose weights and tensors all have fixed-point formats."""

import math
from pathlib import Path

import msgspec
import numpy as np

from csifpga.errors import InputError
from csifpga.files import Array, digest, parse_record, read_arrays, write_arrays
from csifpga.network.evaluate import evaluate
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT, Graph
from csifpga.network.layers import (
    SLOPE,
    Coded,
    Curve,
    Layer,
    Leak,
    Pool,
    Rectifier,
    Weighted,
    only_moves_values,
)
from csifpga.network.storage import array_fetcher, fraction_bits, take_apart

MAX_BITS = 16
"""The widest weight or rounded tensor: a product then fits one DSP48E2."""
MAX_EXACT_BITS = 53
"""A float64's mantissa, in which the reference and QKeras compute."""


class Formats(msgspec.Struct, frozen=True):
    """Formats by layer name: of the input and what each layer rounds to, and of the weights."""

    tensors: dict[str, Fixed]
    weights: dict[str, Fixed]
    version: int = 1


class Network(msgspec.Struct, frozen=True, eq=False):
    """Each layer computes its result exactly, then rounds it once to its tensor's format."""

    graph: Graph
    formats: Formats
    version: int = 1

    def trace(self, x: Array) -> dict[str, Array]:
        return self.graph.trace(x, self.formats.tensors)

    def run(self, x: Array) -> list[Array]:
        """Real-valued outputs for real-valued inputs, both in the ONNX layout."""
        return self.graph.results(self.trace(x))

    def table(self, layer: Layer) -> Array:
        """An element-wise layer's output code for each input code, read as unsigned."""
        source = self.formats.tensors[layer.inputs[0]]
        every_input = np.fft.ifftshift(np.arange(-source.limit, source.limit, source.step))
        return self.formats.tensors[layer.name].codes(evaluate(layer, every_input))

    def accumulator(self, layer: Weighted | Pool) -> Fixed:
        """The format that holds the bias and every partial sum for any input whatever."""
        source = self.formats.tensors[layer.inputs[0]]
        if isinstance(layer, Pool):
            if layer.operation == "max":
                return source
            # A mean that is not a tie misses it by 1 / (2 taps) of a step, which these guard bits keep open.
            growth = math.prod(layer.window).bit_length()
            fraction = max(source.fraction, self.formats.tensors[layer.name].fraction) + growth + 2
            return Fixed(source.integer + growth + fraction, fraction)
        spread = abs(layer.weights).reshape(-1, layer.weights.shape[-1]).sum(axis=0)
        spread = np.maximum(spread, 1) if isinstance(layer, Leak) else spread
        peak = (spread * source.limit + abs(layer.bias)).max()
        return Fixed.holding(peak, source.fraction + self.formats.weights[layer.name].fraction)

    def identity(self) -> str:
        """A hash of everything that the network computes."""
        return digest(*self._stored().values())

    def save(self, path: Path) -> None:
        write_arrays(path, self._stored())

    def _stored(self) -> dict[str, Array]:
        header, arrays = take_apart(self)
        return {"header": np.frombuffer(header, np.uint8), **arrays}

    @classmethod
    def load(cls, path: Path) -> "Network":
        header = read_arrays(path, "header")["header"].tobytes()
        return parse_record(header, cls, path, dec_hook=array_fetcher(read_arrays(path)))


def quantise(graph: Graph, formats: Formats) -> Network:
    """Round a graph's weights to `formats`. Layers that only move values take their inputs' format."""
    tensors = {INPUT: _given(formats.tensors, INPUT)}
    weights: dict[str, Fixed] = {}
    layers: list[Layer] = []
    for layer in graph.layers:
        sources = [tensors[name] for name in layer.inputs]
        tensors[layer.name] = (
            Fixed.covering(*sources) if only_moves_values(layer) else _given(formats.tensors, layer.name)
        )
        if isinstance(layer, Weighted | Rectifier):
            layer = msgspec.structs.replace(layer, slope=float(SLOPE.round(np.array([layer.slope]))[0]))
        if isinstance(layer, Weighted):
            weights[layer.name] = weight = _given(formats.weights, layer.name)
            if isinstance(layer, Leak) and weight.fraction < 0:
                raise InputError(f"layer {layer.name}: its slopes need at least {weight.integer} bits")
            step = weight.step * sources[0].step
            bias = np.rint(layer.bias / step) * step
            layer = msgspec.structs.replace(layer, weights=weight.round(layer.weights), bias=bias)
        if isinstance(layer, Coded) and (layer.source, layer.result) != (sources[0], tensors[layer.name]):
            raise InputError(f"layer {layer.name} works only from {layer.source} to {layer.result}")
        if isinstance(layer, Curve) and sources[0].bits > MAX_BITS:
            raise InputError(
                f"layer {layer.name}: a sigmoid or tanh takes at most {MAX_BITS} bits, got {sources[0].bits}"
            )
        layers.append(layer)

    network = Network(msgspec.structs.replace(graph, layers=tuple(layers)), Formats(tensors, weights))
    for layer in layers:
        if isinstance(layer, Weighted):
            bits = network.accumulator(layer).bits + fraction_bits(np.array(layer.slope))
            if bits > MAX_EXACT_BITS:
                raise InputError(
                    f"layer {layer.name} needs sums of {bits} bits; the limit is {MAX_EXACT_BITS}"
                )
    return network


def _given(formats: dict[str, Fixed], name: str) -> Fixed:
    if name not in formats:
        raise InputError(f"no fixed-point format is given for {name}")
    given = formats[name]
    if not 2 <= given.bits <= MAX_BITS or abs(given.fraction) > 128:
        raise InputError(
            f"{name}: a format has 2 to {MAX_BITS} bits and a fraction within +-128, got {given}"
        )
    return given
