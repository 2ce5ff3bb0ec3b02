"""A build's commands, and what becomes of it when things go wrong."""

import json
import re
import subprocess

import numpy as np
import pytest
from vcd.reader import TokenKind, tokenize

import csifpga
import networks
from csifpga.locking import locked
from csifpga.rtl.simulator import VERILATOR


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {path: path.read_bytes() for path in files}


def test_a_repeat_redoes_nothing_and_prints_the_tables(tiny, cli):
    status, out, err = cli(*tiny.synth)
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith("Vitis HLS and Vivado not found, so skipped")
    assert all(word in out for word in ("rtl-sim", "yosys", "HLS estimate", "equal in every bit"))


def test_latency_has_the_documented_keys_and_yosys_counts_the_multipliers(tiny, cli):
    (design,) = json.loads(cli("latency", tiny.build, "--format", "json")[1])["designs"]
    assert (design["name"], design["source"], design["clock_mhz"], design["flops"]) == (
        "net",
        "rtl-sim",
        220,
        2112,
    )
    assert [(each["name"], each["flops"]) for each in design["layers"]][::2] == [
        ("first", 1728),
        ("second", 384),
    ]
    assert all(each["gamma"] == each["flops"] / each["cycles"] for each in design["layers"])
    (resources,) = design["resources"]
    assert (resources["source"], resources["used"]["dsps"]) == ("yosys", design["multipliers"])
    assert 100 < resources["used"]["luts"] < resources["available"]["luts"]
    assert resources["used"]["flip_flops"] > 40 * design["multipliers"]  # operands and products alone


def test_run_gives_the_same_on_every_engine(tiny, cli):
    np.save(tiny.folder / "x.npy", networks.inputs_for(networks.tiny(), 3).astype(np.float32))
    results = {}
    for engine in ("reference", "onnx", "qkeras", "csim", "rtl"):
        assert (
            cli("run", tiny.build, tiny.folder / "x.npy", "--engine", engine, "--out", tiny.folder / "y.npy")[
                0
            ]
            == 0
        )
        results[engine] = np.load(tiny.folder / "y.npy")
    np.testing.assert_allclose(results.pop("onnx"), results["reference"], atol=0.05)
    assert len({each.tobytes() for each in results.values()}) == 1


def test_a_waveform_shows_each_word(tiny):
    csifpga.run(
        tiny.build, networks.inputs_for(networks.tiny(), 2), engine="rtl", waveform=tiny.folder / "w.vcd"
    )
    with (tiny.folder / "w.vcd").open("rb") as file:
        tokens = list(tokenize(file))
    scopes = [token.scope.ident for token in tokens if token.kind is TokenKind.SCOPE]
    assert {"s_axis", "first", "second", "m0_axis"} < set(scopes)
    assert sum(token.kind is TokenKind.CHANGE_VECTOR for token in tokens) > 20


def change_first_number(path, pattern):
    text, count = re.subn(pattern, lambda found: f"{found[1]}{int(found[2]) ^ 1}", path.read_text(), count=1)
    assert count
    path.write_text(text)


@pytest.mark.parametrize(
    ("project", "suffixes"),
    [("design", (".txt", ".h")), ("layers/second", (".txt", ".h")), ("design", (".h",))],
)
def test_verify_names_the_layer_with_a_corrupt_weight(project, suffixes, tiny, cli):
    folder = tiny.design / "hls" / project
    arrays = json.loads((folder / "csifpga.json").read_text())["weights"]
    name = next(name for name, layer in arrays.items() if layer == "second" and name[0] == "w")
    for suffix in suffixes:
        change_first_number(folder / f"firmware/weights/{name}{suffix}", r"(\A|= \{)(-?\d+)")
    status, _, err = cli("verify", tiny.build)
    assert (status, "layer second differs in csim" in err) == (1, True)
    assert cli(*tiny.synth)[0] == 0  # which writes the file again


def test_verify_names_the_layer_with_a_corrupt_weight_in_the_verilog(tiny, cli):
    change_first_number(tiny.design / "rtl/net_core.v", r"(?s)(first__data.*?weights\[0\] = \d+'h\w*?)(\d)")
    status, _, err = cli("verify", tiny.build)
    assert (status, "layer first differs in rtl" in err) == (1, True)


@pytest.mark.skipif(not VERILATOR.find(), reason="Verilator is not installed")
def test_verilator_is_exact_too(tiny, monkeypatch):
    monkeypatch.setenv("CSIFPGA_SIMULATOR", "verilator")
    x = networks.inputs_for(networks.tiny())
    np.testing.assert_equal(csifpga.run(tiny.build, x, engine="rtl"), csifpga.run(tiny.build, x))
    subprocess.run(
        ["verilator", "--lint-only", "-Wno-lint", "net_core.v"], cwd=tiny.design / "rtl", check=True
    )


def test_the_projects_own_test_bench_fails_on_a_wrong_result(tiny):
    project = tiny.design / "hls/design"
    sources = ["net_top_test.cpp", "firmware/net_top.cpp", '-DWEIGHTS_DIR="firmware/weights"']
    subprocess.run(["g++", "-std=c++14", "-w", "-Ifirmware/ap_types", *sources], cwd=project, check=True)
    assert subprocess.run("./a.out", cwd=project, capture_output=True).returncode == 0
    expected = project / "tb_data/tb_output_predictions.dat"
    np.savetxt(expected, np.loadtxt(expected) + np.eye(4) * [0, 0, 0, 1])
    assert subprocess.run("./a.out", cwd=project, capture_output=True).returncode == 1


def unsupported(tiny):
    net = networks.Net(2, 4, 4)
    networks.save(net.model(net.node("Erf", [net.input], name="odd")), tiny.folder)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (unsupported, [], "node 'odd' (Erf)"),
        (
            lambda tiny: np.save(tiny.folder / "net.npy", np.ones((5, 4, 4, 2))),
            [],
            "wanted shape N x 2 x 4 x 4",
        ),
        (lambda tiny: np.save(tiny.folder / "net.npy", np.full((1, 2, 4, 4), np.nan)), [], "row 0 holds NaN"),
        (lambda tiny: networks.save(networks.tiny(1), tiny.folder), ["--multipliers", 1], "needs at least 2"),
        (lambda tiny: (tiny.folder / "net.onnx").write_text("text"), [], "not a valid ONNX file"),
        (lambda tiny: None, ["--part", "xc7 [exit]"], "not an AMD part name"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_build_whole(spoil, options, message, tiny, refused):
    before = contents(tiny.build)
    spoil(tiny)
    assert message in refused(*tiny.synth, *options)
    assert contents(tiny.build) == before


def test_a_users_file_is_never_overwritten(tiny, refused):
    (tiny.folder / "other/net").mkdir(parents=True)
    (tiny.folder / "other/net/model.onnx").write_text("mine")
    assert "model.onnx was not written by csifpga" in refused(*tiny.synth, "--out", tiny.folder / "other")
    assert (tiny.folder / "other/net/model.onnx").read_text() == "mine"


def test_two_builds_cannot_share_a_folder(tiny, refused):
    with locked(tiny.build):
        assert "another csifpga is writing" in refused(*tiny.synth)


def test_an_interrupted_build_is_not_read_and_is_finished_by_the_next(tiny, cli, refused, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tiny.design / "verification.json").unlink()
    with monkeypatch.context() as patch:
        patch.setattr("csifpga.flow.synthesis.verify_design", interrupt)
        assert cli(*tiny.synth)[0] == 130
    assert "was interrupted" in refused("latency", tiny.build)
    status, _, err = cli(*tiny.synth)
    assert (status, "verifying" in err, "writing" in err) == (0, True, False)


def test_another_yosys_counts_again_and_its_failure_loses_nothing(tiny, cli, monkeypatch):
    (tiny.folder / "yosys").write_text("#!/bin/sh\necho 'No space left on device'; exit 1")
    (tiny.folder / "yosys").chmod(0o755)
    before = contents(tiny.design)
    with monkeypatch.context() as patch:
        patch.setenv("YOSYS", str(tiny.folder / "yosys"))
        status, _, err = cli(*tiny.synth)
    assert (status, "No space left on device" in err, contents(tiny.design) == before) == (1, True, True)
    assert (cli(*tiny.synth)[0], cli("latency", tiny.build)[0]) == (0, 0)


def test_doctor_names_what_is_missing(cli, monkeypatch):
    status, out, _ = cli("doctor")
    assert (status, "missing: source AMD's settings64.sh" in out) == (0, True)
    monkeypatch.setenv("CXX", "no-such-compiler")
    status, out, err = cli("doctor", "--format", "json")
    assert (status, json.loads(out)["tools"][0]["path"], "synth needs g++" in err) == (1, None, True)


def test_stock_kernels_replace_the_core_and_its_figures(tiny):
    source = {"model": tiny.folder / "net.onnx", "calibration": tiny.folder / "net.npy"}
    summary = csifpga.synth(**source, out=tiny.build, target=csifpga.Target(multipliers=8, kernels="stock"))
    (report,) = summary.designs
    assert (summary.failures, report.source, report.resources) == ((), "estimate", ())
    assert report.latency_cycles == report.stock_fitted_cycles >= report.stock_cycles
    assert not (tiny.design / "rtl").exists()
