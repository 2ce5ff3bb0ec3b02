"""Each command and its Python function on a small input, and on ten times the usual one."""

import shutil
import sys
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from benchmarks.firmware import HOME
from benchmarks.tools import command, python

import csifpga
from csifpga.channel.paths import REFERENCE_SITE
from csifpga.export.from_torch import export_module
from csifpga.latency.tables import Table


class Size(NamedTuple):
    channels: int
    users: int
    filters: int
    """Of a network with two convs. 32 give ten times the MACs of HS-PINNnet."""
    builds: int
    cells: int
    multipliers: int
    """For place and route."""


SIZES = {"small": Size(200, 2000, 2, 1, 2, 4), "large": Size(20_000, 200_000, 32, 40, 20, 80)}


def prepare(folder: Path, size: Size) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with np.load(REFERENCE_SITE) as site:
        for name, users in (("site", size.users), ("few", 100)):
            rows = np.resize(np.arange(len(site["gain"])), users)
            np.savez(folder / f"{name}.npz", **{key: site[key][rows] for key in site if site[key].ndim})
    table = csifpga.read_data(folder / "site.npz")[: size.channels]
    np.save(folder / "h.npy", csifpga.Link().channels(table).astype(np.complex64))
    torch.manual_seed(0)
    first, second = (torch.nn.Conv2d(inputs, size.filters, 3, padding=1) for inputs in (2, size.filters))
    head = torch.nn.MaxPool2d(4), torch.nn.Flatten(), torch.nn.Linear(32 * size.filters, 16)
    x = np.random.default_rng(0).normal(size=(200, 2, 32, 16))
    model = export_module(torch.nn.Sequential(first, torch.nn.ReLU(), second, *head), x)
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    np.save(folder / "x.npy", x)
    (folder / "grid.toml").write_text(
        f'[[train]]\ndata = "few.npz"\nepochs = 1\nseed = {[*range(size.cells)]}'
    )


def runs(size: Size) -> dict[str, tuple[str, str]]:
    """A command line, and the same in Python. Each writes where the other does not."""
    file, network = "net.onnx --calibration x.npy", "'net.onnx', calibration='x.npy'"
    scene = "Trace('simple_street_canyon', (0, 0, 10), (-40, 40, -5, 5), reflections=1, "
    tracing = (
        "simple_street_canyon --base-station 0 0 10 --area -40 40 -5 5 --reflections 1 "
        f"--users {size.users} --out a.npz",
        f"trace_data({scene}users={size.users}), 'b.npz')",
    )
    return {
        "data show": ("site.npz", "show_data('site.npz')"),
        **({"data trace": tracing} if find_spec("sionna") else {}),
        "train": ("--data site.npz --epochs 1 --out a", "train('b', data='site.npz', epochs=1)"),
        "eval": ("--data h.npy", "evaluate(data='h.npy')"),
        "encode": ("h.npy --out f.npz", "load_model().encode(numpy.load('h.npy'))"),
        "decode": ("f.npz --out r.npy", "load_model().decode(Payload.load('f.npz'))"),
        "synth": (
            f"{file} --out c --no-yosys --no-vendor",
            f"synth({network}, out='d', yosys=False, vendor=False)",
        ),
        "run": ("c x.npy --engine rtl --out y.npy", "run('d', numpy.load('x.npy'), engine='rtl')"),
        "verify": ("c", "verify('d')"),
        "latency": ("c " * size.builds, f"read_latency(*['d'] * {size.builds})"),
        "compare": ("a", "compare(['b'])"),
        "explore": (file, f"explore({network})"),
        "pnr": (
            f"{file} --multipliers {size.multipliers} --clock-mhz 100 --out e",
            f"pnr({network}, multipliers={size.multipliers}, clock_mhz=100, out='g')",
        ),
        "sweep": ("grid.toml --out i", "sweep('grid.toml', out='j')"),
        "paper": (
            "--data site.npz --only pcd --epochs 1 --out k",
            "reproduce('l', data='site.npz', only=['pcd'], epochs=1)",
        ),
        "doctor": ("", "doctor()"),
    }


def costs(name: str, size: Size, folder: Path) -> dict[str, str]:
    """Each is of a new process, so it includes the imports."""
    line, call = runs(size)[name]
    script = f"import numpy; from csifpga import Payload, Trace, {call.partition('(')[0]}; {call}"
    with chdir(folder):
        found = {"command": command(*name.split(), *line.split()), "Python": python("-c", script)}
    print(name, found, file=sys.stderr)
    return {way: "{:.1f} s, {:,} MB".format(*cost) for way, cost in found.items()}


def scaling() -> str:
    records: dict[str, dict[str, str]] = {}
    for label, size in SIZES.items():
        prepare(folder := HOME / f"scaling-{label}", size)
        for name in runs(size):
            found = costs(name, size, folder)
            records.setdefault(name, {"": name}).update({f"{label}, {way}": found[way] for way in found})
    return Table.of(list(records.values())).render("md")
