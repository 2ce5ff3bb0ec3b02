"""The channel model, differentiable, in the closed form that training needs.

The inner product of two paths' channels is a product of Dirichlet kernels. So the power of a sum of
paths, and with it the NMSE between two sums, needs a paths x paths matrix and not the channels themselves.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from csifpga.channel.link import Link


class Paths(NamedTuple):
    """The arguments of `Link.synthesise`."""

    gain: Tensor
    """Users x paths x (real, imaginary)."""
    place: Tensor
    """Users x paths x (direction, delay in taps, any arrival)."""


def error_power(link: Link, true: Paths, estimate: Paths) -> Tensor:
    """The mean of |H - H'|^2 for each user: the NMSE, where H has mean power 1."""
    gain, place = (
        torch.cat([-true.gain, estimate.gain], dim=1),
        torch.cat([true.place, estimate.place], dim=1),
    )
    turns = (each / period for each, (period, _) in zip(place.unbind(2), link.axes, strict=True))
    first, *others = (
        dirichlet(each[:, :, None] - each[:, None, :], count)
        for each, (_, count) in zip(turns, link.axes, strict=True)
    )
    return (math.prod(others, start=first) @ gain * gain).sum(dim=(1, 2))


def dirichlet(turns: Tensor, count: int) -> Tensor:
    """The mean of exp(2 pi j n turns) over `count` centred steps n."""
    whole = turns.detach().round()
    part = turns - whole  # within half a turn, where the denominator has no zero
    return (1 - 2 * (whole * (count - 1) % 2)) * torch.sinc(count * part) / torch.sinc(part)
