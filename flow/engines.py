"""Running a built design on each of the engines that can compute it."""

from pathlib import Path

import numpy as np

from csifpga.arrays import checked_batch, checked_real_batch, joined_chunks
from csifpga.errors import InputError
from csifpga.files import Array, write_array, write_arrays
from csifpga.flow import build
from csifpga.flow.build import BuiltDesign, open_build
from csifpga.hls.csim import Simulator, compile_all
from csifpga.hls.project import LAYERS, WHOLE
from csifpga.network.graph import INPUT
from csifpga.network.layers import Level
from csifpga.rtl import frames
from csifpga.rtl import simulator as rtl

ENGINES = ("reference", "onnx", "qkeras", "csim", "rtl")


def simulator(design: BuiltDesign, layer: str | None = None) -> Simulator:
    """For the whole design's project, or for one layer's."""
    project = Path(LAYERS, layer) if layer else Path(WHOLE)
    return Simulator(design.folder / build.HLS_FOLDER / project, design.cache / project, brief=bool(layer))


def rtl_simulator(design: BuiltDesign) -> rtl.Simulator:
    if not design.has_core:
        raise InputError(f"{design.folder} was built with stock kernels, and has no Verilog core")
    return frames.core_simulator(design.verilog, design.network, design.plan.dataflow, design.cache / "rtl")


def stream_input(design: BuiltDesign, x: Array) -> Array:
    """Inputs in stream order. `ap_fixed` misreads huge values, so they are pulled in, still saturating."""
    reach = 4 * design.network.formats.tensors[INPUT].limit
    return np.asarray(np.clip(design.network.graph.input.to_stream(x), -reach, reach, dtype=float))


def onnx_outputs(design: BuiltDesign, x: Array) -> list[Array]:
    from csifpga.export.onnx_file import load_onnx, run_onnx

    return run_onnx(load_onnx(design.folder / build.ONNX_FILE), x)


def _as_samples(design: BuiltDesign, x: Array, source: object) -> Array:
    """For a design that normalises its input. A row that its port cannot carry gets scaled to fit."""
    fixed, shape = design.network.formats.tensors[INPUT], design.network.graph.input.shape
    if x.dtype.kind == "c":
        x = checked_batch(x, shape[1:], source)
        x = np.stack([x.real, x.imag], axis=1)
    x = checked_batch(x, shape, source).astype(float)
    return np.where((fixed.round(x) == x).all(axis=(1, 2, 3), keepdims=True), x, fixed.fill(x))


def run(
    folder: str | Path,
    x: Array,
    *,
    design: str | None = None,
    engine: str = "reference",
    waveform: str | Path | None = None,
    source: object = "input",
) -> dict[str, Array]:
    """Each output by name. All values are real, in the ONNX file's layout. Errors name `source`.

    The engine `rtl` can write a `waveform`, a VCD file of the words at the ports and between the layers.
    """
    designs = {each.name: each for each in open_build(folder)}
    if design is None and len(designs) == 1:
        (design,) = designs
    if design not in designs:
        raise InputError(f"{folder} has the designs {', '.join(designs)}; choose one of them with --design")
    if engine not in ENGINES:
        raise InputError(f"unknown engine {engine!r}; choose from {', '.join(ENGINES)}")
    if waveform and engine != "rtl":
        raise InputError("only the engine rtl writes a waveform")
    built = designs[design]
    graph = built.network.graph
    if any(isinstance(layer, Level) and INPUT in layer.inputs for layer in graph.layers):
        x = _as_samples(built, np.asarray(x), source)
    x = checked_real_batch(np.asarray(x), graph.input.shape, source)
    if engine == "reference":
        outputs = joined_chunks(built.network.run, x)
    elif engine == "onnx":
        outputs = onnx_outputs(built, x)
    elif engine == "qkeras":
        from csifpga.export.to_qkeras import load_qkeras, trace_qkeras

        model = load_qkeras(built.folder / build.QKERAS_FILE)
        names = [port.tensor for port in graph.outputs]
        outputs = graph.results(trace_qkeras(model, stream_input(built, x), names))
    elif engine == "rtl":
        events = frames.send(rtl_simulator(built), stream_input(built, x), probe=bool(waveform))
        outputs = graph.results(frames.tensors(events, built.network, built.plan.dataflow))
        if waveform:
            from csifpga.rtl.waveform import write_waveform

            assert built.estimate.clock_mhz is not None
            write_waveform(Path(waveform), events, built.estimate.clock_mhz)
    else:
        whole = simulator(built)
        compile_all([whole])
        outputs = graph.results(whole.run({INPUT: stream_input(built, x)}, graph.shapes()))
    return {port.name: output for port, output in zip(graph.outputs, outputs, strict=True)}


def save_outputs(path: Path, outputs: dict[str, Array]) -> None:
    """An `.npz` file gets each output by name. Any other gets one array, with outputs side by side."""
    first, *others = outputs.values()
    if path.suffix == ".npz":
        write_arrays(path, outputs)
    else:
        write_array(
            path, np.hstack([each.reshape(len(each), -1) for each in outputs.values()]) if others else first
        )
