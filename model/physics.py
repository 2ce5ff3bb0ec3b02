"""The channel model, differentiable, in the closed form that training needs.

The inner product of two paths' channels is a product of two Dirichlet kernels. So the power of a sum of
paths, and with it the NMSE between two sums, needs a paths x paths matrix and not the channels themselves.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from csifpga.channel.link import Link


class Paths(NamedTuple):
    """The arguments of `Link.synthesise`, with each gain as a last axis of real and imaginary part."""

    gain: Tensor
    direction: Tensor
    delay_taps: Tensor


def error_power(link: Link, true: Paths, estimate: Paths) -> Tensor:
    """The mean of |H - H'|^2 for each user: the NMSE, where H has mean power 1."""
    gain, direction, delay = (
        torch.cat(pair, dim=1) for pair in zip(true._replace(gain=-true.gain), estimate, strict=True)
    )
    across_array, across_band = (
        dirichlet(turns[:, :, None] - turns[:, None, :], count)
        for turns, count in zip((direction / 2, delay / link.subcarriers), link.shape, strict=True)
    )
    return ((across_array * across_band) @ gain * gain).sum(dim=(1, 2))


def dirichlet(turns: Tensor, count: int) -> Tensor:
    """The mean of exp(2 pi j n turns) over `count` centred steps n."""
    whole = turns.detach().round()
    part = turns - whole  # within half a turn, where the denominator has no zero
    return (1 - 2 * (whole * (count - 1) % 2)) * torch.sinc(count * part) / torch.sinc(part)
