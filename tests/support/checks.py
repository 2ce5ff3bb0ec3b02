"""What must hold of any finished build."""

import os

import pytest

from csifpga.flow.build import open_build
from csifpga.flow.engines import rtl_simulator, stream_input
from csifpga.flow.verification import typical_inputs
from csifpga.plan.schedule import interval_cycles
from csifpga.rtl import frames

long = pytest.mark.skipif("CSIFPGA_LONG_TESTS" not in os.environ, reason="CSIFPGA_LONG_TESTS is not set")


def near(planned, simulated):
    return abs(planned - simulated) <= max(16, 0.03 * simulated)


def assert_exact_and_on_time(summary, folder):
    assert summary.failures == ()
    for design, report, verification in zip(
        open_build(folder), summary.designs, summary.verifications, strict=True
    ):
        layers = len(design.network.graph.layers)
        findings = {check.engine: check.finding for check in verification.checks}
        assert findings.keys() == {"onnx", "qkeras", "csim", "csim of chained layers", "rtl"}
        assert findings["rtl"] == findings["csim of chained layers"] == f"{layers} layers equal in every bit"

        assert report.source == "rtl-sim"
        assert near(design.estimate.latency_cycles, report.latency_cycles)
        assert near(interval_cycles(design.plan.dataflow), report.interval_cycles)
        assert [layer for layer in report.layers if not near(layer.hls_estimate_cycles, layer.cycles)] == []
        assert all(0 < fifo.peak <= fifo.depth for fifo in report.fifos)

        # The report comes from the control logic alone. The whole core must keep the same time.
        simulator = rtl_simulator(design)
        events = frames.send(simulator, stream_input(design, typical_inputs(design, 6)))
        source, *sinks = simulator.ports
        ends = [max(events[port.prefix].cycles[n * port.words - 1] for port in sinks) for n in (1, 4, 6)]
        assert ends[0] - events[source.prefix].cycles[0] + 1 == report.latency_cycles
        assert -((ends[1] - ends[2]) // 2) == report.interval_cycles
