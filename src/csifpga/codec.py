"""Channels to bytes and back, in the firmware's arithmetic."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csifpga import ends
from csifpga.card import Settings
from csifpga.files import Array
from csifpga.network.integer import Network

NETWORKS = ("encoder", "decoder")
ENDS = ("ue", "bs", "level")


@dataclass(frozen=True)
class Codec:
    """A model's integer networks, on rows that have been checked."""

    settings: Settings
    encoder: Network
    decoder: Network
    pcd: Network | None = None

    @property
    def designs(self) -> tuple[str, ...]:
        return *self.settings.networks, *ENDS[: 2 + (self.settings.subchannels > 1)]

    @cached_property
    def ue(self) -> Network:
        return ends.ue(self.settings, self.encoder, self.decoder, self.pcd)

    @cached_property
    def bs(self) -> Network:
        return ends.bs(self.settings, self.decoder)

    @cached_property
    def level(self) -> Network:
        return ends.level(self.settings)

    def ue_input(self, channels: Array) -> Array:
        planes = ends.full_scale(self.settings.link.to_rows(channels))
        if self.settings.subchannels == 1:
            return planes
        return _regrouped(self.level.run(planes)[0], self.settings.frame_link.rows)

    def pack(self, channels: Array) -> Array:
        bits = np.unpackbits(self.ue.run(self.ue_input(channels))[0].astype(np.uint8), axis=1)
        return np.packbits(bits[:, : self.settings.frame_bits].reshape(len(channels), -1), axis=1)

    def bs_input(self, data: Array) -> Array:
        bits = np.unpackbits(data, axis=1, count=self.settings.feedback_bits)
        return np.packbits(bits.reshape(-1, self.settings.frame_bits), axis=1)

    def unpack(self, data: Array) -> Array:
        """As complex64, which holds the 16-bit results exactly."""
        rows = _stream(self.bs, self.bs_input(data))
        if self.settings.subchannels > 1:
            rows = _stream(self.level, _regrouped(np.moveaxis(rows, 3, 1), self.settings.link.rows))
        return self.settings.link.from_rows(rows.astype(np.float32, order="C").view(np.complex64))

    def round_trip(self, channels: Array) -> Array:
        return self.unpack(self.pack(channels))


def _stream(network: Network, x: Array) -> Array:
    return network.trace(x)[network.graph.outputs[0].tensor]


def _regrouped(planes: Array, rows: int) -> Array:
    """The same stream of N x 2 x rows x subcarriers, cut into frames of another height."""
    return planes.swapaxes(0, 1).reshape(2, -1, rows, planes.shape[3]).swapaxes(0, 1)
