"""Moving the layers that take turns out of a project's dataflow region, into one function of their own."""

import re
from pathlib import Path

from csifpga.plan.dataflow import Dataflow

FUNCTION = Path(__file__).with_name("kernels") / "in_turn.cpp.in"
_STREAM = re.compile(r"hls::stream<(\w+)> &?(\w+)")


def gather_turns(top: Path, flow: Dataflow) -> None:
    """Processes of a dataflow region cannot share anything. `top` is hls4ml's top function."""
    source, (first, *_, last) = top.read_text(), flow.run
    trace = r"(?:#ifndef __SYNTHESIS__\n.*save_layer_output.*\n#endif\n)?"
    found = re.search(
        rf"^.*(config\d+)>.*; // {first.name}\n(?s:.*)^.*; // {last.name}\n{trace}", source, re.M
    )
    assert found, top
    before, calls, after = source[: found.start()], found[0], source[found.end() :]

    inner, ports = "", {}
    for kind, name in _STREAM.findall(before):
        declaration = re.search(rf'^.*> {name}\(".*\n.*variable={name} .*\n\n', before, re.M)
        if (
            declaration
            and len(re.findall(rf"[( ]{name}[,)]", re.sub(".*save_layer_output.*", "", calls))) == 2
        ):
            inner, before = inner + declaration[0], before.replace(declaration[0], "")
        elif re.search(rf"\b{name}\b", calls):
            ports[name] = f"hls::stream<{kind}> &{name}"
    function = FUNCTION.read_text().format(
        ports=", ".join(ports.values()), config=found[1], streams=inner, calls=calls
    )
    head, start, body = before.partition("\nvoid ")
    top.write_text(f"{head}{function}{start}{body}    in_turn({', '.join(ports)});\n{after}")
