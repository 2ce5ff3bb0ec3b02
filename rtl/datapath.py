"""The datapath of each process: from the words that it reads to the word that it writes."""

from typing import assert_never

from amaranth import Cat, Value

from csifpga.network.fixed import Fixed
from csifpga.network.integer import Network
from csifpga.network.layers import (
    Add,
    Amplify,
    ArgMax,
    CodedLayer,
    Concat,
    Conv,
    Dense,
    Expand,
    Keep,
    Layer,
    Level,
    Match,
    Pack,
    Peak,
    Pool,
    Rectifier,
    Reshape,
    Scale,
    Shape,
    Shortlist,
    Sigmoid,
    Synthesise,
    Tanh,
    Transform,
)
from csifpga.plan.kernels import Append, Kernel, Mac, Paced, Reduce, Repack, Slide
from csifpga.plan.pipelines import table_stages
from csifpga.rtl import link, search
from csifpga.rtl.arithmetic import round_to, widened
from csifpga.rtl.mac import mac, scale
from csifpga.rtl.memories import lookup
from csifpga.rtl.pipeline import Pipeline, codes, pieces
from csifpga.rtl.positions import AppendPosition, RepackPosition
from csifpga.rtl.windows import pool, slide


def datapath(pipe: Pipeline, network: Network, layer: Layer, kernel: Kernel, words: list[Value]) -> Value:
    result = network.formats.tensors[layer.name]
    sources = [network.formats.tensors[name] for name in layer.inputs]
    if isinstance(kernel, Repack) or isinstance(layer, Reshape):
        assert isinstance(kernel, Repack)
        return _repack(pipe, kernel, words[0])
    if isinstance(kernel, Slide):
        words = [slide(pipe, kernel, words[0])]
        if not kernel.tail:
            return words[0]
        kernel = Reduce(kernel.iterations, 1, 1, kernel.window_height * kernel.window_width)
    match layer:
        case Transform() if isinstance(kernel, Paced):
            return link.recall(pipe, layer, kernel, words[0], sources[0].bits)
        case Conv() | Dense() | Transform():
            assert isinstance(kernel, Mac)
            return mac(pipe, network, layer, kernel, words[0])
        case Scale():
            return scale(pipe, network, layer, words[0])
        case Pool():
            assert isinstance(kernel, Reduce)
            return pool(pipe, network, layer, kernel, words[0])
        case Rectifier():
            return round_to(pipe, codes(words[0], sources[0].bits), sources[0].fraction, result, layer.slope)
        case Sigmoid() | Tanh():
            pipe.stage += table_stages(1)
            rows = (network.table(layer) % 2**result.bits).tolist()
            return Cat(lookup(pipe.m, rows, result.bits, pieces(words[0], sources[0].bits), "curve"))
        case Add():
            common = Fixed.covering(*sources)
            terms = (codes(word, common.bits) for word in _in_format(words, sources, common))
            return round_to(pipe, pipe.add(list(zip(*terms, strict=True))), common.fraction, result)
        case Concat():
            words = _in_format(words, sources, result)
            if isinstance(kernel, Append):
                return pipe.select(words, AppendPosition(pipe.m, kernel, pipe.issued).reads[1])
            pixels = sum(map(len, words)) // (layer.shape[-1] * result.bits)
            return Cat(zip(*(pieces(word, len(word) // pixels) for word in words), strict=True))
        case _:
            assert isinstance(kernel, Paced)
            return _operation(pipe, layer, kernel, network.graph.shapes()[layer.inputs[0]], *words)


def _repack(pipe: Pipeline, kernel: Repack, word: Value) -> Value:
    taken = RepackPosition(pipe.m, kernel, pipe.issued).taken
    piece = pipe.select(pieces(word, len(word) // kernel.in_lanes * kernel.piece), taken.value)
    return pipe.collect(piece, kernel.out_lanes // kernel.piece, pipe.strobe(1, "valid"))


def _operation(pipe: Pipeline, layer: CodedLayer, kernel: Paced, source: Shape, *words: Value) -> Value:
    match layer:
        case Level():
            return link.level(pipe, layer, kernel, *words)
        case Amplify():
            return link.amplify(pipe, layer, *words)
        case Pack():
            return link.pack(layer, *words)
        case Synthesise():
            return link.synthesise(pipe, layer, kernel, *words)
        case ArgMax():
            return link.arg_max(pipe, layer, *words)
        case Keep():
            return link.keep(pipe, layer, *words)
        case Peak():
            return search.peak(pipe, layer, kernel, *words)
        case Shortlist():
            return search.shortlist(pipe, layer, kernel, *words)
        case Match():
            return search.match(pipe, layer, kernel, source, *words)
        case Expand():
            return search.expand(pipe, layer, *words)
        case _:
            assert_never(layer)


def _in_format(words: list[Value], sources: list[Fixed], common: Fixed) -> list[Value]:
    return [
        Cat(widened(code, source, common) for code in codes(word, source.bits))
        for word, source in zip(words, sources, strict=True)
    ]
