"""What each `Operation` computes, in any array library."""

from typing import assert_never

from csifpga.network import link, search
from csifpga.network.backend import Backend, Tensor
from csifpga.network.layers import (
    Amplify,
    ArgMax,
    CodedLayer,
    Expand,
    Keep,
    Level,
    Match,
    Operation,
    Pack,
    Peak,
    Shortlist,
    Synthesise,
    Transform,
)


def operate(on: Backend, layer: Operation, x: Tensor, *others: Tensor) -> Tensor:
    """The result, not yet rounded, for batches of channels-last inputs. Any `others` hold whole numbers."""
    if isinstance(layer, Transform):
        return link.transform(on, layer, x)
    codes = _on_codes(on, layer, on.codes(x, layer.source), *others)
    return on.xp.reshape(codes, (-1, *layer.shape)) * layer.result.step


def _on_codes(on: Backend, layer: CodedLayer, x: Tensor, *others: Tensor) -> Tensor:
    match layer:
        case Level():
            return link.level(on, layer, x)
        case Amplify():
            return link.amplify(on, layer, x, *others)
        case Pack():
            return link.pack(on, layer, x)
        case Synthesise():
            return link.synthesise(on, layer, x)
        case ArgMax():
            return link.arg_max(on, x)
        case Keep():
            return link.keep(on, layer, x, *others)
        case Peak():
            return search.peak(on, layer, x)
        case Shortlist():
            return on.look_up(layer.lists, on.wrap(x, len(layer.lists)))
        case Match():
            return search.match(on, layer, x, *others)
        case Expand():
            return search.expand(on, layer, x)
        case _:
            assert_never(layer)
