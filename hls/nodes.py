"""The hls4ml nodes for a layer or a process, with every type stated.

Weights, slopes and the formats of results come from the parsed QKeras model. Its quantisers are not nodes of
their own: each becomes the result type, rounding to even and saturating, of the node before it.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, assert_never

from csifpga.export.to_qkeras import ACTIVATION, PAD, ROUND
from csifpga.hls import operations
from csifpga.hls.frontend import Entry
from csifpga.network.fixed import Fixed
from csifpga.network.integer import Network
from csifpga.network.layers import (
    SLOPE,
    Concat,
    Curve,
    Layer,
    Leak,
    Matrix,
    Pool,
    Reshape,
    Scale,
    Transform,
    Weighted,
    only_moves_values,
)
from csifpga.plan.dataflow import Process, StockLayer, Stream
from csifpga.plan.kernels import Append, Elementwise, Kernel, Mac, Paced, Reduce, Repack, Slide
from csifpga.plan.operations import table_bits
from csifpga.plan.sharing import shared_bits


def exact(fixed: Fixed) -> str:
    return f"ap_fixed<{fixed.bits},{fixed.integer}>"


def rounding(fixed: Fixed) -> str:
    return f"ap_fixed<{fixed.bits},{fixed.integer},AP_RND_CONV,AP_SAT>"


@dataclass(frozen=True)
class Node:
    entry: Entry
    precision: dict[str, str]
    settings: dict[str, Any] = field(default_factory=dict)
    """Further keys of the layer's section in hls4ml's configuration."""


def _wired(entry: Entry, name: str, inputs: tuple[str, ...]) -> Entry:
    return entry | {"name": name, "inputs": list(inputs), "outputs": [name]}


class NodeMaker:
    def __init__(self, network: Network, parsed: dict[str, Entry], turns: Collection[str]):
        self.network, self.parsed, self.turns = network, parsed, turns
        self.layers = {layer.name: layer for layer in network.graph.layers}
        self.shapes = network.graph.shapes()

    def format(self, tensor: str) -> Fixed:
        fixed: Fixed = self.parsed[tensor + ROUND]["format"]
        return fixed

    def _result(self, layer: Layer) -> str:
        return (exact if only_moves_values(layer) else rounding)(self.format(layer.name))

    def port(self, name: str, tensor: str) -> Node:
        entry = {"class_name": "InputLayer", "name": name, "input_shape": list(self.shapes[tensor])}
        return Node(entry, {"result": rounding(self.format(tensor))})

    def stock(self, layer: Layer, inputs: tuple[str, ...], settings: StockLayer | None = None) -> list[Node]:
        """hls4ml's own nodes. The last has the layer's name."""
        name = layer.name
        if isinstance(
            layer, Curve | Leak
        ):  # hls4ml misrounds its float32 tables, and has a slope for each value
            return [self._elementwise(layer, inputs, math.prod(layer.shape[:-1]))]
        nodes = []
        if name + PAD in self.parsed:
            source = exact(self.format(layer.inputs[0]))
            nodes.append(Node(_wired(self.parsed[name + PAD], name + PAD, inputs), {"result": source}))
            inputs = (name + PAD,)
        precision = {"result": self._result(layer), "param": exact(SLOPE)}
        if isinstance(layer, Weighted | Pool):
            precision["accum"] = precision["bias"] = exact(self.network.accumulator(layer))
        if isinstance(layer, Weighted):
            precision["scale" if isinstance(layer, Scale) else "weight"] = exact(
                self.network.formats.weights[name]
            )
        chosen = {"Strategy": settings.strategy.lower(), "ReuseFactor": settings.reuse} if settings else {}
        if name + ACTIVATION not in self.parsed:
            return [*nodes, Node(_wired(self.parsed[name], name, inputs), precision, chosen)]
        linear = _wired(self.parsed[name], f"{name}__sum", inputs)
        return [
            *nodes,
            Node(linear, precision | {"result": precision["accum"]}, chosen),
            Node(_wired(self.parsed[name + ACTIVATION], name, (linear["name"],)), precision),
        ]

    def planned(self, process: Process, inputs: tuple[str, ...], output: Stream) -> Node:
        """The one node that runs a process of the plan."""
        kernel = process.kernel
        if process.layer is None:
            size = math.prod(self.shapes[output.tensor])
            entry = _wired({"class_name": "Clone", "size": size}, process.name, inputs)
            return Node(
                entry | {"outputs": list(process.outputs)}, {"result": exact(self.format(output.tensor))}
            )
        layer = self.layers[process.layer]
        if process.stock and isinstance(layer, Reshape):
            entry = _wired({"class_name": "Repack", "target_shape": list(layer.shape)}, layer.name, inputs)
            return Node(entry, {"result": self._result(layer)})
        if process.stock:
            (node,) = self.stock(layer, inputs)
            return node
        node = self._kernel(layer, inputs, kernel, output)
        if process.name == layer.name:
            return node
        return Node(_wired(node.entry, process.name, inputs), {"result": exact(self.format(output.tensor))})

    def _kernel(self, layer: Layer, inputs: tuple[str, ...], kernel: Kernel, output: Stream) -> Node:
        match kernel:
            case Slide():
                constants = _constants(kernel, "groups", "step", "row_beats", "lead", "held_pixels")
                return self._tuned("slide", layer, inputs, constants)
            case Paced():
                return self._paced(layer, inputs, kernel)
            case Mac():
                assert isinstance(layer, Matrix)
                return self._mac(layer, inputs, kernel)
            case Reduce():
                assert isinstance(layer, Pool)
                constants = _constants(kernel) | {"average": layer.operation == "average"}
                return self._tuned(
                    "reduce", layer, inputs, constants, typedefs={"accum_t": self.network.accumulator(layer)}
                )
            case Repack():
                return self._tuned("repack", layer, inputs, _constants(kernel, "piece"))
            case Append():
                return self._tuned("append", layer, inputs, _constants(kernel))
            case Elementwise() if isinstance(layer, Concat):
                constants = {"iterations": kernel.iterations, "pixels": output.lanes // layer.shape[-1]}
                return self._tuned("interleave", layer, inputs, constants)
            case Elementwise():
                return self._elementwise(layer, inputs, kernel.iterations)
            case _:
                assert_never(kernel)

    def _tuned(
        self,
        function: str,
        layer: Layer,
        inputs: tuple[str, ...],
        constants: dict[str, Any],
        typedefs: dict[str, Fixed] | None = None,
        tables: dict[str, tuple[Any, int]] | None = None,
    ) -> Node:
        entry = {
            "class_name": "TunedKernel",
            "function": function,
            "shape": list(layer.shape),
            "constants": constants,
            "typedefs": {name: exact(fixed) for name, fixed in (typedefs or {}).items()},
            "tables": tables or {},
        }
        return Node(_wired(entry, layer.name, inputs), {"result": self._result(layer)})

    def _mac(self, layer: Matrix, inputs: tuple[str, ...], mac: Mac) -> Node:
        entry, activation = self.parsed[layer.name], self.parsed.get(layer.name + ACTIVATION)
        weight, accumulator = self.network.formats.weights[layer.name], self.network.accumulator(layer)
        weights, biases = mac.arrange(
            weight.codes(entry["weight_data"]), accumulator.codes(entry["bias_data"])
        )
        constants = _constants(mac, "chunks", "folds", "in_steps", "out_steps", "keeps_inputs")
        negative, positive = float(activation.get("activ_param", 0) if activation else 1).as_integer_ratio()
        shift = accumulator.fraction + positive.bit_length() - 1 - self.format(layer.name).fraction
        constants |= {
            "macs": layer.macs,
            "sum_bits": accumulator.bits,
            "negative_gain": negative,
            "positive_gain": positive,
            "shift": shift,
        }
        if mac.shared_stages:
            constants |= shared_bits(self.network, self.turns)._asdict()
        tables = {
            "weight": (weights, weight.bits),
            "bias": (biases, table_bits(biases)),
        }
        return self._tuned("mac", layer, inputs, constants, tables=tables)

    def _paced(self, layer: Layer, inputs: tuple[str, ...], kernel: Paced) -> Node:
        operation, source = self.parsed[layer.name]["operation"], self.shapes[layer.inputs[0]]
        constants = {"iterations": kernel.iterations, "parallel": kernel.parallel}
        if isinstance(operation, Transform):
            return self._tuned("recall", layer, inputs, constants | {"height": source[0], "width": source[1]})
        tables = {
            name: (codes.ravel(), table_bits(codes)) for name, codes in operations.tables(operation).items()
        }
        constants |= {f"{name}_size": len(codes) for name, (codes, _) in tables.items()}
        constants |= operations.constants(operation, source) | {"macs": layer.macs}
        return self._tuned(type(layer).__name__.lower(), layer, inputs, constants, tables=tables)

    def _elementwise(self, layer: Layer, inputs: tuple[str, ...], iterations: int) -> Node:
        if isinstance(layer, Leak):
            weight = self.network.formats.weights[layer.name]
            slopes = weight.codes(self.parsed[layer.name]["param_data"]).ravel()
            shift = self.network.accumulator(layer).fraction - self.format(layer.name).fraction
            constants = {
                "iterations": iterations,
                "channels": len(slopes),
                "one": 1 << weight.fraction,
                "shift": shift,
            }
            return self._tuned("leak", layer, inputs, constants, tables={"slopes": (slopes, weight.bits)})
        tables = {"table": (self.network.table(layer), self.format(layer.name).bits)}
        return self._tuned("lookup", layer, inputs, {"iterations": iterations}, tables=tables)


def _constants(kernel: Kernel, *derived: str) -> dict[str, Any]:
    names = [name for name in kernel.__struct_fields__ if name not in ("pipelining", "tail")]
    return {name: getattr(kernel, name) for name in (*names, *derived, "iterations")}
