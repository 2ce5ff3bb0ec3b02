"""Exporting a PyTorch module to ONNX."""

import copy
import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from csifpga.errors import BuildError, InputError
from csifpga.export.onnx_file import run_onnx
from csifpga.files import Array
from csifpga.network.widths import relative_error

OPSET = 20
TOLERANCE = 1e-8
"""Error power allowed between onnxruntime and PyTorch, relative to the output's variance: -80 dB."""
CHECKED_ROWS = 64


def trace(
    module: nn.Module, inputs: dict[str, Tensor], outputs: Sequence[str], fold: bool
) -> onnx.ModelProto:
    """With a free batch axis. The tracing exporter names each node after its module, and is far quicker."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the exporter's age, and that tables become constants
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            do_constant_folding=fold,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
        )
    return onnx.load_from_string(file.getvalue())


@torch.no_grad()
def _results(module: nn.Module, x: Tensor) -> list[Array]:
    result = module.eval()(x)
    return [each.numpy() for each in (result if isinstance(result, tuple | list) else (result,))]


def export_onnx(
    module: nn.Module, samples: Array, outputs: Sequence[str], fold: bool = True
) -> onnx.ModelProto:
    """Export `module`, and check that onnxruntime agrees with it on `samples`.

    Without `fold`, batch norms stay nodes of their own, and the weights before them keep their names.
    """
    x = torch.tensor(samples, dtype=torch.float32)
    expected, model = _results(module, x), trace(module, {"input": x[:1]}, outputs, fold)
    error = relative_error(expected, run_onnx(model, samples))
    if not error <= TOLERANCE:
        raise BuildError(f"onnxruntime differs from PyTorch: relative error power {error:.3g}")
    return model


def export_module(module: object, samples: Array) -> onnx.ModelProto:
    """A user's module, which keeps its mode, device and type. It takes one tensor."""
    if not isinstance(module, nn.Module):
        raise InputError(f"wanted a model's name, a path or a torch.nn.Module, got {type(module).__name__}")
    module, samples = copy.deepcopy(module).to("cpu", torch.float32), samples[:CHECKED_ROWS]
    try:
        count = len(_results(module, torch.tensor(samples, dtype=torch.float32)))
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"the module gives no tensors for inputs of shape {samples.shape}: {error}"
        ) from error
    outputs = ["output"] if count == 1 else [f"output{number}" for number in range(count)]
    try:
        return export_onnx(module, samples, outputs, fold=False)
    except torch.onnx.errors.OnnxExporterError as error:
        raise InputError(f"PyTorch cannot export the module: {str(error).splitlines()[0]}") from error
