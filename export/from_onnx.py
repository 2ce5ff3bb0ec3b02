"""Reading an ONNX model as a graph of layers, with batch norms and activations merged where they can be."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import msgspec
import onnx

from csifpga.errors import InputError
from csifpga.export import shape_operators, value_operators, window_operators
from csifpga.export.graph_builder import Reorder, Value
from csifpga.export.onnx_nodes import CONSTANT_OPERATORS, DOMAIN, MAX_WEIGHTS, Node, live_nodes
from csifpga.export.onnx_reader import Reader
from csifpga.export.operation_nodes import read_operation
from csifpga.files import Array
from csifpga.network.consistency import fits
from csifpga.network.graph import INPUT, Graph, Port, channels_first, channels_last, natural_order
from csifpga.network.layers import Pack

MAX_LAYERS = 500
MAX_MACS = 1 << 30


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
            return _read(model, nodes, pinned)


def _read(model: onnx.ModelProto, nodes: list[Node], pinned: dict[str, Array]) -> Graph:
    reader, room = Reader(model.graph, nodes, pinned), MAX_WEIGHTS
    opset = max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=1)
    source = reader.input_port()
    for node in nodes:
        output, *extras = node.proto.output
        with node.named_in_errors():
            if node.folded:
                known = {name: reader.known(name) for name in node.proto.input if name}
                reader.constants[output] = node.fold(known, opset, room)
                room -= reader.constants[output].size * (node.operator not in ("Identity", "Constant"))
            else:
                node.require(
                    not any(reader.readers[extra] for extra in extras if extra), "has several outputs"
                )
                reader.define(output, OPERATORS[node.operator](reader, node))
        node.require(len(reader.layers) <= MAX_LAYERS, f"the network passes the limit of {MAX_LAYERS} layers")
    outputs: dict[str, Port] = {}
    for port in model.graph.output:
        value = reader.values.get(port.name)
        if value is None or value.tensor in (INPUT, *outputs):
            raise InputError(f"output {port.name!r} is a constant, the input or a copy of another output")
        as_bytes = isinstance(reader.layers[value.tensor], Pack)
        outputs[value.tensor] = Port(port.name, value.tensor, value.shape, value.order, as_bytes)
    if not outputs:
        raise InputError("the network has no output")
    layers = tuple(reader.layers.values())
    unpacked = any(isinstance(each, Pack) and INPUT in each.inputs for each in layers)
    graph = Graph(msgspec.structs.replace(source, as_bytes=unpacked), layers, tuple(outputs.values()))
    if graph.macs > MAX_MACS:
        raise InputError(f"the network has {graph.macs:,} MACs; the limit is {MAX_MACS:,}")
    return graph


def _operation(reader: Reader, node: Node) -> Value:
    inputs, layer = reader.alike(node), read_operation(node)
    sound = fits(layer, *(channels_last(x.shape) for x in inputs))
    sound &= all(not x.line and reader.arrange(x, natural_order(x.shape)) for x in inputs)
    node.require(sound, "its tables and settings do not fit each other or its inputs")
    result = reader.source(reader.name(node), channels_first(layer.shape))
    sources = tuple(x.tensor for x in inputs)
    reader.layers[result.tensor] = msgspec.structs.replace(layer, name=result.tensor, inputs=sources)
    return replace(result, origins=frozenset(), private=False)


OPERATORS: dict[str, Callable[[Reader, Node], Value]] = {
    operator: read
    for read, operators in (
        (window_operators.conv, "Conv"),
        (window_operators.pool, "AveragePool GlobalAveragePool GlobalMaxPool MaxPool ReduceMax ReduceMean"),
        (value_operators.dense, "Gemm MatMul"),
        (value_operators.batch_norm, "BatchNormalization"),
        (value_operators.arithmetic, "Add Div Mul Sub"),
        (value_operators.rectifier, "LeakyRelu PRelu Relu"),
        (value_operators.curve, "Sigmoid Tanh"),
        (shape_operators.concat, "Concat"),
        (shape_operators.reshape, "Flatten Reshape Squeeze Unsqueeze"),
        (shape_operators.identity, "Dropout Identity"),
        (_operation, DOMAIN),
    )
    for operator in operators.split()
}
