"""Stock hls4ml's best case: the yardstick, solved exactly.

With P padded input pixels, O output pixels and reuse factor R, a conv takes P R + 2 cycles under the
Latency strategy and O (R + 5) + 4 (P - O) under Resource. Streamed layers overlap fully. A dense layer
ends R + 5 cycles after its last input. All of this favours stock.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from csifpga.errors import InputError
from csifpga.network.graph import Graph
from csifpga.network.layers import Conv, Dense, Layer, Operation, Pool, Reshape, Scale, Shape
from csifpga.plan.dataflow import StockLayer, StockPlan
from csifpga.plan.layout import divisors
from csifpga.plan.limits import MAX_UNROLL


def _settings(layer: Layer, source: Shape, budget: int) -> Iterator[StockLayer]:
    pixels = math.prod(source[:-1])
    if not isinstance(layer, Conv | Dense):
        beats = (
            math.prod(layer.shape[:-1]) if isinstance(layer, Reshape) and len(layer.shape) == 3 else pixels
        )
        yield StockLayer("Latency", 1, layer.shape[-1] if isinstance(layer, Scale) else 0, beats)
        return
    products, inputs = layer.weights.size, layer.weights.size // layer.shape[-1]
    if isinstance(layer, Conv):
        pixels = math.prod(size + sum(pads) for size, pads in zip(source, layer.padding, strict=False))
    results = math.prod(layer.shape[:-1])
    for reuse in divisors(products):
        if reuse % inputs == 0 or inputs % reuse == 0:
            yield StockLayer(
                "Resource", reuse, products // reuse, results * (reuse + 5) + 4 * (pixels - results)
            )
    if isinstance(layer, Conv) or products <= MAX_UNROLL:
        for reuse in {math.ceil(products / count) for count in range(1, min(budget, products) + 1)}:
            cycles = pixels * reuse + 2 if isinstance(layer, Conv) else reuse + 5
            yield StockLayer("Latency", reuse, math.ceil(products / reuse), cycles)


def _worthwhile(settings: Iterator[StockLayer], budget: int) -> list[StockLayer]:
    kept: list[StockLayer] = []
    for each in sorted(settings, key=lambda each: (each.multipliers, each.cycles)):
        if not kept or (each.cycles < kept[-1].cycles and each.multipliers <= budget):
            kept.append(each)
    return kept


def best_stock_plan(graph: Graph, budget: int) -> StockPlan | None:
    """Each layer's strategy and reuse factor for the least latency, or None if the budget allows none."""
    if any(isinstance(layer, Operation) for layer in graph.layers):
        return None
    shapes, layers = graph.shapes(), graph.layers
    options = [_worthwhile(_settings(layer, shapes[layer.inputs[0]], budget), budget) for layer in layers]
    if sum(each[0].multipliers for each in options) > budget:
        return None

    # Unknowns: a 0 or 1 for each option; when each layer's output begins and ends; the latency.
    edges = np.cumsum([0, *map(len, options)])
    chosen = edges[-1]
    unknown = np.eye(chosen + 2 * len(layers) + 1)
    begins = {layer.name: unknown[chosen + 2 * index] for index, layer in enumerate(layers)}
    ends = {layer.name: unknown[chosen + 2 * index + 1] for index, layer in enumerate(layers)}
    latency, never = unknown[-1], 0 * unknown[-1]
    one_each, not_negative, multipliers = [], [], never
    for layer, settings, first in zip(layers, options, edges, strict=False):
        picks = unknown[first : first + len(settings)]
        cycles = [each.cycles for each in settings] @ picks
        multipliers = multipliers + [each.multipliers for each in settings] @ picks
        one_each.append(picks.sum(axis=0))
        begin, end = begins[layer.name], ends[layer.name]
        for source in layer.inputs:
            source_begins, source_ends = begins.get(source, never), ends.get(source, never)
            if isinstance(layer, Dense):
                not_negative.append(begin - source_ends - cycles)
            else:
                not_negative += [begin - source_begins, end - source_ends, end - begin - cycles]
        not_negative += [end - begin, latency - end]

    binary = np.arange(len(unknown)) < chosen
    solution = milp(
        latency + multipliers / (2 * budget),  # of equally fast plans, the smallest
        integrality=binary,
        bounds=Bounds(0, np.where(binary, 1, np.inf)),
        constraints=[
            LinearConstraint(np.array(one_each), 1, 1),
            LinearConstraint(np.array(not_negative), 0),
            LinearConstraint(multipliers, ub=budget),
        ],
        options={"mip_rel_gap": 0},
    ).x
    picked = {
        layer.name: settings[solution[first : first + len(settings)].argmax()]
        for layer, settings, first in zip(layers, options, edges, strict=False)
    }
    return StockPlan(picked, round(solution[-1]))


def require_stock_support(graph: Graph) -> None:
    """Refuse the layers that hls4ml's streaming kernels compute wrongly or not at all."""
    for layer in graph.layers:
        if isinstance(layer, Operation):
            raise InputError(f"layer {layer.name}: stock hls4ml has no {type(layer).__name__.lower()} layer")
        if isinstance(layer, Pool) and layer.stride != layer.window:
            raise InputError(f"layer {layer.name}: stock hls4ml pools only with a stride equal to the window")
        if isinstance(layer, Conv) and layer.window[0] == 1 < layer.window[1] and layer.stride[0] > 1:
            raise InputError(
                f"layer {layer.name}: stock hls4ml ignores the row stride of a kernel one row high"
            )
