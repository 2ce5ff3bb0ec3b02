"""The configuration of each operation's kernel in `kernels/`."""

from typing import assert_never

from csifpga.files import Array
from csifpga.network import link, search
from csifpga.network.layers import (
    Amplify,
    ArgMax,
    CodedLayer,
    Expand,
    Keep,
    Level,
    Match,
    Pack,
    Peak,
    Shape,
    Shortlist,
    Synthesise,
)
from csifpga.plan import operations


def tables(layer: CodedLayer) -> dict[str, Array]:
    return {"wiring": link.word_wiring(layer)} if isinstance(layer, Pack) else operations.tables(layer)


def constants(layer: CodedLayer, source: Shape) -> dict[str, int]:
    match layer:
        case Level():
            gauge = link.Gauge(layer.values, layer.source.bits)
            return {"top": gauge.top, "mantissa_shift": gauge.mantissa_shift}
        case Amplify():
            gauge = link.Gauge(layer.size, layer.source.bits)
            return {"top": gauge.top, "shift": gauge.product_fraction - layer.result.fraction}
        case Pack() | ArgMax() | Peak() | Shortlist():
            return {}
        case Synthesise():
            return {
                "paths": layer.paths,
                "height": layer.row_axes[0],
                "user_antennas": layer.user_antennas,
                "width": layer.shape[1],
                "row_shift": layer.turn_bits[0] - link.PHASE_BITS,
                "column_shift": layer.turn_bits[1] - link.PHASE_BITS,
                "sine_fraction": link.SINE.fraction,
                "shift": link.sum_shift(layer),
            }
        case Keep():
            return {"group": layer.group, "class_bits": layer.class_bits}
        case Match():
            return {
                "paths": layer.paths,
                "height": source[0],
                "width": source[1],
                "members": layer.candidates // layer.groups,
                "graded": layer.grades is not None,
                "taps": search.TAPS,
                "phase_bits": search.PHASE_BITS,
                "basis_fraction": search.BASIS.fraction,
            }
        case Expand():
            return {"paths": layer.paths, "shift": search.GAIN_SHIFT}
        case _:
            assert_never(layer)
