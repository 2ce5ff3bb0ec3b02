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


class Objective:
    def __init__(self, settings: Settings, table: PathTable):
        self.settings = settings
        self.round_codeword = rounding(settings.codeword_format)
        link = settings.link

        def image(rows: Array) -> Array:
            planes = settings.encoder_input(link.synthesise(gain[rows], direction[rows], delay[rows]))
            return np.asarray(planes[:, 0] + 1j * planes[:, 1], np.complex64)

        gain, direction, delay = link.parameters(table)
        gain /= abs(gain[:, :1])
        self.images = torch.from_numpy(by_chunks(image, np.arange(len(table))))

        by_delay = np.argsort(np.where(gain != 0, delay, np.inf), axis=1)
        paths = Paths(
            *(torch.from_numpy(np.take_along_axis(a, by_delay, 1)) for a in (gain, direction, delay))
        )
        paths = paths._replace(gain=torch.view_as_real(paths.gain))
        level = error_power(link, paths, paths._replace(gain=0 * paths.gain)).sqrt()
        self.gain = torch.view_as_complex((paths.gain / level[:, None, None]).float())
        self.direction, self.delay_taps = paths.direction.float(), paths.delay_taps.float()

    def __len__(self) -> int:
        return len(self.images)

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
        x = torch.view_as_real(self.images[rows] * turn[:, None, None]).permute(0, 3, 1, 2)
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
