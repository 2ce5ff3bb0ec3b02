"""The datapaths of layers with weights."""

from collections.abc import Callable

import numpy as np
from amaranth import C, Cat, Mux, Signal, Value, signed

from csifpga.files import Array
from csifpga.network.integer import Network
from csifpga.network.layers import Leak, Matrix, Scale, Weighted
from csifpga.plan.kernels import Mac
from csifpga.plan.operations import table_bits
from csifpga.plan.pipelines import table_stages
from csifpga.rtl.arithmetic import multiply, round_to
from csifpga.rtl.memories import ring, table
from csifpga.rtl.pipeline import Delayed, Pipeline, codes, pieces, register
from csifpga.rtl.positions import MacPosition

Totals = Callable[[Pipeline, Mac, list[Value], Array, int, Delayed], list[Value]]


def _weight_codes(network: Network, layer: Weighted) -> tuple[Array, Array]:
    return network.formats.weights[layer.name].codes(layer.weights), network.accumulator(layer).codes(
        layer.bias
    )


def _constants(
    pipe: Pipeline, values: Array, advance: Delayed, stage: int, name: str, runs: tuple[int, int] = (1, 1)
) -> list[Value]:
    return table(pipe.m, values, table_bits(values), advance, stage, name, runs)


def tile_totals(
    pipe: Pipeline, kernel: Mac, x: list[Value], weights: Array, bits: int, each: Delayed
) -> list[Value]:
    """An iteration's sums of products, in `bits` bits. The iterations take the rows of `weights` in turn."""
    w = _constants(pipe, weights, each, pipe.stage, "weights", _runs(kernel))
    products = multiply(
        pipe,
        [
            (
                x[vector * kernel.inputs + n],
                w[(vector % kernel.groups * kernel.outputs + output) * kernel.inputs + n],
            )
            for vector, output, n in np.ndindex(kernel.abreast, kernel.outputs, kernel.inputs)
        ],
    )
    starts = range(0, len(products), kernel.inputs)
    return pipe.add([products[start : start + kernel.inputs] for start in starts], bits)


def _runs(kernel: Mac) -> tuple[int, int]:
    return kernel.matrices, kernel.vectors // kernel.matrices


def mac(
    pipe: Pipeline, network: Network, layer: Matrix, kernel: Mac, word: Value, shared: Totals | None = None
) -> Value:
    """`Mac` describes the order of the work. A layer on `shared` multipliers has none of its own."""
    at, each = MacPosition(pipe.m, kernel, pipe.issued), pipe.strobe(1, "valid")
    finishing = pipe.strobe(at.last_in, "finishing")
    accumulator, result = network.accumulator(layer), network.formats.tensors[layer.name]
    weights, biases = kernel.arrange(*_weight_codes(network, layer))
    runs, bits = _runs(kernel), network.formats.tensors[layer.inputs[0]].bits

    operands = _operands(pipe, kernel, at, each, word, bits)
    if shared:
        totals = shared(pipe, kernel, codes(operands, bits), weights, accumulator.bits, each)
    else:
        (operands,) = pipe.wait([operands], 1 + table_stages(len(weights)))
        totals = tile_totals(pipe, kernel, codes(operands, bits), weights, accumulator.bits, each)

    m, stage = pipe.m, pipe.stage
    sums = [Signal(signed(accumulator.bits), name=f"total{n}", reset_less=True) for n in range(len(totals))]
    if kernel.in_steps == 1:
        before = _constants(pipe, biases, each, stage, "biases", runs) * kernel.pixels
    elif kernel.accumulate:
        stored = ring(m, kernel.out_steps, Cat(sums), each.at(stage + 1), each.at(stage - 2), "sums")
        bias = _constants(pipe, biases, each, stage - 1, "biases", runs) * kernel.pixels
        first = Delayed(m, at.first_in, "first_in").at(stage - 1)
        pairs = zip(bias, codes(stored, accumulator.bits), strict=True)
        before = [register(m, Mux(first, *pair), f"before{n}") for n, pair in enumerate(pairs)]
    else:
        bias = _constants(pipe, biases, finishing, stage, "biases", runs) * kernel.pixels
        first = pipe.flag(at.first_in, "first_in")
        before = [Mux(first, *pair) for pair in zip(bias, sums, strict=True)]
    with m.If(each.at(stage)):
        m.d.sync += [total.eq(a + b) for total, a, b in zip(sums, before, totals, strict=True)]
    pipe.stage += 1

    fold = round_to(pipe, sums, accumulator.fraction, result, layer.slope)
    folds = pieces(pipe.collect(fold, kernel.folds, finishing), kernel.outputs * result.bits)
    by_vector = (Cat(folds[vector :: kernel.abreast]) for vector in range(kernel.abreast))
    return Cat(lanes[: kernel.out_lanes * result.bits] for lanes in by_vector)


def _operands(pipe: Pipeline, kernel: Mac, at: MacPosition, each: Delayed, word: Value, bits: int) -> Value:
    """The vectors x inputs values that an iteration multiplies."""
    spare = C(0, (kernel.chunks * kernel.inputs - kernel.in_lanes) * bits)
    vectors = pieces(word, kernel.groups * kernel.in_lanes * bits)
    if kernel.groups > 1:
        turns = [pieces(pixel, kernel.group_lanes * bits) for pixel in vectors]
        vectors = [Cat(pixel[group :: kernel.groups]) for pixel in turns for group in range(kernel.groups)]
    by_vector = [pieces(Cat(vector, spare), kernel.inputs * bits) for vector in vectors]
    fresh = pipe.select([Cat(chunk) for chunk in zip(*by_vector, strict=True)], at.chunk.value)
    if not kernel.keeps_inputs:
        return fresh
    keeping = pipe.strobe(at.first_out, "keeping").at(pipe.stage)
    kept = ring(pipe.m, kernel.in_steps, fresh, keeping, each.at(pipe.stage - 1), "kept")
    return pipe.step([Mux(keeping, fresh, kept)], "operands")[0]


def scale(pipe: Pipeline, network: Network, layer: Scale, word: Value) -> Value:
    x, each = codes(word, network.formats.tensors[layer.inputs[0]].bits), pipe.strobe(1, "valid")
    weights, biases = (
        np.resize(values, (-(-len(values) // len(x)), len(x))) for values in _weight_codes(network, layer)
    )
    x = pipe.wait(x, 1 + table_stages(len(weights)))
    pairs = list(zip(x, _constants(pipe, weights, each, pipe.stage, "weights"), strict=True))
    if isinstance(layer, Leak):
        one = 1 << network.formats.weights[layer.name].fraction
        pairs = [(value, Mux(value[-1], slope, one)) for value, slope in pairs]
    products = multiply(pipe, pairs)
    sums = pipe.add(list(zip(products, _constants(pipe, biases, each, pipe.stage, "biases"), strict=True)))
    result = network.formats.tensors[layer.name]
    return round_to(pipe, sums, network.accumulator(layer).fraction, result, layer.slope)
