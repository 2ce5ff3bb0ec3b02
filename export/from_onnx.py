"""Reading an ONNX model as a graph of layers, with batch norms and activations merged where they can be."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import onnx

from csifpga.errors import InputError
from csifpga.export.graph_builder import GraphBuilder, Reorder, Value
from csifpga.export.onnx_nodes import CONSTANT_OPERATORS, DOMAIN, Node, live_nodes
from csifpga.export.operation_nodes import read_operation
from csifpga.files import Array
from csifpga.network.consistency import fits
from csifpga.network.graph import INPUT, Graph, Port, channels_first, channels_last, natural_order
from csifpga.network.layers import (
    Add,
    Concat,
    Conv,
    Dense,
    Pack,
    Pool,
    Rectifier,
    Reshape,
    Scale,
    Shape,
    Sigmoid,
    Tanh,
)


def read_graph(model: onnx.ModelProto) -> Graph:
    """Raises `InputError`, naming the node, for whatever the firmware cannot compute."""
    nodes = live_nodes(model.graph)
    unsupported = [
        node for node in nodes if node.operator not in (CONSTANT_OPERATORS if node.folded else OPERATORS)
    ]
    if unsupported:
        raise InputError(
            f"unsupported ONNX operators: {', '.join(map(str, unsupported))}. "
            f"Supported: {', '.join(sorted(OPERATORS.keys() - {DOMAIN}))}"
        )
    pinned: dict[str, Array] = {}
    while True:
        with suppress(Reorder):
            return _Reader(model, nodes, pinned).read()


class _Reader(GraphBuilder):
    def __init__(self, model: onnx.ModelProto, nodes: list[Node], pinned: dict[str, Array]) -> None:
        super().__init__(pinned)
        self.graph = model.graph
        self.nodes = nodes
        self.opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
        self.constants = {
            tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in self.graph.initializer
        }
        self.values: dict[str, Value] = {}
        self.readers = Counter(name for node in nodes if not node.folded for name in node.proto.input)
        self.readers.update(output.name for output in self.graph.output)
        self.batch = 1

    def read(self) -> Graph:
        source = self._input()
        for node in self.nodes:
            output = node.proto.output[0]
            if node.folded:
                self.constants[output] = node.fold(
                    {name: self._known(name) for name in node.proto.input if name}, self.opset
                )
            else:
                node.require(
                    not any(self.readers[extra] for extra in node.proto.output[1:]), "has several outputs"
                )
                self._define(output, OPERATORS[node.operator](self, node))
        outputs: dict[str, Port] = {}
        for output in self.graph.output:
            value = self.values.get(output.name)
            if value is None or value.tensor in (INPUT, *outputs):
                raise InputError(
                    f"output {output.name!r} is a constant, the input or a copy of another output"
                )
            as_bytes = isinstance(self.layers[value.tensor], Pack)
            outputs[value.tensor] = Port(output.name, value.tensor, value.shape, value.order, as_bytes)
        unpacked = any(isinstance(each, Pack) and INPUT in each.inputs for each in self.layers.values())
        source = msgspec.structs.replace(source, as_bytes=unpacked)
        return Graph(source, tuple(self.layers.values()), tuple(outputs.values()))

    def _input(self) -> Port:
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
        self._define(inputs[0].name, value)
        return Port(inputs[0].name, INPUT, value.shape, value.order)

    def _define(self, name: str, value: Value) -> None:
        self.values[name] = replace(value, private=value.private and self.readers[name] == 1)

    def _known(self, name: str) -> Array:
        """A constant, or for the `Shape` operator an empty stand-in of the right shape."""
        if name in self.constants:
            return self.constants[name]
        return np.broadcast_to(np.float32(0), (self.batch, *self.values[name].shape))

    def _value(self, node: Node, index: int = 0) -> Value:
        node.require(
            node.proto.input[index] in self.values, f"input {index} must depend on the network's input"
        )
        return self.values[node.proto.input[index]]

    def _image(self, node: Node) -> Value:
        value = self._value(node)
        node.require(value.is_image, f"wanted channels x height x width, got shape {value.shape}")
        return value

    def _constant(self, node: Node, index: int, default: Array | None = None) -> Array:
        name = node.proto.input[index] if index < len(node.proto.input) else ""
        if not name and default is not None:
            return default
        node.require(name in self.constants, f"input {index} must be a constant")
        constant = self.constants[name].astype(float)
        node.require(np.isfinite(constant).all(), f"{name!r} holds NaN or infinity")
        return constant

    def _name(self, node: Node, suffix: str = "") -> str:
        """The path of the PyTorch module, where the exporter has left it in a weight's name or the node's."""
        weight = next((name for name in node.proto.input if name.endswith(".weight")), "")
        scope = node.proto.name.rpartition("/")[0].strip("/")
        wanted = (
            weight.removesuffix(".weight") or scope or node.proto.name.removeprefix("node_") or node.operator
        )
        return self.names.claim(wanted + suffix, node.operator.lower())

    def _slide(self, node: Node, x: Value, window: Shape) -> tuple[Shape, Shape, tuple[tuple[int, int], ...]]:
        """Output height and width, stride, and the padding that some output reads."""
        stride, pads = tuple(node.attribute("strides", (1, 1))), node.attribute("pads", (0, 0, 0, 0))
        node.require(
            len(window) == len(stride) == len(pads) / 2 == 2 and min(stride) > 0, "must be two-dimensional"
        )
        node.require(set(node.attribute("dilations", (1,))) == {1}, "dilation is not supported")
        mode = node.attribute("auto_pad", b"NOTSET")
        sizes, padding = [], []
        for size, width, step, before, after in zip(
            x.shape[1:], window, stride, pads[:2], pads[2:], strict=True
        ):
            if mode.startswith(b"SAME"):
                total = max(0, (size - 1) // step * step + width - size)
                before = (total + (mode == b"SAME_LOWER")) // 2
                after = total - before
            node.require(0 <= before < width and 0 <= after < width, "padding must be less than the kernel")
            steps, left_over = divmod(size + before + after - width, step)
            node.require(steps >= 0, f"a {window} kernel does not fit an input of shape {x.shape}")
            node.require(not (left_over and node.attribute("ceil_mode")), "ceil_mode is not supported")
            sizes.append(steps + 1)
            padding.append((before, max(0, after - left_over)))
        return tuple(sizes), stride, tuple(padding)

    def conv(self, node: Node) -> Value:
        x, weights = self._image(node), self._constant(node, 1)
        node.require(node.attribute("group", 1) == 1, "grouped convolution is not supported")
        bias = self._constant(node, 2, np.zeros(len(weights)))
        node.require(
            weights.shape[1:2] == x.shape[:1] and bias.shape == weights.shape[:1],
            f"weights {weights.shape} and bias {bias.shape} do not fit an input of shape {x.shape}",
        )
        sizes, stride, padding = self._slide(node, x, weights.shape[2:])
        result = self.source(self._name(node), (len(weights), *sizes))
        weights = weights.transpose(2, 3, 1, 0)
        return self.add(
            Conv, result, x, weights=weights, bias=bias, slope=1.0, stride=stride, padding=padding
        )

    def dense(self, node: Node) -> Value:
        x, weights = self._value(node), self._constant(node, 1) * node.attribute("alpha", 1.0)
        weights = weights.T if node.attribute("transB") else weights
        node.require(
            weights.ndim == 2 and x.shape == weights.shape[:1] and not node.attribute("transA"),
            f"weights {weights.shape} do not fit an input of shape {x.shape}",
        )
        result = self.source(self._name(node), weights.shape[1:])
        bias = self._per_channel(node, result, self._constant(node, 2, np.zeros(1))) * node.attribute(
            "beta", 1.0
        )
        return self.add(
            Dense, result, x, weights=weights[np.ix_(x.order, result.order)], bias=bias, slope=1.0
        )

    def pool(self, node: Node) -> Value:
        x = self._image(node)
        if node.operator == "ReduceMean":
            axes = node.attribute("axes") or self._constant(node, 1, np.zeros(0))
            node.require(sorted(axis % 4 for axis in axes) == [2, 3], "must average over height and width")
        window = tuple(node.attribute("kernel_shape", x.shape[1:]))
        sizes, stride, padding = self._slide(node, x, window)
        node.require(not np.any(padding), "padded pooling is not supported")
        stride = tuple(
            step if size > 1 else max(step, width)
            for step, size, width in zip(stride, sizes, window, strict=True)
        )
        result = self.source(self._name(node), (x.shape[0], *sizes))
        operation = "max" if "Max" in node.operator else "average"
        result = self.add(Pool, result, x, operation=operation, window=window, stride=stride)
        return result if node.attribute("keepdims", 1) else self._reshaped(node, result, x.shape[:1])

    def _per_channel(self, node: Node, x: Value, constant: Array) -> Array:
        """One value for each entry of the stream's last axis."""
        shape = (1, x.shape[0], 1, 1) if x.is_image else (1, *x.shape)
        fits = all(n in (1, m) for n, m in zip(constant.shape[::-1], shape[::-1], strict=False))
        node.require(
            fits and constant.ndim <= len(shape), f"a constant of shape {constant.shape} is not per channel"
        )
        flat = np.broadcast_to(constant, shape).ravel()
        return flat if x.is_image else flat[x.order]

    def _affine(self, node: Node, x: Value, scale: Array, shift: Array) -> Value:
        scale, shift = (self._per_channel(node, x, constant) for constant in (scale, shift))
        if producer := self.linear_producer(x):
            self.amend(x.tensor, weights=producer.weights * scale, bias=producer.bias * scale + shift)
            return x
        return self.add(Scale, replace(x, tensor=self._name(node)), x, weights=scale, bias=shift, slope=1.0)

    def batch_norm(self, node: Node) -> Value:
        x = self._value(node)
        node.require(not node.attribute("training_mode"), "was exported in training mode; call eval() first")
        gamma, beta, mean, variance = (
            self._constant(node, index).reshape(-1, *[1] * (len(x.shape) - 1)) for index in range(1, 5)
        )
        variance = variance + node.attribute("epsilon", 1e-5)
        node.require((variance > 0).all(), "has a variance that is not positive")
        scale = gamma / np.sqrt(variance)
        return self._affine(node, x, scale, beta - mean * scale)

    def add_or_multiply(self, node: Node) -> Value:
        varying = [name in self.values for name in node.proto.input]
        if not all(varying):
            x, constant = self._value(node, varying.index(True)), self._constant(node, varying.index(False))
            scale, shift = (constant, np.zeros(1)) if node.operator == "Mul" else (np.ones(1), constant)
            return self._affine(node, x, scale, shift)
        node.require(node.operator == "Add", "one factor must be a constant")
        a, b = self._value(node, 0), self._value(node, 1)
        node.require(
            a.shape == b.shape, f"shapes {a.shape} and {b.shape} differ; broadcasting is not supported"
        )
        node.require(
            self.arrange(a, b.order) or self.arrange(b, a.order), "adds images flattened from unlike shapes"
        )
        origins = a.origins | b.origins if a.origins and b.origins else frozenset()
        return self.add(Add, Value(self._name(node), a.shape, a.order, origins), a, b)

    def rectifier(self, node: Node) -> Value:
        x = self._value(node)
        slope = node.attribute("alpha", 0.01) if node.operator == "LeakyRelu" else 0.0
        node.require(0 <= slope <= 1, f"the slope must be 0 to 1, got {slope:g}")
        if isinstance(self.linear_producer(x), Conv | Dense):
            self.amend(x.tensor, slope=slope)
            return x
        return self.add(Rectifier, replace(x, tensor=self._name(node)), x, slope=slope)

    def curve(self, node: Node) -> Value:
        x, kind = self._value(node), Tanh if node.operator == "Tanh" else Sigmoid
        return self.add(kind, replace(x, tensor=self._name(node)), x)

    def concat(self, node: Node) -> Value:
        joined, *rest = (self._value(node, index) for index in range(len(node.proto.input)))
        node.require(
            node.attribute("axis") in (1, -len(joined.shape)), "must join along axis 1, the channels"
        )
        for number, x in enumerate(rest, start=2):
            node.require(x.shape[1:] == joined.shape[1:], f"shapes {joined.shape} and {x.shape} do not join")
            shape = (joined.shape[0] + x.shape[0], *x.shape[1:])
            order = (
                natural_order(shape)
                if x.is_image
                else np.concatenate([joined.order, x.order + len(joined.order)])
            )
            name = self._name(node, "" if number > len(rest) else f"_first{number}")
            joined = self.add(Concat, Value(name, shape, order), joined, x)
        return joined

    def reshape(self, node: Node) -> Value:
        x = self._value(node)
        before = (self.batch, *x.shape)
        if node.operator == "Flatten":
            after = [math.prod(before[: node.attribute("axis", 1)]), -1]
        else:
            dims = self._constant(node, 1).astype(int).tolist()
            after = [
                before[axis] if dim == 0 and axis < len(before) else dim for axis, dim in enumerate(dims)
            ]
        stated = math.prod(dim for dim in after if dim != -1)
        after = [math.prod(before) // max(stated, 1) if dim == -1 else dim for dim in after]
        node.require(
            len(after) > 1
            and min(after) > 0
            and after[0] == self.batch
            and math.prod(after) == math.prod(before),
            f"shape {before} to {tuple(after)} does not keep the batch axis and the size",
        )
        return self._reshaped(node, x, tuple(after[1:]))

    def _reshaped(self, node: Node, x: Value, shape: Shape) -> Value:
        if shape == x.shape or (len(shape) != 3 and not x.is_image):
            return replace(x, shape=shape)
        if len(shape) == 3:
            node.require(
                self.arrange(x, natural_order(shape)), f"{x.shape} to {shape} would transpose the stream"
            )
        return self.add(Reshape, Value(self._name(node), shape, x.order), x)

    def operation(self, node: Node) -> Value:
        inputs = [self._value(node, index) for index in range(len(node.proto.input))]
        try:
            layer = read_operation(node)
            sound = fits(layer, *(channels_last(x.shape) for x in inputs))
        except (ValueError, IndexError, TypeError) as error:
            raise InputError(f"{node} is damaged: {error}") from error
        sound &= all(self.arrange(x, natural_order(x.shape)) for x in inputs)
        node.require(sound, "its tables and settings do not fit each other or its inputs")
        result = self.source(self._name(node), channels_first(layer.shape))
        sources = tuple(x.tensor for x in inputs)
        self.layers[result.tensor] = msgspec.structs.replace(layer, name=result.tensor, inputs=sources)
        return replace(result, origins=frozenset(), private=False)

    def identity(self, node: Node) -> Value:
        return self._value(node)


OPERATORS: dict[str, Callable[[_Reader, Node], Value]] = {
    "Add": _Reader.add_or_multiply,
    "AveragePool": _Reader.pool,
    "BatchNormalization": _Reader.batch_norm,
    "Concat": _Reader.concat,
    "Conv": _Reader.conv,
    "Flatten": _Reader.reshape,
    "Gemm": _Reader.dense,
    "GlobalAveragePool": _Reader.pool,
    "GlobalMaxPool": _Reader.pool,
    "Identity": _Reader.identity,
    "LeakyRelu": _Reader.rectifier,
    "MatMul": _Reader.dense,
    "MaxPool": _Reader.pool,
    "Mul": _Reader.add_or_multiply,
    "ReduceMean": _Reader.pool,
    "Relu": _Reader.rectifier,
    "Reshape": _Reader.reshape,
    "Sigmoid": _Reader.curve,
    "Tanh": _Reader.curve,
    DOMAIN: _Reader.operation,
}
