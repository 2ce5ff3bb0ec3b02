"""A user's own network: exporters, widths, overrides and the error target."""

import json

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import csifpga
import modules
import networks
from checks import assert_exact_and_on_time
from csifpga import InputError, Target
from csifpga.export.from_onnx import read_graph
from csifpga.export.from_torch import export_module
from csifpga.export.onnx_file import load_onnx, run_onnx
from csifpga.flow.build import open_build
from csifpga.network import precision
from csifpga.plan.planner import make_plan
from csifpga.plan.target import Parallelism

X = torch.randn(40, 4, 10, generator=torch.Generator().manual_seed(0))


def lines():
    torch.manual_seed(0)
    return modules.as_if_trained(modules.Lines(), X)


def assert_computes(model, module, x):
    graph, expected = read_graph(model), module(x)
    found = graph.results(graph.trace(x.numpy(), {}))
    for ours, theirs in zip(found, expected if isinstance(expected, tuple) else [expected], strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=2e-5, rtol=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("opset", range(13, 21))
def test_the_tracing_exporter_is_read_at_every_opset(opset, tmp_path):
    options = {"opset_version": opset, "input_names": ["x"], "dynamic_axes": {"x": [0]}}
    torch.onnx.export(
        lines(), (X[:1],), tmp_path / "a.onnx", dynamo=False, do_constant_folding=opset % 2, **options
    )
    assert_computes(load_onnx(tmp_path / "a.onnx"), lines(), X)


@pytest.mark.filterwarnings("ignore")
def test_the_dynamo_exporter_is_read_with_external_weights_and_at_every_later_opset(tmp_path):
    options = {"dynamic_shapes": ({0: "batch"},), "external_data": True, "optimize": False, "verbose": False}
    torch.onnx.export(lines(), (X[:2],), tmp_path / "a.onnx", opset_version=18, **options)
    for opset in range(18, onnx.defs.onnx_opset_version() + 1):
        model = onnx.version_converter.convert_version(load_onnx(tmp_path / "a.onnx"), opset)
        onnx.save(model, tmp_path / f"{opset}.onnx", save_as_external_data=True, size_threshold=0)
        assert_computes(load_onnx(tmp_path / f"{opset}.onnx"), lines(), X)


def test_acrnet_is_read_and_its_groups_cost_nothing():
    inputs, macs = (torch.randn(8, 2, 32, 32), torch.randn(8, 512)), 0
    for module, x in zip(modules.acrnet(), inputs, strict=True):
        model = export_module(modules.as_if_trained(module, x), x.numpy())
        assert_computes(model, module, x)
        macs += sum(
            layer.macs for layer in read_graph(model).layers if type(layer).__name__ in ("Conv", "Dense")
        )
    assert macs == 4_644_864


def test_a_module_is_built_with_its_overrides_and_left_as_it_was(tmp_path):
    text = (
        "[input]\nbits = 13\n[body_0]\nweight-bits = 12\ninputs = 3\noutputs = 1\n[down_0]\nmultipliers = 9\n"
    )
    (tmp_path / "layers.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    module, options = lines().double().train(), {"layers": tmp_path / "layers.toml", "yosys": False}
    summary = csifpga.synth(module, out=tmp_path, calibration=X, target=Target(multipliers=60), **options)
    assert_exact_and_on_time(summary, tmp_path)
    assert (module.training, module.norm.weight.dtype) == (True, torch.float64)

    (design,) = open_build(tmp_path)
    formats, kernels = (
        design.network.formats,
        {each.name: each.kernel for each in design.plan.dataflow.processes},
    )
    assert (formats.tensors["input_0"].bits, formats.weights["body_0"].bits) == (13, 12)
    assert (kernels["body_0"].inputs, kernels["body_0"].outputs, kernels["down_0"].multipliers) == (3, 1, 8)
    found = csifpga.run(tmp_path, X.numpy(), engine="rtl").values()
    errors = [
        np.mean((a - b.numpy(force=True)) ** 2) / b.var().item()
        for a, b in zip(found, lines()(X), strict=True)
    ]
    assert summary.fidelity.error_db == pytest.approx(10 * np.log10(max(errors)), abs=0.05)
    assert summary.fidelity.error_db <= -40


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.sampled_from([-20, -35, -45]))
def test_widths_meet_the_target(seed, target_db):
    model = networks.random_model(seed)
    x = networks.inputs_for(model, 64)
    network = precision.meeting_target(read_graph(model), x, target_db, {})
    assert precision.error_db(network, x, run_onnx(model, x)) < target_db + 0.01


def test_a_build_that_misses_its_target_fails_and_says_what_saturates(tiny, cli):
    x = networks.inputs_for(networks.tiny())
    np.save(tiny.folder / "loud.npy", 3 * x)
    status, out, err = cli(*tiny.synth, "--validation", tiny.folder / "loud.npy")
    assert (status, "values that saturate" in out, "and the target -40 dB" in err) == (1, True, True)
    limit = open_build(tiny.build)[0].network.formats.tensors["input_0"].limit
    found = json.loads((tiny.design / "fidelity.json").read_text())["saturated"]["input_0"]
    assert found == pytest.approx(np.mean(abs(3 * x) > limit), abs=0.002) and found > 0
    assert cli(*tiny.synth)[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[third]\nbits = 8", "no layer is called third; there are input, first"),
        ("[first]\nwidth = 8", "[first]: Object contains unknown field `width`"),
        ("[first]\nbits = 17", "<= 16"),
        ("[input]\nweight-bits = 8", "has no weights"),
        ("[flatten2]\nbits = 8", "only moves values"),
        ("[flatten2]\nmultipliers = 8", "only a conv or dense"),
        ("[first]\ninputs = 19", "set for first does not fit"),
        ("[first]\nmultipliers = 54", "or 8 multipliers"),
        ("bits = 8", "[bits]: Expected `object`"),
        ("[first", "not valid TOML"),
    ],
)
def test_a_faulty_override_is_named(text, message, refused, tmp_path):
    source = networks.save(networks.tiny(), tmp_path)
    (tmp_path / "a.toml").write_text(text)
    options = ["--calibration", source["calibration"], "--layers", tmp_path / "a.toml", "--multipliers", 8]
    assert message in refused("synth", source["model"], "--out", tmp_path / "build", *options)


def test_a_dense_layer_gets_the_lanes_that_its_pinned_inputs_need():
    net = networks.Net(64)
    network = networks.integer_network(net.model(net.dense(net.input, 40, name="only")))
    (process,) = make_plan(network, 200, [Parallelism("only", inputs=32, outputs=5)]).dataflow.processes
    assert (process.kernel.inputs, process.kernel.outputs) == (32, 5)


@pytest.mark.parametrize(
    ("module", "calibration", "message"),
    [
        (torch.nn.Linear(3, 2), None, "needs typical inputs"),
        (torch.nn.Linear(3, 2), np.ones((5, 4)), "no tensors for inputs of shape"),
        (torch.nn.Sequential(torch.nn.ELU(), torch.nn.Softplus()), np.ones((5, 4)), r"\(Elu\).*\(Softplus\)"),
        (len, np.ones((5, 4)), "torch.nn.Module, got builtin"),
    ],
)
def test_a_module_that_cannot_be_built_is_explained(module, calibration, message, tmp_path):
    with pytest.raises(InputError, match=message):
        csifpga.synth(module, out=tmp_path, calibration=calibration)
