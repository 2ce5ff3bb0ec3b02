"""The sections on other systems: several user antennas, 256 antennas, and the path-count detector."""

import msgspec

from csifpga.card import CLASS_PATHS
from csifpga.feedback import open_trained
from csifpga.latency.tables import Table
from csifpga.model.autoencoder import Autoencoder
from csifpga.paper.findings import Claim, Findings, Results
from csifpga.paper.grid import OURS

NEARLY_FLAT = 1.25
CONVERGED_DB = -3
"""A network that has not converged gives about 0 dB or more."""


def antennas(results: Results) -> Findings:
    records = {}
    for cell in results.trainings:
        settings = open_trained(results.folder(cell)).settings
        transnet = Autoencoder(msgspec.structs.replace(settings, net="transnet")).frame_flops()
        sizes = {"Nr": settings.link.user_antennas, "L": settings.link.paths, "M": settings.codeword}
        records[cell.name] = sizes | results.figures(cell) | {"TransNet's FLOPs": transnet}
    one, four = records[results.grid.cell().name], records[results.grid.user_antennas(4).name]
    ours, theirs = (four[key] / one[key] for key in ("FLOPs", "TransNet's FLOPs"))
    growth = f"{ours:.2f} times from Nr = 1 to 4; TransNet's {theirs:.2f}"
    return Findings(
        [Table.of(list(records.values()))], [Claim("FLOPs are nearly flat in Nr", growth, ours < NEARLY_FLAT)]
    )


def subchannels(results: Results) -> Findings:
    records = [
        {"net": cell.options["net"], "M": cell.options["codeword"], **results.figures(cell)}
        for cell in results.trainings
    ]
    ours = max(each["NMSE, dB"] for each in records if each["net"] == OURS)
    theirs = min(each["NMSE, dB"] for each in records if each["net"] != OURS and each["M"] == 64)
    return Findings(
        [Table.of(records)],
        [
            Claim("at Nt = 256 it converges", f"{ours:.1f} dB at worst", ours < CONVERGED_DB),
            Claim("and the baselines do not", f"{theirs:.1f} dB at M = 64", theirs > CONVERGED_DB),
        ],
    )


def pcd(results: Results) -> Findings:
    row = results.rows[results.grid.detecting().name]
    names = [
        f"{CLASS_PATHS * index + 1}-{CLASS_PATHS * (index + 1)}" for index in range(len(row["pcd_confusion"]))
    ]
    confusion = [[name, *counts] for name, counts in zip(names, row["pcd_confusion"], strict=True)]
    shares = {
        f"{name.replace('_', ' ')}, %": 100 * row[f"pcd_{name}"]
        for name in ("accuracy", "balanced_accuracy", "relaxed_accuracy", "majority_share")
    }
    models = [
        {"detector": "with" if "pcd" in cell.options else "without", **results.figures(cell)}
        for cell in results.trainings
    ]
    ours = f"{row['pcd_accuracy']:.1%} at {row['pcd_flops'] / 1e6:.3f}M"
    return Findings(
        [
            Table(["true paths, and detected", *names], confusion, "Test users"),
            Table.of([shares | {"FLOPs": row["pcd_flops"]}], "The detector"),
            Table.of(models, "The link"),
        ],
        [
            Claim(
                "PCD is 94.7% right at 0.389M FLOPs",
                ours,
                row["pcd_accuracy"] >= 0.947 and row["pcd_flops"] <= 389e3,
            )
        ],
    )
