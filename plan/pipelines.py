"""How many register stages each piece of a kernel takes at 220 MHz.

The Verilog has exactly these. For HLS, where the tool places the registers, they are an estimate.
"""

import math

import msgspec

from csifpga.network.layers import Pool

READ_STAGES = 2
"""From an iteration's start until the word that it reads has left the FIFO."""
SELECTOR_INPUTS = 9
BANK_ROWS = 1024
"""A longer table is cut into banks, each one block RAM deep."""
DIVIDER_STAGES = 4
"""Shifts and adds for any reciprocal of up to 81 bits."""
CREDIT_CYCLES = 3
"""From a read until the writer can use the freed place."""
INPUT_CYCLES, OUTPUT_CYCLES = 2, 3
"""What the ports add to a design's latency."""
SMALL_PART_MULTIPLIERS = 512


def tree_stages(leaves: int, branches: int) -> int:
    return 0 if leaves <= 1 else 1 + tree_stages(-(-leaves // branches), branches)


def select_stages(options: int) -> int:
    return tree_stages(options, SELECTOR_INPUTS)


def table_stages(rows: int) -> int:
    """From address to data: the memory and its output register, with a register on either side of banks."""
    return 2 if rows <= BANK_ROWS else 4 + select_stages(-(-rows // BANK_ROWS))


class Pipelining(msgspec.Struct, frozen=True):
    deep: bool = True
    """Whether to spend the registers that slow fabric, such as an ECP5's, needs."""

    @classmethod
    def for_budget(cls, multipliers: int) -> "Pipelining":
        """Only large parts, whose fabric is fast, have more; and there a frame takes few cycles."""
        return cls(deep=multipliers <= SMALL_PART_MULTIPLIERS)

    @property
    def adder_inputs(self) -> int:
        return 3 if self.deep else 4

    @property
    def product(self) -> int:
        """A DSP's operand and product registers, and if deep another for the way to the adders."""
        return 2 + self.deep

    @property
    def sharing(self) -> int:
        """If deep, operands have a register on their way to shared multipliers, and one to spread there."""
        return 2 * self.deep

    def sum(self, terms: int) -> int:
        return tree_stages(terms, self.adder_inputs)

    def rounding(self, slope: float = 1.0) -> int:
        """The slope's shifts and adds, then the increment. Saturation follows in a cycle of its own.

        If deep, the choice of the rectifier's side has a register too, and so has the saturated result.
        """
        return self.sum(slope.as_integer_ratio()[0].bit_count()) + 1 + 2 * self.deep

    def pool(self, layer: Pool, words: int) -> int:
        taps = math.prod(layer.window)
        if layer.operation == "max":
            return tree_stages(taps // words, 2) + (words > 1)
        dividing = DIVIDER_STAGES + 1 if taps.bit_count() > 1 else 0
        return self.sum(taps // words) + (words > 1) + dividing + self.rounding()
