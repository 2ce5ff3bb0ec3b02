"""A feedback model's description (`model.json`), and what it says about the networks' inputs and outputs."""

from typing import get_args

import msgspec
import numpy as np

from csifpga.channel.conditions import CLEAN, Conditions
from csifpga.channel.link import Link, unit_power
from csifpga.channel.oversampled import MARGIN, PIXELS, Oversampled
from csifpga.channel.paths import PathTable
from csifpga.channel.transform import AngleDelay, Window
from csifpga.errors import InputError
from csifpga.files import Array
from csifpga.network import search
from csifpga.network.fixed import Fixed
from csifpga.network.integer import MAX_BITS
from csifpga.recipes import Ablation, Net, Recipe

MAX_CODEWORD = 4096
CODEWORD_LIMIT = 3.9
"""Codeword values start with unit variance, and their format reaches +-4."""
MIN_SEARCH_BITS = 8
CLASS_PATHS = 2
"""The path-count detector's class c stands for this many times c + 1 paths."""
MAX_DETECTED_PATHS = 32


class Settings(msgspec.Struct, frozen=True):
    """Everything that decides a training's result."""

    net: Net
    link: Link
    window: Window
    codeword: int
    bits: int
    seed: int
    recipe: Recipe
    data_identity: str
    conditions: Conditions = CLEAN
    subchannels: int = 1
    """Equal runs of antennas. Each is a frame of its own to the networks, with its share of the codeword."""
    pcd: bool = False
    """Whether a path-count detector chooses how many of the decoder's paths count."""
    ablate: Ablation | None = None

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("the codeword length", self.codeword, 1, MAX_CODEWORD),
            ("bits", self.bits, 2, MAX_BITS),
            ("the seed", self.seed, 0, 2**32 - 1),
            ("epochs", self.recipe.epochs, 1, 100_000),
            ("subchannels", self.subchannels, 1, self.link.antennas),
        ):
            if not least <= value <= most:
                raise InputError(f"{name} must be {least} to {most}, got {value}")
        if self.link.antennas % self.subchannels or self.codeword % self.subchannels:
            raise InputError(
                f"{self.subchannels} subchannels must divide both the {self.link.antennas} antennas "
                f"and the codeword's {self.codeword} values"
            )
        if self.ablate not in (None, *get_args(Ablation)):
            raise InputError(f"cannot ablate {self.ablate!r}; choose from {', '.join(get_args(Ablation))}")
        if (self.pcd or self.ablate) and (self.searches or not self.recovers_paths):
            raise InputError(f"the path-count detector and ablations are for hs-pinnnet, not {self.net}")
        if self.pcd and not CLASS_PATHS < self.link.paths <= MAX_DETECTED_PATHS:
            raise InputError(
                f"the path-count detector needs 3 to {MAX_DETECTED_PATHS} paths, got {self.link.paths}"
            )
        if self.searches and self.subchannels * self.link.user_antennas > 1:
            raise InputError(f"{self.net} takes the whole array at once, and one user antenna")
        if self.searches and self.feedback_bits < MIN_SEARCH_BITS:
            raise InputError(f"{self.net} needs at least {MIN_SEARCH_BITS} bits, got {self.feedback_bits}")
        if self.searches and max(self.transform.shape) > search.MOST_PIXELS:
            most = search.MOST_PIXELS // PIXELS - 2 * MARGIN
            raise InputError(f"{self.net} takes at most {most} antennas and {most} delay taps")

    @property
    def searches(self) -> bool:
        """Whether the model is a codebook of paths, which shares the feedback bits out itself."""
        return self.net == "hs-pinnnet-plus"

    @property
    def has_firmware(self) -> bool:
        return self.net != "transnet"

    @property
    def networks(self) -> tuple[str, ...]:
        return ("encoder", "decoder", "pcd") if self.pcd else ("encoder", "decoder")

    @property
    def frame_link(self) -> Link:
        """Of one subchannel."""
        return msgspec.structs.replace(self.link, antennas=self.link.antennas // self.subchannels)

    @property
    def frame_values(self) -> int:
        return self.codeword // self.subchannels

    @property
    def classes(self) -> int:
        return -(-self.link.paths // CLASS_PATHS) if self.pcd else 1

    @property
    def class_bits(self) -> int:
        return (self.classes - 1).bit_length()

    @property
    def frame_bits(self) -> int:
        return self.frame_values * self.bits + self.class_bits

    @property
    def transform(self) -> AngleDelay:
        if self.searches:
            return Oversampled(self.link, self.window, centred=True)
        return AngleDelay(self.frame_link, self.window, self.recipe.centred)

    @property
    def codeword_format(self) -> Fixed:
        return Fixed.spanning(CODEWORD_LIMIT, self.bits)

    @property
    def feedback_bits(self) -> int:
        return self.subchannels * self.frame_bits

    @property
    def recovers_paths(self) -> bool:
        """Whether the decoder gives path parameters. If not, it gives the image, scaled into 0..1."""
        return self.net.startswith("hs-pinnnet")

    @property
    def decoder_outputs(self) -> tuple[str, ...]:
        paths = ("gain", "direction", "delay", "arrival")[: 1 + len(self.link.axes)]
        return paths if self.recovers_paths else ("image",)

    @property
    def delay_scale(self) -> tuple[float, float]:
        """(a, b): the decoder's `delay` output y means a + b y taps, so the window spans -1..1."""
        return self.window.first_tap + self.window.taps / 2, self.window.taps / 2

    def path_scale(self, values: int) -> tuple[Array, Array]:
        """(a, b): the decoder's `values` joined outputs y mean a + b y, with delays in taps."""
        (middle, half_width), direction = self.delay_scale, (0.0, 1.0)
        if self.searches:
            beams, taps = self.transform.axes()
            middle, half_width = taps[1], 1 / (PIXELS * 2**search.PHASE_BITS * search.PATHS.step)
            direction = (2 * beams[1] / self.link.antennas, 2 * half_width / self.link.antennas)
        kinds = [(0, 1), (0, 1), direction, (middle, half_width), (0, 1)][: 2 + len(self.link.axes)]
        offset, scale = np.repeat(kinds, values // len(kinds), axis=0).T
        return offset, scale

    def true_classes(self, table: PathTable) -> Array:
        return np.asarray((table.strong_paths().clip(max=self.link.paths) - 1) // CLASS_PATHS)

    def encoder_input(self, channels: Array) -> Array:
        """An image for each frame."""
        rows = self.link.to_rows(unit_power(channels))
        return self.transform.forward(rows.reshape(-1, self.frame_link.rows, self.link.subcarriers))

    def frames(self, outputs: list[Array]) -> Array:
        """Frames x rows x subcarriers, from the decoder's outputs."""
        if not self.recovers_paths:
            return self.transform.inverse(2 * outputs[0] - 1)
        values, link = np.hstack(outputs), self.frame_link
        offset, scale = self.path_scale(values.shape[1])
        parts = np.hsplit(offset + scale * values, 2 + len(link.axes))
        return link.to_rows(link.synthesise(np.hstack(parts[:2]).view(complex), *parts[2:]))

    def rebuild(self, outputs: list[Array]) -> Array:
        """Channels of mean power 1 from the decoder's outputs."""
        return unit_power(self.link.from_rows(self.frames(outputs)))


class Card(msgspec.Struct, frozen=True):
    settings: Settings
    training_seconds: float
    float_validation_nmse_db: float | None
    """At the end of floating-point training, before any weight was rounded. A codebook has none."""
    validation_nmse_db: float
    """In fixed point, if the model has firmware."""
    version: int = 1
