"""Moving the layers that take turns out of a project's dataflow region, into one function of their own."""

import re
from collections import Counter
from pathlib import Path

from csifpga.plan.dataflow import Dataflow

FUNCTION = Path(__file__).with_name("kernels") / "in_turn.cpp.in"
_STREAM = re.compile(r"hls::stream<(\w+)> &?(\w+)")
_TRACE = r"#ifndef __SYNTHESIS__\n.*save_layer_output.*\n#endif\n"


def gather_turns(top: Path, flow: Dataflow) -> None:
    """Processes of a dataflow region cannot share anything. `top` is hls4ml's top function."""
    source, (first, *_, last) = top.read_text(), flow.run
    span = rf"^.*(config\d+)>.*; // {first.name}\n(?s:.*); // {last.name}\n(?:{_TRACE})?"
    found = re.search(span, source, re.MULTILINE)
    assert found, top
    before, calls, after = source[: found.start()], found[0], source[found.end() :]

    uses, inner, ports = Counter(re.findall(r"\w+(?=[,)])", re.sub(_TRACE, "", calls))), "", {}
    for kind, name in _STREAM.findall(before):
        if uses[name] == 1:
            ports[name] = f"hls::stream<{kind}> &{name}"
        elif uses[name]:  # both written and read here
            (declaration,) = re.findall(rf'^.*> {name}\(".*\n.*variable={name} .*\n\n', before, re.MULTILINE)
            inner, before = inner + declaration, before.replace(declaration, "")
    function = FUNCTION.read_text().format(
        ports=", ".join(ports.values()), config=found[1], streams=inner, calls=calls
    )
    head, start, body = before.partition("\nvoid ")
    top.write_text(f"{head}{function}{start}{body}    in_turn({', '.join(ports)});\n{after}")
