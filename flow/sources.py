"""What `synth` starts from, as an ONNX file with fixed-point formats and sample inputs for each design."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np

from csifpga.arrays import by_chunks
from csifpga.codec import ENDS
from csifpga.ends import SAMPLE, full_scale
from csifpga.errors import InputError
from csifpga.feedback import TEST_ROWS_FILE, WEIGHTS_FILE, FeedbackModel, load_model
from csifpga.files import Array, digest, write_array
from csifpga.flow.build import KEPT_SAMPLES, NETWORK_FILE, ONNX_FILE, SAMPLES_FILE, Source
from csifpga.flow.own_network import Rounding, own_source
from csifpga.network.integer import Network, quantise

if TYPE_CHECKING:
    import torch

Model: TypeAlias = "str | Path | torch.nn.Module"
LEVELS = np.logspace(0, -3, 7)
INSIDE = {"ue": ("encoder", "pcd"), "bs": ("decoder",), "level": ()}
"""The networks that each end may hold."""


def is_own(model: Model) -> bool:
    """Whether it is a user's own network, and not a feedback model."""
    return not isinstance(model, str | Path) or Path(model).suffix.lower() == ".onnx" or Path(model).is_file()


def sources(model: Model, rounding: Rounding, only: Collection[str] | None = None) -> list[Source]:
    """All of a model's designs, or `only` those."""
    if is_own(model):
        found = [own_source(Path(model) if isinstance(model, str) else model, rounding)]
    elif rounding.widths or any(
        each is not None for each in (rounding.calibration, rounding.validation, rounding.error_db)
    ):
        raise InputError(
            "--calibration, --validation, --error-db and widths are for an ONNX file; "
            "a trained model has its formats already"
        )
    else:
        trained = load_model(cast(str | Path, model))
        weights = None if trained.settings.searches else trained.folder / WEIGHTS_FILE
        identity = digest(trained.identity, weights, trained.folder / TEST_ROWS_FILE)
        found = [
            Source(
                name,
                identity,
                partial(getattr, trained, name),
                partial(_export_trained, trained, name),
                partial(attrgetter(f"{name}.graph"), trained),
                name in ENDS,
            )
            for name in trained.designs
        ]
    if only is None:
        return found
    names = [each.design for each in found]
    if not only or set(only) - set(names):
        raise InputError(f"{model} has the designs {', '.join(names)}, not {', '.join(only) or 'none'}")
    return [replace(each, optional=False) for each in found if each.design in only]


def _samples(trained: FeedbackModel, design: str) -> Array:
    """The design's inputs for the first test users. Raw channels come at levels over 60 dB."""
    settings = trained.settings
    channels = settings.link.channels(trained.test_rows()[: -(-KEPT_SAMPLES // settings.subchannels)])
    if design == ("ue" if settings.subchannels == 1 else "level"):
        levels = np.resize(LEVELS, (len(channels), 1, 1, 1))
        return SAMPLE.round(full_scale(settings.link.to_rows(channels)) * levels)
    if design == "ue":
        return trained.ue_input(channels)
    if design == "bs":
        return trained.bs_input(trained.encode(channels).data)
    images = settings.encoder_input(channels)
    return by_chunks(lambda rows: trained.encoder.run(rows)[0], images) if design == "decoder" else images


def _export_trained(trained: FeedbackModel, design: str, folder: Path) -> None:
    from csifpga.export.around import export_around
    from csifpga.export.from_onnx import read_graph
    from csifpga.export.onnx_file import store_formats
    from csifpga.model.autoencoder import Autoencoder

    shipped: Network = getattr(trained, design)
    samples, inner = cache(partial(_samples, trained)), []
    if not trained.settings.searches:
        floating = Autoencoder.load(trained.settings, trained.folder / WEIGHTS_FILE)
        inner = [
            (getattr(trained, name).graph, floating.export(name, samples(name)[:200]))
            for name in INSIDE.get(design, [design])
            if name in trained.designs
        ]
    model = inner[0][1] if inner and design not in ENDS else export_around(shipped.graph, inner)
    store_formats(model, shipped.formats)
    network = quantise(read_graph(model), shipped.formats)
    if network.identity() != shipped.identity():
        raise InputError(f"{trained.folder}: {WEIGHTS_FILE} and the .npz files hold different networks")
    (folder / ONNX_FILE).write_bytes(model.SerializeToString())
    network.save(folder / NETWORK_FILE)
    write_array(folder / SAMPLES_FILE, samples(design).astype(np.float32))
