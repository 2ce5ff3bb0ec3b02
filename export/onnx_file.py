"""Opening and running ONNX files, and the fixed-point formats that travel in them."""

import math
from pathlib import Path

import msgspec
import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from csifpga.arrays import CHUNK_ROWS
from csifpga.errors import InputError
from csifpga.export.onnx_nodes import MAX_WEIGHTS
from csifpga.files import Array, parse_record
from csifpga.network.integer import Formats

FORMATS_KEY = "csifpga.formats"
MAX_BYTES = 1 << 29


def load_onnx(path: Path) -> onnx.ModelProto:
    """Load and check a file, with any weights that lie beside it."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        constants = (each.t for node in model.graph.node for each in node.attribute)
        values = sum(
            math.prod(tensor.dims) for tensor in (*model.graph.initializer, *constants) if tensor.dims
        )
        if values > MAX_WEIGHTS:
            raise InputError(f"{path} declares {values:,} weights; the limit is {MAX_WEIGHTS:,}")
        onnx.load_external_data_for_model(model, str(path.parent))
        onnx.checker.check_model(model)
        for tensor in model.graph.initializer:
            onnx.numpy_helper.to_array(tensor)
    except InputError:
        raise
    except (DecodeError, onnx.checker.ValidationError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a valid ONNX file: {str(error).splitlines()[0]}") from error
    return model


def stored_formats(model: onnx.ModelProto, source: Path) -> Formats | None:
    text = next((entry.value for entry in model.metadata_props if entry.key == FORMATS_KEY), None)
    return None if text is None else parse_record(text, Formats, source)


def store_formats(model: onnx.ModelProto, formats: Formats) -> None:
    kept = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, kept | {FORMATS_KEY: msgspec.json.encode(formats).decode()})


def run_onnx(model: onnx.ModelProto, x: Array) -> list[Array]:
    """The outputs in floating point, by onnxruntime, whatever batch size the file fixes."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:  # its own errors share no other base
        raise InputError(f"onnxruntime cannot run the network: {str(error).splitlines()[0]}") from error
    port = session.get_inputs()[0]
    batch = port.shape[0] if isinstance(port.shape[0], int) else CHUNK_ROWS
    declared = next(each for each in model.graph.input if each.name == port.name)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
    pieces = [
        session.run(
            None, {port.name: np.resize(x[start : start + batch], (batch, *x.shape[1:])).astype(dtype)}
        )
        for start in range(0, len(x), batch)
    ]
    return [np.concatenate(output)[: len(x)].astype(float) for output in zip(*pieces, strict=True)]
