"""Building a datapath stage by stage. It has no stall: what enters it leaves a fixed number of cycles later.

Stage 0 is the cycle in which an iteration starts. Positions are known in stage 1 and input words in stage 2.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from amaranth import Cat, Module, Mux, Shape, Signal, Value

from csifpga.plan.pipelines import READ_STAGES, SELECTOR_INPUTS, Pipelining


def register(m: Module, value: Value, name: str, bits: int | None = None, reset: bool = False) -> Signal:
    """`value` a cycle later, cut to `bits` if it is wider."""
    shape = value.shape()
    signal = Signal(
        Shape(min(shape.width, bits or shape.width), shape.signed), name=name, reset_less=not reset
    )
    m.d.sync += signal.eq(value)
    return signal


def wire(m: Module, value: Value, name: str) -> Value:
    """Amaranth builds an expression anew for each use, even for each slice of it. A wire's is built once."""
    if isinstance(value, Signal):
        return value
    m.d.comb += (signal := Signal(value.shape(), name=name)).eq(value)
    return signal


def pieces(word: Value, bits: int) -> list[Value]:
    return [word[start : start + bits] for start in range(0, len(word), bits)]


def codes(word: Value, bits: int) -> list[Value]:
    """The signed values in a word, lane 0 first."""
    return [piece.as_signed() for piece in pieces(word, bits)]


class Delayed:
    """A value of one stage, as later stages see it. Those that enable something need `reset`."""

    def __init__(self, m: Module, value: Value, name: str, stage: int = 1, reset: bool = False):
        self._copies, self._name, self._register = {stage: value}, name, partial(register, m, reset=reset)

    def at(self, stage: int) -> Value:
        for missing in range(max(self._copies) + 1, stage + 1):
            self._copies[missing] = self._register(self._copies[missing - 1], f"{self._name}_{missing}")
        return self._copies[stage]


class Pipeline:
    """Each method takes values of the current `stage`, and moves on to the stage of those that it returns."""

    def __init__(self, m: Module, issued: Value, style: Pipelining, stage: int = READ_STAGES):
        self.m, self.issued, self.style, self.stage = m, issued, style, stage

    def strobe(self, condition: Value | int, name: str) -> Delayed:
        """High for each iteration that meets `condition`, a function of its position."""
        return Delayed(self.m, self.issued & condition, name, reset=True)

    def flag(self, condition: Value, name: str) -> Value:
        """`condition`, a function of the position, in the current stage."""
        return Delayed(self.m, condition, name).at(self.stage)

    def carry(self, value: Value, name: str) -> Delayed:
        """`value`, of the current stage, for later ones."""
        return Delayed(self.m, value, name, self.stage)

    def step(self, values: Sequence[Value], name: str, bits: int | None = None) -> list[Value]:
        self.stage += 1
        return [register(self.m, value, f"{name}{self.stage}_{n}", bits) for n, value in enumerate(values)]

    def rest(self, values: Sequence[Value], name: str) -> list[Value]:
        """A step that only a deep pipeline takes."""
        return self.step(values, name) if self.style.deep else [wire(self.m, each, name) for each in values]

    def wait(self, values: Sequence[Value], stage: int) -> list[Value]:
        while self.stage < stage:
            values = self.step(values, "waiting")
        return list(values)

    def tree(
        self,
        groups: Sequence[Sequence[Value]],
        branches: int,
        combine: Callable[[Value, Value], Value],
        name: str,
        bits: int | None = None,
    ) -> list[Value]:
        """Combine each group into one value, `branches` at a time."""
        return [value for (value,) in self._shrink(groups, 1, branches, combine, name, bits)]

    def _shrink(
        self,
        groups: Sequence[Sequence[Value]],
        size: int,
        branches: int,
        combine: Callable[[Value, Value], Value],
        name: str,
        bits: int | None = None,
    ) -> Sequence[Sequence[Value]]:
        while max(map(len, groups)) > size:
            joined = [
                [reduce(combine, group[start : start + branches]) for start in range(0, len(group), branches)]
                for group in groups
            ]
            registers = iter(self.step([value for group in joined for value in group], name, bits))
            groups = [[next(registers) for _ in group] for group in joined]
        return groups

    def add(self, groups: Sequence[Sequence[Value]], bits: int | None = None) -> list[Value]:
        return self.tree(groups, self.style.adder_inputs, operator.add, "sum", bits)

    def gate(self, groups: Sequence[Sequence[tuple[Value, Value]]]) -> list[Value]:
        """From each group of (enable, value), the value that is enabled, or zero; not yet registered."""
        masked = [[Mux(enable, value, 0) for enable, value in group] for group in groups]
        few = self._shrink(masked, SELECTOR_INPUTS, SELECTOR_INPUTS, operator.or_, "chosen")
        return [reduce(operator.or_, group) for group in few]

    def select(self, options: Sequence[Value], index: Value) -> Value:
        """The option at `index`, a function of the position."""
        if len(options) == 1:
            return options[0]
        choices = [(self.flag(index == n, f"option{n}"), each) for n, each in enumerate(options)]
        return self.step(self.gate([choices]), "chosen")[0]

    def collect(self, piece: Value, count: int, strobe: Delayed) -> Value:
        """The last `count` pieces that `strobe` has marked, oldest first. It takes no stage."""
        if count == 1:
            return piece
        earlier = Signal((count - 1) * len(piece), name="collected", reset_less=True)
        with self.m.If(strobe.at(self.stage)):
            self.m.d.sync += earlier.eq(Cat(earlier, piece)[len(piece) :])
        return Cat(earlier, piece)
