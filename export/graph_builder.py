"""Assembling a channels-last graph from channels-first operations.

A flattened image keeps its channels-last order, and the dense layer that reads it has its rows permuted.
A vector that becomes an image needs that order from the start: the builder then raises `Reorder`, and
the graph is built again with the producing layer's columns permuted.
"""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from csifpga.export.names import Names
from csifpga.files import Array
from csifpga.network.graph import channels_last, natural_order
from csifpga.network.layers import Layer, Leak, Shape, Weighted


@dataclass(frozen=True)
class Value:
    """An ONNX tensor that depends on the input, as the graph holds it."""

    tensor: str
    shape: Shape
    """In the ONNX file, less the batch axis."""
    order: Array
    """As `Port.order`."""
    origins: frozenset[str] = frozenset()
    """The tensors that set this order and could be given another; none if an image fixes it."""
    private: bool = True
    """Whether nothing else reads the tensor, so that an operation may merge into its producer."""
    line: bool = False
    """Whether a tensor of channels x length streams as an image of one row."""

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3 or self.line

    @property
    def planes(self) -> Shape:
        return (self.shape[0], 1, self.shape[1]) if self.line else self.shape


class Reorder(Exception):
    """An order has been pinned: build the graph again."""


class GraphBuilder:
    def __init__(self, pinned: dict[str, Array]) -> None:
        """`pinned` holds the orders that earlier attempts asked for."""
        self.pinned = pinned
        self.names = Names()
        self.layers: dict[str, Layer] = {}

    def source(self, tensor: str, shape: Shape, line: bool = False) -> Value:
        """A tensor whose order depends on no other: any image, the input, or a dense layer's result."""
        if line:
            return Value(tensor, shape, natural_order((shape[0], 1, shape[1])), line=True)
        if len(shape) == 3 or tensor in self.pinned:
            return Value(tensor, shape, self.pinned.get(tensor, natural_order(shape)))
        return Value(tensor, shape, natural_order(shape), frozenset({tensor}))

    def add(self, kind: type[Layer], result: Value, *inputs: Value, **fields: Any) -> Value:
        sources = tuple(value.tensor for value in inputs)
        self.layers[result.tensor] = kind(result.tensor, sources, channels_last(result.planes), **fields)
        return replace(result, private=True)

    def linear_producer(self, value: Value) -> Weighted | None:
        """The layer into which an operation on `value` can merge, if there is one."""
        layer = self.layers.get(value.tensor)
        if not isinstance(layer, Weighted) or isinstance(layer, Leak):
            return None
        return layer if value.private and layer.slope == 1 else None

    def amend(self, name: str, **fields: Any) -> None:
        self.layers[name] = msgspec.structs.replace(self.layers[name], **fields)

    def arrange(self, value: Value, order: Array) -> bool:
        """Whether `value` comes in `order`. If it does not but can be made to, raises `Reorder`."""
        if np.array_equal(value.order, order):
            return True
        if not value.origins:
            return False
        self.pinned.update(dict.fromkeys(value.origins, order))
        raise Reorder
