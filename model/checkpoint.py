"""The state of an unfinished training, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from csifpga.card import Settings
from csifpga.errors import InputError
from csifpga.files import parse_record, replacing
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
