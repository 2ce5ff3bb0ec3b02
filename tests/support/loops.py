"""Counting the iterations of each pipelined loop, in an instrumented copy of a project."""

import re
import shutil
import subprocess
from collections import defaultdict

import numpy as np

from csifpga.hls.csim import Simulator, compile_all

PROBES = """
#include <cstdio>
static int iteration_count = 0, nesting = 0;
struct Iteration {
    Iteration() { iteration_count += nesting++ == 0; }
    ~Iteration() { nesting--; }
};
#define LOG(event) std::printf("%s %d\\n", event, iteration_count)
"""


def _rewrite(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.MULTILINE)
    path.write_text(text)
    return count


def observe_loops(project, scratch, input_size, output_sizes):
    """By process, for one frame: its iterations, and those in which it read and wrote."""
    firmware = shutil.copytree(project, scratch / "project") / "firmware"
    streams = firmware / "ap_types/hls_stream.h"
    streams.write_text(f"#pragma once\n{PROBES}{streams.read_text()}")
    assert _rewrite(streams, r"^ *__STREAM_T__ read\(\) \{", r'\g<0> LOG("read");')
    assert _rewrite(streams, r"^ *void write\(const __STREAM_T__& tail\) \{", r'\g<0> LOG("write");')
    # An iteration is a pass through a pipelined region that no other encloses.
    for path in {*firmware.glob("nnet_utils/*stream*.h"), *firmware.glob("nnet_utils/csifpga_*.h")}:
        _rewrite(path, r"^ *#pragma HLS PIPELINE.*", "Iteration counted;")
    (top,) = firmware.glob("*.cpp")
    call = r"^ *((?:nnet|csifpga)::.*); // (\w+)$"
    assert _rewrite(top, call, r'iteration_count = 0; LOG("begin"); \1; LOG("\2");')

    simulator = Simulator(scratch / "project", scratch / "cache")
    compile_all([simulator])
    np.zeros(input_size).tofile(scratch / "in")
    command = [
        simulator.executable,
        scratch / "in",
        scratch / "out",
        "1",
        *map(str, [input_size, *output_sizes]),
    ]
    printed = subprocess.run(command, cwd=firmware, capture_output=True, text=True, check=True).stdout
    observed, events = {}, defaultdict(list)
    for event, count in map(str.split, printed.splitlines()):
        if event == "begin":
            events = defaultdict(list)
        elif event in ("read", "write"):
            events[event].append(int(count) - 1)
        else:
            observed[event] = int(count), list(events["read"]), list(events["write"])
    return observed


def assert_loops_follow_the_plan(design, scratch):
    graph = design.network.graph
    sizes = [len(port.order) for port in (graph.input, *graph.outputs)]
    observed = observe_loops(design.folder / "hls/design", scratch, sizes[0], sizes[1:])
    for process in design.plan.dataflow.processes:
        reads, writes = (np.sort(np.concatenate(side)).tolist() for side in process.kernel.events())
        assert observed[process.name] == (process.kernel.iterations, reads, writes), process
