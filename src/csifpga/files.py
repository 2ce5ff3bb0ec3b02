"""Reading and writing files: atomic, versioned, and never through pickle."""

import hashlib
import tomllib
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from csifpga.errors import InputError

Record = TypeVar("Record", bound=msgspec.Struct)
Array = NDArray[Any]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.filename not in (None, str(scratch)):
            raise
        reason = error.strerror or "No space left, it seems"  # NumPy reports only a short write
        raise OSError(error.errno, reason, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def digest(*parts: object) -> str:
    """SHA-256 of files' contents, arrays and JSON-like values."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            data = part.read_bytes()
        elif isinstance(part, np.ndarray):
            data = part.tobytes()
        else:
            data = msgspec.json.encode(part)
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()


@contextmanager
def _numpy_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a NumPy file of plain numbers") from error


def read_array(path: Path) -> Array:
    """Map a `.npy` file of numbers."""
    with _numpy_errors(path):
        array = np.load(path, mmap_mode="r")
    if not isinstance(array, np.ndarray):
        raise InputError(f"{path} is an .npz archive; wanted one array, as numpy.save writes it")
    return array


def read_arrays(path: Path, *required: str, optional: Sequence[str] = ()) -> dict[str, Array]:
    """Read an `.npz` file: the `required` and any `optional` arrays, or all if none is required."""
    with _numpy_errors(path):
        archive = np.load(path, mmap_mode="r")
    if isinstance(archive, np.ndarray):
        raise InputError(f"{path} holds one array; wanted an .npz archive with {', '.join(required)}")
    with archive:
        if missing := [key for key in required if key not in archive]:
            raise InputError(f"{path} lacks {', '.join(missing)}; it has {', '.join(archive) or 'nothing'}")
        with _numpy_errors(path):
            return {key: archive[key] for key in (*(required or archive), *optional) if key in archive}


def array_names(path: Path) -> list[str]:
    """In an `.npz` file."""
    with _numpy_errors(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def write_array(path: Path, array: Array) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.save(file, array, allow_pickle=False)


def write_arrays(path: Path, arrays: dict[str, Array]) -> None:
    """Write an `.npz` file. Unlike `numpy.savez`, this takes any name for an array, such as "file"."""
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error


def check_version(path: Path, found: int, known: int) -> None:
    if found != known:
        raise InputError(f"{path} has format version {found}; this csifpga reads version {known}")


class _Versioned(msgspec.Struct):
    version: int


def parse_record(text: str | bytes, kind: type[Record], source: Path, **hooks: Any) -> Record:
    """Parse JSON as `kind`, a struct whose `version` field defaults to the current format version."""
    known = next(field.default for field in msgspec.structs.fields(kind) if field.name == "version")
    try:
        check_version(source, msgspec.json.decode(text, type=_Versioned).version, known)
        return cast(Record, msgspec.json.decode(text, type=kind, **hooks))
    except msgspec.DecodeError as error:
        raise InputError(f"{source} is damaged: {error}") from error


def read_record(path: Path, kind: type[Record]) -> Record:
    return parse_record(path.read_bytes(), kind, path)


def to_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def write_record(path: Path, record: msgspec.Struct) -> None:
    with replacing(path) as scratch:
        scratch.write_text(to_json(record) + "\n", encoding="utf-8")
