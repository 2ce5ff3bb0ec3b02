"""Path tables: each user's propagation paths, as a ray tracer gives them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from csifpga.arrays import refuse_rows
from csifpga.errors import InputError
from csifpga.files import Array, digest, read_arrays, write_arrays

REFERENCE_SITE = Path(__file__).parent / "sites" / "street_canyon_3p5.npz"
MAX_DELAY_S = 1e-2
"""3,000 km of flight: a larger delay is in some other unit."""
PATH_KEYS = ("gain", "delay", "aod_zenith", "aod_azimuth")
ARRIVAL_KEYS = ("aoa_zenith", "aoa_azimuth")
STRONG_DB = 20
_SAVED = ("gain", "direction", "delay_s")


@dataclass(frozen=True)
class PathTable:
    """Arrays of users x paths, strongest path first. A missing path is zero in all three."""

    gain: Array
    direction: Array
    """Cosine of the departure angle from the array's axis, -1..1."""
    delay_s: Array
    position: Array | None = None
    """Users x (x, y, ...), in metres."""
    channels: Array | None = None
    """Users x antennas x subcarriers, where the data has them. Any paths then only approximate them."""
    offset_s: Array | None = None
    """Users x 1: a timing offset that `delay_s` has, and `channels` still lack."""
    in_grid_order: bool = False
    """Whether neighbouring rows are neighbouring users, so that a split must shuffle them."""
    arrival: Array | None = None
    """As `direction`, at the user's array. It is read only for a link whose users have several antennas."""

    def __len__(self) -> int:
        return len(self.gain)

    def __getitem__(self, rows: slice | Array) -> "PathTable":
        return replace(self, **{key: each[rows] for key, each in vars(self).items() if np.ndim(each)})

    def identity(self) -> str:
        """A hash that does not depend on the file's name or compression."""
        if self.channels is None:
            return digest(self.gain, self.delay_s)
        return digest([digest(channel) for channel in self.channels])

    def strong_paths(self) -> Array:
        """How many paths each user has within `STRONG_DB` of its strongest."""
        return np.asarray((abs(self.gain) >= abs(self.gain[:, :1]) * 10 ** (-STRONG_DB / 20)).sum(axis=1))

    def within(self, area: tuple[float, float]) -> Array:
        """Which users have from <= x < to."""
        if self.position is None or not np.isfinite(x_m := self.position[:, 0]).all():
            raise InputError("a held-out area needs a finite `position`, users x 3, in the path table")
        inside = (x_m >= area[0]) & (x_m < area[1])
        if not inside.any():
            raise InputError(
                f"no user has {area[0]:g} <= x < {area[1]:g} m; x runs from {x_m.min():g} to {x_m.max():g}"
            )
        return inside

    def split(
        self, held_out: tuple[float, float] | None = None
    ) -> tuple["PathTable", "PathTable", "PathTable"]:
        """Training, validation and test rows: 8:1:1 in the table's order, or 9:1 and the area `held_out`."""
        rest = self[~self.within(held_out)] if held_out else self
        if self.in_grid_order:
            rest = rest[np.random.default_rng(0).permutation(len(rest))]
        tenth = len(rest) // 10
        if not tenth:
            users = f"{len(rest)} users{' outside the held-out area' if held_out else ''}"
            raise InputError(f"the path table has {users}; a split needs at least 10")
        if held_out:
            return rest[:-tenth], rest[-tenth:], self[self.within(held_out)]
        return rest[: -2 * tenth], rest[-2 * tenth : -tenth], rest[-tenth:]

    def save(self, path: Path, paths: int) -> None:
        """Keep each user's strongest `paths`, for `load`."""
        stored = {} if self.channels is None else {"channels": self.channels}
        keys = _SAVED if self.arrival is None else (*_SAVED, "arrival")
        write_arrays(path, {key: getattr(self, key)[:, :paths] for key in keys} | stored)

    @classmethod
    def load(cls, path: Path) -> "PathTable":
        return cls(**read_arrays(path, *_SAVED, optional=["channels", "arrival"]))  # type: ignore[arg-type]


def read_path_table(path: Path = REFERENCE_SITE, arrivals: bool = False) -> PathTable:
    """Read and check a path table; docs/formats.md describes the file."""
    keys = PATH_KEYS + ARRIVAL_KEYS if arrivals else PATH_KEYS
    return checked_table(read_arrays(path, *keys, optional=["position"]), path)


def checked_table(arrays: dict[str, Array], path: Path, in_grid_order: bool = False) -> PathTable:
    """From a path table's arrays, which it uses up. Errors name `path`."""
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

    order = np.argsort(-abs(gain), axis=1, kind="stable")

    def by_power(values: Array) -> Array:
        return np.take_along_axis(values, order, 1)

    def along_y(end: str) -> Array:
        return by_power(np.sin(present[f"{end}_zenith"]) * np.sin(present[f"{end}_azimuth"]))

    located = position.shape in ((len(gain), 2), (len(gain), 3)) and position.dtype.kind in "iuf"
    return PathTable(
        by_power(gain),
        along_y("aod"),
        by_power(present["delay"]),
        position if located else None,
        in_grid_order=in_grid_order,
        arrival=along_y("aoa") if "aoa_zenith" in present else None,
    )
