"""The training loop: floating point, then quantisation-aware, with a checkpoint after each epoch."""

import math
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from tqdm import tqdm

from csifpga.channel.metrics import score
from csifpga.channel.paths import PathTable
from csifpga.codec import Codec
from csifpga.errors import BuildError
from csifpga.feedback import WEIGHTS_FILE
from csifpga.files import replacing
from csifpga.model.autoencoder import Autoencoder
from csifpga.model.calibrate import calibrate, export_graphs
from csifpga.model.checkpoint import Checkpoint, Progress
from csifpga.model.objective import Objective
from csifpga.model.optimiser import Optimiser
from csifpga.model.resumable import Resumable
from csifpga.network.integer import quantise

ROUNDED_SHARE = 0.03
"""Quantisation-aware epochs, as a share of the floating-point ones."""
ROUNDED_LEARNING_RATE = 2e-5
CALIBRATION_ROWS = 2000


class Trainer(Resumable):
    def __init__(
        self, start: Progress | Checkpoint, split: Sequence[PathTable], folder: Path, gpu: bool = False
    ):
        """With `gpu`, the floating-point epochs run on a CUDA device if there is one."""
        super().__init__(start, split, folder)
        settings = self.settings
        training = settings.conditions.delayed(self.training)
        self.objective = Objective(settings, training)
        spread = slice(None, None, math.ceil(len(training) * settings.subchannels / CALIBRATION_ROWS))
        estimates = settings.conditions.estimated(settings.link.channels(training[spread]), seed=0)
        self.calibration = settings.encoder_input(estimates)

        torch.manual_seed(settings.seed)
        self.model = Autoencoder(settings).to("cuda" if gpu and torch.cuda.is_available() else "cpu")
        self.optimiser = Optimiser(self.model, muon=settings.recipe.optimiser == "muon")
        if self.progress.formats:
            self._start_rounding()
        if isinstance(start, Checkpoint):
            self.model.load_state_dict(start.model)
            self.optimiser.restore(start.optimiser)

    def run(self, show_progress: bool) -> None:
        """Train what remains, and write the finished model."""
        progress, epochs = self.progress, self.settings.recipe.epochs
        rounded_epochs = math.ceil(epochs * ROUNDED_SHARE) if self.settings.has_firmware else 0
        total = epochs + rounded_epochs
        with tqdm(total=total, initial=progress.epochs_done, unit="epoch", disable=not show_progress) as bar:
            for epoch in range(progress.epochs_done, total):
                if epoch == epochs:
                    progress.float_validation_nmse_db = self.validate()
                    progress.formats = calibrate(
                        self.model, self.calibration, progress.float_validation_nmse_db
                    )
                    self._start_rounding()
                bar.set_description(
                    "quantisation-aware" if progress.formats else "floating point", refresh=False
                )
                nmse = self.epoch(
                    *((epoch - epochs, rounded_epochs) if progress.formats else (epoch, epochs))
                )
                progress.epochs_done = epoch + 1
                self.save(self.model.state_dict(), self.optimiser.state())
                bar.set_postfix_str(f"training NMSE {10 * math.log10(nmse):.2f} dB", refresh=False)
                bar.update()
        self._export()

    def epoch(self, number: int, epochs: int) -> float:
        """Run one of a stage's `epochs`, and return its mean NMSE."""
        recipe, rounded = self.settings.recipe, bool(self.progress.formats)
        self.seed_epoch(rounded, number)
        batches = torch.randperm(len(self.objective)).tensor_split(
            max(1, len(self.objective) // recipe.batch)
        )
        total = 0.0
        for index, rows in enumerate(batches):
            share = (number + (index + 0.5) / len(batches)) / epochs
            # Batch statistics add noise that limits how finely angle and delay can be regressed.
            self.model.train(share < recipe.freeze_norms_at)
            loss, nmse = self.objective(self.model, rows, 1 if rounded else share)
            rate = ROUNDED_LEARNING_RATE if rounded else recipe.learning_rate
            self.optimiser.step(loss, rate * min(share / recipe.warm_up, (1 - share) / (1 - recipe.warm_up)))
            total += nmse.item()
        if not math.isfinite(total):
            raise BuildError(
                f"training diverged in epoch {self.progress.epochs_done + 1}; try another --seed"
            )
        return total / len(batches)

    def validate(self) -> float:
        round_trip = self.model.cpu().eval().round_trip
        return score(self.settings.link, self.validation, round_trip, self.settings.conditions).nmse_db

    def _start_rounding(self) -> None:
        self.model.cpu().fold_norms()
        for name, design in self.model.designs().items():
            design.round_to(self.progress.formats[name])
        self.optimiser = Optimiser(self.model, muon=False)

    def _export(self) -> None:
        codec, float_db = None, self.progress.float_validation_nmse_db
        if self.settings.has_firmware:
            for design in self.model.designs().values():
                design.round_to(None)
            graphs = export_graphs(self.model, self.calibration[:64])
            networks = [quantise(graph, self.progress.formats[name]) for name, (graph, _) in graphs.items()]
            codec = Codec(self.settings, *networks)
        else:
            float_db = self.validate()
            self.model.fold_norms()
        with replacing(self.folder / WEIGHTS_FILE) as scratch:
            scratch.write_bytes(safetensors.torch.save(self.model.state_dict()))
        self.finish(codec, float_db)
