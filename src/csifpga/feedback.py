"""Trained feedback models: channels to payloads and back, in the firmware's arithmetic, with NumPy alone."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from csifpga.arrays import by_chunks, checked_batch, refuse_rows
from csifpga.card import Card, Settings
from csifpga.channel.paths import PathTable
from csifpga.codec import Codec
from csifpga.errors import InputError
from csifpga.files import Array, check_version, digest, read_arrays, read_record, write_arrays
from csifpga.network.integer import Network
from csifpga.recipes import RECIPES

if TYPE_CHECKING:
    from csifpga.data.sources import Data

BUNDLED = Path(__file__).parent / "bundled"
DEFAULT_MODEL = "hs-pinnnet"
CARD_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
TEST_ROWS_FILE = "test_rows.npz"
PAYLOAD_VERSION = 1


@dataclass(frozen=True)
class Payload:
    """N x ceil(feedback bits / 8) bytes, and the identity of the model that can decode them."""

    data: Array
    model: str

    def save(self, path: str | Path) -> None:
        fields = {"payload": self.data, "model": np.array(self.model), "version": np.array(PAYLOAD_VERSION)}
        write_arrays(Path(path), fields)

    @classmethod
    def load(cls, path: str | Path) -> "Payload":
        arrays = read_arrays(Path(path), "payload", "model", "version")
        check_version(Path(path), arrays["version"].tolist(), PAYLOAD_VERSION)
        return cls(arrays["payload"], str(arrays["model"]))


@dataclass(frozen=True, kw_only=True)
class TrainedModel:
    """A bundled model, or a folder written by `train`."""

    settings: Settings
    folder: Path
    card: Card

    @cached_property
    def identity(self) -> str:
        return f"{self.settings.net}-{digest(self.folder / WEIGHTS_FILE)[:16]}"

    def test_rows(self, data: "Data | None" = None, area: tuple[float, float] | None = None) -> PathTable:
        """The test rows of the model's own data, or all rows of any other data that are in `area`."""
        from csifpga.data.sources import read_data

        table = None if data is None else read_data(data, self.settings.link)
        if table is not None and table.identity() != self.settings.data_identity:
            return table[table.within(area)] if area else table
        if area not in (None, self.settings.conditions.hold_out_x_m):
            raise InputError(
                f"{self.folder} was not trained with that area held out; train with the same --hold-out-x"
            )
        return PathTable.load(self.folder / TEST_ROWS_FILE)


@dataclass(frozen=True)
class FeedbackModel(Codec, TrainedModel):
    """A model that has firmware."""

    @cached_property
    def identity(self) -> str:
        transform = msgspec.to_builtins(self.settings.transform)
        del transform["link"][
            "user_antennas"
        ]  # the networks show it, and stored payloads name a hash without
        contents = digest(transform, *(getattr(self, name).identity() for name in self.settings.networks))
        return f"{self.settings.net}-{contents[:16]}"

    def encode(self, channels: Array, *, source: object = "channels") -> Payload:
        """Encode complex channels of the link's shape, at any scale. Errors name `source`."""
        channels = checked_batch(np.asarray(channels), self.settings.link.shape, source)
        if channels.dtype.kind != "c":
            raise InputError(f"{source}: wanted complex channels, got {channels.dtype}")
        refuse_rows(~channels.any(axis=tuple(range(1, channels.ndim))), source, "is an all-zero channel")
        return Payload(by_chunks(self.pack, channels), self.identity)

    def decode(self, payload: Payload, *, source: object = "payload") -> Array:
        """Rebuild complex64 channels of mean power 1. Errors name `source`."""
        if payload.model != self.identity:
            raise InputError(f"{source} was encoded by model {payload.model}, not by {self.identity}")
        data = checked_batch(payload.data, (-(-self.settings.feedback_bits // 8),), source)
        if data.dtype != np.uint8:
            raise InputError(f"{source}: wanted uint8 bytes, got {data.dtype}")
        return by_chunks(self.unpack, data)


def bundled_models() -> list[str]:
    return [net for net in RECIPES if (BUNDLED / net / CARD_FILE).exists()]


def load_model(model: str | Path = DEFAULT_MODEL) -> FeedbackModel:
    """Open a folder written by `train`, or a bundled model by name."""
    trained = open_trained(model)
    if not isinstance(trained, FeedbackModel):
        raise InputError(
            f"{model} is a {trained.settings.net}, which has no firmware; it can only be evaluated"
        )
    return trained


def open_trained(model: str | Path) -> TrainedModel:
    """As `load_model`, but also for a model that has no firmware."""
    folder = Path(model)
    if str(model) in bundled_models() and isinstance(model, str):
        if (folder / CARD_FILE).exists() and not folder.samefile(BUNDLED / model):
            raise InputError(
                f"{model} is both a bundled model and a folder here; write ./{model} for the folder"
            )
        folder = BUNDLED / model
    if not (folder / CARD_FILE).is_file():
        names = ", ".join(bundled_models())
        raise InputError(f"{model} is not a bundled model ({names}) or a folder with a finished training")
    card = read_record(folder / CARD_FILE, Card)
    if not card.settings.has_firmware:
        return TrainedModel(settings=card.settings, folder=folder, card=card)
    networks = {design: Network.load(folder / f"{design}.npz") for design in card.settings.networks}
    return FeedbackModel(settings=card.settings, folder=folder, card=card, **networks)
