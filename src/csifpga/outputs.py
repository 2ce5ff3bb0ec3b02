"""Output files that the user names. Only an empty file, or our own unchanged result, is replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csifpga.errors import InputError


def _state(path: Path) -> bytes:
    status = path.stat()
    return f"version 1: {status.st_size} bytes at {status.st_mtime_ns} ns\n".encode()


@contextmanager
def own_file(path: Path) -> Iterator[None]:
    """Refuse a file of the user's before the block writes `path`, and leave a hidden receipt after it."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device; give the name of a file to write")
    receipt = path.with_name(f".{path.name}.csifpga")
    if (
        path.exists()
        and path.stat().st_size
        and not (receipt.exists() and receipt.read_bytes() == _state(path))
    ):
        raise InputError(
            f"{path} was not written by csifpga, or has changed since; move it, or choose another name"
        )
    yield
    receipt.write_bytes(_state(path))
