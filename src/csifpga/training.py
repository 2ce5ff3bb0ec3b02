"""Training a feedback model into a folder."""

from functools import partial
from pathlib import Path

import msgspec

from csifpga.card import Settings
from csifpga.channel.conditions import CLEAN, Conditions
from csifpga.channel.link import Link
from csifpga.channel.transform import fit_window
from csifpga.data.channels import labelled
from csifpga.data.sources import Data, fitted_link, read_data
from csifpga.errors import InputError
from csifpga.feedback import (
    CARD_FILE,
    DEFAULT_MODEL,
    TEST_ROWS_FILE,
    WEIGHTS_FILE,
    TrainedModel,
    open_trained,
)
from csifpga.locking import locked
from csifpga.recipes import RECIPES, Ablation, Recipe


def train(
    out: str | Path,
    net: str = DEFAULT_MODEL,
    *,
    data: Data | None = None,
    codeword: int = 8,
    bits: int = 7,
    link: Link | None = None,
    taps: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    conditions: Conditions = CLEAN,
    subchannels: int = 1,
    pcd: bool = False,
    ablate: Ablation | None = None,
    recipe: Recipe | None = None,
    gpu: bool = False,
    progress: bool = False,
) -> TrainedModel:
    """Train `net` on `data` (the reference site by default), and return the finished model.

    The same call resumes an interrupted training and returns a finished one at once. A folder that holds
    a training with other settings is refused. `taps` is the delay window's width, by default from the data.
    The result is a `FeedbackModel` unless the network has no firmware.
    """
    if net not in RECIPES:
        raise InputError(f"unknown network {net!r}; choose from {', '.join(RECIPES)}")
    folder, link, recipe = Path(out), link or Link(), recipe or RECIPES[net]
    if epochs is not None:
        recipe = msgspec.structs.replace(recipe, epochs=epochs)
    table = read_data(data, link)
    link = fitted_link(link, table)
    training, validation, test = table.split(conditions.hold_out_x_m)
    window = fit_window(link, conditions.delayed(labelled(link, training, sample=True)), taps)
    settings = Settings(
        net,
        link,
        window,
        codeword,
        bits,
        seed,
        recipe,
        table.identity(),
        conditions,
        subchannels,
        pcd,
        ablate,
    )

    if (folder / CARD_FILE).exists():
        finished = open_trained(folder)
        _require_same(folder, finished.settings, settings)
        return finished

    from csifpga.model.checkpoint import CHECKPOINT_FILE, Checkpoint, Progress
    from csifpga.model.codebook_trainer import CodebookTrainer
    from csifpga.model.trainer import Trainer

    with locked(folder):
        start: Progress | Checkpoint = Progress(settings)
        if (folder / CHECKPOINT_FILE).exists():
            start = Checkpoint.load(folder / CHECKPOINT_FILE)
            _require_same(folder, start.progress.settings, settings)
        else:
            for name in (WEIGHTS_FILE, TEST_ROWS_FILE, *(f"{design}.npz" for design in settings.networks)):
                if (folder / name).exists():
                    raise InputError(f"{folder / name} exists and would be overwritten; choose another --out")
        if settings.recovers_paths:
            training = labelled(link, training, progress=progress)
        trainer = CodebookTrainer if settings.searches else partial(Trainer, gpu=gpu)
        trainer(start, (training, validation, test), folder).run(progress)
    return open_trained(folder)


def _require_same(folder: Path, found: Settings, wanted: Settings) -> None:
    differing = [name for name in wanted.__struct_fields__ if getattr(found, name) != getattr(wanted, name)]
    if differing:
        raise InputError(
            f"{folder} holds a training with another {', '.join(differing)}; choose another --out"
        )
