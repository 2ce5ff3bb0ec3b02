"""A design as one Verilog core: control logic, a datapath for each process, a FIFO for each stream."""

from amaranth import Module, Signal

from csifpga.network.integer import Network
from csifpga.plan.dataflow import Dataflow
from csifpga.plan.pipelines import INPUT_CYCLES
from csifpga.rtl.control import Control
from csifpga.rtl.datapath import datapath
from csifpga.rtl.interface import axi_ports, describe
from csifpga.rtl.memories import ring
from csifpga.rtl.pipeline import Delayed, Pipeline
from csifpga.rtl.sharing import SharedMultipliers
from csifpga.rtl.shell import Shell


def core_verilog(name: str, network: Network, flow: Dataflow) -> str:
    """Module `name`. Its wires `<stream>__push` and `<stream>__word` show what enters each FIFO."""
    shell = Shell(axi_ports(network, flow))
    control = Control(flow, {name: each.depth for name, each in flow.streams.items()}, ~shell.reset_n)
    shell.attach(control)
    top = shell.module

    written = {name: Signal(each.width, name=f"{name}__word") for name, each in flow.streams.items()}
    read = {name: Signal(each.width, name=f"{name}__head") for name, each in flow.streams.items()}
    for stream, handshake in control.streams.items():
        top.submodules[f"{stream}__fifo"] = m = Module()
        taking = handshake.pop if stream in flow.outputs else handshake.popped
        depth = flow.streams[stream].depth
        m.d.comb += read[stream].eq(ring(m, depth, written[stream], handshake.push, taking, "words"))

    layers = {layer.name: layer for layer in network.graph.layers}
    if turns := flow.turns:
        shared = SharedMultipliers(network, turns)
        top.submodules["shared__multipliers"] = shared.module
    for process in flow.processes:
        top.submodules[f"{process.name}__data"] = m = Module()
        pipe = Pipeline(m, control.processes[process.name].issued, process.kernel.pipelining)
        words = [read[stream] for stream in process.inputs]
        if process in turns:
            word = shared.layer(pipe, process, words[0])
        elif process.layer:
            word = datapath(pipe, network, layers[process.layer], process.kernel, words)
        else:
            word = words[0]
        assert (pipe.stage, len(word)) == (process.kernel.depth, len(written[process.outputs[0]])), process
        m.d.comb += [written[stream].eq(word) for stream in process.outputs]

    (source, *sinks), (taking, *giving) = shell.ports, shell.axi
    top.d.comb += written[source.stream].eq(Delayed(top, taking.data, "input", stage=0).at(INPUT_CYCLES))
    top.d.comb += [axi.data.eq(read[port.stream]) for port, axi in zip(sinks, giving, strict=True)]
    return describe(shell.ports) + shell.verilog(name)
