"""C simulation of written projects, with g++, in a process of its own."""

import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from csifpga.errors import BuildError
from csifpga.files import Array, digest, read_record
from csifpga.hls.project import PROJECT_FILE, Project
from csifpga.network.layers import Shape
from csifpga.programs import COMPILER, cores, newest_build, run_program

FLAGS = ("-std=c++17", "-w")
TESTBENCH = Path(__file__).with_name("testbench")
COMPILE_LIMIT_S = 1800
RUN_LIMIT_S = 3600


class Simulator:
    """One project's executable. It is kept in `cache` under the hash of all that it is compiled from."""

    def __init__(self, folder: Path, cache: Path, brief: bool = False):
        """For `brief` use, g++ optimises less: it takes half the time, and the simulation twice."""
        self.flags = (*FLAGS, "-Og" if brief else "-O2")
        self.project = read_record(folder / PROJECT_FILE, Project)
        self.firmware = folder.resolve() / "firmware"
        sources = sorted([*self.firmware.rglob("*.h"), *self.firmware.glob("*.cpp"), *TESTBENCH.iterdir()])
        key = digest(COMPILER.identity(), self.flags, *sources)
        self.executable = cache.resolve() / f"{self.project.top}-{key[:16]}"
        self.log = cache.resolve() / f"{self.project.top}.log"

    def compile(self, precompiled: Path) -> None:
        top = self.project.top
        with newest_build(self.executable) as scratch:
            definitions = [f"-DTOP={top}", f'-DPROJECT="{top}.cpp"']
            self.compiler(["-include", precompiled, *definitions, TESTBENCH / "driver.cpp", "-o", scratch])

    def compiler(self, arguments: Sequence[str | Path]) -> None:
        command = [COMPILER.locate(), *self.flags, "-I.", "-Iap_types", *arguments]
        run_program(command, cwd=self.firmware, log=self.log, limit_s=COMPILE_LIMIT_S)

    def run(
        self, tensors: Mapping[str, Array], shapes: Mapping[str, Shape], trace: bool = False
    ) -> dict[str, Array]:
        """The project's outputs, and with `trace` its layers' results, for its inputs among `tensors`."""
        project = self.project
        inputs = np.hstack(
            [tensors[name].reshape(len(tensors[name]), -1) for name in project.inputs], dtype=float
        )
        traced = project.traced if trace else ()
        sizes = {name: math.prod(shape) for name, shape in shapes.items()}
        arguments = [len(project.inputs), *(sizes[name] for name in (*project.inputs, *project.outputs))]
        arguments += [each for name in traced for each in (name, sizes[name])]  # type: ignore[misc]
        with tempfile.TemporaryDirectory() as scratch:
            source, result = Path(scratch, "in"), Path(scratch, "out")
            inputs.tofile(source)
            command = [self.executable, source, result, *arguments]
            printed = run_program(command, cwd=self.firmware, log=self.log, limit_s=RUN_LIMIT_S)
            if printed:  # a stream was read while empty or left unread, which would hang the hardware
                raise BuildError(f"C simulation of {project.top} reported: {printed.splitlines()[0]}")
            values = np.fromfile(result).reshape(len(inputs), -1)
        names = (*project.outputs, *traced)
        parts = list(
            zip(names, np.split(values, np.cumsum([sizes[name] for name in names[:-1]]), axis=1), strict=True)
        )
        return {
            name: part.reshape(-1, *shapes[name]) for name, part in reversed(parts)
        }  # ports win over traces

    def layers_with_unlike_weights(self) -> list[str]:
        """hls4ml keeps each array twice: synthesis reads its header, and simulation its text file."""

        def alike(stem: Path) -> bool:
            header = re.search(r"= \{(.*?)\};", stem.with_suffix(".h").read_text(), re.DOTALL)
            return header is not None and header[1].split() == stem.with_suffix(".txt").read_text().split()

        return [
            layer
            for array, layer in self.project.weights.items()
            if not alike(self.firmware / "weights" / array)
        ]


def compile_all(simulators: Sequence[Simulator]) -> None:
    """Compile those that are not yet, on all cores, with the headers that they share compiled once."""
    missing = [simulator for simulator in simulators if not simulator.executable.exists()]
    if not missing:
        return
    with tempfile.TemporaryDirectory() as scratch:
        header = Path(scratch, "common.h")
        header.write_bytes((TESTBENCH / "common.h").read_bytes())
        if len(missing) > 2:
            missing[0].compiler(["-x", "c++-header", header, "-o", f"{header}.gch"])
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda simulator: simulator.compile(header), missing))
