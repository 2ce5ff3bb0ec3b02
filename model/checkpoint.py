"""The state of an unfinished training, in one safetensors file, and the folder that it ends as."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from csifpga.card import Card, Settings
from csifpga.channel.metrics import score
from csifpga.channel.paths import PathTable
from csifpga.codec import Codec
from csifpga.errors import InputError
from csifpga.feedback import CARD_FILE, TEST_ROWS_FILE
from csifpga.files import parse_record, replacing, write_record
from csifpga.network.integer import Formats

CHECKPOINT_FILE = "checkpoint.safetensors"


class Progress(msgspec.Struct):
    settings: Settings
    epochs_done: int = 0
    seconds: float = 0
    float_validation_nmse_db: float = 0
    formats: dict[str, Formats] = {}
    """By design, once quantisation-aware training has begun."""
    trials: dict[str, float] = {}
    """The validation NMSE in dB of each shape of codebook that has been tried."""
    version: int = 1


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    model: dict[str, Tensor]
    optimiser: dict[str, Tensor]

    def save(self, path: Path) -> None:
        tensors = self.model | {f"optimiser/{key}": value for key, value in self.optimiser.items()}
        header = {"progress": msgspec.json.encode(self.progress).decode()}
        with replacing(path) as scratch:
            scratch.write_bytes(safetensors.torch.save(tensors, header))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safe_open(path, "pt") as file:
                progress = parse_record((file.metadata() or {}).get("progress", ""), Progress, path)
            tensors = safetensors.torch.load_file(path)
        except SafetensorError as error:
            raise InputError(f"{path} is damaged; remove it to train from the start") from error
        model = {key: value for key, value in tensors.items() if not key.startswith("optimiser/")}
        optimiser = {
            key.removeprefix("optimiser/"): value for key, value in tensors.items() if key not in model
        }
        return cls(progress, model, optimiser)


def seed_epoch(settings: Settings, stage: int, number: int) -> None:
    """Each epoch has a seed of its own, so that a resumed training draws the same numbers."""
    torch.manual_seed(int(np.random.SeedSequence([settings.seed, stage, number]).generate_state(1)[0]))


def finish(
    folder: Path,
    settings: Settings,
    codec: Codec | None,
    validation: PathTable,
    test: PathTable,
    float_db: float | None,
    seconds: float,
) -> None:
    """A model has a `codec`, a `float_db`, or both."""
    for design in settings.networks if codec else ():
        getattr(codec, design).save(folder / f"{design}.npz")
    test.save(folder / TEST_ROWS_FILE, settings.link.paths)
    nmse_db = (
        score(settings.link, validation, codec.round_trip, settings.conditions)[0] if codec else float_db
    )
    assert nmse_db is not None
    card = Card(settings, round(seconds), float_db, nmse_db)
    write_record(folder / CARD_FILE, card)  # last: it marks the training as finished
    (folder / CHECKPOINT_FILE).unlink()
