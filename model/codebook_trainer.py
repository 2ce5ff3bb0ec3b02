"""Training `hs-pinnnet-plus`: short trials choose the codebook's shape, and a long run then learns it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Never

from tqdm import tqdm

from csifpga.channel.metrics import score
from csifpga.channel.paths import PathTable
from csifpga.codec import Codec
from csifpga.model.checkpoint import Checkpoint, Progress
from csifpga.model.codebook import Entries, Shape, Site
from csifpga.model.codebook_networks import codebook_networks
from csifpga.model.resumable import Resumable

LARGEST = Shape(paths=8, entry_bits=13, shift_bits=6)
"""Larger ones cost much block RAM and latency."""
TRIAL_EPOCHS = 4
TRIAL_ROWS = 1000
WORTH_DB = 0.1
"""What another shape must gain in its trial."""


class CodebookTrainer(Resumable):
    def __init__(self, start: Progress | Checkpoint, split: Sequence[PathTable], folder: Path):
        super().__init__(start, split, folder)
        training = self.training
        self.site = Site(self.settings, training)
        self.users = min(self.settings.recipe.batch, 4 * len(training))
        self.largest = LARGEST._replace(entry_bits=min(LARGEST.entry_bits, len(training).bit_length()))
        self.entries = Entries(**start.model) if isinstance(start, Checkpoint) and start.model else None

    def run(self, show_progress: bool) -> None:
        """Train what remains, and write the finished model."""
        progress, epochs = self.progress, self.settings.recipe.epochs
        with tqdm(desc="choosing the shape", unit="trial", disable=not show_progress) as bar:
            shape = self.choose_shape(bar)
        with tqdm(total=epochs, initial=progress.epochs_done, unit="epoch", disable=not show_progress) as bar:
            for epoch in range(progress.epochs_done, epochs):
                self.entries, missed = self._epoch(self.entries, shape, epoch, epochs, self.users)
                progress.epochs_done = epoch + 1
                self._save()
                bar.set_postfix_str(
                    f"the paths miss {10 * math.log10(max(missed, 1e-9)):.2f} dB", refresh=False
                )
                bar.update()
        assert self.entries is not None
        self.finish(self._codec(self.entries, 3 * self.users), None)

    def choose_shape(self, bar: "tqdm[Never]") -> Shape:
        """From a rule of thumb, change each number in turn for as long as the validation rows gain by it."""
        bits = self.settings.feedback_bits

        def nmse_db(shape: Shape) -> float:
            fits = all(1 <= size <= most for size, most in zip(shape, self.largest, strict=True))
            if not fits or shape.entry_bits + shape.shift_bits + 2 * shape.paths > bits:
                return math.inf
            if (key := " ".join(map(str, shape))) not in self.progress.trials:
                self.progress.trials[key] = self._trial(shape)
                self._save()
                bar.set_postfix_str(f"{shape}: {self.progress.trials[key]:.2f} dB", refresh=False)
                bar.update()
            return self.progress.trials[key]

        guess = max(1, (bits + 7) // 13), bits // 3, max(1, bits // 11)
        best = Shape(*map(min, guess, self.largest))
        for field in Shape._fields:
            for step in (-1, 1):
                while nmse_db(other := best._replace(**{field: getattr(best, field) + step})) < (
                    nmse_db(best) - WORTH_DB
                ):
                    best = other
        return best

    def _trial(self, shape: Shape) -> float:
        entries, epochs = None, min(TRIAL_EPOCHS, self.settings.recipe.epochs)
        for epoch in range(epochs):
            entries, _ = self._epoch(entries, shape, epoch, epochs, self.users // 3)
        assert entries is not None
        round_trip, rows = self._codec(entries, self.users // 2).round_trip, self.validation[:TRIAL_ROWS]
        return score(self.settings.link, rows, round_trip, self.settings.conditions).nmse_db

    def _epoch(
        self, entries: Entries | None, shape: Shape, number: int, epochs: int, users: int
    ) -> tuple[Entries, float]:
        self.seed_epoch(0, number)
        rate = self.settings.recipe.learning_rate
        return self.site.improve(
            entries or self.site.start(shape), self.site.draw(users), rate, number / epochs
        )

    def _codec(self, entries: Entries, users: int) -> Codec:
        self.seed_epoch(1, 0)
        return Codec(self.settings, *codebook_networks(self.settings, self.site, entries, users))

    def _save(self) -> None:
        self.save(self.entries._asdict() if self.entries else {}, {})
