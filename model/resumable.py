"""What every trainer does: keep time, save checkpoints, and write the finished model's folder."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from csifpga.card import Card
from csifpga.channel.metrics import score
from csifpga.channel.paths import PathTable
from csifpga.codec import Codec
from csifpga.feedback import CARD_FILE, TEST_ROWS_FILE
from csifpga.files import write_record
from csifpga.model.checkpoint import CHECKPOINT_FILE, Checkpoint, Progress


class Resumable:
    def __init__(self, start: Progress | Checkpoint, split: Sequence[PathTable], folder: Path):
        self.progress = start.progress if isinstance(start, Checkpoint) else start
        self.settings, self.folder = self.progress.settings, folder
        self.training, self.validation, self.test = split
        self._started = time.perf_counter() - self.progress.seconds

    def seed_epoch(self, stage: int, number: int) -> None:
        """Each epoch has a seed of its own, so that a resumed training draws the same numbers."""
        sequence = np.random.SeedSequence([self.settings.seed, stage, number])
        torch.manual_seed(int(sequence.generate_state(1)[0]))

    def save(self, model: dict[str, Tensor], optimiser: dict[str, Tensor]) -> None:
        self.progress.seconds = time.perf_counter() - self._started
        Checkpoint(self.progress, model, optimiser).save(self.folder / CHECKPOINT_FILE)

    def finish(self, codec: Codec | None, float_db: float | None) -> None:
        """A model has a `codec`, a `float_db`, or both."""
        settings, seconds, nmse_db = self.settings, time.perf_counter() - self._started, float_db
        if codec:
            for design in settings.networks:
                getattr(codec, design).save(self.folder / f"{design}.npz")
            nmse_db = score(settings.link, self.validation, codec.round_trip, settings.conditions).nmse_db
        assert nmse_db is not None
        self.test.save(self.folder / TEST_ROWS_FILE, settings.link.paths)
        card = Card(settings, round(seconds), float_db, nmse_db)
        write_record(self.folder / CARD_FILE, card)  # last: it marks the training as finished
        (self.folder / CHECKPOINT_FILE).unlink()
