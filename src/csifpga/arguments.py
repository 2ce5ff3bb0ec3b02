"""The command line's arguments. An option that is not given is left out, and gets the API's default."""

from argparse import SUPPRESS, ArgumentParser
from functools import cache
from pathlib import Path
from typing import NoReturn

from csifpga.errors import InputError

MODEL = (
    "a bundled model (hs-pinnnet, the default; hs-pinnnet-plus; csinet; crnet) or a folder written by train"
)
DATA = "street-canyon, office, a path table, a DeepMIMO folder, or channels in an .npy, .npz or .mat file"
TABLE_FORMATS = ("table", "json", "csv", "md", "tex")


def _sharing_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--no-sharing", dest="sharing", action="store_false", help="give each layer multipliers of its own"
    )


def _part_options(command: ArgumentParser) -> None:
    command.add_argument("--part", help="AMD part (default xczu9eg-ffvb1156-2-e)")
    command.add_argument("--clock-mhz", type=float, help="default 220")
    _sharing_option(command)


def _target_options(command: ArgumentParser) -> None:
    _part_options(command)
    budget = command.add_mutually_exclusive_group()
    budget.add_argument("--multipliers", type=int, help="the budget for each design (default 360)")
    budget.add_argument(
        "--latency-us", type=float, metavar="T", help="give each design the least budget that meets T"
    )
    command.add_argument(
        "--kernels", choices=("tuned", "stock"), help="stock builds the plain hls4ml baseline"
    )


def _source_options(command: ArgumentParser) -> None:
    command.add_argument("model", nargs="?", help=f"{MODEL}, or an .onnx file")
    command.add_argument("--calibration", type=Path, metavar="X.npy", help="typical inputs of an ONNX file")


def _design_option(command: ArgumentParser, default: str = "all") -> None:
    command.add_argument(
        "--designs", nargs="+", metavar="NAME", help=f"default for a feedback model: {default}"
    )


def _condition_options(command: ArgumentParser) -> None:
    command.add_argument(
        "--snr-db", type=float, help="of each element of the channel estimate (default: no noise)"
    )
    command.add_argument(
        "--timing-offset-ns", type=float, metavar="T", help="each user's is uniform in -T..T (default 0)"
    )
    command.add_argument(
        "--hold-out-x",
        dest="hold_out_x_m",
        type=float,
        nargs=2,
        metavar=("FROM", "TO"),
        help="the test users are those with FROM <= x < TO, in metres",
    )


def _scenario_options(command: ArgumentParser) -> None:
    command.add_argument("--base-station", type=int, metavar="N", help="of a DeepMIMO scenario, from 1")
    command.add_argument(
        "--rows", type=int, nargs=2, metavar=("FIRST", "LAST"), help="of its users' grids, from 1"
    )


def _link_options(command: ArgumentParser) -> None:
    command.add_argument("--antennas", type=int, help="default 32")
    command.add_argument("--user-antennas", type=int, metavar="NR", help="default 1")
    command.add_argument("--subcarriers", type=int, help="default 64")
    command.add_argument("--bandwidth-mhz", type=float, help="default 50")
    command.add_argument("--paths", type=int, help="how many of a user's strongest paths count (default 4)")


def _data_commands(data: ArgumentParser) -> ArgumentParser:
    """Returns `data show`."""
    actions = data.add_subparsers(dest="action", required=True, metavar="ACTION")
    show, trace = (
        actions.add_parser(name, help=summary, description=summary, argument_default=SUPPRESS)
        for name, summary in (
            ("show", "summarise and plot a data set"),
            ("trace", "make a path table with Sionna RT"),
        )
    )
    show.add_argument("data", nargs="?", metavar="PATH", help=f"{DATA} (default street-canyon)")
    _scenario_options(show)
    _link_options(show)
    show.add_argument("--out", type=Path, metavar="PLOT", help="a .png, .svg or .pdf file")
    trace.add_argument(
        "scene", metavar="SCENE", help="one of Sionna's by name, such as munich, or an XML file"
    )
    trace.add_argument(
        "--base-station", type=float, nargs=3, required=True, metavar=("X", "Y", "Z"), help="in metres"
    )
    trace.add_argument(
        "--area", type=float, nargs=4, required=True, metavar=("X0", "X1", "Y0", "Y1"), help="of the users"
    )
    trace.add_argument("--height", type=float, help="of the users (default 2)")
    trace.add_argument("--carrier-ghz", type=float, help="default 3.5")
    trace.add_argument("--users", type=int, help="default 20000")
    trace.add_argument("--reflections", type=int, help="default 3")
    trace.add_argument("--seed", type=int, help="default 0")
    trace.add_argument("--out", type=Path, required=True, metavar="PATHS.npz")
    return show


class _Raising(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def check_arguments(arguments: list[str], source: str) -> None:
    """Raises `InputError`, naming `source`, for a command line that would not parse."""
    try:
        parser(_Raising).parse_args(arguments)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error


@cache
def parser(kind: type[ArgumentParser] = ArgumentParser) -> ArgumentParser:
    root = kind(prog="csifpga", description="CSI-feedback networks from PyTorch to FPGA firmware.")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, argument_default=SUPPRESS)

    train = add("train", "train a feedback model; the same command resumes after an interruption")
    train.add_argument(
        "--net",
        help="hs-pinnnet (the default), hs-pinnnet-plus, hs-pinnnet-large, csinet, crnet, csinet-plus, "
        "hs-csinet or transnet",
    )
    train.add_argument("--out", type=Path, required=True, metavar="DIR")
    train.add_argument("--data", metavar="PATH", help=f"{DATA} (default street-canyon)")
    _scenario_options(train)
    train.add_argument("--codeword", type=int, metavar="M", help="values fed back (default 8)")
    train.add_argument(
        "--bits",
        type=int,
        metavar="B",
        help="bits a value (default 7); hs-pinnnet-plus shares M x B out itself",
    )
    _link_options(train)
    train.add_argument("--taps", type=int, help="width of the delay window (default: from the data)")
    train.add_argument(
        "--subchannels",
        type=int,
        metavar="N",
        help="runs of antennas that share the networks and M (default 1)",
    )
    train.add_argument(
        "--pcd", action="store_true", help="detect each user's path count, up to --paths, and feed it back"
    )
    train.add_argument(
        "--ablate", metavar="PART", help="leave out hierarchy, subnets, guidance or refinement"
    )
    train.add_argument("--gpu", action="store_true", help="use a CUDA GPU, if there is one")
    train.add_argument("--epochs", type=int, help="default: the network's own")
    train.add_argument("--seed", type=int, help="default 0")
    _condition_options(train)

    evaluate = add("eval", "report a model's accuracy and cost")
    evaluate.add_argument("model", nargs="?", help=MODEL)
    evaluate.add_argument("--data", metavar="PATH", help=f"{DATA} (default: the model's test rows)")
    _scenario_options(evaluate)
    _condition_options(evaluate)
    evaluate.add_argument("--nomp", action="store_true", help="also tune and score NOMP, on the same bits")
    evaluate.add_argument(
        "--classical",
        action="store_true",
        help="also score NOMP, the upper bound and total variation, on M unquantised values",
    )

    for name, summary, given, result in (
        ("encode", "complex channels to a payload, in the firmware's arithmetic", "H.npy", "F.npz"),
        ("decode", "a payload to channels of mean power 1", "F.npz", "H.npy"),
    ):
        codec = add(name, summary)
        codec.add_argument("input", type=Path, metavar=given)
        codec.add_argument("--model", help=MODEL)
        codec.add_argument("--out", type=Path, required=True, metavar=result)

    synth = add("synth", "build and verify the firmware, and print its latency tables")
    _source_options(synth)
    synth.add_argument("--out", type=Path, required=True, metavar="DIR")
    _target_options(synth)
    synth.add_argument(
        "--validation", type=Path, metavar="V.npy", help="other inputs, to judge the widths on"
    )
    synth.add_argument(
        "--error-db", type=float, metavar="E", help="the target against floating point (default -40)"
    )
    synth.add_argument(
        "--layers", type=Path, metavar="FILE.toml", help="widths and parallelism, layer by layer"
    )
    _design_option(synth)
    synth.add_argument("--no-yosys", dest="yosys", action="store_false", help="do not count resources")
    synth.add_argument(
        "--no-vendor", dest="vendor", action="store_false", help="do not run Vitis HLS or Vivado"
    )
    synth.add_argument(
        "--jobs", type=int, metavar="N", help="AMD tools at once (default: the cores, up to 4)"
    )

    run = add("run", "run a built design on one engine")
    run.add_argument("folder", type=Path, metavar="DIR")
    run.add_argument("input", type=Path, metavar="X.npy")
    run.add_argument("--design", metavar="NAME", help="needed if the build has several")
    run.add_argument("--engine", help="reference (the default), onnx, qkeras, csim or rtl")
    run.add_argument("--waveform", type=Path, metavar="W.vcd", help="with the engine rtl")
    run.add_argument(
        "--out", type=Path, required=True, metavar="Y.npy", help="or .npz, for each output by name"
    )

    verify = add("verify", "hold every engine against the integer reference, layer by layer")
    verify.add_argument("folder", type=Path, metavar="DIR")
    verify.add_argument("--samples", type=int, metavar="N", help="default 200")

    latency = add("latency", "print the tables of builds, hls4ml projects or folders of AMD reports")
    latency.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    latency.add_argument("--format", choices=(*TABLE_FORMATS, "html"), default="table")

    compare = add("compare", "models side by side: accuracy, FLOPs, cycles and resources")
    compare.add_argument("models", nargs="*", metavar="MODEL", help="or builds (default: all bundled models)")
    compare.add_argument("--out", type=Path, metavar="DIR", help="for report.html and the tables")
    _target_options(compare)

    explore = add("explore", "latency against the multiplier budget")
    _source_options(explore)
    explore.add_argument(
        "--multipliers", dest="budgets", type=int, nargs="+", metavar="N", help="default: 32 to 2048"
    )
    explore.add_argument("--out", type=Path, metavar="PLOT", help="a .png, .svg or .pdf file")
    _part_options(explore)
    _design_option(explore, "encoder and decoder")

    pnr = add("pnr", "place and route a design's Verilog core on a Lattice ECP5, with open tools")
    _source_options(pnr)
    _sharing_option(pnr)
    pnr.add_argument("--out", type=Path, required=True, metavar="DIR")
    pnr.add_argument("--design", metavar="NAME", help="default: the encoder")
    pnr.add_argument("--multipliers", type=int, help="default 80")
    pnr.add_argument("--clock-mhz", type=float, help="default 220")
    pnr.add_argument(
        "--seeds", type=int, nargs="+", metavar="N", help="tried until one meets the clock (default 1 2 3)"
    )

    show = _data_commands(add("data", "show a data set, or trace one"))

    sweep = add("sweep", "run a grid of trainings and builds; the same command keeps finished cells")
    sweep.add_argument("grid", type=Path, metavar="GRID.toml")

    paper = add("paper", "our versions of the paper's tables and figures, and how its claims fare")
    paper.add_argument("--data", metavar="PATH", help=f"outdoors: {DATA} (default street-canyon)")
    _scenario_options(paper)
    paper.add_argument("--indoor", metavar="PATH", help="the same, indoors (default office)")
    paper.add_argument("--indoor-base-station", type=int, metavar="N")
    paper.add_argument("--only", nargs="+", metavar="SECTION", help="default: all of docs/paper.md")
    paper.add_argument("--full", action="store_true", help="300 epochs and every M, on a GPU if there is one")
    paper.add_argument("--epochs", type=int, help="for every model, in place of its budget")

    for command in (sweep, paper):
        command.add_argument("--out", type=Path, required=True, metavar="DIR")
        command.add_argument("--jobs", type=int, metavar="N", help="cells at once (default: the cores)")
        command.add_argument(
            "--scheduler", metavar="ADDRESS", help="of a Dask cluster, in place of this machine"
        )

    doctor = add("doctor", "say which outside programs were found, and what each missing one would add")

    for command in (compare, explore):
        command.add_argument(
            "--simulate", action="store_true", help="take cycles from RTL simulation, not the plan"
        )
    for command in (evaluate, compare, explore, pnr, show, sweep, paper, doctor):
        command.add_argument("--format", choices=TABLE_FORMATS, default="table")
    return root
