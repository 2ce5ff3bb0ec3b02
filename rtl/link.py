"""The datapaths between a raw channel and a network. `network.link` defines what each computes."""

from amaranth import C, Cat, Mux, Signal, Value, signed

from csifpga.network import link
from csifpga.network.layers import Amplify, ArgMax, Keep, Level, Pack, Synthesise, Transform
from csifpga.plan.kernels import Paced
from csifpga.plan.operations import table_bits
from csifpga.plan.pipelines import table_stages
from csifpga.rtl.arithmetic import accumulate, dot_products, multiply, round_to, shifted_copies
from csifpga.rtl.counters import Counter
from csifpga.rtl.memories import lookup, ram, rom, rows_of
from csifpga.rtl.pipeline import Pipeline, codes, pieces
from csifpga.rtl.positions import PacedPosition


def level(pipe: Pipeline, layer: Level, kernel: Paced, word: Value) -> Value:
    gauge, x = link.Gauge(layer.values, layer.source.bits), codes(word, layer.source.bits)
    first = Counter(pipe.m, kernel.iterations, pipe.issued, "word").first
    (energy,) = accumulate(pipe, dot_products(pipe, [list(zip(x, x, strict=True))]), first, 2 * gauge.top + 3)
    pairs = pieces(energy[:-1], 2)[::-1]  # pair s is the highest that is not zero, if the shift is s
    leads = [
        ~Cat(pairs[:shift]).any() & (pair.any() | (shift == gauge.top)) for shift, pair in enumerate(pairs)
    ]
    energy, *leads = pipe.step([energy[:-1], *leads], "leading")
    options = [
        (lead, Cat(energy.shift_left(2 * shift - gauge.mantissa_shift)[: link.MANTISSA_BITS], C(shift, 6)))
        for shift, lead in enumerate(leads)
    ]
    (chosen,) = pipe.step(pipe.gate([options]), "chosen")
    shift, gains = pipe.carry(chosen[link.MANTISSA_BITS :], "shift"), link.gains(gauge)
    (gain,) = rom(pipe.m, gains, link.LEVEL.bits, chosen[: link.MANTISSA_BITS], "gains")
    pipe.stage += table_stages(len(gains))
    return Cat(gain, shift.at(pipe.stage), C(0, link.LEVEL.bits - 6))


def amplify(pipe: Pipeline, layer: Amplify, word: Value, found: Value) -> Value:
    gauge, (gain, shift) = link.Gauge(layer.size, layer.source.bits), codes(found, link.LEVEL.bits)
    shifted = [x << shift[: gauge.top.bit_length()] for x in codes(word, layer.source.bits)]
    gain, *shifted = pipe.step([gain, *shifted], "shifted", max(gauge.top + 2, len(gain)))
    return round_to(pipe, multiply(pipe, [(x, gain) for x in shifted]), gauge.product_fraction, layer.result)


def pack(layer: Pack, word: Value) -> Value:
    return Cat(word[bit] if bit >= 0 else C(0) for bit in link.word_wiring(layer).ravel().tolist())


def arg_max(pipe: Pipeline, layer: ArgMax, word: Value) -> Value:
    bits = layer.result.bits
    tagged = [Cat(C(index, bits), value) for index, value in enumerate(codes(word, layer.source.bits))]
    (best,) = pipe.tree(
        [tagged], 2, lambda a, b: Mux(b[bits:].as_signed() > a[bits:].as_signed(), b, a), "best"
    )
    return best[:bits]


def keep(pipe: Pipeline, layer: Keep, word: Value, chosen: Value) -> Value:
    groups = pieces(word, layer.group * layer.source.bits)
    kept = (Mux(chosen[: layer.class_bits] >= index, group, 0) for index, group in enumerate(groups))
    return pipe.step([Cat(kept)], "kept")[0]


def recall(pipe: Pipeline, layer: Transform, kernel: Paced, word: Value, bits: int) -> Value:
    """Keeps an image, with `parallel` rows in memories of their own, and gives it for each output row."""
    m, loading = pipe.m, PacedPosition(pipe.m, kernel, pipe.issued).reads[0]
    groups, words = layer.shape[1] * 2 * bits // len(word), len(layer.weights) // 2 // kernel.parallel
    in_group = Counter(m, groups, pipe.issued & loading, "in_group")
    bank = Counter(m, kernel.parallel, in_group.wraps, "bank")
    in_word = Counter(m, words, bank.wraps, "in_word")
    out_word = Counter(m, words, pipe.issued & ~loading, "out_word")
    out_group = Counter(m, groups, out_word.wraps, "out_group")
    low = (words - 1).bit_length()
    writing = pipe.flag(Cat(in_word.value[:low], in_group.value), "write_address")
    reading = pipe.flag(Cat(out_word.value[:low], out_group.value), "read_address")
    rows = []
    for row in range(kernel.parallel):
        chosen = pipe.strobe(loading & (bank.value == row), f"loading{row}").at(pipe.stage)
        rows.append(pieces(ram(m, groups << low, word, chosen, writing, reading, f"row{row}"), 2 * bits))
    pipe.stage += 1
    return pipe.step([Cat(zip(*rows, strict=True))], "columns")[0]


def synthesise(pipe: Pipeline, layer: Synthesise, kernel: Paced, word: Value) -> Value:
    m, paths, pixels, width = pipe.m, layer.paths, kernel.parallel, layer.shape[1]
    group = inner = Counter(m, width // pixels, pipe.issued, "group")
    axes = [(3, group, pixels, width)]  # the kind of input that turns along each, and its position
    for kind, size in reversed(list(zip((2, 4), layer.row_axes, strict=False))):
        axes.append((kind, inner := Counter(m, size, inner.wraps, f"row{kind}"), 1, size))
    values, held, pairs = codes(word, layer.source.bits), pipe.carry(word, "paths"), []
    for kind, count, pitch, size in axes:
        # Twice the distance from the middle: of the antenna, or of the word's first pixel.
        offset = sum(shifted_copies(count.value, 2 * pitch), C(1 - size, signed(size.bit_length() + 1)))
        offset = pipe.flag(offset, f"offset{kind}")
        pairs += [(code, offset) for code in values[kind * paths :][:paths]]
    turns = multiply(pipe, pairs)
    delays = codes(held.at(pipe.stage), layer.source.bits)[3 * paths :]
    terms = [
        [turns[path], *shifted_copies(delays[path], 2 * pixel)]
        for pixel in range(pixels)
        for path in range(paths)
    ]
    turns = pipe.add([*(turns[paths + path :: paths] for path in range(paths)), *terms], max(layer.turn_bits))
    phases = [Signal(link.PHASE_BITS, name=f"phase{n}") for n in range(len(turns))]
    for n, (phase, turn) in enumerate(zip(phases, turns, strict=True)):
        m.d.comb += phase.eq(turn >> layer.turn_bits[n >= paths] - link.PHASE_BITS)
    along = pipe.carry(Cat(phases[paths:]), "along")

    def phasors(addresses: list[Value], name: str) -> list[list[Value]]:
        """A block RAM has two ports."""
        bits = table_bits(link.phasors())
        rows, pairs = rows_of(link.phasors(), bits), range(0, len(addresses), 2)
        return [
            codes(each, bits)
            for n in pairs
            for each in lookup(m, rows, 2 * bits, addresses[n : n + 2], f"{name}{n}")
        ]

    across = phasors(phases[:paths], "across")
    pipe.stage += table_stages(2**link.PHASE_BITS)
    gains = codes(held.at(pipe.stage), layer.source.bits)
    turned = _complex_sums(pipe, [[(gains[2 * path : 2 * path + 2], across[path])] for path in range(paths)])
    turned = codes(
        round_to(pipe, turned, layer.source.fraction + link.SINE.fraction, layer.source), layer.source.bits
    )
    ramps = phasors(pieces(along.at(pipe.stage - table_stages(2**link.PHASE_BITS)), link.PHASE_BITS), "along")
    sums = _complex_sums(
        pipe,
        [
            [(turned[2 * path : 2 * path + 2], ramps[pixel * paths + path]) for path in range(paths)]
            for pixel in range(pixels)
        ],
    )
    return round_to(pipe, sums, layer.source.fraction + link.SINE.fraction, layer.result)


def _complex_sums(pipe: Pipeline, sums: list[list[tuple[list[Value], list[Value]]]]) -> list[Value]:
    """The real and imaginary part of each sum of products."""
    pairs = [(a[i], b[j]) for terms in sums for a, b in terms for i, j in ((0, 0), (1, 1), (0, 1), (1, 0))]
    products = iter(multiply(pipe, pairs))
    groups: list[list[Value]] = []
    for terms in sums:
        fours = [[next(products) for _ in range(4)] for _ in terms]
        groups += (
            [each for four in fours for each in (four[0], -four[1])],
            [each for four in fours for each in four[2:]],
        )
    return pipe.add(groups)
