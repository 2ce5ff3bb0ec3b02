"""A feedback model's description (`model.json`), and what it says about the networks' inputs and outputs."""

from typing import Literal

import msgspec
import numpy as np

from csifpga.channel.conditions import CLEAN, Conditions
from csifpga.channel.link import Link, unit_power
from csifpga.channel.oversampled import MARGIN, PIXELS, Oversampled
from csifpga.channel.transform import AngleDelay, Window
from csifpga.errors import InputError
from csifpga.files import Array
from csifpga.network import search
from csifpga.network.fixed import Fixed
from csifpga.network.integer import MAX_BITS

Net = Literal["hs-pinnnet", "csinet", "crnet", "hs-pinnnet-plus"]
MAX_CODEWORD = 4096
CODEWORD_LIMIT = 3.9
"""Codeword values start with unit variance, and their format reaches +-4."""
MIN_SEARCH_BITS = 8


class Recipe(msgspec.Struct, frozen=True):
    """How a network is trained. A codebook heeds `epochs`, `learning_rate` and `batch`: an epoch's users."""

    epochs: int
    optimiser: Literal["muon", "adam"]
    learning_rate: float
    warm_up: float
    """The share of training in which the learning rate rises; it then falls in a straight line to zero."""
    initial_gain: float
    """Scales the starting weights of the layers that write the decoder's result."""
    centred: bool
    """Refer phase to the middle of the array and band."""
    random_phase: bool
    """Turn each training channel by a random common phase."""
    freeze_norms_at: float
    """The share of training after which batch norms use their running statistics."""
    batch: int = 100


RECIPES: dict[Net, Recipe] = {
    "hs-pinnnet": Recipe(
        150, "muon", 6e-3, 0.03, 0.05, centred=True, random_phase=True, freeze_norms_at=0.03
    ),
    "csinet": Recipe(100, "adam", 3e-2, 0.2, 0.1, centred=False, random_phase=True, freeze_norms_at=0.5),
    "crnet": Recipe(61, "adam", 3e-2, 0.2, 0.1, centred=False, random_phase=True, freeze_norms_at=0.9),
    "hs-pinnnet-plus": Recipe(
        24, "adam", 0.02, 0, 1, centred=True, random_phase=True, freeze_norms_at=0, batch=32_000
    ),
}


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

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("the codeword length", self.codeword, 1, MAX_CODEWORD),
            ("bits", self.bits, 2, MAX_BITS),
            ("the seed", self.seed, 0, 2**32 - 1),
            ("epochs", self.recipe.epochs, 1, 100_000),
        ):
            if not least <= value <= most:
                raise InputError(f"{name} must be {least} to {most}, got {value}")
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
    def transform(self) -> AngleDelay:
        if self.searches:
            return Oversampled(self.link, self.window, centred=True)
        return AngleDelay(self.link, self.window, self.recipe.centred)

    @property
    def codeword_format(self) -> Fixed:
        return Fixed.spanning(CODEWORD_LIMIT, self.bits)

    @property
    def feedback_bits(self) -> int:
        return self.codeword * self.bits

    @property
    def recovers_paths(self) -> bool:
        """Whether the decoder gives path parameters. If not, it gives the image, scaled into 0..1."""
        return self.net in ("hs-pinnnet", "hs-pinnnet-plus")

    @property
    def decoder_outputs(self) -> tuple[str, ...]:
        return ("gain", "direction", "delay") if self.recovers_paths else ("image",)

    @property
    def delay_scale(self) -> tuple[float, float]:
        """(a, b): the decoder's `delay` output y means a + b y taps, so the window spans -1..1."""
        return self.window.first_tap + self.window.taps / 2, self.window.taps / 2

    def path_scale(self, paths: int) -> tuple[Array, Array]:
        """(a, b): the decoder's joined outputs y mean a + b y, as gains, directions and delays in taps."""
        (middle, half_width), direction = self.delay_scale, (0.0, 1.0)
        if self.searches:
            beams, taps = self.transform.axes()
            middle, half_width = taps[1], 1 / (PIXELS * 2**search.PHASE_BITS * search.PATHS.step)
            direction = (2 * beams[1] / self.link.antennas, 2 * half_width / self.link.antennas)
        offset, scale = np.repeat([(0, 1), (0, 1), direction, (middle, half_width)], paths, axis=0).T
        return offset, scale

    def encoder_input(self, channels: Array) -> Array:
        return self.transform.forward(unit_power(channels))

    def rebuild(self, outputs: list[Array]) -> Array:
        """Channels of mean power 1 from the decoder's outputs."""
        if not self.recovers_paths:
            return unit_power(self.transform.inverse(2 * outputs[0] - 1))
        values = np.hstack(outputs)
        paths = values.shape[1] // 4
        offset, scale = self.path_scale(paths)
        gain, direction, delay = np.split(offset + scale * values, [2 * paths, 3 * paths], axis=1)
        return unit_power(self.link.synthesise(gain[:, ::2] + 1j * gain[:, 1::2], direction, delay))


class Card(msgspec.Struct, frozen=True):
    settings: Settings
    training_seconds: float
    float_validation_nmse_db: float | None
    """At the end of floating-point training, before any weight was rounded. A codebook has none."""
    validation_nmse_db: float
    version: int = 1
