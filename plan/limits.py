"""Checking a plan against what Vitis HLS accepts and what the part holds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from csifpga.network.integer import Network
from csifpga.network.layers import CodedLayer, Conv, Curve, Dense, Weighted
from csifpga.plan.dataflow import Dataflow, StockPlan
from csifpga.plan.kernels import Mac, Paced, Slide
from csifpga.plan.operations import table_bits, tables
from csifpga.plan.target import Target

MAX_STREAM_BITS = 4096
MAX_UNROLL = 4096
MAX_FIFO_WORDS = 32768
BRAM_BITS = 18 * 1024


class Demand(NamedTuple):
    """What one layer or stream asks of the tools and the part."""

    name: str
    word_bits: int = 0
    unrolled: int = 0
    fifo_words: int = 0
    memory_bits: int = 0


def _tables(network: Network, tuned: bool) -> Iterator[Demand]:
    for layer in network.graph.layers:
        if isinstance(layer, Curve):
            source, result = (network.formats.tensors[name] for name in (*layer.inputs, layer.name))
            yield Demand(layer.name, memory_bits=result.bits << source.bits)
        if isinstance(layer, CodedLayer):
            yield Demand(
                layer.name, memory_bits=sum(each.size * table_bits(each) for each in tables(layer).values())
            )
        if isinstance(layer, Weighted):
            weights = layer.weights.size // (layer.groups if tuned and isinstance(layer, Conv) else 1)
            yield Demand(layer.name, memory_bits=weights * network.formats.weights[layer.name].bits)


def tuned_demands(network: Network, flow: Dataflow) -> list[Demand]:
    demands = list(_tables(network, tuned=True))
    for name, stream in flow.streams.items():
        demands.append(Demand(name, stream.width, stream.lanes, stream.depth, stream.width * stream.depth))
    for process in flow.processes:
        kernel, source = process.kernel, flow.streams[process.inputs[0]]
        if isinstance(kernel, Slide):
            registers = kernel.window_height * kernel.held_pixels * kernel.channels
            lines = (kernel.window_height - 1) * kernel.row_beats * source.width
            demands.append(Demand(process.name, unrolled=registers, memory_bits=lines))
        if isinstance(kernel, Mac | Paced):
            demands.append(Demand(process.name, unrolled=kernel.multipliers))
    return demands


def stock_demands(network: Network, plan: StockPlan) -> list[Demand]:
    """A stock stream's word is a tensor's last axis, and its FIFO holds the whole tensor."""
    demands = list(_tables(network, tuned=False))
    for layer in network.graph.layers:
        width, words = layer.shape[-1] * network.formats.tensors[layer.name].bits, math.prod(layer.shape[:-1])
        settings = plan.layers[layer.name]
        whole = isinstance(layer, Conv | Dense) and settings.strategy == "Latency"
        products = layer.weights.size if isinstance(layer, Weighted) and whole else settings.multipliers
        demands.append(Demand(layer.name, width, products, words, width * words))
    return demands


def memory_bits(demands: list[Demand]) -> int:
    """Weights, tables, line buffers and FIFOs."""
    return sum(demand.memory_bits for demand in demands)


def violations(demands: list[Demand], multipliers: int, target: Target) -> list[str]:
    """A sentence for each limit that is passed."""
    found = [
        f"{demand.name} needs {amount} {unit}; the limit is {limit}"
        for demand in demands
        for amount, limit, unit in (
            (demand.word_bits, MAX_STREAM_BITS, "bits in a stream word"),
            (demand.unrolled, MAX_UNROLL, "unrolled operations"),
            (demand.fifo_words, MAX_FIFO_WORDS, "words in a FIFO"),
        )
        if amount > limit
    ]
    if capacity := target.capacity():
        found += [
            f"the design needs {amount} {unit}; {capacity.device} has {limit}{remedy}"
            for amount, limit, unit, remedy in (
                (multipliers, capacity.dsps, "multipliers", " DSPs, so lower --multipliers"),
                (memory_bits(demands), capacity.bram_18k * BRAM_BITS, "bits of memory", " in block RAM"),
            )
            if amount > limit
        ]
    return found
