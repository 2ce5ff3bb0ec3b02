"""Pipelined products, activation and rounding, on integer codes."""

from collections.abc import Sequence

from amaranth import C, Cat, Mux, Signal, Value, signed

from csifpga.network.fixed import Fixed
from csifpga.rtl.pipeline import Pipeline


def multiply(pipe: Pipeline, pairs: Sequence[tuple[Value, Value]]) -> list[Value]:
    """Each multiplier has registers of its own before and after it, which synthesis can pack into its DSP."""
    operands = pipe.step([operand for pair in pairs for operand in pair], "operand")
    products = pipe.step([a * b for a, b in zip(operands[::2], operands[1::2], strict=True)], "product")
    return pipe.rest(products, "product")


def dot_products(pipe: Pipeline, groups: Sequence[Sequence[tuple[Value, Value]]]) -> list[Value]:
    """Each group's sum of products."""
    products = iter(multiply(pipe, [pair for group in groups for pair in group]))
    return pipe.add([[next(products) for _ in group] for group in groups])


def accumulate(pipe: Pipeline, parts: Sequence[Value], first: Value, bits: int) -> list[Value]:
    """Running sums over the iterations. They start again at `first`, a function of the position."""
    totals = [Signal(signed(bits), name=f"total{n}", reset_less=True) for n in range(len(parts))]
    first = pipe.flag(first, "first")
    with pipe.m.If(pipe.strobe(1, "valid").at(pipe.stage)):
        pipe.m.d.sync += [
            total.eq(Mux(first, 0, total) + part) for total, part in zip(totals, parts, strict=True)
        ]
    pipe.stage += 1
    return totals


def shifted_copies(value: Value, factor: int) -> list[Value]:
    """Terms that add up to `value` x `factor`, a constant that is not negative."""
    terms = [value.shift_left(bit) for bit in range(factor.bit_length()) if factor >> bit & 1]
    return terms or [C(0, signed(1))]


def widened(code: Value, source: Fixed, result: Fixed) -> Value:
    """The bits of a code in a format that holds all of `source`."""
    return extended(code.shift_left(result.fraction - source.fraction), result.bits)[: result.bits]


def extended(value: Value, bits: int) -> Value:
    return Cat(value, value[-1].replicate(max(0, bits - len(value)))).as_signed()


def _split(value: Value, shift: int, bits: int) -> tuple[Value, Value]:
    """`value` / 2^`shift` rounded down, and whether to nearest with ties to even is one more."""
    if shift <= 0:
        return value.shift_left(min(-shift, bits)), C(0)
    value = extended(value, shift + 1)
    return value[shift:].as_signed(), value[shift - 1] & (value[: shift - 1].any() | value[shift])


def _saturated(value: Value, bits: int) -> Value:
    value = extended(value, bits)
    top, sign = value[bits - 1 :], value[-1]
    return Mux(top.all() | ~top.any(), value[:bits], Cat((~sign).replicate(bits - 1), sign))


def round_to(
    pipe: Pipeline, values: Sequence[Value], fraction: int, result: Fixed, slope: float = 1.0
) -> Value:
    """The word of codes in `result` for values with `fraction` bits, after a rectifier with `slope`."""
    gain, divisor = slope.as_integer_ratio()
    shift, count = fraction - result.fraction, len(values)
    sides = pipe.add([*([value] for value in values), *(shifted_copies(value, gain) for value in values)])
    parts: list[Value] = []
    for value, scaled in zip(sides[:count], sides[count:], strict=True):
        above = _split(value, shift, result.bits)
        below = _split(scaled, shift + divisor.bit_length() - 1, result.bits)
        parts += above if slope == 1 else [Mux(value[-1], b, a) for a, b in zip(above, below, strict=True)]
    parts = pipe.rest(parts, "rectified")
    rounded = pipe.step([floor + up for floor, up in zip(parts[::2], parts[1::2], strict=True)], "rounded")
    return pipe.rest([Cat(_saturated(value, result.bits) for value in rounded)], "saturated")[0]
