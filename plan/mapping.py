"""From layers, lanes and parallelism to the processes and streams that compute them."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import TypeGuard

import msgspec

from csifpga.network.graph import INPUT
from csifpga.network.integer import Network
from csifpga.network.layers import (
    Add,
    ArgMax,
    CodedLayer,
    Concat,
    Conv,
    Dense,
    Expand,
    Keep,
    Layer,
    Leak,
    Matrix,
    Pack,
    Pool,
    Rectifier,
    Reshape,
    Scale,
    Shortlist,
    Sigmoid,
    Synthesise,
    Tanh,
    Transform,
)
from csifpga.plan.dataflow import Dataflow, Process, Stream
from csifpga.plan.kernels import Append, Elementwise, Kernel, Mac, Paced, Pulse, Reduce, Repack, Slide
from csifpga.plan.layout import divisors, paths_key
from csifpga.plan.limits import MAX_STREAM_BITS
from csifpga.plan.operations import LIST_LANES, paced
from csifpga.plan.pipelines import Pipelining, table_stages

MAX_FORK = 7
"""The most copies that hls4ml's `clone_stream` makes."""
RECALL_STAGES = 2


def has_window(layer: Layer) -> TypeGuard[Conv | Transform]:
    """Whether a process before the layer's multipliers gathers the pixels that each result needs."""
    return isinstance(layer, Conv) or (isinstance(layer, Transform) and layer.axis == 0)


def _taps(layer: Conv | Pool | Transform) -> int:
    return len(layer.weights) // 2 if isinstance(layer, Transform) else math.prod(layer.window)


class Mapper:
    """Maps one network with one choice of lanes."""

    def __init__(self, network: Network, lanes: Mapping[str, int], pipelining: Pipelining):
        self.pipelining = pipelining
        self.graph, self.formats, self.lanes = network.graph, network.formats.tensors, lanes
        self.shapes = network.graph.shapes()
        layers = {layer.name: layer for layer in self.graph.layers}

        @cache
        def kernels(name: str, mac: Mac | None) -> tuple[list[Kernel], bool]:
            made, stock = self._kernels(layers[name], mac)
            return [msgspec.structs.replace(each, pipelining=pipelining) for each in made], stock

        self.kernels = kernels

    def _pixels(self, tensor: str) -> int:
        return self.lanes[tensor] // self.shapes[tensor][2]

    def _words(self, tensor: str) -> int:
        return math.prod(self.shapes[tensor]) // self.lanes[tensor]

    def window_words(self, layer: Conv | Pool | Transform) -> list[int]:
        """The numbers of words that a window can be sent in, fewest first."""
        source, taps = layer.inputs[0], _taps(layer)
        bits = self._pixels(layer.name) * taps * self.shapes[source][2] * self.formats[source].bits
        return [count for count in divisors(taps) if bits <= count * MAX_STREAM_BITS or count == taps]

    def _slide(self, layer: Conv | Pool, words: int, tail: int = 0) -> Slide:
        source = layer.inputs[0]
        (top, _), (left, _) = layer.padding if isinstance(layer, Conv) else ((0, 0), (0, 0))
        (height, width, channels), (out_height, out_width, _) = self.shapes[source], layer.shape
        return Slide(
            height,
            width,
            channels,
            *layer.window,
            *layer.stride,
            top,
            left,
            out_height,
            out_width,
            self._pixels(source),
            self._pixels(layer.name),
            words,
            tail=tail,
        )

    def serial_mac(self, layer: Matrix, window_words: int | None = None) -> Mac:
        """The layer's multiply-accumulate kernel, with one multiplier a pixel."""
        source, words, tail = layer.inputs[0], self._words(layer.name), self.pipelining.rounding(layer.slope)
        if not has_window(layer):
            rows, lanes = math.prod(layer.shape[:-2]), self.lanes[layer.name]
            return Mac(
                rows, 1, self._words(source) // rows, self.lanes[source], words // rows, lanes, tail=tail
            )
        in_words, filters = window_words or self.window_words(layer)[0], layer.shape[2]
        in_lanes = layer.weights.size // layer.weights.shape[-1] // in_words
        matrices = layer.weights.shape[-1] // filters
        mac = Mac(
            words, self._pixels(layer.name), in_words, in_lanes, 1, filters, matrices=matrices, tail=tail
        )
        if not isinstance(layer, Conv) or layer.groups == 1:
            return mac
        whole = {"in_lanes": in_lanes, "out_lanes": filters, "group_lanes": layer.weights.shape[2]}
        shares = {name: lanes // layer.groups for name, lanes in whole.items()}
        return msgspec.structs.replace(mac, groups=layer.groups, **shares)

    def _relane(self, tensor: str, before: int, after: int) -> list[Kernel]:
        return [] if before == after else [Repack(math.prod(self.shapes[tensor]), before, after)]

    def _recall(self, layer: Transform, mac: Mac) -> list[Kernel]:
        source, lanes = layer.inputs[0], self.lanes[layer.name]
        loading, sending = math.prod(self.shapes[source]) // lanes, mac.vectors * mac.in_words
        reads, writes, rows = (Pulse(0, loading),), Pulse(loading, sending), _taps(layer) // mac.in_words
        recall = Paced(loading + sending, reads, writes, parallel=rows, tail=RECALL_STAGES)
        return [*self._relane(source, self.lanes[source], lanes), recall]

    def _own_lanes(self, layer: CodedLayer) -> tuple[int, int]:
        """Of the words that an operation's loop reads first, and writes."""
        source = layer.inputs[0]
        whole = isinstance(layer, Pack | Synthesise | ArgMax | Expand)
        reading = self.shapes[source][0] if whole else self.lanes[source]
        if isinstance(layer, Shortlist):
            return reading, math.gcd(layer.size, LIST_LANES)
        return reading, layer.size if isinstance(layer, Pack | Keep | Expand) else self.lanes[layer.name]

    def _operation(self, layer: CodedLayer) -> list[Kernel]:
        source, (reading, writing) = layer.inputs[0], self._own_lanes(layer)
        values, paths = math.prod(self.shapes[source]), self.lanes.get(paths_key(layer), 1)
        return [
            *self._relane(source, self.lanes[source], reading),
            paced(layer, values, reading, writing, paths, self.pipelining),
            *self._relane(layer.name, writing, self.lanes[layer.name]),
        ]

    def _kernels(self, layer: Layer, mac: Mac | None) -> tuple[list[Kernel], bool]:
        """The layer's kernels, each feeding the next, and whether a stock kernel does the same."""
        words, lanes = self._words(layer.name), self.lanes[layer.name]
        match layer:
            case Conv() | Dense():
                assert mac is not None
                if isinstance(layer, Conv) and (layer.window != (1, 1) or layer.stride != (1, 1)):
                    return [self._slide(layer, mac.in_words), mac], False
                whole = mac.abreast == mac.in_steps == mac.out_steps == 1
                return [mac], whole and layer.slope == 1 and not mac.shared_stages
            case Transform():
                assert mac is not None
                return [*(self._recall(layer, mac) if layer.axis == 0 else ()), mac], False
            case Pool():
                slide = self._slide(layer, self.window_words(layer)[0])
                tail = self.pipelining.pool(layer, slide.words)
                if slide.in_pixels == slide.words == 1 and layer.stride == layer.window:
                    return [self._slide(layer, 1, tail)], True  # hls4ml's pooling has the slide's timing
                taps = math.prod(layer.window)
                return [slide, Reduce(words, slide.out_pixels, slide.words, taps, tail=tail)], False
            case Scale():
                fetching = table_stages(-(-layer.weights.size // lanes)) - 1
                tail = fetching + self.pipelining.product + 1 + self.pipelining.rounding(layer.slope)
                return [Elementwise(words, products=lanes, tail=tail)], not isinstance(layer, Leak)
            case Rectifier():
                return [Elementwise(words, tail=self.pipelining.rounding(layer.slope))], True
            case Add():
                return [Elementwise(words, 2, tail=1 + self.pipelining.rounding())], True
            case Sigmoid() | Tanh():
                return [Elementwise(words, tail=table_stages(1))], False
            case Concat() if len(layer.shape) == 1:
                return [Append(self._words(layer.inputs[0]), words)], False
            case Concat():
                return [Elementwise(words, 2)], self._pixels(layer.name) == 1
            case Reshape():
                in_lanes = self.lanes[layer.inputs[0]]
                return [Repack(layer.size, in_lanes, lanes)], lanes % in_lanes == 0
            case _:
                return self._operation(layer), False

    def _inner_stream(self, layer: Layer, kernel: Kernel, source: Stream) -> tuple[str, Stream]:
        """What a kernel that is not its layer's last gives, and a word for that."""
        if isinstance(kernel, Repack):
            return "lanes", Stream(source.tensor, kernel.out_lanes, source.bits)
        if isinstance(layer, CodedLayer):
            return "whole", Stream(layer.name, self._own_lanes(layer)[1], layer.result.bits)
        assert isinstance(kernel, Slide | Paced) and isinstance(layer, Conv | Pool | Transform)
        taps = _taps(layer) // kernel.words if isinstance(kernel, Slide) else kernel.parallel
        lanes = self._pixels(layer.name) * taps * self.shapes[source.tensor][2]
        return "window", Stream(source.tensor, lanes, source.bits)

    def dataflow(self, macs: Mapping[str, Mac]) -> Dataflow:
        """The whole design, given each matrix layer's kernel. FIFOs have no depth yet."""
        readers = Counter(name for layer in self.graph.layers for name in layer.inputs)
        readers.update(port.tensor for port in self.graph.outputs)
        streams: dict[str, Stream] = {}
        processes: list[Process] = []
        unread: dict[str, list[str]] = {}

        def offer(tensor: str) -> None:
            """Give a tensor one stream for each reader."""
            streams[tensor] = Stream(tensor, self.lanes[tensor], self.formats[tensor].bits)
            copies = unread[tensor] = [tensor]
            while len(copies) < readers[tensor]:
                source, name = copies.pop(), f"{tensor}__fork{len(copies)}"
                outputs = tuple(f"{name}_{n}" for n in range(min(MAX_FORK, readers[tensor] - len(copies))))
                fork = Elementwise(self._words(tensor), outputs=len(outputs))
                processes.append(Process(name, None, fork, (source,), outputs, stock=True))
                streams.update(dict.fromkeys(outputs, streams[tensor]))
                copies += outputs

        offer(INPUT)
        for layer in self.graph.layers:
            inputs = tuple(unread[name].pop(0) for name in layer.inputs)
            (*before, kernel), stock = self.kernels(layer.name, macs.get(layer.name))
            for feeder in before:
                role, stream = self._inner_stream(layer, feeder, streams[inputs[0]])
                streams[name := f"{layer.name}__{role}"] = stream
                processes.append(Process(name, layer.name, feeder, inputs, (name,), stock=False))
                inputs = (name,)
            processes.append(Process(layer.name, layer.name, kernel, inputs, (layer.name,), stock))
            offer(layer.name)
        outputs = tuple(unread[port.tensor].pop(0) for port in self.graph.outputs)
        return Dataflow((INPUT,), outputs, streams, tuple(processes))
