"""Reading the operators that slide a window. One along a line is one across an image of a single row."""

import numpy as np

from csifpga.export.graph_builder import Value
from csifpga.export.onnx_nodes import MAX_WEIGHTS, Node
from csifpga.export.onnx_reader import Reader
from csifpga.network.layers import Conv, Pool, Shape


def _slide(node: Node, x: Value, window: Shape) -> tuple[Shape, Shape, tuple[tuple[int, int], ...]]:
    """The output's sizes; and for both axes the stride, and the padding that some output reads."""
    axes = len(x.shape) - 1
    stride, pads = tuple(node.attribute("strides", (1,) * axes)), node.attribute("pads", (0,) * 2 * axes)
    node.require(
        len(window) == len(stride) == len(pads) / 2 == axes and min(stride) > 0,
        f"its kernel, strides or pads do not fit an input of shape {x.shape}",
    )
    node.require(set(node.attribute("dilations", (1,))) == {1}, "dilation is not supported")
    mode = node.attribute("auto_pad", b"NOTSET")
    sizes, padding = [], []
    for size, width, step, before, after in zip(
        x.shape[1:], window, stride, pads[:axes], pads[axes:], strict=True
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
    return tuple(sizes), (1, *stride)[-2:], ((0, 0), *padding)[-2:]


def conv(reader: Reader, node: Node) -> Value:
    x, weights = reader.image(node), reader.constant(node, 1)
    groups = node.attribute("group", 1)
    bias = reader.constant(node, 2, np.zeros(len(weights)))
    node.require(
        weights.shape[1] * groups == x.shape[0]
        and len(weights) % groups == 0
        and bias.shape == weights.shape[:1],
        f"weights {weights.shape} and bias {bias.shape} do not fit an input of shape {x.shape}",
    )
    sizes, stride, padding = _slide(node, x, weights.shape[2:])
    node.require(weights.size * groups <= MAX_WEIGHTS, f"its weights times its groups pass {MAX_WEIGHTS:,}")
    result = reader.source(reader.name(node), (len(weights), *sizes), x.line)
    own = (weights[:, :, None] if x.line else weights).transpose(2, 3, 1, 0)
    in_group = np.arange(x.shape[0])[:, None] // own.shape[2] == np.arange(len(bias)) * groups // len(bias)
    fields = {"bias": bias, "slope": 1.0, "stride": stride, "padding": padding, "groups": groups}
    return reader.add(Conv, result, x, weights=np.tile(own, (groups, 1)) * in_group, **fields)


def pool(reader: Reader, node: Node) -> Value:
    x = reader.image(node)
    if node.operator.startswith("Reduce"):
        axes = node.attribute("axes") or reader.constant(node, 1, np.zeros(0))
        rank = 1 + len(x.shape)
        node.require(
            sorted(axis % rank for axis in axes) == [*range(2, rank)], "must be over height and width"
        )
    window = tuple(node.attribute("kernel_shape", x.shape[1:]))
    sizes, stride, padding = _slide(node, x, window)
    node.require(not np.any(padding), "padded pooling is not supported")
    result, window = reader.source(reader.name(node), (x.shape[0], *sizes), x.line), (1, *window)[-2:]
    stride = tuple(
        step if size > 1 else max(step, width)
        for step, size, width in zip(stride, result.planes[1:], window, strict=True)
    )
    operation = "max" if "Max" in node.operator else "average"
    result = reader.add(Pool, result, x, operation=operation, window=window, stride=stride)
    return result if node.attribute("keepdims", 1) else reader.reshaped(node, result, x.shape[:1])
