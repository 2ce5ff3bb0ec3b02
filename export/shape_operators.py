"""Reading the operators that only join values, or give them another shape."""

import math

import numpy as np

from csifpga.export.graph_builder import Value
from csifpga.export.onnx_nodes import Node
from csifpga.export.onnx_reader import Reader
from csifpga.network.layers import Concat


def concat(reader: Reader, node: Node) -> Value:
    joined, *rest = reader.alike(node)
    node.require(node.attribute("axis") in (1, -len(joined.shape)), "must join along axis 1, the channels")
    for number, x in enumerate(rest, start=2):
        node.require(x.shape[1:] == joined.shape[1:], f"shapes {joined.shape} and {x.shape} do not join")
        shape = (joined.shape[0] + x.shape[0], *x.shape[1:])
        name = reader.name(node, "" if number > len(rest) else f"_first{number}")
        result = reader.source(name, shape, x.line)
        if not x.is_image:
            result = Value(name, shape, np.concatenate([joined.order, x.order + len(joined.order)]))
        joined = reader.add(Concat, result, joined, x)
    return joined


def reshape(reader: Reader, node: Node) -> Value:
    x = reader.value(node)
    before = (reader.batch, *x.shape)
    if node.operator == "Flatten":
        after = [math.prod(before[: node.attribute("axis", 1)]), -1]
    elif node.operator in ("Squeeze", "Unsqueeze"):
        axes = node.attribute("axes") or reader.constant(node, 1).astype(int).tolist()
        change = np.squeeze if node.operator == "Squeeze" else np.expand_dims
        after = list(change(np.broadcast_to(0, before), tuple(axes)).shape)
    else:
        dims = reader.constant(node, 1).astype(int).tolist()
        after = [before[axis] if dim == 0 and axis < len(before) else dim for axis, dim in enumerate(dims)]
    stated = math.prod(dim for dim in after if dim != -1)
    after = [math.prod(before) // max(stated, 1) if dim == -1 else dim for dim in after]
    node.require(
        len(after) > 1
        and min(after) > 0
        and after[0] == reader.batch
        and math.prod(after) == math.prod(before),
        f"shape {before} to {tuple(after)} does not keep the batch axis and the size",
    )
    return reader.reshaped(node, x, tuple(after[1:]))


def identity(reader: Reader, node: Node) -> Value:
    if node.operator == "Dropout":
        node.require(
            not reader.constant(node, 2, np.zeros(1)).any(),
            "was exported in training mode; call eval() first",
        )
    return reader.value(node)
