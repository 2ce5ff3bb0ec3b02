"""The figures of docs/results.md. Builds go to build/bench, and a later run reuses them.

usage: python -m benchmarks [cycles] [commands] [hardware] [link] [csim] [codec] [data] [scaling]
                            [routing] [conditions] [bits] [sites]
"""

import sys

from benchmarks import accuracy, firmware, scaling, tools

SECTIONS = {
    "cycles": firmware.cycles,
    "commands": tools.commands,
    "hardware": firmware.hardware,
    "link": firmware.link,
    "csim": tools.csim,
    "codec": tools.codec,
    "data": tools.data,
    "scaling": scaling.scaling,
    "routing": firmware.routing,
    "conditions": accuracy.conditions,
    "bits": accuracy.bits,
    "sites": accuracy.sites,
}

for name in sys.argv[1:] or SECTIONS:
    if name not in SECTIONS:
        sys.exit(__doc__)
    print(f"## {name}\n\n{SECTIONS[name]()}\n", flush=True)
