"""All that is known of one model: its designs' figures, its accuracy, and how its engines agree."""

from collections.abc import Collection

import msgspec

from csifpga.codec import ENDS
from csifpga.latency.report import DesignReport


class Check(msgspec.Struct, frozen=True):
    engine: str
    failed_layer: str | None
    """The first layer that differs, if any does."""
    finding: str


class Verification(msgspec.Struct, frozen=True):
    design: str
    samples: int
    saturating: int
    checks: tuple[Check, ...]
    version: int = 1

    @property
    def failures(self) -> list[str]:
        return [
            f"{self.design}: layer {check.failed_layer} differs in {check.engine}: {check.finding}"
            for check in self.checks
            if check.failed_layer
        ]


class Accuracy(msgspec.Struct, frozen=True):
    """In fixed point, on the model's test rows."""

    nmse_db: float
    sgcs: float
    feedback_bits: int


class Fidelity(msgspec.Struct, frozen=True):
    """What fixed point does to a user's network, on `rows` of its inputs."""

    rows: int
    error_db: float
    """Against onnxruntime: the worst output's error power, relative to its variance."""
    target_db: float | None
    saturated: dict[str, float]
    """The share of the input's values, and of each layer's."""
    version: int = 1

    @property
    def failures(self) -> list[str]:
        if self.target_db is None or self.error_db <= self.target_db:
            return []
        most = max(self.saturated, key=self.saturated.__getitem__)
        cause = f"{most} saturates on {self.saturated[most]:.2%} of its values"
        cause = cause if self.saturated[most] else "nothing saturates, so some layer has too few bits"
        return [f"the error is {self.error_db:.1f} dB, and the target {self.target_db:g} dB; {cause}"]


class Summary(msgspec.Struct, frozen=True):
    model: str
    designs: tuple[DesignReport, ...]
    """A design comes twice if Vitis has run: as our Verilog core, then as HLS firmware."""
    accuracy: Accuracy | None = None
    verifications: tuple[Verification, ...] = ()
    failures: tuple[str, ...] = ()
    """Why the build is not fit for use: engines that differ, a part that is too small, or missed timing."""
    fidelity: Fidelity | None = None
    version: int = 1

    @property
    def distinct(self) -> list[DesignReport]:
        """Each design once."""
        return list({design.name: design for design in reversed(self.designs)}.values())[::-1]

    @property
    def stages(self) -> list[DesignReport]:
        """The designs that run one after another. Any that hold them, or run beside them, count alone."""
        return [design for design in self.distinct if design.name not in (*ENDS, "pcd")] or self.distinct

    def only(self, names: Collection[str]) -> "Summary":
        designs = tuple(design for design in self.designs if design.name in names)
        verifications = tuple(each for each in self.verifications if each.design in names)
        return msgspec.structs.replace(self, designs=designs, verifications=verifications)
