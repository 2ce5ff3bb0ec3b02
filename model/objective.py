"""The training rows and the loss on them."""

import math

import numpy as np
import torch
from torch import Tensor

from csifpga.arrays import by_chunks
from csifpga.card import Settings
from csifpga.channel.paths import PathTable
from csifpga.files import Array
from csifpga.model.autoencoder import Autoencoder
from csifpga.model.blocks import rounding
from csifpga.model.physics import Paths, error_power

GUIDANCE_ENDS = 0.05
"""The share of training in which the loss is the error of the path parameters alone."""
GEOMETRY_FADES_BY = 0.6
GEOMETRY_WEIGHT = 1.2
MOST_KEPT_BYTES = 1 << 30
"""More input images than this are not kept, but made again for each batch."""


class Objective:
    def __init__(self, settings: Settings, table: PathTable):
        self.settings = settings
        self.round_codeword = rounding(settings.codeword_format)
        self.table = table
        self.images: Array | None = None
        if 4 * len(table) * math.prod(settings.transform.shape) <= MOST_KEPT_BYTES:
            self.images = by_chunks(self._images, np.arange(len(table)))
        if settings.recovers_paths:
            labels = torch.from_numpy(by_chunks(self._labels, np.arange(len(table))))
            self.gain = torch.complex(labels[..., 0], labels[..., 1])
            self.direction, self.delay_taps = labels[..., 2], labels[..., 3]

    def __len__(self) -> int:
        return len(self.table)

    def _images(self, rows: Array) -> Array:
        if self.images is not None:
            return np.asarray(self.images[rows])
        planes = self.settings.encoder_input(self.settings.link.channels(self.table[rows]))
        return np.asarray(planes[:, 0] + 1j * planes[:, 1], np.complex64)

    def _labels(self, rows: Array) -> Array:
        """Users x paths, by delay, x (real gain, imaginary gain, direction, delay), for a mean power of 1."""
        link = self.settings.link
        gain, direction, delay = link.parameters(self.table[rows])
        gain /= abs(gain[:, :1])
        places = np.dstack([direction, delay])
        gain /= np.sqrt(np.vecdot(gain, np.matvec(link.overlap(places, places), gain)).real)[:, None]
        by_delay = np.argsort(np.where(gain != 0, delay, np.inf), axis=1)[..., None]
        return np.take_along_axis(np.dstack([gain.real, gain.imag, places]), by_delay, 1).astype(np.float32)

    def _estimated(self, x: Tensor) -> Tensor:
        """The images of the noisy channel estimates, once their level has been normalised."""
        noise, link = self.settings.conditions.noise_power, self.settings.link
        if not noise:
            return x
        spread = math.sqrt(noise / (2 * link.antennas * link.subcarriers))
        return (x + spread * torch.randn_like(x)) / math.sqrt(1 + noise)

    def __call__(self, model: Autoencoder, rows: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        """The loss and the NMSE of a batch, at `progress` (0..1) through training."""
        turn = torch.exp(2j * torch.pi * torch.rand(len(rows)) * self.settings.recipe.random_phase)
        x = torch.view_as_real(torch.from_numpy(self._images(rows.numpy())) * turn[:, None, None]).permute(
            0, 3, 1, 2
        )
        outputs = model.decode(self.round_codeword(model.encoder(self._estimated(x))))
        if not self.settings.recovers_paths:
            outside_window = 1 - x.square().sum() / len(rows)
            nmse = (2 * outputs[0] - 1 - x).square().sum() / len(rows) + outside_window
            return nmse, nmse

        middle, half_width = self.settings.delay_scale
        gain = self.gain[rows] * turn[:, None]
        true = Paths(torch.view_as_real(gain), self.direction[rows], self.delay_taps[rows])
        estimate = Paths(outputs[0].reshape(len(rows), -1, 2), outputs[1], middle + half_width * outputs[2])
        nmse = error_power(self.settings.link, true, estimate).mean()
        misplaced = (estimate.direction - true.direction) ** 2 + (
            (estimate.delay_taps - true.delay_taps) / half_width
        ) ** 2
        geometry = (misplaced * (gain != 0)).sum() / len(rows)
        if progress < GUIDANCE_ENDS:
            return 4 * geometry + (estimate.gain - true.gain).square().sum() / len(rows), nmse
        return nmse + GEOMETRY_WEIGHT * max(0, 1 - progress / GEOMETRY_FADES_BY) * geometry, nmse
