"""The `csifpga` command: each subcommand calls the API and prints its result."""

import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import csifpga
from csifpga.arguments import parser
from csifpga.errors import BuildError, InputError
from csifpga.outputs import own_file

Options = dict[str, Any]
REPLACE_FILES = ("encode", "decode", "run", "explore", "show")
"""The commands whose `--out` is a file that an earlier run may have left."""


def _take(options: Options, *names: str) -> Options:
    return {name: options.pop(name) for name in names if name in options}


def _target(options: Options) -> "csifpga.Target":
    return csifpga.Target(
        **_take(options, "part", "clock_mhz", "multipliers", "latency_us", "kernels", "sharing")
    )


def _conditions(options: Options) -> "csifpga.Conditions":
    return csifpga.Conditions(**_take(options, "snr_db", "timing_offset_ns", "hold_out_x_m"))


def _link(options: Options) -> "csifpga.Link":
    link = _take(options, "antennas", "subcarriers", "paths", "user_antennas")
    if "bandwidth_mhz" in options:
        link["bandwidth_hz"] = options.pop("bandwidth_mhz") * 1e6
    return csifpga.Link(**link)


def _with_scenario(options: Options) -> Options:
    if part := _take(options, "base_station", "rows"):
        if "data" not in options:
            raise InputError("--base-station and --rows choose from a DeepMIMO folder; give one")
        options["data"] = csifpga.Scenario(options["data"], **part)
    return options


def _train(options: Options) -> None:
    link, conditions = _link(options), _conditions(options)
    model = csifpga.train(**_with_scenario(options), link=link, conditions=conditions, progress=True)
    nmse_db, point = model.card.validation_nmse_db, "fixed" if model.settings.has_firmware else "floating"
    print(f"{model.folder}: {model.identity}, validation NMSE {nmse_db:.2f} dB in {point} point")


def _eval(options: Options) -> None:
    from csifpga.latency.tables import render_record

    form, conditions = options.pop("format"), _conditions(options)
    print(render_record(csifpga.evaluate(**_with_scenario(options), conditions=conditions), form))


def _encode(options: Options) -> None:
    from csifpga.files import read_array

    source, out = options.pop("input"), options.pop("out")
    csifpga.load_model(**options).encode(read_array(source), source=source).save(out)


def _decode(options: Options) -> None:
    from csifpga.files import write_array

    source, out = options.pop("input"), options.pop("out")
    write_array(out, csifpga.load_model(**options).decode(csifpga.Payload.load(source), source=source))


def _fail(failures: Sequence[str]) -> None:
    if failures:
        raise BuildError("\n".join(failures))


def _synth(options: Options) -> None:
    from csifpga.latency import views
    from csifpga.latency.tables import render_tables

    target = _target(options)
    summary = csifpga.synth(**options, target=target)
    print(
        render_tables(
            [*views.design_tables([summary]), views.verification_table(summary.verifications)], "table"
        )
    )
    _fail(summary.failures)


def _run(options: Options) -> None:
    from csifpga.files import read_array
    from csifpga.flow.engines import save_outputs

    source, out = options.pop("input"), options.pop("out")
    save_outputs(out, csifpga.run(x=read_array(source), source=source, **options))


def _verify(options: Options) -> None:
    from csifpga.latency.views import verification_table

    verifications = csifpga.verify(**options)
    print(verification_table(verifications).render("table"))
    _fail([failure for each in verifications for failure in each.failures])


def _latency(options: Options) -> None:
    from csifpga.flow.reports import read_summaries
    from csifpga.latency.page import render_page
    from csifpga.latency.views import render_latency

    summaries, form = read_summaries(*options["paths"]), options["format"]
    print(render_page(summaries) if form == "html" else render_latency(summaries, form))


def _compare(options: Options) -> None:
    from csifpga.latency.views import render_comparison

    form, target = options.pop("format"), _target(options)
    print(render_comparison(csifpga.compare(**options, target=target), form))


def _explore(options: Options) -> None:
    from csifpga.latency.curves import render_points
    from csifpga.plots import check_plot_file

    form, plot, target = options.pop("format"), options.pop("out", None), _target(options)
    if plot:
        check_plot_file(plot)
    points = csifpga.explore(**options, target=target)
    print(render_points(points, form))
    if plot:
        csifpga.plot_points(points, plot)


def _pnr(options: Options) -> None:
    from csifpga.flow.routing import render_routed

    form = options.pop("format")
    routed = csifpga.pnr(**options)
    print(render_routed(routed, form))
    _fail([] if routed.met else [f"no seed met {routed.design.clock_mhz:g} MHz on {routed.lattice_part}"])


def _data(options: Options) -> None:
    from csifpga.latency.tables import render_record

    if options.pop("action") == "trace":
        out = options.pop("out")
        csifpga.trace_data(csifpga.Trace(**options), out)
    else:
        form, link = options.pop("format"), _link(options)
        print(render_record(csifpga.show_data(**_with_scenario(options), link=link), form))


def _sweep(options: Options) -> None:
    from csifpga.sweeps import render_sweep

    form = options.pop("format")
    rows = csifpga.sweep(**options)
    print(render_sweep(rows, form))
    _fail([f"{row['cell']}: {row['failure']}" for row in rows if "failure" in row])


def _paper(options: Options) -> None:
    from csifpga.files import to_json
    from csifpga.paper.findings import claim_table

    form = options.pop("format")
    if "indoor_base_station" in options:
        if "indoor" not in options:
            raise InputError("--indoor-base-station chooses from a DeepMIMO folder; give one with --indoor")
        options["indoor"] = csifpga.Scenario(options["indoor"], options.pop("indoor_base_station"))
    claims = csifpga.reproduce(**_with_scenario(options))
    print(to_json({"claims": claims}) if form == "json" else claim_table(claims).render(form))


def _doctor(options: Options) -> None:
    from csifpga.files import to_json
    from csifpga.latency.tables import Table

    found, form = csifpga.doctor(), options["format"]
    rows = [[each.tool, each.adds, each.path or f"missing: {each.remedy}"] for each in found]
    print(
        to_json({"tools": found}) if form == "json" else Table(["tool", "adds", "found"], rows).render(form)
    )
    _fail([f"synth needs {each.tool}" for each in found if each.required and not each.path])


COMMANDS: dict[str, Callable[[Options], None]] = {
    "train": _train,
    "eval": _eval,
    "encode": _encode,
    "decode": _decode,
    "synth": _synth,
    "run": _run,
    "verify": _verify,
    "latency": _latency,
    "compare": _compare,
    "explore": _explore,
    "pnr": _pnr,
    "data": _data,
    "sweep": _sweep,
    "paper": _paper,
    "doctor": _doctor,
}


def _carry_out(command: str, options: Options) -> None:
    guarded = ("out", "waveform") if options.get("action", command) in REPLACE_FILES else ()
    results = [options[key] for key in guarded if key in options]
    inputs = [Path(options[key]) for key in ("input", "data", "calibration") if key in options]
    if len(set(map(Path.resolve, results))) < len(results):
        raise InputError(f"--out and --waveform both name {results[0]}")
    with ExitStack() as guards:
        for result in results:
            if result.resolve() in map(Path.resolve, inputs):
                raise InputError(f"{result} is the input, and would be overwritten")
            guards.enter_context(own_file(result))
        COMMANDS[command](options)


def _message(error: Exception) -> str:
    """A failed copy names its destination, and a folder's copy only its first failure."""
    match error:
        case OSError(args=([(_, _, str(reason)), *_],)):
            return reason
        case OSError(filename=file, filename2=destination) if file:
            return f"{destination or file}: {error.strerror}"
    return str(error)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 if a build or check failed, or 2 for bad input."""
    options = vars(parser().parse_args(arguments))
    log = logging.getLogger("csifpga")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        _carry_out(options.pop("command"), options)
    except (InputError, BuildError, OSError) as error:
        print(f"csifpga: {_message(error)}", file=sys.stderr)
        return 1 if isinstance(error, BuildError) else 2
    except KeyboardInterrupt:
        return 130
    return 0
