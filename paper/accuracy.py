"""The sections that compare schemes on the standard link."""

from collections.abc import Sequence

import msgspec
import numpy as np

from csifpga.channel.metrics import nmse, score
from csifpga.channel.transform import AngleDelay, Window
from csifpga.evaluation import evaluate, floating_point
from csifpga.feedback import WEIGHTS_FILE, open_trained
from csifpga.latency.tables import Table
from csifpga.model.autoencoder import Autoencoder
from csifpga.paper.findings import Claim, Findings, Results
from csifpga.paper.grid import CODEWORDS, HEAVY, LIGHT, OURS, UNQUANTISED_BITS
from csifpga.plots import plotting

SITES = ("outdoors", "indoors")
CLASSICAL = {
    "upper_bound": "upper bound",
    "unquantised_nomp": "NOMP",
    "total_variation": "total variation",
}
AS_GOOD_DB = 1.0
UNROUNDED = "the same model unrounded, dB"
PICTURED_DB = 50
PICTURED_USERS = 101


def _at(lengths: Sequence[int], values: Sequence[float]) -> str:
    return f"{', '.join(f'{each:.1f}' for each in values)} dB at M = {', '.join(map(str, lengths))}"


def codewords(results: Results) -> Findings:
    grid, tables = results.grid, []
    with plotting(results.plot, len(SITES)) as panels:
        for indoors, (site, axes) in enumerate(zip(SITES, panels, strict=True)):
            records = []
            for net in (OURS, *LIGHT, *HEAVY):
                cells = {
                    m: grid.cell(net, bool(indoors), codeword=m) for m in grid.codewords(net, bool(indoors))
                }
                records += [{"net": net, "M": m, **results.figures(cell)} for m, cell in cells.items()]
                axes.plot(list(cells), list(map(results.nmse_db, cells.values())), "o-", label=net)
            axes.set(title=site, xlabel="codeword values M", ylabel="NMSE, dB", xticks=grid.codewords(OURS))
            axes.legend()
            tables.append(Table.of(records, site.capitalize()))

    def ahead(claim: str, net: str, least_db: float) -> Claim:
        lengths = grid.codewords(net)
        gains = [
            results.nmse_db(grid.cell(net, codeword=m)) - results.nmse_db(grid.cell(codeword=m))
            for m in lengths
        ]
        return Claim(claim, _at(lengths, gains), min(gains) > least_db)

    ours, theirs = (results.rows[grid.cell(net).name]["flops"] for net in (OURS, "transnet"))
    return Findings(
        tables,
        [
            ahead("over 5 dB ahead of CsiNet", "csinet", 5),
            ahead("over 3 dB ahead of HS-CsiNet", "hs-csinet", 3),
            ahead("ahead of TransNet", "transnet", 0),
            Claim("92.8% fewer FLOPs than TransNet", f"{1 - ours / theirs:.1%}", 1 - ours / theirs >= 0.928),
        ],
    )


def pictures(results: Results) -> Findings:
    """The test user whose error under HS-PINNnet is the median, in floating point."""
    models = {cell.options["net"]: open_trained(results.folder(cell)) for cell in results.trainings}
    round_trips = {net: floating_point(model) for net, model in models.items()}
    link, window = models[OURS].settings.link, models[OURS].settings.window
    users = link.channels(models[OURS].test_rows()[:PICTURED_USERS])
    true = users[np.argsort(nmse(users, round_trips[OURS](users)))[len(users) // 2]][None]
    shown = {"original": true} | {net: round_trip(true) for net, round_trip in round_trips.items()}
    transform = AngleDelay(link, Window(window.first_tap, min(32, link.subcarriers)), centred=True)
    with plotting(results.plot, len(shown), rows=2) as panels:
        for (name, channel), above, below in zip(shown.items(), panels, panels[len(shown) :], strict=False):
            power_db = 10 * np.log10((transform.forward(channel)[0] ** 2).sum(axis=0) + 1e-12)
            above.imshow(power_db, vmin=-PICTURED_DB, vmax=0, origin="lower", aspect="auto")
            above.set(title=f"{name}, over {PICTURED_DB} dB", xlabel="delay tap", ylabel="beam")
            below.imshow(channel[0].real, "RdBu", vmin=-2, vmax=2, origin="lower", aspect="auto")
            below.set(title=f"{name}, real part", xlabel="subcarrier", ylabel="antenna")
    return Findings([])


def classical(results: Results) -> Findings:
    """M values are M / 4 paths, so the baselines are scored where that is whole."""
    ours = {m: results.grid.cell(codeword=m) for m in CODEWORDS}
    scored = {m: evaluate(results.folder(cell), classical=True) for m, cell in ours.items() if m % 4 == 0}
    curves = {OURS: {m: results.nmse_db(cell) for m, cell in ours.items()}} | {
        name: {m: getattr(each, f"{key}_nmse_db") for m, each in scored.items()}
        for key, name in CLASSICAL.items()
    }
    longer = f"{OURS}, {results.grid.longer().options['epochs']} epochs"
    curves[longer] = {6: results.nmse_db(results.grid.longer())}
    with plotting(results.plot, 1) as (axes,):
        for name, curve in curves.items():
            axes.plot(list(curve), list(curve.values()), "o-", label=name)
        axes.set(xlabel="values fed back M", ylabel="NMSE, dB", xticks=list(ours))
        axes.legend()

    def ahead(claim: str, length: int, other: str, scheme: str = OURS) -> Claim:
        mine, theirs = curves[scheme][length], curves[other][8]
        return Claim(claim, f"{mine:.1f} against {theirs:.1f} dB", mine < theirs)

    records = [
        {"NMSE, dB": name} | {f"M = {m}": curve.get(m, "") for m in ours} for name, curve in curves.items()
    ]
    return Findings(
        [Table.of(records)],
        [
            ahead("ahead of the upper bound at M = 8", 8, "upper bound"),
            ahead("ahead of NOMP at M = 8", 8, "NOMP"),
            ahead("at M = 6, still ahead of that NOMP", 6, "NOMP", longer),
        ],
    )


def ablations(results: Results) -> Findings:
    records = [
        {"without": cell.options.get("ablate", "nothing"), **results.figures(cell)}
        for cell in results.trainings
    ]
    return Findings([Table.of(records)])


def bits(results: Results) -> Findings:
    """Trainings differ by more than a bit does, so each model is also scored with its codeword unrounded."""
    records = []
    for cell in results.trainings:
        model = open_trained(results.folder(cell))
        fine = msgspec.structs.replace(model.settings, bits=UNQUANTISED_BITS)
        round_trip = Autoencoder.load(fine, model.folder / WEIGHTS_FILE).round_trip
        unrounded = {UNROUNDED: score(fine.link, model.test_rows(), round_trip).nmse_db}
        records.append({"bits a value": cell.options["bits"]} | results.figures(cell) | unrounded)
    with plotting(results.plot, 1) as (axes,):
        for key, style in (("NMSE, dB", "o-"), (UNROUNDED, "s--")):
            counts = [str(each["bits a value"]) for each in records]
            axes.plot(counts, [each[key] for each in records], style, label=key)
        axes.set(xlabel="bits a value")
        axes.legend()
    six, seven = (each["NMSE, dB"] - each[UNROUNDED] for each in records if each["bits a value"] in (6, 7))
    ours = f"rounding costs {six:.1f} dB at 6 bits and {seven:.1f} at 7"
    claim = Claim("6 to 7 bits are as good as unquantised", ours, max(six, seven) < AS_GOOD_DB)
    return Findings([Table.of(records)], [claim])
