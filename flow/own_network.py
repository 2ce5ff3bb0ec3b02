"""A user's own network, as an ONNX file or a PyTorch module, on its way to the integer network."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from csifpga.arrays import checked_real_batch
from csifpga.errors import InputError
from csifpga.export.names import identifier
from csifpga.files import Array, digest, read_array, write_array, write_record
from csifpga.flow import build
from csifpga.flow.build import Source
from csifpga.latency.summary import Fidelity
from csifpga.network import precision
from csifpga.network.integer import Network, quantise
from csifpga.network.widths import DEFAULT_ERROR_DB

if TYPE_CHECKING:
    import torch

Inputs: TypeAlias = "str | Path | Array | torch.Tensor"
ERROR_RANGE_DB = (-100, -3)


@dataclass(frozen=True)
class Rounding:
    """How the formats are chosen and judged."""

    calibration: "Inputs | None" = None
    validation: "Inputs | None" = None
    error_db: float | None = None
    widths: dict[str, precision.Widths] = field(default_factory=dict)

    def __post_init__(self) -> None:
        least, most = ERROR_RANGE_DB
        if self.error_db is not None and not least <= self.error_db <= most:
            raise InputError(f"the error target must be {least} to {most} dB, got {self.error_db:g}")


def _array(inputs: "Inputs") -> Array:
    if isinstance(inputs, str | Path):
        return read_array(Path(inputs))
    return np.asarray(inputs.detach().cpu().double() if hasattr(inputs, "detach") else inputs)


def _checked(inputs: "Inputs | None", shape: tuple[int, ...], role: str) -> Array | None:
    if inputs is None:
        return None
    return checked_real_batch(_array(inputs), shape, inputs if isinstance(inputs, str | Path) else role)


def own_source(network: "Path | torch.nn.Module", rounding: Rounding) -> Source:
    from csifpga.export.from_onnx import read_graph
    from csifpga.export.onnx_file import load_onnx, run_onnx, store_formats, stored_formats

    if isinstance(network, Path):
        model = load_onnx(network)
        name, stored = network.stem, stored_formats(model, network)
    elif rounding.calibration is None:
        raise InputError("a PyTorch module needs typical inputs, as calibration")
    else:
        from csifpga.export.from_torch import export_module

        given = _array(rounding.calibration)
        model = export_module(network, checked_real_batch(given, given.shape[1:], "calibration"))
        name, stored = type(network).__name__, None
    graph = read_graph(model)
    samples = _checked(rounding.calibration, graph.input.shape, "calibration")
    judged = _checked(rounding.validation, graph.input.shape, "validation")
    judged = samples if judged is None else judged
    if samples is None and (stored is None or (judged is None and rounding.error_db)):
        lack = "has no fixed-point formats" if stored is None else "cannot be held to an error target"
        raise InputError(f"{name} {lack}; give typical inputs with --calibration X.npy")
    if stored is None and not np.any(samples):
        raise InputError("the calibration is all zero, so it cannot set the layers' ranges")
    target_db = rounding.error_db or (None if stored else DEFAULT_ERROR_DB)

    def quantised() -> Network:
        if stored:
            return quantise(graph, precision.overridden(stored, rounding.widths))
        assert samples is not None and target_db is not None
        return precision.meeting_target(graph, np.asarray(samples), target_db, rounding.widths)

    def write(folder: Path) -> None:
        (integers := quantised()).save(folder / build.NETWORK_FILE)
        store_formats(model, integers.formats)
        (folder / build.ONNX_FILE).write_bytes(model.SerializeToString())
        if samples is not None:
            write_array(folder / build.SAMPLES_FILE, samples[: build.KEPT_SAMPLES])
        if judged is not None:
            error_db = precision.error_db(integers, judged, run_onnx(model, judged))
            fidelity = Fidelity(len(judged), error_db, target_db, precision.saturation(integers, judged))
            write_record(folder / build.FIDELITY_FILE, fidelity)

    arrays = [part for each in (samples, judged) if each is not None for part in (each, each.dtype.str)]
    identity = digest(model.SerializeToString(), samples is None, target_db, rounding.widths, *arrays)
    return Source(identifier(name), identity, quantised, write, lambda: graph)
