"""The ONNX file of a network whose operations stand around a PyTorch model, or alone."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from onnx import helper
from torch import Tensor

from csifpga.export.from_torch import OPSET, trace
from csifpga.export.onnx_nodes import DOMAIN
from csifpga.export.operation_nodes import operation_node
from csifpga.files import Array
from csifpga.network.backend import Backend
from csifpga.network.graph import Graph, Port, channels_first
from csifpga.network.layers import Concat, Operation, Pack, Reshape, Scale, Shape
from csifpga.network.operations import operate

IR_VERSION = 10


def _constant(array: Array) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


def _picker(values: Tensor, index: Tensor) -> Callable[[int], Tensor]:
    rows = index.long()[:, :, None].expand(-1, -1, int(values.shape[2]))
    return lambda offset: values.gather(1, rows + offset)


TORCH = Backend(
    SimpleNamespace(
        **vars(torch) | {"moveaxis": torch.movedim, "concatenate": torch.cat, "clip": torch.clamp}
    ),
    _constant,
    lambda table, index: _constant(table)[index.long()],
    _picker,
)


class _InOnnxLayout(torch.nn.Module):
    def __init__(self, layer: Operation, as_bytes: bool):
        super().__init__()
        self.layer, self.as_bytes = layer, as_bytes

    def forward(self, x: Tensor, *others: Tensor) -> Tensor:
        if isinstance(self.layer, Pack) and not self.as_bytes:
            x = TORCH.wrap(x + 128, 256) - 128
        y: Tensor = operate(TORCH, self.layer, x.movedim(1, x.ndim - 1), *others)
        y = y.movedim(y.ndim - 1, 1)
        return TORCH.wrap(y, 256) if self.as_bytes else y


def _function(module: _InOnnxLayout, shapes: list[Shape], node: onnx.NodeProto) -> onnx.FunctionProto:
    inputs = {f"x{index}": torch.zeros(1, *channels_first(shape)) for index, shape in enumerate(shapes)}
    body, attributes = trace(module, inputs, ["y"], fold=False), [each.name for each in node.attribute]
    return helper.make_function(
        DOMAIN, node.op_type, list(inputs), ["y"], body.graph.node, body.opset_import, attributes
    )


def export_around(graph: Graph, inner: Sequence[tuple[Graph, onnx.ModelProto]] = ()) -> onnx.ModelProto:
    """Each of `inner` is a run of the graph's layers, with the file that PyTorch exported for them."""
    shapes, nodes, functions, constants = graph.shapes(), [], [], []
    names = {name: f"{name}/result" for name in shapes}
    ports = [port for run, _ in inner for port in run.outputs]
    names |= {port.tensor: port.name for port in (*ports, graph.input, *graph.outputs)}
    inside = {layer.name: (run, file) for run, file in inner for layer in run.layers}
    for layer in graph.layers:
        inputs, output = [names[name] for name in layer.inputs], names[layer.name]
        if layer.name in inside:
            run, file = inside[layer.name]
            if layer.name == run.layers[0].name:
                constants += file.graph.initializer
                for node in file.graph.node:
                    node.input[:] = [inputs[0] if name == run.input.name else name for name in node.input]
                    nodes.append(node)
        elif isinstance(layer, Reshape):
            sizes = np.array([-1, *channels_first(layer.shape)])
            constants.append(onnx.numpy_helper.from_array(sizes, f"{layer.name}/sizes"))
            nodes.append(helper.make_node("Reshape", [*inputs, constants[-1].name], [output], layer.name))
        elif isinstance(layer, Concat):
            nodes.append(helper.make_node("Concat", inputs, [output], layer.name, axis=1))
        elif isinstance(layer, Scale):
            factor, term, product = (f"{layer.name}/{part}" for part in ("factor", "term", "product"))
            for name, values in ((factor, layer.weights), (term, layer.bias)):
                constants.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
            nodes.append(helper.make_node("Mul", [*inputs, factor], [product], layer.name))
            nodes.append(helper.make_node("Add", [product, term], [output], f"{layer.name}_bias"))
        else:
            assert isinstance(layer, Operation)
            nodes.append(operation_node(layer, inputs, output))
            module = _InOnnxLayout(
                layer, any(port.as_bytes and port.tensor == layer.name for port in graph.outputs)
            )
            functions.append(_function(module, [shapes[name] for name in layer.inputs], nodes[-1]))

    def declared(port: Port) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(port.name, onnx.TensorProto.FLOAT, ["batch", *port.shape])

    whole = helper.make_graph(
        nodes, "design", [declared(graph.input)], list(map(declared, graph.outputs)), constants
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(DOMAIN, 1)]
    return helper.make_model(whole, opset_imports=opsets, functions=functions, ir_version=IR_VERSION)
