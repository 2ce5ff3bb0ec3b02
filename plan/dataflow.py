"""What a plan holds: processes that run side by side, joined by streams."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from csifpga.plan.kernels import Kernel, Mac

MIN_DEPTH = 2


class Stream(msgspec.Struct, frozen=True):
    tensor: str
    """The tensor whose values it carries."""
    lanes: int
    bits: int
    """Of one value."""
    depth: int = 0
    """Of its FIFO, in words. An HLS project's ports have none."""

    @property
    def width(self) -> int:
        return self.lanes * self.bits


class Process(msgspec.Struct, frozen=True):
    name: str
    layer: str | None
    """None for a fork, which copies a stream for several readers."""
    kernel: Kernel
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    stock: bool
    """Whether hls4ml's own kernel does the job in the same iterations."""


class Dataflow(msgspec.Struct, frozen=True):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    streams: dict[str, Stream]
    processes: tuple[Process, ...]
    """Each comes after those that feed it."""

    @property
    def turns(self) -> tuple[Process, ...]:
        """The dense layers that share their multipliers, in order."""
        turns = tuple(
            each for each in self.processes if isinstance(each.kernel, Mac) and each.kernel.shared_stages
        )
        return turns if len(turns) > 1 else ()

    @property
    def run(self) -> tuple[Process, ...]:
        """The `turns` and all processes between them. In HLS they are one function, and none overlap."""
        if not (turns := self.turns):
            return ()
        return self.processes[self.processes.index(turns[0]) : self.processes.index(turns[-1]) + 1]

    @property
    def multipliers(self) -> int:
        every = sum(process.kernel.multipliers for process in self.processes)
        return every - sum(process.kernel.multipliers for process in self.turns[1:])

    @property
    def busiest_iterations(self) -> int:
        return max(process.kernel.iterations for process in self.processes)

    def least_depths(self) -> dict[str, int]:
        """A process of the `run` ends before the next starts, so their FIFOs hold a whole frame."""
        depths = dict.fromkeys(self.streams, MIN_DEPTH)
        for process in self.run:
            reads, writes = process.kernel.events()
            for name, words in zip((*process.inputs, *process.outputs), (*reads, *writes), strict=True):
                depths[name] = max(MIN_DEPTH, len(words))
        return depths

    def with_depths(self, depths: Mapping[str, int]) -> "Dataflow":
        streams = {
            name: msgspec.structs.replace(each, depth=depths[name]) for name, each in self.streams.items()
        }
        return msgspec.structs.replace(self, streams=streams)

    def layer(self, name: str) -> "Dataflow":
        """One layer alone."""
        processes = tuple(process for process in self.processes if process.layer == name)
        return Dataflow(processes[0].inputs, processes[-1].outputs, self.streams, processes)


class StockLayer(msgspec.Struct, frozen=True):
    """hls4ml's settings for one layer, and the cycles that they take at best."""

    strategy: Literal["Latency", "Resource"]
    reuse: int
    multipliers: int
    cycles: int


class StockPlan(msgspec.Struct, frozen=True):
    layers: dict[str, StockLayer]
    latency_cycles: int

    @property
    def multipliers(self) -> int:
        return sum(layer.multipliers for layer in self.layers.values())


class Plan(msgspec.Struct, frozen=True):
    budget: int
    limit_cycles: int
    dataflow: Dataflow
    stock: StockPlan | None
    """The yardstick, and what `--kernels stock` builds. None if the budget is too small for it."""
    version: int = 1
