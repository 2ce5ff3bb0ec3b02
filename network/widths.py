"""Choosing a width for each layer's weights and results from sample inputs."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import msgspec
import numpy as np

from csifpga.arrays import by_chunks
from csifpga.files import Array
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT, Graph
from csifpga.network.integer import MAX_BITS, Formats
from csifpga.network.layers import Coded, Curve, Leak, Weighted, only_moves_values

Distortion = Callable[[list[Array], list[Array]], float]
"""A power ratio: how far the second outputs lie from the first, exact ones."""

DEFAULT_ERROR_DB = -40
MIN_BITS = 4
PROBE_BITS = 9
PROBE_ROWS = 256
MAX_CURVE_INPUT_BITS = 12
"""A sigmoid or tanh is a table with an entry for each input code."""
HEADROOM = 1.25
"""How far past the samples' peak a tensor's range must reach."""
LEAST_VARIANCE = 1e-5
"""As a share of an output's power. Below it, float32 rounding would pass for a large error."""


def relative_error(exact: list[Array], rounded: list[Array]) -> float:
    """The worst output's error power, relative to that output's variance."""
    return max(
        float(np.mean((a - b) ** 2) / (max(np.var(a), LEAST_VARIANCE * np.mean(a**2)) or 1))
        for a, b in zip(exact, rounded, strict=True)
    )


def choose_formats(
    graph: Graph,
    samples: Array,
    *,
    target_db: float = DEFAULT_ERROR_DB,
    distortion: Distortion = relative_error,
    pinned: Mapping[str, Fixed] | None = None,
) -> Formats:
    """Give each tensor and each layer's weights an equal share of the allowed distortion.

    Each is rounded alone, once, to measure what it contributes; a bit is worth 6 dB from there.
    Tensors in `pinned` keep their format and do not count.
    """
    pinned = dict(pinned or {})
    for coded in (layer for layer in graph.layers if isinstance(layer, Coded)):
        pinned |= {coded.inputs[0]: coded.source, coded.name: coded.result}
    peaks = dict(zip(graph.shapes(), by_chunks(partial(_peaks, graph), samples).max(axis=0), strict=True))
    samples = samples[:PROBE_ROWS]
    exact = graph.results(graph.trace(samples, {}))
    rounding = [INPUT, *(layer.name for layer in graph.layers if not only_moves_values(layer))]
    free = [name for name in rounding if name not in pinned]
    weighted = [layer for layer in graph.layers if isinstance(layer, Weighted)]
    share = 10 ** (target_db / 10) / (len(free) + len(weighted))

    def fitted(peak: float, probed: dict[str, Array], most_bits: int) -> Fixed:
        excess = distortion(exact, graph.results(probed)) / share
        bits = PROBE_BITS + math.ceil(math.log(excess, 4)) if excess else MIN_BITS
        return Fixed.spanning(peak, min(max(bits, MIN_BITS), most_bits))

    formats = Formats(pinned, {})
    tabled = _curve_sources(graph)
    for name in free:
        peak = HEADROOM * peaks[name]
        probed = graph.trace(samples, {name: Fixed.spanning(peak, PROBE_BITS)})
        formats.tensors[name] = fitted(peak, probed, MAX_CURVE_INPUT_BITS if name in tabled else MAX_BITS)
    for layer in weighted:
        peak = max(abs(layer.weights).max(), isinstance(layer, Leak))
        coarse = msgspec.structs.replace(layer, weights=Fixed.spanning(peak, PROBE_BITS).round(layer.weights))
        layers = tuple(coarse if each is layer else each for each in graph.layers)
        probed = msgspec.structs.replace(graph, layers=layers).trace(samples, {})
        fixed = fitted(peak, probed, MAX_BITS)
        whole = isinstance(layer, Leak) and fixed.fraction < 0  # its format must hold a slope of 1
        formats.weights[layer.name] = Fixed.holding(peak, 0) if whole else fixed
    return formats


def _peaks(graph: Graph, x: Array) -> Array:
    """Rows x tensors: the largest magnitude in each."""
    return np.stack(
        [abs(values).reshape(len(x), -1).max(axis=1) for values in graph.trace(x, {}).values()], axis=1
    )


def _curve_sources(graph: Graph) -> set[str]:
    """The tensors whose values reach a sigmoid or tanh unchanged."""
    sources: set[str] = set()
    for layer in reversed(graph.layers):
        if isinstance(layer, Curve) or (only_moves_values(layer) and layer.name in sources):
            sources.update(layer.inputs)
    return sources
