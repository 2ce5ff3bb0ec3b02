"""Reading the operators that compute on single values, or on a whole vector."""

from dataclasses import replace

import numpy as np

from csifpga.export.graph_builder import Value
from csifpga.export.onnx_nodes import Node
from csifpga.export.onnx_reader import Reader
from csifpga.files import Array
from csifpga.network.layers import Add, Conv, Dense, Leak, Rectifier, Scale, Sigmoid, Tanh

MAX_SLOPE = 1000


def dense(reader: Reader, node: Node) -> Value:
    x, weights = reader.value(node), reader.constant(node, 1) * node.attribute("alpha", 1.0)
    weights = weights.T if node.attribute("transB") else weights
    node.require(
        weights.ndim == 2 and x.shape == weights.shape[:1] and not node.attribute("transA"),
        f"weights {weights.shape} do not fit an input of shape {x.shape}",
    )
    result = reader.source(reader.name(node), weights.shape[1:])
    bias = reader.per_channel(node, result, reader.constant(node, 2, np.zeros(1))) * node.attribute(
        "beta", 1.0
    )
    return reader.add(Dense, result, x, weights=weights[np.ix_(x.order, result.order)], bias=bias, slope=1.0)


def _affine(reader: Reader, node: Node, x: Value, scale: Array, shift: Array) -> Value:
    scale, shift = (reader.per_channel(node, x, constant) for constant in (scale, shift))
    if producer := reader.linear_producer(x):
        reader.amend(x.tensor, weights=producer.weights * scale, bias=producer.bias * scale + shift)
        return x
    return reader.add(Scale, replace(x, tensor=reader.name(node)), x, weights=scale, bias=shift, slope=1.0)


def batch_norm(reader: Reader, node: Node) -> Value:
    x = reader.value(node)
    node.require(not node.attribute("training_mode"), "was exported in training mode; call eval() first")
    gamma, beta, mean, variance = (
        reader.constant(node, index).reshape(-1, *[1] * (len(x.shape) - 1)) for index in range(1, 5)
    )
    variance = variance + node.attribute("epsilon", 1e-5)
    node.require((variance > 0).all(), "has a variance that is not positive")
    scale = gamma / np.sqrt(variance)
    return _affine(reader, node, x, scale, beta - mean * scale)


def arithmetic(reader: Reader, node: Node) -> Value:
    varying = [name in reader.values for name in node.proto.input]
    if not all(varying):
        x, c = reader.value(node, varying.index(True)), reader.constant(node, varying.index(False))
        one, zero = np.ones(1), np.zeros(1)
        match node.operator:
            case "Add":
                return _affine(reader, node, x, one, c)
            case "Sub":
                return _affine(reader, node, x, *((one, -c) if varying[0] else (-one, c)))
            case "Mul":
                return _affine(reader, node, x, c, zero)
        node.require(varying[0] and c.all(), "must divide by a constant that is not zero")
        return _affine(reader, node, x, 1 / c, zero)
    node.require(node.operator == "Add", "one of its inputs must be a constant")
    a, b = reader.alike(node)
    node.require(a.shape == b.shape, f"shapes {a.shape} and {b.shape} differ; broadcasting is not supported")
    node.require(
        reader.arrange(a, b.order) or reader.arrange(b, a.order), "adds images flattened from unlike shapes"
    )
    origins = a.origins | b.origins if a.origins and b.origins else frozenset()
    return reader.add(Add, Value(reader.name(node), a.shape, a.order, origins, line=a.line), a, b)


def rectifier(reader: Reader, node: Node) -> Value:
    x = reader.value(node)
    alpha = np.array(node.attribute("alpha", 0.01) if node.operator == "LeakyRelu" else 0.0)
    slopes = reader.per_channel(node, x, reader.constant(node, 1, alpha))
    node.require((abs(slopes) <= MAX_SLOPE).all(), f"a slope must be within +-{MAX_SLOPE}")
    slope = float(slopes[0])
    if (slopes != slope).any() or not 0 <= slope <= 1:
        result = replace(x, tensor=reader.name(node))
        return reader.add(Leak, result, x, weights=slopes, bias=np.zeros_like(slopes), slope=1.0)
    if isinstance(reader.linear_producer(x), Conv | Dense):
        reader.amend(x.tensor, slope=slope)
        return x
    return reader.add(Rectifier, replace(x, tensor=reader.name(node)), x, slope=slope)


def curve(reader: Reader, node: Node) -> Value:
    x, kind = reader.value(node), Tanh if node.operator == "Tanh" else Sigmoid
    return reader.add(kind, replace(x, tensor=reader.name(node)), x)
