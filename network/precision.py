"""Formats that meet an error target, with the user's own widths, and what rounding then does."""

from collections.abc import Mapping
from functools import partial

import msgspec
import numpy as np

from csifpga.arrays import by_chunks, joined_chunks
from csifpga.errors import InputError
from csifpga.files import Array
from csifpga.network.evaluate import evaluate
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT, Graph
from csifpga.network.integer import Formats, Network, quantise
from csifpga.network.widths import choose_formats, relative_error

MARGINS_DB = (1, 4, 10, 0)
"""Beyond each miss, for the next attempt."""


class Widths(msgspec.Struct, frozen=True):
    """Of one layer, where they are not to be chosen."""

    bits: int | None = None
    integer_bits: int | None = None
    """Of the result's `bits`, sign included."""
    weight_bits: int | None = None


def overridden(formats: Formats, widths: Mapping[str, Widths]) -> Formats:
    """Unless `integer_bits` is given, a format keeps its range."""
    tensors, weights = dict(formats.tensors), dict(formats.weights)
    for name, wanted in widths.items():
        for known, bits, integer, lack in (
            (tensors, wanted.bits, wanted.integer_bits, "only moves values, so it has its input's format"),
            (weights, wanted.weight_bits, None, "has no weights"),
        ):
            if (bits, integer) == (None, None):
                continue
            if name not in known:
                raise InputError(f"layer {name} {lack}")
            bits = known[name].bits if bits is None else bits
            known[name] = Fixed(bits, bits - (known[name].integer if integer is None else integer))
    return Formats(tensors, weights)


def error_db(network: Network, x: Array, exact: list[Array]) -> float:
    """The worst output's error power, relative to its variance."""
    return float(10 * np.log10(max(relative_error(exact, joined_chunks(network.run, x)), 1e-30)))


def meeting_target(graph: Graph, x: Array, target_db: float, widths: Mapping[str, Widths]) -> Network:
    """Errors do not quite add up as `choose_formats` assumes, so after a miss it aims lower by as much."""
    exact, aim_db = joined_chunks(lambda rows: graph.results(graph.trace(rows, {})), x), target_db
    for margin_db in MARGINS_DB:
        network = quantise(graph, overridden(choose_formats(graph, x, target_db=aim_db), widths))
        if (miss_db := error_db(network, x, exact) - target_db) <= 0:
            break
        aim_db -= miss_db + margin_db
    return network


def saturation(network: Network, x: Array) -> dict[str, float]:
    """For the input and each layer, the share of its values that lie beyond its format."""
    shares = by_chunks(partial(_saturated, network), x).mean(axis=0)
    return dict(zip(network.graph.shapes(), shares.tolist(), strict=True))


def _saturated(network: Network, x: Array) -> Array:
    """Rows x tensors."""
    tensors, graph = network.trace(x), network.graph
    exact = {INPUT: graph.input.to_stream(x)} | {
        layer.name: evaluate(layer, *(tensors[name] for name in layer.inputs)) for layer in graph.layers
    }
    clipped = (abs(exact[name] - tensors[name]) > network.formats.tensors[name].step / 2 for name in exact)
    return np.stack([each.reshape(len(x), -1).mean(axis=1) for each in clipped], axis=1)
