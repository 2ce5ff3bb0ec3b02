"""Where each kind of kernel is in its loop. A position moves on in each cycle where `step` is high.

The control logic keeps one to know what the next iteration reads and writes, and the datapath another, a
cycle behind the iterations.
"""

from typing import assert_never

from amaranth import C, Module, Signal, Value

from csifpga.plan.kernels import Append, Elementwise, Kernel, Mac, Paced, Reduce, Repack, Slide
from csifpga.rtl.counters import Counter, Pulses


class Position:
    reads: list[Value]
    """Whether the iteration reads each input."""
    writes: Value
    """Whether it writes its outputs."""


class ElementwisePosition(Position):
    def __init__(self, kernel: Elementwise):
        self.reads, self.writes = [C(1)] * kernel.inputs, C(1)


class AppendPosition(Position):
    def __init__(self, m: Module, kernel: Append, step: Value):
        first = Pulses(
            m, step, "first", period=kernel.iterations, first=0, rows=(1, 0), columns=(kernel.first_words, 1)
        )
        self.reads, self.writes = [first.now, ~first.now], C(1)


class RepackPosition(Position):
    def __init__(self, m: Module, kernel: Repack, step: Value):
        self.taken = Counter(m, kernel.in_lanes // kernel.piece, step, "taken")
        given = Counter(m, kernel.out_lanes // kernel.piece, step, "given")
        self.reads, self.writes = [self.taken.first], given.last


class ReducePosition(Position):
    def __init__(self, m: Module, kernel: Reduce, step: Value):
        self.word = Counter(m, kernel.words, step, "word")
        self.reads, self.writes = [C(1)], self.word.last


class SlidePosition(Position):
    def __init__(self, m: Module, kernel: Slide, step: Value):
        sending = Signal(name="sending")
        self.word = Counter(m, kernel.words, step & sending, "word")
        beat_ends = step & (~sending | self.word.last)
        reading = Pulses(
            m,
            beat_ends,
            "read",
            period=kernel.beats,
            first=0,
            rows=(kernel.height, kernel.row_beats),
            columns=(kernel.width // kernel.in_pixels, 1),
        )
        self.window = Pulses(
            m,
            beat_ends,
            "send",
            period=kernel.beats,
            first=int(kernel.sending_beat(0, 0)),
            rows=(kernel.out_height, kernel.stride_height * kernel.row_beats),
            columns=(kernel.groups, kernel.step),
        )
        m.d.comb += sending.eq(self.window.now)
        self.reads, self.writes = [reading.now & self.word.first], sending


class MacPosition(Position):
    def __init__(self, m: Module, kernel: Mac, step: Value):
        inputs = {"chunk": kernel.chunks, "in_word": kernel.in_words}
        outputs = {"fold": kernel.folds, "out_word": kernel.out_words}
        loops = {}
        for name, count in (outputs | inputs if kernel.accumulate else inputs | outputs).items():
            loops[name] = Counter(m, count, step, name)
            step = loops[name].wraps
        self.chunk = loops["chunk"]
        self.first_in = self.chunk.first & loops["in_word"].first
        self.last_in = self.chunk.last & loops["in_word"].last
        self.first_out = loops["fold"].first & loops["out_word"].first
        self.reads, self.writes = [self.first_out & self.chunk.first], self.last_in & loops["fold"].last


class PacedPosition(Position):
    def __init__(self, m: Module, kernel: Paced, step: Value):
        *self.reads, self.writes = (
            Pulses(
                m,
                step,
                f"port{port}",
                period=kernel.iterations,
                first=first,
                rows=(1, 0),
                columns=(n, spacing),
            ).now
            for port, (first, n, spacing) in enumerate((*kernel.reads, kernel.writes))
        )


def position(m: Module, kernel: Kernel, step: Value) -> Position:
    match kernel:
        case Elementwise():
            return ElementwisePosition(kernel)
        case Append():
            return AppendPosition(m, kernel, step)
        case Repack():
            return RepackPosition(m, kernel, step)
        case Reduce():
            return ReducePosition(m, kernel, step)
        case Slide():
            return SlidePosition(m, kernel, step)
        case Mac():
            return MacPosition(m, kernel, step)
        case Paced():
            return PacedPosition(m, kernel, step)
        case _:
            assert_never(kernel)
