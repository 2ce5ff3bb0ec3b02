"""Arrays by name from a NumPy or MATLAB file."""

import warnings
from pathlib import Path
from typing import Any

from csifpga.errors import InputError
from csifpga.files import read_array, read_arrays

SUFFIXES = (".npz", ".mat", ".npy")


def read_variables(path: Path) -> dict[str, Any]:
    """An `.npy` file's one array has the file's name. A `.mat` file's have no axes of length 1."""
    if path.suffix.lower() == ".npy":
        return {path.stem: read_array(path)}
    if path.suffix.lower() != ".mat":
        return read_arrays(path)
    from pymatreader import read_mat

    path.stat()
    try:
        with warnings.catch_warnings(action="ignore"):
            return {key: value for key, value in read_mat(path).items() if not key.startswith("__")}
    except Exception as error:  # SciPy and h5py raise a dozen kinds for a damaged file
        raise InputError(f"{path} is damaged, or is not a MATLAB file: {error}") from error
