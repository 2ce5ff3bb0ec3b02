"""Having hls4ml write a project for a whole design, and one for each of its layers."""

import contextlib
import io
import re
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

from csifpga.hls.frontend import parse_qkeras  # first: it quietens TensorFlow

# isort: split
import numpy as np
from hls4ml.model import ModelGraph

from csifpga.files import Array, write_record
from csifpga.hls.extension import BACKEND
from csifpga.hls.nodes import Node, NodeMaker
from csifpga.hls.project import LAYERS, PROJECT_FILE, WHOLE, Project
from csifpga.hls.sharing import gather_turns
from csifpga.network.graph import INPUT
from csifpga.network.integer import Network
from csifpga.network.layers import Layer
from csifpga.plan.dataflow import Dataflow, Plan, Stream
from csifpga.plan.target import Target

CLOCK_UNCERTAINTY = "12.5%"
"""hls4ml's default for Vitis is 27%, which would schedule a 220 MHz design for 301 MHz."""
TEST_BENCH_ROWS = 4


def write_projects(
    name: str, network: Network, qkeras_file: Path, plan: Plan, target: Target, samples: Array, folder: Path
) -> None:
    """`samples` are inputs for each project's own test bench, beside the results that they must give."""
    writer = _Writer(network, qkeras_file, plan, target, network.trace(samples[:TEST_BENCH_ROWS]))
    writer.write(folder / WHOLE, f"{name}_top", None)
    for layer in network.graph.layers:
        writer.write(folder / LAYERS / layer.name, f"{layer.name}_top", layer)


class _Writer:
    def __init__(
        self, network: Network, qkeras_file: Path, plan: Plan, target: Target, tensors: dict[str, Array]
    ):
        self.graph, self.plan, self.target, self.tensors = network.graph, plan, target, tensors
        self.maker = NodeMaker(
            network, parse_qkeras(qkeras_file), [each.name for each in plan.dataflow.turns]
        )

    def write(self, folder: Path, top: str, alone: Layer | None) -> None:
        layers = (alone,) if alone else self.graph.layers
        inputs = alone.inputs if alone else (INPUT,)
        outputs = (alone.name,) if alone else tuple(port.tensor for port in self.graph.outputs)
        ports = tuple(f"input_{index}" for index in range(len(inputs)))
        nodes = [self.maker.port(*pair) for pair in zip(ports, inputs, strict=True)]
        if self.target.kernels == "stock":
            assert self.plan.stock is not None
            for layer in layers:
                nodes += self.maker.stock(
                    layer, ports if alone else layer.inputs, self.plan.stock.layers[layer.name]
                )
            model = self._convert(folder, top, nodes, ports, outputs)
            _pass_formats_through(model)
        else:
            flow = self.plan.dataflow.layer(alone.name) if alone else self.plan.dataflow
            renamed = dict(zip(flow.inputs, ports, strict=True))
            for process in flow.processes:
                sources = tuple(renamed.get(name, name) for name in process.inputs)
                nodes.append(self.maker.planned(process, sources, flow.streams[process.outputs[0]]))
            model = self._convert(folder, top, nodes, ports, flow.outputs)
            _size_streams(model, flow, {port: flow.streams[name] for name, port in renamed.items()})

        traced = () if alone else tuple(layer.name for layer in layers if layer.name in model.graph)
        traced = tuple(name for name in traced if model.graph[name].get_attr("function_cpp"))
        for name in traced:
            model.graph[name].set_attr("trace", True)
        with contextlib.redirect_stdout(io.StringIO()):
            model.write()
        if self.target.kernels == "tuned" and flow.turns:
            gather_turns(folder / "firmware" / f"{top}.cpp", flow)
        weights = {
            each.name: node.name.partition("__")[0]
            for node in model.get_layers()
            for each in node.get_weights()
        }
        write_record(folder / PROJECT_FILE, Project(top, inputs, outputs, traced, weights))
        self._complete(folder, inputs, outputs)
        _make_test_bench_check(folder / f"{top}_test.cpp")

    def _convert(
        self, folder: Path, top: str, nodes: list[Node], inputs: tuple[str, ...], outputs: tuple[str, ...]
    ) -> Any:
        config = BACKEND.create_initial_config(
            self.target.part, self.target.period_ns, CLOCK_UNCERTAINTY, io_type="io_stream"
        )
        config |= {"Backend": "Vitis", "OutputDir": str(folder), "ProjectName": top, "TraceOutput": True}
        config["HLSConfig"] = {
            "Flows": [],
            "Model": {"Precision": "ap_fixed<16,6>", "ReuseFactor": 1, "Strategy": "Latency"},
            "LayerName": {
                node.entry["name"]: {"Precision": node.precision, **node.settings} for node in nodes
            },
        }
        with contextlib.redirect_stdout(io.StringIO()):
            model = ModelGraph.from_layer_list(config, [node.entry for node in nodes], list(inputs))
            model.outputs = list(outputs)
            # hls4ml's first passes merge and retype layers. Ours are final, so they are marked as done.
            model._applied_flows.append({"convert": set(), "optimize": set()})
            model.apply_flow(BACKEND.get_default_flow())
        return model

    def _complete(self, folder: Path, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> None:
        """Add the test bench's data and our solution settings, and make the project movable."""
        for file, names in (("tb_input_features.dat", inputs), ("tb_output_predictions.dat", outputs)):
            rows = np.hstack([self.tensors[name].reshape(len(self.tensors[name]), -1) for name in names])
            np.savetxt(folder / "tb_data" / file, rows, fmt="%.17g")
        shutil.copyfile(str(files("csifpga.vivado_scripts") / "solution.tcl"), folder / "solution.tcl")
        for file, old, new in (
            (
                "build_prj.tcl",
                "set_part $part\n",
                "set_part $part\nsource [file join $tcldir solution.tcl]\n",
            ),
            ("hls4ml_config.yml", str(folder), "."),
        ):
            (folder / file).write_text((folder / file).read_text().replace(old, new))


def _make_test_bench_check(bench: Path) -> None:
    """hls4ml's test bench only prints its results, so co-simulation would pass whatever they were."""
    check = Path(__file__).with_name("testbench") / "check.h"
    with_data, split, rest = bench.read_text().partition("} else {")
    text = re.sub(r"nnet::print_result(<.*>\(\w+), fout\);", r"check\1, pr, fout);", with_data)
    text += split + rest.replace("return 0;", "return mismatches != 0;")
    bench.write_text(text.replace("int main(", f"{check.read_text()}\nint main("))


def _size_streams(model: Any, flow: Dataflow, ports: dict[str, Stream]) -> None:
    """Replace hls4ml's word of one pixel and its FIFO of a whole tensor with the plan's."""
    for node in model.get_layers():
        for name, variable in node.variables.items():
            stream = ports.get(name) or flow.streams[name]
            variable.type.n_elem, variable.pragma = stream.lanes, ("stream", stream.depth)


def _pass_formats_through(model: Any) -> None:
    """The copies that hls4ml inserts would otherwise fall back to its default type after a reshape."""
    for node in model.get_layers():
        if node.class_name == "Clone":
            for variable in node.get_variables():
                variable.type.precision = node.get_input_variable().type.precision
