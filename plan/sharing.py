"""Which dense layers could take turns on one set of multipliers, and what those must then hold.

A dense layer's first result needs its last input. So at most two in a chain work at once, and multipliers
of their own stand idle for the rest of a frame.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from csifpga.network.graph import Graph
from csifpga.network.integer import Network
from csifpga.network.layers import Dense, Layer, Operation, Reshape

LEAST_SHARE = 0.1
"""Of a design's MACs. A smaller run is not worth a search."""


class SharedBits(NamedTuple):
    operand_bits: int
    total_bits: int


def shared_bits(network: Network, names: Collection[str]) -> SharedBits:
    """The widest of the layers that take turns."""
    layers = [layer for layer in network.graph.layers if isinstance(layer, Dense) and layer.name in names]
    return SharedBits(
        max(network.formats.tensors[layer.inputs[0]].bits for layer in layers),
        max(network.accumulator(layer).bits for layer in layers),
    )


def dense_depths(graph: Graph) -> dict[str, int]:
    """The most dense layers on a way from the input to each layer, itself included."""
    depths: dict[str, int] = {}
    for layer in graph.layers:
        depths[layer.name] = isinstance(layer, Dense) + max(depths.get(name, 0) for name in layer.inputs)
    return depths


def _macs(layers: Iterable[Layer]) -> int:
    return sum(layer.macs for layer in layers)


def candidate_runs(graph: Graph, pinned: Collection[str]) -> list[list[str]]:
    """The heaviest run of dense layers with only vectors between them.

    Also that run without its first layer, which could then keep pace with a conv before it.
    """

    def joins(layer: Layer) -> bool:
        return len(layer.shape) == 1 and not (isinstance(layer, Operation | Reshape) or layer.name in pinned)

    runs = [
        [layer for layer in layers if isinstance(layer, Dense)]
        for joined, layers in groupby(graph.layers, joins)
        if joined
    ]
    run = max((each for each in runs if len(each) > 1), key=_macs, default=[])
    after_others = run and _macs(graph.layers[: graph.layers.index(run[0])])
    return [
        [layer.name for layer in each]
        for each in (run, run[1:] if after_others else [])
        if len(each) > 1 and _macs(each) >= LEAST_SHARE * graph.macs
    ]


def in_turn_order(network: Network, run: Sequence[str]) -> Network:
    """The run's branches advance together, so that a layer seldom waits for the one just before it."""
    layers, depths = list(network.graph.layers), dense_depths(network.graph)
    first, last = ([layer.name for layer in layers].index(name) for name in (run[0], run[-1]))
    layers[first : last + 1] = sorted(layers[first : last + 1], key=lambda layer: depths[layer.name])
    return msgspec.structs.replace(
        network, graph=msgspec.structs.replace(network.graph, layers=tuple(layers))
    )
