"""What a build is for: the part, the clock, the multiplier budget and the kernels."""

import csv
import math
import re
from pathlib import Path

import msgspec

from csifpga.errors import InputError

KERNELS = ("tuned", "stock")
MAX_MULTIPLIERS = 16384


class Capacity(msgspec.Struct, frozen=True):
    device: str
    luts: int
    flip_flops: int
    dsps: int
    bram_18k: int


class Parallelism(msgspec.Struct, frozen=True):
    """What the planner may not choose for a conv, dense or transform layer."""

    layer: str
    multipliers: int | None = None
    """The layer gets its fastest kernel with at most this many."""
    inputs: int | None = None
    outputs: int | None = None
    """With `inputs`: taken in a cycle, for each pixel and group."""


class Target(msgspec.Struct, frozen=True):
    part: str = "xczu9eg-ffvb1156-2-e"
    clock_mhz: float = 220.0
    multipliers: int = 360
    """For each design."""
    kernels: str = "tuned"
    latency_us: float | None = None
    """If given, each design gets the smallest budget that meets it, in place of `multipliers`."""
    pinned: tuple[Parallelism, ...] = ()
    sharing: bool = True
    """Whether dense layers may take turns on the same multipliers."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[xX][A-Za-z0-9_-]{4,63}", self.part):
            raise InputError(f"{self.part!r} is not an AMD part name, such as xczu9eg-ffvb1156-2-e")
        if not 1 <= self.clock_mhz <= 1000:
            raise InputError(f"the clock must be 1 to 1000 MHz, got {self.clock_mhz:g}")
        if not 1 <= self.multipliers <= MAX_MULTIPLIERS:
            raise InputError(f"the budget must be 1 to {MAX_MULTIPLIERS} multipliers, got {self.multipliers}")
        if self.latency_us is not None and not 0 < self.latency_us < 1e9:
            raise InputError(f"the latency must be a time above zero, got {self.latency_us:g} us")
        if self.pinned and self.kernels == "stock":
            raise InputError("a layer's parallelism can be set only for the tuned kernels")
        if self.kernels not in KERNELS:
            raise InputError(f"kernels must be {' or '.join(KERNELS)}, got {self.kernels!r}")

    @property
    def period_ns(self) -> float:
        """In whole picoseconds, as the tools take it, and never longer than the clock's."""
        return math.floor(1e6 / self.clock_mhz) / 1000

    def capacity(self) -> Capacity | None:
        """The part's resources, if `parts.csv` lists its device."""
        with Path(__file__).with_name("parts.csv").open() as file:
            devices = msgspec.convert(list(csv.DictReader(file)), list[Capacity], strict=False)
        return next((each for each in devices if self.part.lower().startswith(each.device)), None)
