"""The loop that computes each operation, and the tables that it reads."""

from typing import assert_never

import numpy as np

from csifpga.files import Array
from csifpga.network import link
from csifpga.network.fixed import Fixed
from csifpga.network.layers import (
    Amplify,
    ArgMax,
    CodedLayer,
    Expand,
    Keep,
    Level,
    Match,
    Pack,
    Peak,
    Shortlist,
    Synthesise,
)
from csifpga.network.search import TAPS
from csifpga.plan.kernels import Paced, Pulse
from csifpga.plan.pipelines import Pipelining, select_stages, table_stages, tree_stages

LIST_LANES = 16
"""Entries in one row of a shortlist's memory."""
BANK_STAGES = 4
"""From a place to its pixels: each bank's row and column, its address, the memory and its output register."""


def tables(layer: CodedLayer) -> dict[str, Array]:
    """Integer codes, in the order of the HLS kernel's arguments."""
    match layer:
        case Level():
            return {"gains": link.gains(link.Gauge(layer.values, layer.source.bits))}
        case Amplify() | Pack() | ArgMax() | Keep():
            return {}
        case Synthesise():
            return {"phasors": link.phasors()}
        case Peak():
            return {"labels": layer.labels}
        case Shortlist():
            return {"lists": layer.lists}
        case Match():
            # By the low bits of a place, the weight of the pixel that lies in each bank of memory.
            banked = np.hstack([np.roll(layer.interpolation, first, axis=2) for first in range(TAPS)])
            grades = np.zeros((1, 1), int) if layer.grades is None else layer.grades
            codebook = {"places": layer.places, "shifts": layer.shifts, "bases": layer.bases.mT}
            return codebook | {"interpolation": banked, "grades": grades}
        case Expand():
            return {
                "places": layer.places,
                "shifts": layer.shifts,
                "bases": layer.bases,
                "levels": layer.levels,
            }
        case _:
            assert_never(layer)


def table_bits(codes: Array) -> int:
    return Fixed.holding(max(codes.max(), ~codes.min()), 0).bits


def paced(layer: CodedLayer, values: int, lanes: int, out_lanes: int, paths: int, style: Pipelining) -> Paced:
    """For a first input of `values` values in words of `lanes`. A `Match` takes `paths` at once."""
    words, once, rounding = values // lanes, Pulse(0, 1), style.rounding()
    each, last = Pulse(0, words), Pulse(words - 1, 1)

    def dot(terms: int) -> int:
        return style.product + style.sum(terms)

    match layer:
        case Level():
            leading = select_stages(link.Gauge(values, layer.source.bits).top + 1)
            tail = dot(lanes) + 2 + leading + table_stages(2**link.MANTISSA_BITS)
            return Paced(words, (each,), last, lanes, tail=tail)
        case Amplify():
            return Paced(words, (each, once), each, lanes, tail=1 + style.product + rounding)
        case Pack():
            return Paced(1, (once,), once)
        case Synthesise():
            pixels, words = out_lanes // 2, layer.size // out_lanes
            phases = dot(1 + max(max(pixel.bit_count(), 1) for pixel in range(pixels)))
            products = layer.paths * (5 + len(layer.row_axes) + 4 * pixels)
            tail = phases + table_stages(2**link.PHASE_BITS) + dot(2) + dot(2 * layer.paths) + 2 * rounding
            return Paced(words, (once,), Pulse(0, words), products, pixels, tail=tail)
        case ArgMax():
            return Paced(1, (once,), once, tail=tree_stages(values, 2))
        case Keep():
            return Paced(1, (once, once), once, tail=1)
        case Peak():
            tail = dot(2) + tree_stages(lanes // 2, 2) + 1 + table_stages(layer.labels.size)
            return Paced(words, (each,), last, lanes, tail=tail)
        case Shortlist():
            words = layer.size // out_lanes
            tail = 1 + table_stages(len(layer.lists) * words)
            return Paced(words, (once,), Pulse(0, words), tail=tail)
        case Match():
            steps = layer.paths // paths
            candidate = len(layer.shifts) * steps
            group = layer.candidates // layer.groups * candidate
            placing = 1 + table_stages(max(len(layer.places) * steps, len(layer.shifts))) + 1 + BANK_STAGES
            scoring = 2 * dot(TAPS) + dot(paths) + 1 + 3 * rounding + dot(2 * layer.paths) + 1
            grading = 0 if layer.grades is None else table_stages(layer.grades.shape[1])
            return Paced(
                words + layer.groups * group,
                (each, Pulse(words, layer.candidates, candidate)),
                Pulse(words + group - 1, layer.groups, group),
                paths * layer.path_macs + 2 * layer.paths,
                paths,
                tail=placing + scoring + grading,
            )
        case Expand():
            fetching = table_stages(max(len(layer.places), len(layer.shifts), layer.levels.shape[1]))
            return Paced(1, (once,), once, layer.macs, tail=fetching + dot(layer.paths) + rounding)
        case _:
            assert_never(layer)
