"""Path tables: each user's propagation paths, as a ray tracer gives them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csifpga.arrays import refuse_rows
from csifpga.errors import InputError
from csifpga.files import Array, digest, read_arrays, write_arrays

REFERENCE_SITE = Path(__file__).parent / "sites" / "street_canyon_3p5.npz"
MAX_DELAY_S = 1e-2
"""3,000 km of flight: a larger delay is in some other unit."""
_SAVED = ("gain", "direction", "delay_s")


@dataclass(frozen=True)
class PathTable:
    """Arrays of users x paths, strongest path first. A missing path is zero in all three."""

    gain: Array
    direction: Array
    """Cosine of the departure angle from the array's axis, -1..1."""
    delay_s: Array
    x_m: Array | None = None
    """Each user's position along x, if the file gives it."""

    def __len__(self) -> int:
        return len(self.gain)

    def __getitem__(self, rows: slice | Array) -> "PathTable":
        x_m = None if self.x_m is None else self.x_m[rows]
        return PathTable(self.gain[rows], self.direction[rows], self.delay_s[rows], x_m)

    def identity(self) -> str:
        """A hash that does not depend on the file's name or compression."""
        return digest(self.gain, self.delay_s)

    def within(self, area: tuple[float, float]) -> Array:
        """Which users have from <= x < to."""
        if self.x_m is None or not np.isfinite(self.x_m).all():
            raise InputError("a held-out area needs a finite `position`, users x 3, in the path table")
        inside = (self.x_m >= area[0]) & (self.x_m < area[1])
        if not inside.any():
            raise InputError(
                f"no user has {area[0]:g} <= x < {area[1]:g} m; "
                f"x runs from {self.x_m.min():g} to {self.x_m.max():g}"
            )
        return inside

    def split(
        self, held_out: tuple[float, float] | None = None
    ) -> tuple["PathTable", "PathTable", "PathTable"]:
        """Training, validation and test rows: 8:1:1 in the table's order, or 9:1 and the area `held_out`."""
        rest = self[~self.within(held_out)] if held_out else self
        tenth = len(rest) // 10
        if not tenth:
            users = f"{len(rest)} users{' outside the held-out area' if held_out else ''}"
            raise InputError(f"the path table has {users}; a split needs at least 10")
        if held_out:
            return rest[:-tenth], rest[-tenth:], self[self.within(held_out)]
        return self[: -2 * tenth], self[-2 * tenth : -tenth], self[-tenth:]

    def save(self, path: Path, paths: int) -> None:
        """Keep each user's strongest `paths`, for `load`."""
        write_arrays(path, {key: getattr(self, key)[:, :paths] for key in _SAVED})

    @classmethod
    def load(cls, path: Path) -> "PathTable":
        return cls(**read_arrays(path, *_SAVED))


def read_path_table(path: Path = REFERENCE_SITE) -> PathTable:
    """Read and check a path table; docs/formats.md describes the file."""
    arrays = read_arrays(path, "gain", "delay", "aod_zenith", "aod_azimuth", optional=["position"])
    shape, position = arrays["gain"].shape, arrays.pop("position", np.zeros(0))
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"{path}: gain has shape {shape}; wanted users x paths")
    for key, array in arrays.items():
        if array.shape != shape:
            raise InputError(f"{path}: {key} has shape {array.shape}, but gain has {shape}")
        if array.dtype.kind not in ("c" if key == "gain" else "iuf"):
            raise InputError(f"{path}: {key} is {array.dtype}; gain must be complex and the others real")

    gain = arrays.pop("gain").astype(complex)
    refuse_rows(~np.isfinite(gain).all(axis=1), path, "has a NaN or infinite gain; a missing path has gain 0")
    refuse_rows(~gain.any(axis=1), path, "has no path, so its channel is all zero")
    present = {key: np.where(gain != 0, array.astype(float), 0) for key, array in arrays.items()}
    for key, array in present.items():
        refuse_rows(~np.isfinite(array).all(axis=1), path, f"has NaN or infinity in {key}")
        limit, unit = (MAX_DELAY_S, "seconds") if key == "delay" else (2 * np.pi + 1e-6, "radians")
        refuse_rows(
            (abs(array) > limit).any(axis=1), path, f"has {key} beyond {limit:.3g}; it must be in {unit}"
        )

    direction = np.sin(present["aod_zenith"]) * np.sin(present["aod_azimuth"])
    order = np.argsort(-abs(gain), axis=1, kind="stable")
    gain, direction, delay = (
        np.take_along_axis(each, order, 1) for each in (gain, direction, present["delay"])
    )
    located = position.shape in ((len(gain), 2), (len(gain), 3)) and position.dtype.kind in "iuf"
    return PathTable(gain, direction, delay, position[:, 0] if located else None)
