"""When each word moves: the cycle estimate, and the FIFO depths that never hold a design back.

A process starts an iteration each cycle unless a word that the iteration reads has not arrived. Inputs
are offered, and outputs taken, in every cycle. A layer on shared multipliers also waits for its turn.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from csifpga.files import Array
from csifpga.plan.dataflow import MIN_DEPTH, Dataflow, Process
from csifpga.plan.kernels import Kernel
from csifpga.plan.pipelines import CREDIT_CYCLES, INPUT_CYCLES, OUTPUT_CYCLES

SIZING_FRAMES = 3
"""FIFOs are sized on frames sent back to back, so that they keep the interval as well as the latency."""


@dataclass(frozen=True)
class _Marks:
    """The iterations that touch a stream, and for each port which of those touch it."""

    iterations: Array
    reads: list[Array]
    writes: list[Array]


@lru_cache(maxsize=1024)
def _marks(kernel: Kernel, frames: int) -> _Marks:
    starts = np.arange(frames)[:, None] * kernel.iterations
    reads, writes = ([(starts + port).ravel() for port in side] for side in kernel.events())
    iterations = np.unique(np.concatenate(reads + writes))
    return _Marks(
        iterations, *([np.searchsorted(iterations, port) for port in side] for side in (reads, writes))
    )


class Schedule:
    """A cycle for every read and write. It starts as the earliest possible, with FIFOs of no limit.

    In the Verilog a turn starts right after the last iteration of the one before. In `hls`, each process of
    the run waits until the one before has drained.
    """

    def __init__(self, flow: Dataflow, frames: int = 1, hls: bool = False):
        self.flow, self.frames = flow, frames
        self.read: dict[str, Array] = {}
        self.issued: dict[str, Array] = {}
        """When the iteration that writes each word starts."""
        self.arrived: dict[str, Array] = {}
        ring = flow.run if hls else flow.turns
        self._after = {
            process.name: (before.outputs[0], before.kernel.depth if hls else 1, int(process is ring[0]))
            for before, process in zip(ring[-1:] + ring, ring, strict=False)
        }
        """The stream whose last word ends the turn before, the cycles from there, and the frames back."""
        for process in flow.processes * (frames if ring else 1):  # each pass settles one more frame
            self._place(process, self._earliest(process))

    @property
    def latency_cycles(self) -> int:
        """From the first input word to the last output word, both included, at the ports."""
        return INPUT_CYCLES + self.inner_cycles + OUTPUT_CYCLES

    @property
    def inner_cycles(self) -> int:
        """From the first read to the last write."""
        return max(int(self.arrived[name][-1]) for name in self.flow.outputs)

    def span(self, layer: str) -> tuple[int, int]:
        """The cycles in which a layer first reads and last writes."""
        alone = self.flow.layer(layer)
        return min(int(self.read[name][0]) for name in alone.inputs), int(self.arrived[alone.outputs[0]][-1])

    def _earliest(self, process: Process) -> Array:
        marks = _marks(process.kernel, self.frames)
        stalls = np.zeros(len(marks.iterations), np.int64)
        for name, where in zip(process.inputs, marks.reads, strict=True):
            if name in self.arrived:
                stalls[where] = np.maximum(stalls[where], self.arrived[name] - marks.iterations[where])
        before, gap, back = self._after.get(process.name, (None, 0, 0))
        if before in self.issued:
            ends = self.issued[before].reshape(self.frames, -1)[: self.frames - back, -1]
            firsts = np.arange(back, self.frames) * (len(stalls) // self.frames)
            stalls[firsts] = np.maximum(stalls[firsts], ends + gap - marks.iterations[firsts])
        return marks.iterations + np.maximum.accumulate(stalls)

    def _latest(self, process: Process) -> Array:
        """As late as delays no reader and no output."""
        marks = _marks(process.kernel, self.frames)
        unbounded = np.iinfo(np.int64).max
        stalls = np.full(len(marks.iterations), unbounded)
        for name, where in zip(process.outputs, marks.writes, strict=True):
            due = self.read.get(name, self.arrived[name]) - process.kernel.depth
            stalls[where] = np.minimum(stalls[where], due - marks.iterations[where])
        stalls = np.minimum.accumulate(stalls[::-1])[::-1]
        after_last_write = stalls == unbounded
        stalls[after_last_write] = stalls[~after_last_write][-1]
        return np.asarray(np.maximum(marks.iterations + stalls, self._earliest(process)))

    def _place(self, process: Process, cycles: Array) -> None:
        marks = _marks(process.kernel, self.frames)
        for name, where in zip(process.inputs, marks.reads, strict=True):
            self.read[name] = cycles[where]
        for name, where in zip(process.outputs, marks.writes, strict=True):
            self.issued[name] = cycles[where]
            self.arrived[name] = self.issued[name] + process.kernel.depth

    def depth(self, stream: str) -> int:
        """The most words that a stream holds, counting those still in its writer's pipeline."""
        issued = self.issued[stream] if stream in self.issued else self.read[stream] - INPUT_CYCLES
        read = self.read[stream] if stream in self.read else self.arrived[stream] + 1
        held = np.arange(1, len(issued) + 1) - np.searchsorted(read + CREDIT_CYCLES, issued, side="right")
        return max(MIN_DEPTH, int(held.max()))

    def compact(self) -> None:
        """Keep the outputs' cycles, and move each process to where the FIFOs around it hold least."""

        def bits_held(process: Process, cycles: Array) -> int:
            self._place(process, cycles)
            streams = (*process.inputs, *process.outputs)
            return sum(self.depth(name) * self.flow.streams[name].width for name in streams)

        movable = [process for process in self.flow.processes if process.name not in self._after]
        for process in reversed(movable):
            self._place(process, self._latest(process))
        for process in (*movable, *reversed(movable)):
            early, late = self._earliest(process), self._latest(process)
            if bits_held(process, late) < bits_held(process, early):
                self._place(process, late)


def interval_cycles(flow: Dataflow) -> int:
    """Between frames in the Verilog: the longest loop, or one round of turns."""
    if not (run := flow.run):
        return flow.busiest_iterations
    turns = Schedule(Dataflow((), (), flow.streams, run))
    return max(flow.busiest_iterations, int(turns.issued[run[-1].name][-1]) + 1)


def hls_interval_cycles(flow: Dataflow) -> int:
    """A loop drains before it starts again."""
    cycles = {process.name: process.kernel.iterations + process.kernel.depth for process in flow.processes}
    return max(*cycles.values(), sum(cycles[process.name] for process in flow.run))


def with_fifo_depths(flow: Dataflow) -> Dataflow:
    """Depths that hold one valid schedule. Hardware that starts each iteration when it can is never later."""

    def compacted(part: Dataflow, frames: int) -> Schedule:
        schedule = Schedule(part, frames)
        schedule.compact()
        return schedule

    whole = compacted(flow, SIZING_FRAMES)
    depths = {name: max(least, whole.depth(name)) for name, least in flow.least_depths().items()}
    for process in flow.processes:
        if process.layer not in (None, process.name):  # within a layer, which is also built alone
            alone = compacted(flow.layer(str(process.layer)), 1)
            depths[process.name] = max(depths[process.name], alone.depth(process.name))
    return flow.with_depths(depths)
