"""DeepMIMO scenario folders, of versions 3 and 4. Nothing in them is unpickled."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from csifpga.channel.link import Link
from csifpga.channel.paths import ARRIVAL_KEYS, PATH_KEYS, PathTable, checked_table
from csifpga.data.matlab import SUFFIXES, read_variables
from csifpga.errors import InputError
from csifpga.files import Array

log = logging.getLogger(__name__)

KEYS = ("power", "phase", "delay", "aod_el", "aod_az", "aoa_el", "aoa_az")
"""In dB, degrees and seconds. `el` is the zenith angle. The last two are read only if they count."""
V3_ROWS = (2, 0, 1, 6, 5, 4, 3)
"""Of `KEYS`, in the matrix that a version 3 file has for each user."""
Station = TypeVar("Station", int, tuple[int, int])


class _Users(NamedTuple):
    paths: Array
    """`KEYS` x users x paths, with NaN for a missing path."""
    position: Array


class _Set(msgspec.Struct):
    id: int
    is_tx: bool
    is_rx: bool


class _Parameters(msgspec.Struct):
    txrx_sets: dict[str, _Set]


def read_scenario(
    folder: Path, link: Link, base_station: int | None, rows: tuple[int, int] | None
) -> PathTable:
    """The users that have a path, in the scenario's order."""
    read = _version_4 if (folder / "params.json").exists() else _version_3
    keys = KEYS if link.user_antennas > 1 else KEYS[:-2]
    parts = list(read(folder, base_station, keys))
    most = max(part.paths.shape[2] for part in parts)
    paths = np.hstack(
        [
            np.pad(part.paths, ((0, 0), (0, 0), (0, most - part.paths.shape[2])), constant_values=np.nan)
            for part in parts
        ]
    )
    position = np.concatenate([part.position for part in parts])
    if rows:
        row = _grid_rows(position)
        if not 1 <= rows[0] <= rows[1] <= row[-1]:
            raise InputError(f"{folder} has the rows 1 to {row[-1]}, not {rows[0]} to {rows[1]}")
        chosen = slice(*np.searchsorted(row, [rows[0], rows[1] + 1]))
        paths, position = paths[:, chosen], position[chosen]

    power, _, delay, *angles = paths
    present = ~np.isnan(power) & ~np.isneginf(power)
    if present.any() and any(np.nanmax(zenith, initial=0) <= np.pi for zenith in angles[::2]):
        raise InputError(f"{folder}: no zenith angle is above pi; DeepMIMO's angles must be in degrees")
    late = present & (delay * link.bandwidth_hz >= link.subcarriers)
    if late.any():
        log.warning(
            "%s: dropped %d paths that come a whole OFDM symbol late, as DeepMIMO does", folder, late.sum()
        )
    present &= ~late
    reached = present.any(axis=1)
    if not reached.any():
        raise InputError(
            f"{folder}: no user has a path of under {link.subcarriers / link.bandwidth_hz:.3g} seconds"
        )
    if not reached.all():
        log.warning("%s: dropped %d of %d users, who have no path", folder, (~reached).sum(), len(reached))
    power, phase, delay, *angles = (each[reached].astype(float) for each in paths)
    arrays = {
        "gain": np.where(present[reached], 10 ** (power / 20) * np.exp(1j * np.radians(phase)), 0),
        "delay": delay,
        **dict(zip(PATH_KEYS[2:] + ARRIVAL_KEYS, map(np.radians, angles), strict=False)),
        "position": position[reached],
    }
    return checked_table(arrays, folder, in_grid_order=True)


def _grid_rows(position: Array) -> Array:
    """Each user's row, from 1. A row is a run of equal steps, so a user outside any grid is one alone."""
    steps = np.diff(position, axis=0)
    repeated = np.isclose(steps[1:], steps[:-1], rtol=0, atol=1e-3).all(axis=1)
    within_a_row = np.append(repeated, False) | np.insert(repeated, 0, False)
    return np.cumsum(np.insert(~within_a_row[: len(steps)], 0, True))


def _station(folder: Path, stations: dict[int, Station], wanted: int | None) -> Station:
    if wanted is None and len(stations) == 1:
        (wanted,) = stations
    if wanted not in stations:
        numbers = ", ".join(map(str, stations))
        raise InputError(f"{folder} has the base stations {numbers}; choose one of them with --base-station")
    return stations[wanted]


def _variable(path: Path, variables: dict[str, Any], *names: str) -> Any:
    found = [variables[name] for name in names if name in variables]
    if not found:
        raise InputError(f"{path} lacks {names[0]}; it has {', '.join(variables) or 'nothing'}")
    return found[0]


def _matrix(path: Path, values: Any, users: int | None) -> Array:
    """Users x paths, or users x 3 if their number is not known. A `.mat` file may have lost either axis."""
    array = np.asarray(values)
    if array.ndim < 2 and array.size % (users or 3) == 0:
        array = array.reshape((users, -1) if users else (-1, 3))
    if (
        array.dtype.kind not in "iuf"
        or array.ndim != 2
        or (len(array) != users if users else array.shape[1] < 3)
    ):
        wanted = f"{users} users x paths" if users else "users x 3"
        raise InputError(f"{path}: wanted {wanted} of real numbers, got {array.shape} of {array.dtype}")
    return array


def _version_4(folder: Path, base_station: int | None, keys: Sequence[str]) -> Iterator[_Users]:
    try:
        sets = msgspec.json.decode(
            (folder / "params.json").read_bytes(), type=_Parameters, strict=False
        ).txrx_sets
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / 'params.json'} is damaged: {error}") from error
    user_sets = {each.id for each in sets.values() if each.is_rx and not each.is_tx}
    named = (re.match(r"[a-z_]+_t(\d+)_tx(\d+)_r(\d+)\.", path.name) for path in folder.iterdir())
    links = sorted(
        {(int(name[1]), int(name[2]), int(name[3])) for name in named if name and int(name[3]) in user_sets}
    )
    if not links:
        raise InputError(
            f"{folder} has no file such as power_t000_tx000_r001.npz, so it is no static scenario"
        )
    station = _station(folder, dict(enumerate(sorted({each[:2] for each in links}), start=1)), base_station)

    def matrix(key: str, user_set: int, users: int | None) -> Array:
        stem = f"{key}_t{station[0]:03}_tx{station[1]:03}_r{user_set:03}"
        path = next(
            (folder / f"{stem}{suffix}" for suffix in SUFFIXES if (folder / f"{stem}{suffix}").exists()), None
        )
        if path is None:
            raise InputError(f"{folder} lacks {stem}.npz")
        return _matrix(path, _variable(path, read_variables(path), key, stem), users)

    for user_set in (each[2] for each in links if each[:2] == station):
        position = matrix("rx_pos", user_set, None)
        if position.shape[1] != 3:
            raise InputError(f"{folder}: rx_pos has shape {position.shape}; wanted users x 3")
        matrices = [matrix(key, user_set, len(position)) for key in keys]
        if len({each.shape for each in matrices}) > 1:
            raise InputError(
                f"{folder}: {', '.join(keys)} differ in shape: {[each.shape for each in matrices]}"
            )
        yield _Users(np.stack(matrices), position)


def _version_3(folder: Path, base_station: int | None, keys: Sequence[str]) -> Iterator[_Users]:
    named = (re.fullmatch(r"BS(\d+)_UE_(\d+)-(\d+)\.mat", path.name) for path in folder.iterdir())
    files = sorted((int(name[1]), int(name[2]), int(name[3]), name[0]) for name in named if name)
    if not files:
        raise InputError(f"{folder} is not a DeepMIMO scenario: it has no params.json and no BS1_UE_0-N.mat")
    station, expected = _station(folder, {each[0]: each[0] for each in files}, base_station), 0
    for _, start, end, name in (each for each in files if each[0] == station):
        if start != expected:
            raise InputError(
                f"{folder} lacks the file of base station {station} for users {expected} to {start}"
            )
        path, variables, expected = folder / name, read_variables(folder / name), end
        position = np.atleast_2d(_variable(path, variables, "rx_locs"))
        users = _variable(path, variables, "channels", "channels_VV")
        users = [users] if isinstance(users, dict) else users
        paths = _stacked(path, users, end - start, V3_ROWS[: len(keys)])
        yield _Users(paths, _matrix(path, position, end - start)[:, :3])


def _stacked(path: Path, users: Sequence[Any], count: int, rows: Sequence[int]) -> Array:
    """Each user is a struct whose one field has a column for each path."""
    try:
        matrices = [np.asarray(matrix, float) for user in users for matrix in user.values()]
        stacked = np.full(
            (len(rows), count, max(each[0].size if each.size else 1 for each in matrices)), np.nan
        )
        for user, matrix in zip(range(count), matrices, strict=True):
            if matrix.size:
                stacked[:, user, : matrix[0].size] = matrix.reshape(len(matrix), -1)[rows, :]
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: channels must hold, for each of {count} users, a matrix of 8 x paths"
        ) from error
    return stacked
