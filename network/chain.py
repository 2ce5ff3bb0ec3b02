"""Writing an integer network down layer by layer."""

from typing import Any, Self

import msgspec

from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT, Graph, Port
from csifpga.network.integer import MAX_BITS, Formats, Network, quantise
from csifpga.network.layers import Coded, Layer, Pack, Shape, Weighted


class Chain:
    """Layers that follow one another. `last` is the tensor that the next one reads."""

    def __init__(self, shape: Shape, fixed: Fixed):
        self.layers: list[Layer] = []
        self.shapes, self.formats = {INPUT: shape}, Formats({INPUT: fixed}, {})
        self.last = INPUT

    def add(
        self, kind: type[Layer], name: str, shape: Shape, result: Fixed, *inputs: str, **fields: Any
    ) -> Self:
        inputs = inputs or (self.last,)
        if issubclass(kind, Coded):
            fields |= {"source": self.formats.tensors[inputs[0]], "result": result}
        if issubclass(kind, Weighted):
            self.formats.weights[name] = Fixed.spanning(abs(fields["weights"]).max(), MAX_BITS)
            fields["slope"] = 1.0
        self.layers.append(kind(name, inputs, shape, **fields))
        self.shapes[name], self.formats.tensors[name], self.last = shape, result, name
        return self

    def include(self, network: Network, source: str | None = None) -> Self:
        for layer in network.graph.layers:
            inputs = tuple((source or self.last) if name == INPUT else name for name in layer.inputs)
            self.layers.append(msgspec.structs.replace(layer, inputs=inputs))
            self.shapes[layer.name] = layer.shape
            self.formats.tensors[layer.name] = network.formats.tensors[layer.name]
        self.formats.weights.update(network.formats.weights)
        self.last = network.graph.outputs[0].tensor
        return self

    def network(self, output: str) -> Network:
        first, last = self.layers[0], self.layers[-1]
        graph = Graph(
            Port.natural("input", INPUT, self.shapes[INPUT], isinstance(first, Pack)),
            tuple(self.layers),
            (Port.natural(output, last.name, last.shape, isinstance(last, Pack)),),
        )
        return quantise(graph, self.formats)


def alone(network: Network, name: str) -> Network:
    """One layer of one input, as a network of its own."""
    layer = next(each for each in network.graph.layers if each.name == name)
    (source,), formats = layer.inputs, network.formats
    graph = Graph(
        Port.natural("input", INPUT, network.graph.shapes()[source]),
        (msgspec.structs.replace(layer, inputs=(INPUT,)),),
        (Port.natural("output", name, layer.shape),),
    )
    return quantise(graph, Formats(formats.tensors | {INPUT: formats.tensors[source]}, formats.weights))
