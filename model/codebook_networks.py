"""From a learned codebook to the integer networks that search it and read it."""

import numpy as np
import torch
from torch import Tensor

from csifpga.card import Settings
from csifpga.channel.oversampled import PIXELS, Oversampled
from csifpga.files import Array
from csifpga.model.codebook import GROUPS, Entries, Site, limited
from csifpga.model.grades import share_bits
from csifpga.network.chain import Chain
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT, channels_last
from csifpga.network.integer import Network
from csifpga.network.layers import Expand, Match, Peak, Shortlist
from csifpga.network.search import BASIS, PATHS, PHASE_BITS, UNIT

STEPS = PIXELS * 2**PHASE_BITS
"""Of a place, to a beam or a tap."""
PRIOR_USERS = 0.5
"""How many users' worth of the site's mean covariance an entry's own starts from."""


def _index(count: int) -> Fixed:
    return Fixed.holding(count - 1, 0)


def _coordinates(site: Site, entries: Entries, bases: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The entries of users drawn afresh, and their coordinates as the noisy channel estimate gives them."""
    users, noise = site.draw(count), site.conditions.noise_power
    entry, shift, _ = site.assign(entries, users)
    clean = bases[entry] @ site.correlations(entries.places[entry] + entries.shifts[shift, None], users)
    spread = (noise / (2 * site.link.antennas * site.link.subcarriers)) ** 0.5
    return entry, (clean + spread * torch.randn(clean.shape)) / (1 + noise) ** 0.5


def _principal_bases(site: Site, entries: Entries, users: int) -> Tensor:
    """Each entry's basis, turned so that its users' power falls from the first coordinate to the last."""
    bases = site.orthonormal(entries.places.double()).float()
    entry, found = _coordinates(site, entries, bases, users)
    products = found @ found.mT
    covariance = (PRIOR_USERS * products.mean(dim=0)).expand(bases.shape).index_add(0, entry, products)
    return limited(torch.linalg.eigh(covariance).eigenvectors.flip(2).mT @ bases)


def codebook_networks(
    settings: Settings, site: Site, entries: Entries, users: int
) -> tuple[Network, Network]:
    """The encoder and the decoder. `users` are drawn to turn the bases, and half as many for the grades."""
    transform = settings.transform
    assert isinstance(transform, Oversampled)
    beams, taps = transform.axes()
    origin = np.array([beams[1], taps[1]])
    entries = entries._replace(
        places=(entries.places * STEPS).round() / STEPS, shifts=(entries.shifts * STEPS).round() / STEPS
    )
    bases = _principal_bases(site, entries, users)
    index_widths = tuple(len(each).bit_length() - 1 for each in (entries.places, entries.shifts))
    coordinates = _coordinates(site, entries, bases, users // 2)[1].numpy()
    quantisers = share_bits(coordinates, settings.feedback_bits - sum(index_widths))
    widths = (*index_widths, *(len(each.levels).bit_length() - 1 for each in quantisers))

    def steps(places: Array) -> Array:
        return np.asarray(np.rint(places * STEPS), np.int64)

    tables = {"places": steps(entries.places.numpy() - origin), "bases": BASIS.codes(bases.numpy())}
    shifts, lists = steps(entries.shifts.numpy()), site.shortlists(entries).numpy()
    pixels = torch.cartesian_prod(*(torch.tensor(axis, dtype=torch.float32) for axis in (beams, taps)))
    labels = site.nearest(pixels, entries.centres).reshape(len(beams), -1).numpy()
    candidates, codeword = lists.shape[1], _index(2 ** max(widths))
    groups, entry = min(GROUPS, candidates), _index(len(bases))
    searching = tables | {"interpolation": UNIT.codes(transform.interpolation(2**PHASE_BITS))}
    grades = np.fft.ifftshift([each.grades for each in quantisers], axes=1)

    encoder = Chain(channels_last(transform.shape), UNIT)
    encoder.add(Peak, "peak", (1,), _index(len(lists)), labels=labels)
    encoder.add(Shortlist, "shortlist", (candidates,), entry, lists=lists)
    for name, shape, result, fields in (
        ("finalists", (groups,), entry, {"candidates": candidates, "shifts": 0 * shifts[:1], "grades": None}),
        ("codeword", (len(widths),), codeword, {"candidates": groups, "shifts": shifts, "grades": grades}),
    ):
        encoder.add(Match, name, shape, result, INPUT, encoder.last, **searching, **fields)
    levels = UNIT.codes(np.array([np.resize(each.levels, 2 ** max(widths[2:])) for each in quantisers]))
    decoder = Chain((len(widths),), codeword)
    decoder.add(
        Expand, "paths", (2 * len(levels),), PATHS, **tables, shifts=shifts, levels=levels, widths=widths
    )
    return encoder.network("codeword"), decoder.network("paths")
