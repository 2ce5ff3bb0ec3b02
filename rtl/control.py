"""When each process starts an iteration. No data passes through here, and no data changes what it does.

An iteration starts when the words that it reads have arrived and there is room for those that it writes.
It reserves that room at once, so the datapath behind it never stalls, and no ready signal passes through a
process. Layers that share multipliers pass a turn round, with the last iteration of each frame.
"""

from collections.abc import Mapping, Sequence

from amaranth import Cat, Module, ResetSignal, Signal, Value

from csifpga.plan.dataflow import Dataflow, Process
from csifpga.plan.pipelines import CREDIT_CYCLES, INPUT_CYCLES
from csifpga.rtl.counters import Counter, tally
from csifpga.rtl.pipeline import Delayed
from csifpga.rtl.positions import position


class Handshake:
    """The control signals of one stream."""

    def __init__(self, name: str):
        self.room = Signal(name=f"{name}__room")
        self.reserve = Signal(name=f"{name}__reserve")
        self.announce = Signal(name=f"{name}__announce")
        """A cycle before `push`: the reader may start before the word is in the FIFO."""
        self.push = Signal(name=f"{name}__push")
        self.available = Signal(name=f"{name}__available")
        self.pop = Signal(name=f"{name}__pop")
        self.popped = Signal(name=f"{name}__popped")


class Activity:
    """What a process does in a cycle."""

    def __init__(self, name: str):
        self.issued = Signal(name=f"{name}__issued")
        """An iteration started in the cycle before."""
        self.starved = Signal(name=f"{name}__starved")
        self.blocked = Signal(name=f"{name}__blocked")


class Turn:
    """A layer's claim on the shared multipliers, for one frame."""

    def __init__(self, name: str, first: bool):
        self.waiting = Signal(init=first, name=f"{name}__turn_waiting")
        """It has come round, and the layer has not yet begun."""
        self.begins = Signal(name=f"{name}__turn_begins")
        self.ends = Signal(name=f"{name}__turn_ends")


class Control:
    """`valid` and `ready` are the AXI4-Stream signals of each of the dataflow's ports.

    `stop` empties the output ports. A depth may be a signal, which is read during reset.
    """

    def __init__(self, flow: Dataflow, depths: Mapping[str, int | Value], stop: Value):
        self.module = m = Module()
        self.streams = {name: Handshake(name) for name in flow.streams if name in depths}
        self.processes = {process.name: Activity(process.name) for process in flow.processes}
        self.valid = {name: Signal(name=f"{name}__valid") for name in (*flow.inputs, *flow.outputs)}
        self.ready = {name: Signal(name=f"{name}__ready") for name in self.valid}

        for name, stream in self.streams.items():
            depth = depths[name]
            most = depth if isinstance(depth, int) else 2 ** len(depth) - 1
            arrival = stream.push if name in flow.outputs else stream.announce
            m.d.sync += [stream.push.eq(stream.announce), stream.popped.eq(stream.pop)]
            # The reader may be far from the writer, so the freed place has a cycle of its own to travel.
            freed = Delayed(m, stream.popped, f"{name}__freed", reset=True).at(CREDIT_CYCLES - 1)
            m.d.comb += [
                stream.room.eq(tally(m, freed, stream.reserve, depth, most, f"{name}__free")),
                stream.available.eq(tally(m, arrival, stream.pop, 0, most, f"{name}__held")),
            ]
        for name in flow.inputs:
            m.d.comb += self.ready[name].eq(self.streams[name].room & ~ResetSignal())
            self._write(m, [name], self.valid[name] & self.streams[name].room, INPUT_CYCLES)
        for name in flow.outputs:
            stream, waiting = self.streams[name], self.valid[name] & ~self.ready[name]
            m.d.comb += stream.pop.eq(stream.available & ~waiting)
            m.d.sync += self.valid[name].eq((stream.available | waiting) & ~stop)
        turns = [process.name for process in flow.turns]
        self._turns = {name: Turn(name, first=name == turns[0]) for name in turns}
        for before, name in zip(turns[-1:] + turns, turns, strict=False):
            turn = self._turns[name]
            m.d.sync += turn.waiting.eq(self._turns[before].ends | (turn.waiting & ~turn.begins))
        for process in flow.processes:
            m.submodules[f"{process.name}__issue"] = self._issue(process)

    def _write(self, m: Module, streams: Sequence[str], reserve: Value, stages: int) -> None:
        announce = Delayed(m, reserve, "writing", stage=0, reset=True).at(stages - 1)
        for name in streams:
            m.d.comb += [self.streams[name].reserve.eq(reserve), self.streams[name].announce.eq(announce)]

    def _issue(self, process: Process) -> Module:
        """`reads` and `writes` describe the next iteration, and the position the one after it."""
        m, activity = Module(), self.processes[process.name]
        inputs = [self.streams[name] for name in process.inputs]
        go, primed = Signal(name="go"), Signal(name="primed")
        reads, writes = Signal(len(inputs), name="reads"), Signal(name="writes")
        ahead = position(m, process.kernel, go)
        with m.If(go):
            m.d.sync += [reads.eq(Cat(ahead.reads)), writes.eq(ahead.writes), primed.eq(1)]
        starved = (reads & ~Cat(stream.available for stream in inputs)).any()
        if turn := self._turns.get(process.name):
            first, last = Signal(name="first"), Signal(name="last")
            iteration = Counter(m, process.kernel.iterations, go, "iteration")
            with m.If(go):
                m.d.sync += [first.eq(iteration.first), last.eq(iteration.last)]
            m.d.comb += [turn.begins.eq(go & first), turn.ends.eq(go & last)]
            starved |= first & ~turn.waiting
        full = writes & ~Cat(self.streams[name].room for name in process.outputs).all()
        m.d.comb += [
            go.eq(~starved & ~full),
            activity.starved.eq(starved),
            activity.blocked.eq(full & ~starved),
        ]
        m.d.comb += [stream.pop.eq(go & read) for stream, read in zip(inputs, reads, strict=True)]
        m.d.sync += activity.issued.eq(go & primed)
        self._write(m, process.outputs, go & writes, process.kernel.depth)
        return m
