"""Each command and its Python function on a small input, and on ten times the usual one."""

import shutil
from pathlib import Path

import numpy as np
import torch
from benchmarks.firmware import HOME
from benchmarks.tools import command, python

import csifpga
from csifpga.channel.paths import REFERENCE_SITE
from csifpga.export.from_torch import export_module
from csifpga.latency.tables import Table

SIZES = {"small": (200, 2000, 2), "large": (20_000, 200_000, 32)}
"""Channels, a site's users, and a network's filters. Usual are 2,000, 20,000, and a tenth of the MACs."""


def prepare(folder: Path, channels: int, users: int, filters: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with np.load(REFERENCE_SITE) as site:
        rows = np.resize(np.arange(len(site["gain"])), users)
        np.savez(folder / "site.npz", **{key: site[key][rows] for key in site if site[key].ndim})
    table = csifpga.read_data(folder / "site.npz")[:channels]
    np.save(folder / "h.npy", csifpga.Link().channels(table).astype(np.complex64))
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(inputs, filters, 3, padding=1) for inputs in (2, filters)]
    head = torch.nn.MaxPool2d(4), torch.nn.Flatten(), torch.nn.Linear(32 * filters, 16)
    x = np.random.default_rng(0).normal(size=(200, 2, 32, 16))
    model = export_module(torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], *head), x)
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    np.save(folder / "x.npy", x)


def runs(at: Path) -> dict[str, tuple[str, str]]:
    """A command line, and the same in Python. Each writes where the other does not."""
    own = f"'{at}/net.onnx', calibration='{at}/x.npy'"
    return {
        "data show": (f"{at}/site.npz", f"show_data('{at}/site.npz')"),
        "train": (
            f"--data {at}/site.npz --epochs 1 --out {at}/a",
            f"train('{at}/b', data='{at}/site.npz', epochs=1)",
        ),
        "eval": (f"--data {at}/h.npy", f"evaluate(data='{at}/h.npy')"),
        "encode": (f"{at}/h.npy --out {at}/f.npz", f"load_model().encode(numpy.load('{at}/h.npy'))"),
        "decode": (f"{at}/f.npz --out {at}/r.npy", f"load_model().decode(Payload.load('{at}/f.npz'))"),
        "synth": (
            f"{at}/net.onnx --calibration {at}/x.npy --out {at}/c --no-yosys --no-vendor",
            f"synth({own}, out='{at}/d', yosys=False, vendor=False)",
        ),
        "run": (
            f"{at}/c {at}/x.npy --engine csim --out {at}/y.npy",
            f"run('{at}/d', numpy.load('{at}/x.npy'), engine='csim')",
        ),
        "verify": (f"{at}/c", f"verify('{at}/d')"),
        "latency": (f"{at}/c", f"read_latency('{at}/d')"),
        "compare": (f"{at}/a", f"compare(['{at}/b'])"),
        "explore": (f"{at}/net.onnx --calibration {at}/x.npy", f"explore({own})"),
    }


def scaling() -> str:
    """Each figure is of a new process, so it includes the imports."""
    records: dict[str, dict[str, str]] = {}
    for size, counts in SIZES.items():
        prepare(folder := HOME / f"scaling-{size}", *counts)
        for name, (line, call) in runs(folder).items():
            function = call.partition("(")[0]
            script = f"import numpy; from csifpga import Payload, {function}; {call}"
            for way, cost in (
                ("command", command(*name.split(), *line.split())),
                ("Python", python("-c", script)),
            ):
                records.setdefault(name, {"": name})[f"{size}, {way}"] = "{:.1f} s, {} MB".format(*cost)
    return Table.of(list(records.values())).render("md")
