"""The training rows and the loss on them."""

import math

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from csifpga.arrays import by_chunks
from csifpga.card import CLASS_PATHS, Settings
from csifpga.channel.paths import PathTable
from csifpga.files import Array
from csifpga.model.autoencoder import Autoencoder
from csifpga.model.blocks import rounding
from csifpga.model.physics import Paths, error_power

GUIDANCE_ENDS = 0.05
"""The share of training in which the loss is the error of the path parameters alone."""
GEOMETRY_FADES_BY = 0.6
GEOMETRY_WEIGHT = 1.2
MAGNITUDE_FADES_BY = 0.4
MAGNITUDE_WEIGHT = 2
DETECTOR_WEIGHT = 0.1
"""Small, so that its gradients do not set how far the others are clipped."""
MOST_KEPT_BYTES = 1 << 30
"""More input images than this are not kept, but made again for each batch."""


def _image_loss(rebuilt: Tensor, true: Tensor, progress: float) -> tuple[Tensor, Tensor]:
    """The loss and the NMSE of a baseline.

    NMSE alone rewards the right place only together with the right phase, and training then rests at the best
    linear code. The pixels' magnitudes reward the place by itself.
    """
    outside_window = 1 - true.square().sum() / len(true)
    nmse = (rebuilt - true).square().sum() / len(true) + outside_window
    if progress >= MAGNITUDE_FADES_BY:
        return nmse, nmse
    found, wanted = ((each.square().sum(dim=1) + 1e-8).sqrt() for each in (rebuilt, true))
    weight = MAGNITUDE_WEIGHT * (1 - progress / MAGNITUDE_FADES_BY)
    return nmse + weight * (found - wanted).square().sum() / len(true), nmse


class Objective:
    """Each call takes one frame of each of its users."""

    def __init__(self, settings: Settings, table: PathTable):
        self.settings = settings
        self.round_codeword = rounding(settings.codeword_format)
        self.table, users = table, np.arange(len(table))
        self.images: Array | None = None
        if 4 * len(table) * settings.subchannels * math.prod(settings.transform.shape) <= MOST_KEPT_BYTES:
            self.images = by_chunks(self._images, users)
        if settings.recovers_paths:
            labels = torch.from_numpy(by_chunks(self._labels, users))
            self.gain, self.place = torch.complex(labels[..., 0], labels[..., 1]), labels[..., 2:]
            self.classes = torch.from_numpy(settings.true_classes(table))

    def __len__(self) -> int:
        return len(self.table)

    def _images(self, rows: Array) -> Array:
        """Users x frames x rows x taps."""
        planes = self.settings.encoder_input(self.settings.link.channels(self.table[rows]))
        images = np.asarray(planes[:, 0] + 1j * planes[:, 1], np.complex64)
        return images.reshape(len(rows), -1, *images.shape[1:])

    def _labels(self, rows: Array) -> Array:
        """Users x paths x (real gain, imaginary gain, the place), for a mean power of 1."""
        link = self.settings.link
        gain, *place = link.parameters(self.table[rows])
        gain /= abs(gain[:, :1])
        places = np.dstack(place)
        gain /= np.sqrt(np.vecdot(gain, np.matvec(link.overlap(places, places), gain)).real)[:, None]
        return np.dstack([gain.real, gain.imag, places]).astype(np.float32)

    def _estimated(self, x: Tensor) -> Tensor:
        """The images of the noisy channel estimates, once their level has been normalised."""
        noise, link = self.settings.conditions.noise_power, self.settings.frame_link
        if not noise:
            return x
        spread = math.sqrt(noise / (2 * link.rows * link.subcarriers))
        return (x + spread * torch.randn_like(x)) / math.sqrt(1 + noise)

    def __call__(self, model: Autoencoder, rows: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        """The loss and the NMSE of a batch, at `progress` (0..1) through training."""
        settings, users, device = self.settings, rows.numpy(), next(model.parameters()).device
        turn = torch.exp(2j * torch.pi * torch.rand(len(rows)) * settings.recipe.random_phase)
        frame = torch.randint(settings.subchannels, rows.shape) if settings.subchannels > 1 else 0 * rows
        if self.images is None:
            images = self._images(users)[np.arange(len(users)), frame.numpy()]
        else:
            images = self.images[users, frame.numpy()]
        x = torch.view_as_real(torch.from_numpy(images) * turn[:, None, None]).permute(0, 3, 1, 2).to(device)
        seen = self._estimated(x)
        codeword = self.round_codeword(model.encoder(seen))
        if not settings.recovers_paths:
            return _image_loss(2 * model.decode(codeword)[0] - 1, x, progress)

        place, runs_off_centre = self.place[rows], frame[:, None] - (settings.subchannels - 1) / 2
        half_turns = runs_off_centre * settings.frame_link.antennas * place[..., 0]
        gain = self.gain[rows] * torch.exp(1j * torch.pi * half_turns)
        true = Paths(torch.view_as_real(gain * turn[:, None]).to(device), place.to(device))
        if not settings.pcd:
            return self._path_loss(model.decode(codeword), true, progress)
        logits, classes = model.pcd(seen), self.classes[rows].to(device)
        outputs = model.decode(codeword, classes if progress < GUIDANCE_ENDS else logits.argmax(dim=1))
        beyond = torch.arange(settings.link.paths, device=device) // CLASS_PATHS > classes[:, None]
        loss, nmse = self._path_loss(outputs, true, progress, beyond)
        return loss + DETECTOR_WEIGHT * functional.cross_entropy(logits, classes), nmse

    def _path_loss(
        self, outputs: tuple[Tensor, ...], true: Paths, progress: float, beyond: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The loss and the NMSE. Paths `beyond` their user's class are matched only among themselves."""
        (middle, half_width), ablated = self.settings.delay_scale, self.settings.ablate
        gain, direction, delay, *arrival = outputs
        place = torch.stack([direction, middle + half_width * delay, *arrival], dim=2)
        estimate = Paths(gain.reshape(len(gain), -1, 2), place)
        nmse = error_power(self.settings.frame_link, true, estimate).mean()
        guiding = progress < GUIDANCE_ENDS or ablated == "refinement"
        if ablated == "guidance" or not (guiding or progress < GEOMETRY_FADES_BY):
            return nmse, nmse

        # Users x estimates x true paths. Each true path guides one estimate, as far as it is strong.
        units = place.new_tensor([1, half_width, 1][: place.shape[2]])
        apart = ((place[:, :, None] - true.place[:, None]) / units).square().sum(dim=3)
        misplaced = apart * true.gain.norm(dim=2)[:, None]
        costs = misplaced.detach().nan_to_num()  # the trainer reports a divergence
        if beyond is not None:
            costs = costs.masked_fill(beyond[:, :, None] != beyond[:, None], math.inf)
        partners = np.array([linear_sum_assignment(each)[1] for each in costs.cpu().numpy()])
        partner = torch.tensor(partners, device=place.device)[..., None]
        geometry = misplaced.gather(2, partner).sum() / len(gain)
        if guiding:
            wanted = true.gain.take_along_dim(partner, dim=1)
            return 4 * geometry + (estimate.gain - wanted).square().sum() / len(gain), nmse
        return nmse + GEOMETRY_WEIGHT * (1 - progress / GEOMETRY_FADES_BY) * geometry, nmse
