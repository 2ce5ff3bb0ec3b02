"""Holding every engine against the integer reference, layer by layer."""

import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from csifpga.errors import InputError
from csifpga.files import Array, read_array
from csifpga.flow import build
from csifpga.flow.build import BuiltDesign, open_build
from csifpga.flow.engines import onnx_outputs, rtl_simulator, simulator, stream_input
from csifpga.hls.csim import Simulator, compile_all
from csifpga.latency.summary import Check, Verification
from csifpga.network.evaluate import evaluate
from csifpga.network.graph import INPUT
from csifpga.network.layers import Match, Pack
from csifpga.network.widths import relative_error
from csifpga.plan.schedule import Schedule
from csifpga.rtl import frames
from csifpga.rtl.simulator import Disturbance

log = logging.getLogger(__name__)

DEFAULT_SAMPLES = 200
STALL_PERCENT = 30
ONNX_TOLERANCE_DB = -20
"""onnxruntime's error power beyond an output's own rounding, relative to that output's variance."""
ALIKE_CODEWORDS = 0.75
"""A search has near ties, which floating point may decide the other way."""


def typical_inputs(design: BuiltDesign, count: int) -> Array:
    """Up to `count` of the build's samples, or that many random inputs if it has none."""
    if (design.folder / build.SAMPLES_FILE).exists():
        return np.array(read_array(design.folder / build.SAMPLES_FILE)[:count], float)
    limit = design.network.formats.tensors[INPUT].limit
    return np.random.default_rng(0).normal(0, limit / 8, (count, *design.network.graph.input.shape))


def saturating_inputs(design: BuiltDesign, typical: Array) -> Array:
    """All at either end of the range, random ends, random values past it, and samples far too strong."""
    random, limit = np.random.default_rng(0), design.network.formats.tensors[INPUT].limit
    shape = (4, *typical.shape[1:])
    ends = np.stack([np.full(shape[1:], end) for end in (1, -1, 3, -3)])
    strong = np.resize(typical, shape) * 1000
    return np.concatenate(
        [limit * ends, limit * random.choice([-1, 1], shape), limit * random.uniform(-2, 2, shape), strong]
    )


def _compare(engine: str, expected: Mapping[str, Array], found: Mapping[str, Array]) -> Check:
    for name in expected:
        if name in found and (wrong := found[name] != expected[name]).any():
            first = np.argwhere(wrong)[0, 0]
            return Check(
                engine, name, f"{wrong.sum()} of {wrong.size} values differ, first in sample {first}"
            )
    return Check(engine, None, f"{len(found.keys() - {INPUT})} layers equal in every bit")


def _check_onnx(design: BuiltDesign, x: Array, expected: Mapping[str, Array]) -> Check:
    if not (design.folder / build.SAMPLES_FILE).exists():
        return Check("onnx", None, "not checked: the build has no typical inputs")
    errors, layers = {}, {layer.name: layer for layer in design.network.graph.layers}
    for port, output in zip(design.network.graph.outputs, onnx_outputs(design, x), strict=True):
        last, fixed = layers[port.tensor], design.network.formats.tensors[port.tensor]
        exact, slack = expected[port.tensor][: len(x)], fixed.step / 2
        floating = port.to_stream(output).reshape(exact.shape)
        if isinstance(last, Pack):  # bytes have no size to compare, but the values in them have
            floating, exact = (evaluate(last.undone(), each) for each in (floating, exact))
            fixed, slack = last.source, last.source.step
        floating = np.clip(floating, -fixed.limit, fixed.limit - fixed.step)
        if any(isinstance(layer, Match) for layer in layers.values()):
            alike = np.mean((abs(floating - exact) <= fixed.step).all(axis=1))
            finding = f"{alike:.0%} of the codewords alike, at least {ALIKE_CODEWORDS:.0%} wanted"
            return Check("onnx", None if alike >= ALIKE_CODEWORDS else port.tensor, finding)
        nearest = np.clip(floating, exact - slack, exact + slack)
        errors[port.tensor] = 10 * np.log10(max(relative_error([floating], [nearest]), 1e-30))
    worst = max(errors, key=errors.__getitem__)
    allowed = max(ONNX_TOLERANCE_DB, (design.fidelity and design.fidelity.target_db) or ONNX_TOLERANCE_DB)
    finding = f"error {errors[worst]:.1f} dB, allowed {allowed:g}"
    return Check("onnx", None if errors[worst] <= allowed else worst, finding)


def _check_csim(
    engine: str, chain: list[Simulator], x: Array, expected: Mapping[str, Array], design: BuiltDesign
) -> Check:
    """Each project is fed what those before it gave."""
    found = {INPUT: x}
    for project in chain:
        for layer in project.layers_with_unlike_weights():
            return Check(
                engine, layer, "its weights' header, which synthesis reads, differs from their text file"
            )
        found |= project.run(found, design.network.graph.shapes(), trace=True)
    del found[INPUT]
    return _compare(engine, expected, found)


def _check_rtl(design: BuiltDesign, x: Array, expected: Mapping[str, Array]) -> Check:
    """Frames go back to back, through random stalls on every port and a reset halfway through the first."""
    flow = design.plan.dataflow
    disturbance = Disturbance(STALL_PERCENT, reset_cycle=1 + Schedule(flow).latency_cycles // 2)
    events = frames.send(rtl_simulator(design), x, disturbance, probe=True)
    return _compare("rtl", expected, frames.tensors(events, design.network, flow))


def verify_design(design: BuiltDesign, samples: int) -> Verification:
    typical = typical_inputs(design, samples)
    x = np.concatenate([typical, saturating_inputs(design, typical)])
    expected, stream = design.network.trace(x), stream_input(design, x)
    whole, layers = (
        simulator(design),
        [simulator(design, layer.name) for layer in design.network.graph.layers],
    )
    log.info("%s: verifying every engine on %d inputs", design.name, len(x))
    with ThreadPoolExecutor(1) as pool:
        hardware = [pool.submit(_check_rtl, design, stream, expected)] if design.has_core else []
        compile_all([whole, *layers])

        from csifpga.export.to_qkeras import load_qkeras, trace_qkeras

        traced = trace_qkeras(load_qkeras(design.folder / build.QKERAS_FILE), stream, expected)
        checks = (
            _check_onnx(design, typical, expected),
            _compare("qkeras", expected, traced),
            _check_csim("csim", [whole], stream, expected, design),
            _check_csim("csim of chained layers", layers, stream, expected, design),
            *(each.result() for each in hardware),
        )
    return Verification(design.name, len(typical), len(x) - len(typical), checks)


def verify(folder: str | Path, samples: int = DEFAULT_SAMPLES) -> list[Verification]:
    """Check a build's files as they are now, on up to `samples` of its inputs and on saturating ones."""
    if not 1 <= samples <= build.KEPT_SAMPLES:
        raise InputError(f"samples must be 1 to {build.KEPT_SAMPLES}, got {samples}")
    return [verify_design(design, samples) for design in open_build(folder)]
