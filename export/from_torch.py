"""Exporting a PyTorch module to ONNX."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch

from csifpga.errors import BuildError
from csifpga.export.onnx_file import run_onnx
from csifpga.files import Array
from csifpga.network.widths import relative_error

OPSET = 20
TOLERANCE = 1e-8
"""Error power allowed between onnxruntime and PyTorch, relative to the output's variance: -80 dB."""


def export_onnx(module: torch.nn.Module, samples: Array, outputs: Sequence[str]) -> onnx.ModelProto:
    """Export `module` with a free batch axis, and check that onnxruntime agrees with it on `samples`."""
    x = torch.tensor(samples, dtype=torch.float32)
    file = io.BytesIO()
    module.eval()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but names each node after its module and is far quicker.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module,
            (x[:1],),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=["input"],
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in ("input", *outputs)},
        )
    model = onnx.load_from_string(file.getvalue())
    with torch.no_grad():
        result = module(x)
    expected = [each.numpy() for each in (result if isinstance(result, tuple) else (result,))]
    error = relative_error(expected, run_onnx(model, samples))
    if not error <= TOLERANCE:
        raise BuildError(f"onnxruntime differs from PyTorch: relative error power {error:.3g}")
    return model
