"""What is known while an ONNX graph is read, and what each operator's reading builds on."""

from collections import Counter
from dataclasses import replace

import numpy as np
import onnx

from csifpga.errors import InputError
from csifpga.export.graph_builder import GraphBuilder, Value
from csifpga.export.onnx_nodes import Node
from csifpga.files import Array
from csifpga.network.graph import INPUT, Port, natural_order
from csifpga.network.layers import Reshape, Shape


class Reader(GraphBuilder):
    def __init__(self, graph: onnx.GraphProto, nodes: list[Node], pinned: dict[str, Array]) -> None:
        super().__init__(pinned)
        self.graph = graph
        self.constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.values: dict[str, Value] = {}
        self.readers = Counter(name for node in nodes if not node.folded for name in node.proto.input)
        self.readers.update(output.name for output in graph.output)
        self.batch = 1

    def input_port(self) -> Port:
        inputs = [each for each in self.graph.input if each.name not in self.constants]
        if len(inputs) != 1:
            raise InputError(f"the network must have one input, but has {len(inputs)}")
        dims = [dim.dim_value for dim in inputs[0].type.tensor_type.shape.dim]
        if len(dims) < 2 or min(dims[1:]) < 1:
            raise InputError(
                f"input {inputs[0].name!r} needs a batch axis and fixed sizes after it; it has {dims}"
            )
        self.batch = max(dims[0], 1)
        value = self.source(INPUT, tuple(dims[1:]))
        self.define(inputs[0].name, value)
        return Port(inputs[0].name, INPUT, value.shape, value.order)

    def define(self, name: str, value: Value) -> None:
        self.values[name] = replace(value, private=value.private and self.readers[name] == 1)

    def known(self, name: str) -> Array:
        """A constant, or for the `Shape` operator an empty stand-in of the right shape."""
        if name in self.constants:
            return self.constants[name]
        return np.broadcast_to(np.float32(0), (self.batch, *self.values[name].shape))

    def value(self, node: Node, index: int = 0) -> Value:
        node.require(
            node.proto.input[index] in self.values, f"input {index} must depend on the network's input"
        )
        return self.values[node.proto.input[index]]

    def image(self, node: Node) -> Value:
        value = self.value(node)
        node.require(
            len(value.shape) in (2, 3), f"wanted channels x one or two sizes, got shape {value.shape}"
        )
        return self._as_image(node, value)

    def alike(self, node: Node) -> list[Value]:
        """All inputs; as images if any of them is one."""
        values = [self.value(node, index) for index in range(len(node.proto.input))]
        lines = any(each.line for each in values)
        return [self._as_image(node, each) if lines and len(each.shape) == 2 else each for each in values]

    def _as_image(self, node: Node, x: Value) -> Value:
        if x.is_image:
            return x
        line = self.source(self.name(node, "_line"), x.shape, line=True)
        node.require(self.arrange(x, line.order), f"its input of shape {x.shape} would have to be transposed")
        return self.add(Reshape, line, x)

    def constant(self, node: Node, index: int, default: Array | None = None) -> Array:
        name = node.proto.input[index] if index < len(node.proto.input) else ""
        if not name and default is not None:
            return default
        node.require(name in self.constants, f"input {index} must be a constant")
        constant = self.constants[name].astype(float)
        node.require(np.isfinite(constant).all(), f"{name!r} holds NaN or infinity")
        return constant

    def name(self, node: Node, suffix: str = "") -> str:
        """The path of the PyTorch module, where the exporter has left it in a weight's name or the node's."""
        weight = next((name for name in node.proto.input if name.endswith(".weight")), "")
        scope = node.proto.name.rpartition("/")[0].strip("/")
        wanted = (
            weight.removesuffix(".weight") or scope or node.proto.name.removeprefix("node_") or node.operator
        )
        return self.names.claim(wanted + suffix, node.operator.lower())

    def per_channel(self, node: Node, x: Value, constant: Array) -> Array:
        """One value for each entry of the stream's last axis."""
        shape = (1, x.shape[0], *[1] * len(x.shape[1:])) if x.is_image else (1, *x.shape)
        fits = all(n in (1, m) for n, m in zip(constant.shape[::-1], shape[::-1], strict=False))
        node.require(
            fits and constant.ndim <= len(shape), f"a constant of shape {constant.shape} is not per channel"
        )
        flat = np.broadcast_to(constant, shape).ravel()
        return flat if x.is_image else flat[x.order]

    def reshaped(self, node: Node, x: Value, shape: Shape) -> Value:
        if shape == x.shape or (len(shape) != 3 and not x.is_image):
            return replace(x, shape=shape)
        if len(shape) == 3:
            node.require(
                self.arrange(x, natural_order(shape)), f"{x.shape} to {shape} would transpose the stream"
            )
        return self.add(Reshape, Value(self.name(node), shape, x.order), x)
