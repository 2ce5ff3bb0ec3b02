"""hs-pinnnet-plus beside NOMP, on test rows. It trains a dozen models, of about four minutes each."""

from pathlib import Path

from benchmarks.firmware import HOME

import csifpga
from csifpga import Conditions, Trace
from csifpga.channel.conditions import CLEAN
from csifpga.latency.tables import Table
from csifpga.plots import plotting

PLUS = "hs-pinnnet-plus"
HELD_OUT = Conditions(hold_out_x_m=(20, 32))
OFFSET = Conditions(timing_offset_ns=20)
CITIES = {
    "munich": Trace("munich", (8.5, 21, 27), (-60, 120, -20, 160)),
    "etoile": Trace("etoile", (-60, 40, 10), (-130, 30, -50, 110)),
}


def trained(name: str, **options: object) -> Path:
    return csifpga.train(HOME / "runs" / name, PLUS, **options).folder


def beside_nomp(model: str | Path, data: object = None, conditions: Conditions = CLEAN) -> dict[str, float]:
    result = csifpga.evaluate(model, data, conditions=conditions, nomp=True)
    return {PLUS: result.nmse_db, "NOMP": result.nomp_nmse_db}


def conditions() -> str:
    cases = {
        "clean": CLEAN,
        **{f"{snr} dB SNR": Conditions(snr) for snr in (10, 0, -10)},
        "offset of 20 ns": OFFSET,
    }
    records = [
        {
            "test": name,
            **beside_nomp(PLUS, conditions=case),
            "hs-pinnnet": csifpga.evaluate(conditions=case).nmse_db,
        }
        for name, case in cases.items()
    ]
    records += [
        {
            "test": "offset, trained for",
            **beside_nomp(trained("offset", conditions=OFFSET), conditions=OFFSET),
        },
        {"test": "held-out area", **beside_nomp(trained("held_out", conditions=HELD_OUT))},
    ]
    return Table.of(records).render("md")


def sites() -> str:
    """The cities need Sionna RT."""
    data = {"office": "office"} | {name: HOME / f"{name}.npz" for name in CITIES}
    for name, trace in CITIES.items():
        if not data[name].exists():
            csifpga.trace_data(trace, data[name])
    records = [{"site": name, **beside_nomp(trained(name, data=each), each)} for name, each in data.items()]
    unseen = trained("munich_held_out", data=data["munich"], conditions=HELD_OUT)
    return Table.of(
        [*records, {"site": "munich, held-out area", **beside_nomp(unseen, data["munich"])}]
    ).render("md")


def bits() -> str:
    """Also draws docs/bits.png."""
    budgets = (32, 40, 56, 80, 104, 128)
    results = [
        beside_nomp(PLUS if each == 56 else trained(f"bits{each}", bits=each // 8)) for each in budgets
    ]
    with plotting(Path("docs/bits.png"), 1) as (axes,):
        for scheme, style in ((PLUS, "o-"), ("NOMP", "s--")):
            axes.plot(budgets, [each[scheme] for each in results], style, label=scheme)
        axes.plot(56, csifpga.evaluate().nmse_db, "^", label="hs-pinnnet")
        axes.set(xlabel="feedback bits", ylabel="NMSE on the test rows, dB", xticks=budgets)
        axes.grid(alpha=0.3)
        axes.legend()
    return Table.of([{"bits": each} | result for each, result in zip(budgets, results, strict=True)]).render(
        "md"
    )
