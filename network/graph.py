"""A graph of layers with real-valued weights, and its ports."""

import math
from collections.abc import Mapping

import msgspec
import numpy as np

from csifpga.errors import InputError
from csifpga.files import Array
from csifpga.network.evaluate import evaluate
from csifpga.network.fixed import Fixed
from csifpga.network.layers import Layer, Shape

INPUT = "input_0"
"""The name of a graph's input tensor."""
MAX_VALUES = 1 << 22
"""The most values in one sample of one tensor."""


def channels_first(shape: Shape) -> Shape:
    return (shape[2], *shape[:2]) if len(shape) == 3 else shape


def channels_last(shape: Shape) -> Shape:
    """A layer's shape for an ONNX shape less its batch axis. What is not an image is a flat vector."""
    return (*shape[1:], shape[0]) if len(shape) == 3 else (math.prod(shape),)


def natural_order(shape: Shape) -> Array:
    """`Port.order` for an image, or for a vector in its own order."""
    size = math.prod(shape)
    if not 0 < size <= MAX_VALUES:
        raise InputError(f"a tensor of shape {shape} has {size} values; the limit is 1 to {MAX_VALUES}")
    indices = np.arange(size)
    return indices.reshape(shape).transpose(1, 2, 0).ravel() if len(shape) == 3 else indices


class Port(msgspec.Struct, frozen=True, eq=False, omit_defaults=True):
    """Where a tensor of the graph meets the ONNX file's own layout."""

    name: str
    """The name in the ONNX file."""
    tensor: str
    shape: Shape
    """The shape in the ONNX file, less the batch axis."""
    order: np.ndarray
    """For each position in the stream, the index of its value in the flattened ONNX tensor."""
    as_bytes: bool = False
    """Whether the file has 0..255, where the graph reads the same eight bits as two's complement."""

    @classmethod
    def natural(cls, name: str, tensor: str, shape: Shape, as_bytes: bool = False) -> "Port":
        """For a tensor of the channels-last `shape`."""
        return cls(name, tensor, channels_first(shape), natural_order(channels_first(shape)), as_bytes)

    def to_stream(self, values: Array) -> Array:
        if self.as_bytes:
            values = (values + 128.0) % 256 - 128
        return values.reshape(len(values), -1)[:, self.order].reshape(-1, *channels_last(self.shape))

    def from_stream(self, values: Array) -> Array:
        result = np.empty((len(values), len(self.order)))
        result[:, self.order] = values.reshape(len(values), -1)
        return (result % 256 if self.as_bytes else result).reshape(-1, *self.shape)


class Graph(msgspec.Struct, frozen=True, eq=False):
    input: Port
    layers: tuple[Layer, ...]
    """Each layer comes after those that it reads."""
    outputs: tuple[Port, ...]

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)

    def shapes(self) -> dict[str, Shape]:
        return {INPUT: channels_last(self.input.shape)} | {layer.name: layer.shape for layer in self.layers}

    def trace(self, x: Array, formats: Mapping[str, Fixed]) -> dict[str, Array]:
        """Every tensor, in stream order, for inputs in the ONNX layout. Those in `formats` are rounded."""

        def rounded(name: str, values: Array) -> Array:
            return formats[name].round(values) if name in formats else values.astype(float, copy=False)

        tensors = {INPUT: rounded(INPUT, self.input.to_stream(x))}
        for layer in self.layers:
            tensors[layer.name] = rounded(
                layer.name, evaluate(layer, *(tensors[name] for name in layer.inputs))
            )
        return tensors

    def results(self, tensors: Mapping[str, Array]) -> list[Array]:
        """The outputs among `tensors`, in the ONNX layout."""
        return [port.from_stream(tensors[port.tensor]) for port in self.outputs]
