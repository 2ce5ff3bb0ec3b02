"""Learning a codebook of paths by Lloyd's method: give each user its best entry, then move the entries.

An entry is a few places, each a (beam, tap). A user's channel is sent as an entry, a small shift of all its
places, and the channel's coordinates in the space that those paths span. All of it is in closed form, from
the overlaps of paths, so no channel is ever synthesised.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from csifpga.card import Settings
from csifpga.channel.oversampled import PIXELS
from csifpga.channel.paths import PathTable
from csifpga.model.physics import dirichlet
from csifpga.network.search import BASIS

CANDIDATES = 256
GROUPS = 8
"""A shortlist's candidates fall into this many groups, and the best of each is tried with every shift."""
ENTRIES_A_LIST = 16
REACH = 0.25
"""A path this squared distance outside a region is as unlikely a peak there as one 4.3 dB weaker inside."""
MOST_SHIFT = 0.5
JITTER = 0.07
"""In beams and taps: how far a drawn user's paths move together, and again each cluster of them."""
GAIN_JITTER = 0.15
RIDGE = 2e-5
MOST_BASIS = 0.99 * BASIS.limit
STEPS = 4
"""Of Adam, on one assignment."""
RESEEDED = 1 / 12
RESEEDING_ENDS = 0.6
CHUNK_USERS = 32


class Shape(NamedTuple):
    paths: int
    entry_bits: int
    shift_bits: int


class Users(NamedTuple):
    gains: Tensor
    """Users x paths x (real, imaginary), for a channel of mean power 1."""
    places: Tensor

    def rows(self, index: Tensor | slice) -> "Users":
        return Users(self.gains[index], self.places[index])


class Entries(NamedTuple):
    places: Tensor
    power: Tensor
    """Of each path, in the user that the entry began as."""
    use: Tensor
    shifts: Tensor
    centres: Tensor
    """A user gets the shortlist of the centre that is nearest to its strongest place."""


class Site:
    """The training users, and the geometry that they share."""

    def __init__(self, settings: Settings, table: PathTable):
        self.link, self.conditions = settings.link, settings.conditions
        self.sizes = torch.tensor(self.link.shape, dtype=torch.float32)
        reach = [(axis[1], axis[-2] - 0.1 / PIXELS) for axis in settings.transform.axes()]
        self.least, self.most = (
            torch.tensor(reach, dtype=torch.float32).T + torch.tensor([[1], [-1]]) * MOST_SHIFT
        )
        gain, direction, delay = map(torch.from_numpy, self.link.parameters(table))
        places = torch.stack([direction * self.link.antennas / 2, delay], dim=2).float()
        self.gains = (gain / gain[:, :1].abs()).to(torch.complex64)
        self.places = torch.where(gain[..., None] != 0, places, places[:, :1])

    def overlap(self, a: Tensor, b: Tensor) -> Tensor:
        turns = (a[..., :, None, :] - b[..., None, :, :]) / self.sizes
        return dirichlet(turns[..., 0], self.link.antennas) * dirichlet(turns[..., 1], self.link.subcarriers)

    def _quick_overlap(self, a: Tensor, b: Tensor) -> Tensor:
        """Five times faster, but with no gradient, and imprecise for paths a whole period apart."""
        product = torch.ones(())
        for axis, size in enumerate(self.link.shape):
            angle = (math.pi * a[:, :, None, axis] - math.pi * b[:, None, :, axis]).abs_().clamp_(min=1e-6)
            product = angle.sin().div_(angle.div_(size).sin_()).mul_(product / size)
        return product.clamp_(-1, 1)

    def apart(self, a: Tensor, b: Tensor) -> Tensor:
        """Squared distances, round the ends of both axes."""
        total = torch.zeros(())
        for axis, size in enumerate(self.link.shape):
            gap = a[..., None, axis] - b[..., axis]
            total = gap.sub_((gap / size).round_(), alpha=size).square_().add_(total)
        return total

    def draw(self, count: int) -> Users:
        """Users that might stand near the training ones: the paths move a little, and take any phases."""
        rows = torch.randint(len(self.gains), (count,))
        gains, places = self.gains[rows], self.places[rows]
        gains = gains * torch.exp(
            GAIN_JITTER * torch.randn(gains.shape) + 2j * math.pi * torch.rand(gains.shape)
        )
        near = torch.exp(-(places[:, :, None] - places[:, None]).square().sum(dim=3))
        moves = torch.randn(count, 1, 2) + near / near.norm(dim=2, keepdim=True) @ torch.randn(places.shape)
        places = places + JITTER * moves
        offset_taps = self.conditions.timing_offset_ns * 1e-9 * self.link.bandwidth_hz
        places[..., 1] += offset_taps * (2 * torch.rand(count, 1) - 1)
        places -= self.sizes * ((places - (self.least + self.most) / 2) / self.sizes).round()
        parts = torch.view_as_real(gains)
        power = (self.overlap(places, places) @ parts * parts).sum(dim=(1, 2), keepdim=True)
        return Users(parts / power.clamp(min=1e-6).sqrt(), places)

    def orthonormal(self, places: Tensor) -> Tensor:
        """Rows that combine the paths at `places` into orthonormal channels."""
        identity = torch.eye(places.shape[-2], dtype=places.dtype)
        factor = torch.linalg.cholesky_ex(self.overlap(places, places) + RIDGE * identity).L
        return torch.as_tensor(torch.linalg.solve_triangular(factor, identity, upper=False)).nan_to_num(
            0, 0, 0
        )

    def correlations(self, places: Tensor, users: Users) -> Tensor:
        return self.overlap(places, users.places) @ users.gains

    def strongest(self, users: Users) -> Tensor:
        """The pixel of each user's strongest path."""
        path = self.correlations(users.places, users).square().sum(dim=2).argmax(dim=1)
        return (users.places[torch.arange(len(path)), path] * PIXELS).round() / PIXELS

    def nearest(self, places: Tensor, centres: Tensor) -> Tensor:
        return torch.cat([self.apart(part, centres).argmin(dim=1) for part in torch.split(places, 256)])

    def seeds(self, users: Users, paths: int) -> tuple[Tensor, Tensor]:
        """Each user's places and their power, as an entry. Paths beyond a user's own start beside those."""
        own = users.places.shape[1]
        source = torch.arange(paths) % own
        spread = torch.where(torch.arange(paths) < own, 0.03, 0.5)[:, None]
        places = users.places[:, source] + spread * torch.randn(len(users.places), paths, 2)
        return places.clamp(self.least, self.most), users.gains.square().sum(dim=2)[:, source]

    def start(self, shape: Shape) -> Entries:
        count = 2**shape.entry_bits
        peaks = self.strongest(self.draw(2 * count))
        pixels, visits = torch.unique(peaks, dim=0, return_counts=True)
        drawn = pixels[torch.multinomial(visits.float(), len(pixels))]
        centres = torch.cat([drawn, peaks])[: count // ENTRIES_A_LIST if count > CANDIDATES else 1]
        for _ in range(4):
            centres = centres.scatter_reduce(
                0, self.nearest(peaks, centres)[:, None].expand(-1, 2), peaks, "mean"
            )
        shifts = (0.1 * torch.randn(2**shape.shift_bits, 2)).clamp(-MOST_SHIFT, MOST_SHIFT)
        return Entries(*self.seeds(self.draw(count), shape.paths), torch.zeros(count), shifts, centres)

    def shortlists(self, entries: Entries) -> Tensor:
        """For each centre, the entries with a strong path in or near its region.

        Every group of a list gets some of the likeliest.
        """

        def unlikeliness(places: Tensor, power: Tensor) -> Tensor:
            distance = self.apart(places, entries.centres).sqrt_()
            outside = distance.sub_(distance.amin(dim=2, keepdim=True))
            weakness = -(power / power.amax(dim=1, keepdim=True)).clamp(min=1e-3).log()
            return outside.square_().div_(REACH).add_(weakness[..., None]).amin(dim=1)

        distance = torch.cat(list(map(unlikeliness, *(torch.split(each, 64) for each in entries[:2]))))
        ranked = distance.T.topk(min(CANDIDATES, len(distance)), largest=False).indices
        return ranked.reshape(len(ranked), -1, min(GROUPS, ranked.shape[1])).mT.flatten(1)

    def assign(self, entries: Entries, users: Users) -> tuple[Tensor, Tensor, Tensor]:
        """Each user's entry and shift, as the firmware would find them, and the power that they miss."""
        lists, bases = self.shortlists(entries), limited(self.orthonormal(entries.places))
        labels = self.nearest(self.strongest(users), entries.centres)
        groups, shifts = min(GROUPS, lists.shape[1]), len(entries.shifts)

        def energy(some: Users, places: Tensor, candidates: Tensor) -> Tensor:
            found = some.gains.mT @ self._quick_overlap(some.places, places.reshape(len(places), -1, 2))
            found = found.view(len(places), 2, candidates.shape[1], -1, bases.shape[1])
            coordinates = torch.einsum("ncgsp,ngqp->ngscq", found, bases[candidates])
            return coordinates.square().sum(dim=(3, 4)).flatten(1)

        results = []
        for start in range(0, len(labels), CHUNK_USERS):
            rows = slice(start, start + CHUNK_USERS)
            some, listed = users.rows(rows), lists[labels[rows]]
            grouped = (len(listed), groups, -1)
            best = energy(some, entries.places[listed], listed).view(grouped).argmax(dim=2, keepdim=True)
            finalists = listed.view(grouped).gather(2, best)[..., 0]
            shifted = entries.places[finalists][:, :, None] + entries.shifts[:, None]
            held, winner = energy(some, shifted, finalists).max(dim=1)
            results.append((finalists.gather(1, winner[:, None] // shifts)[:, 0], winner % shifts, 1 - held))
        entry, shift, missed = map(torch.cat, zip(*results, strict=True))
        return entry, shift, missed

    def improve(self, entries: Entries, users: Users, rate: float, progress: float) -> tuple[Entries, float]:
        """One round, at `progress` (0..1) through them. Also gives the mean power missed before it."""
        entry, shift, missed = self.assign(entries, users)
        places, shifts = (each.clone().requires_grad_() for each in (entries.places, entries.shifts))
        optimiser = torch.optim.Adam([places, shifts], rate * (1 - progress), betas=(0.7, 0.95), eps=1e-3)
        for _ in range(STEPS):
            optimiser.zero_grad()
            found = self.correlations(
                places.index_select(0, entry) + shifts.index_select(0, shift)[:, None], users
            )
            held = (limited(self.orthonormal(places)).index_select(0, entry) @ found).square().sum()
            torch.autograd.backward(-held)
            assert places.grad is not None
            places.grad.nan_to_num_(0, 0, 0)
            optimiser.step()
        places, power = places.detach().clamp(self.least, self.most), entries.power.clone()
        use = 0.7 * entries.use + torch.bincount(entry, minlength=len(places))
        if 0 < progress < RESEEDING_ENDS and (count := int(RESEEDED * min(len(places), len(missed)))):
            idle, neediest = (
                use.argsort(stable=True)[:count],
                torch.multinomial(missed.clamp(min=1e-6) ** 2, count),
            )
            places[idle], power[idle] = self.seeds(users.rows(neediest), places.shape[1])
            use[idle] = use.mean()
        shifts = shifts.detach().clamp(-MOST_SHIFT, MOST_SHIFT)
        return Entries(places, power, use, shifts, entries.centres), float(missed.mean())


def limited(bases: Tensor) -> Tensor:
    """Rows too large for the firmware's format shrink. They tell apart paths that all but coincide."""
    return bases / (bases.abs().amax(dim=-1, keepdim=True) / MOST_BASIS).clamp(min=1)
