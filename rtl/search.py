"""The datapaths of a codebook search. `network.search` defines what each computes."""

from amaranth import C, Cat, Mux, Signal, Value

from csifpga.files import Array
from csifpga.network.layers import Expand, Match, Peak, Shortlist
from csifpga.network.search import BASIS, PATHS, PHASE_BITS, TAPS, UNIT
from csifpga.plan.kernels import Paced
from csifpga.plan.operations import table_bits, tables
from csifpga.plan.pipelines import table_stages
from csifpga.rtl.arithmetic import accumulate, dot_products, extended, round_to, shifted_copies
from csifpga.rtl.counters import Counter
from csifpga.rtl.memories import ram, rom
from csifpga.rtl.pipeline import Delayed, Pipeline, codes, pieces
from csifpga.rtl.positions import PacedPosition


def _fetch(pipe: Pipeline, table: Array, address: Delayed, name: str, bits: int | None = None) -> list[Value]:
    """The row at `address`, read just in time for the current stage."""
    early = address.at(pipe.stage - table_stages(len(table)))
    found = rom(pipe.m, table, table_bits(table), early[: (len(table) - 1).bit_length()], name)
    return [extended(code, bits)[:bits] for code in found] if bits else found


def _index(outer: Value, count: int, inner: Value | int) -> Value:
    """`outer` x `count` + `inner`, with no multiplier."""
    return sum(shifted_copies(outer, count), Value.cast(inner)).as_unsigned()


def _low_bits(code: Value, rows: int) -> Value:
    return extended(code, rows.bit_length())[: rows.bit_length() - 1]


def _best(pipe: Pipeline, energy: Value, payload: Value, first: Value, valid: Value | int) -> Value:
    """The payload of the earliest iteration with the most energy, of those that are `valid` since `first`."""
    most, kept = (
        Signal(len(each), name=name, reset_less=True) for each, name in ((energy, "most"), (payload, "best"))
    )
    with pipe.m.If(
        pipe.strobe(valid, "scored").at(pipe.stage) & (pipe.flag(first, "first") | (energy > most))
    ):
        pipe.m.d.sync += [most.eq(energy), kept.eq(payload)]
    pipe.stage += 1
    return kept


def peak(pipe: Pipeline, layer: Peak, kernel: Paced, word: Value) -> Value:
    count, pixels = (
        Counter(pipe.m, kernel.iterations, pipe.issued, "word"),
        pieces(word, 2 * layer.source.bits),
    )
    energies = dot_products(pipe, [[(x, x) for x in codes(pixel, layer.source.bits)] for pixel in pixels])
    low = len(pixels).bit_length()
    tagged = [Cat(C(lane, low), energy) for lane, energy in enumerate(energies)]
    (strongest,) = pipe.tree([tagged], 2, lambda a, b: Mux(b[low:] > a[low:], b, a), "strongest")
    pixel = _index(pipe.flag(count.value, "word"), len(pixels), strongest[:low])
    address = pipe.carry(_best(pipe, strongest[low:], pixel, count.first, 1), "pixel")
    pipe.stage += table_stages(layer.labels.size)
    return Cat(_fetch(pipe, layer.labels.ravel(), address, "labels", layer.result.bits))


def shortlist(pipe: Pipeline, layer: Shortlist, kernel: Paced, word: Value) -> Value:
    count = pipe.flag(Counter(pipe.m, kernel.iterations, pipe.issued, "word").value, "word")
    rows = layer.lists.reshape(len(layer.lists) * kernel.iterations, -1)
    address = pipe.carry(_index(_low_bits(word, len(layer.lists)), kernel.iterations, count), "address")
    pipe.stage += 1 + table_stages(len(rows))
    return Cat(_fetch(pipe, rows, address, "lists", layer.result.bits))


def match(
    pipe: Pipeline, layer: Match, kernel: Paced, shape: tuple[int, ...], image: Value, word: Value
) -> Value:
    """Once the image has come, an iteration adds `parallel` paths to one candidate's coordinates."""
    m, table, paths, steps = pipe.m, tables(layer), kernel.parallel, layer.paths // kernel.parallel
    loading = PacedPosition(m, kernel, pipe.issued).reads[0]
    step = Counter(m, steps, pipe.issued & ~loading, "step")
    shifting = Counter(m, len(layer.shifts), step.wraps, "shift")
    member = Counter(m, layer.candidates // layer.groups, shifting.wraps, "member")
    entry, shift = (
        pipe.carry(_low_bits(word, len(layer.places)), "entry"),
        Delayed(m, shifting.value, "shift"),
    )
    address = pipe.carry(_index(entry.at(pipe.stage), steps, pipe.flag(step.value, "step")), "address")
    arriving = pipe.carry(image, "image")

    places, bases = (table[name].reshape(len(layer.places) * steps, -1) for name in ("places", "bases"))
    pipe.stage += 1 + table_stages(max(len(places), len(layer.shifts)))
    moves = _fetch(pipe, layer.shifts, shift, "shifts") * paths
    moved = [a + b for a, b in zip(_fetch(pipe, places, address, "places"), moves, strict=True)]
    low = PHASE_BITS + TAPS.bit_length() - 1
    moved = pipe.step([extended(each, low + 2)[:-1] for each in moved], "place")
    phases = [pipe.carry(each[:low], f"phase{n}") for n, each in enumerate(moved)]
    patches = _patches(pipe, [each[PHASE_BITS:] for each in moved], shape, arriving, loading)

    def interpolate(axis: int, lines: list[list[list[Value]]]) -> list[Value]:
        """For each path, each of its lines of `TAPS` complex values becomes one."""
        groups = []
        for path, own in enumerate(lines):
            weights = _fetch(
                pipe, table["interpolation"][axis], phases[2 * path + axis], f"weights{axis}_{path}"
            )
            groups += [list(zip(line[part::2], weights, strict=True)) for line in own for part in (0, 1)]
        return codes(round_to(pipe, dot_products(pipe, groups), 2 * UNIT.fraction, UNIT), UNIT.bits)

    lines = interpolate(1, patches)
    correlations = interpolate(0, [[lines[2 * TAPS * path :][: 2 * TAPS]] for path in range(paths)])
    weights = _fetch(pipe, bases, address, "bases")
    products = [
        list(zip(weights[coordinate :: layer.paths], correlations[part::2], strict=True))
        for coordinate in range(layer.paths)
        for part in (0, 1)
    ]
    bits = BASIS.bits + UNIT.bits + layer.paths.bit_length()
    totals = accumulate(pipe, dot_products(pipe, products), step.first, bits)
    coordinates = pipe.carry(round_to(pipe, totals, BASIS.fraction + UNIT.fraction, UNIT), "coordinates")
    (energy,) = dot_products(pipe, [[(z, z) for z in codes(coordinates.at(pipe.stage), UNIT.bits)]])

    cell_bits = table["grades"].shape[1].bit_length() - 1
    fields = [
        Cat(each.at(pipe.stage), C(0, layer.result.bits))[: layer.result.bits] for each in (entry, shift)
    ]
    cells = [z[UNIT.bits - cell_bits :] for z in pieces(coordinates.at(pipe.stage), UNIT.bits)]
    payload = fields[0] if layer.grades is None else Cat(fields, cells)
    best = _best(pipe, energy.as_unsigned(), payload, member.first & shifting.first, step.last & ~loading)
    if layer.grades is None:
        return best
    indices = pipe.carry(best[: 2 * layer.result.bits], "indices")
    chosen = [pipe.carry(cell, "cell") for cell in pieces(best[2 * layer.result.bits :], cell_bits)]
    pipe.stage += table_stages(layer.grades.shape[1])
    grades = [
        _fetch(pipe, row, cell, f"grades{n}", layer.result.bits)
        for n, (row, cell) in enumerate(zip(layer.grades, chosen, strict=True))
    ]
    return Cat(indices.at(pipe.stage), grades)


def _patches(
    pipe: Pipeline, firsts: list[Value], shape: tuple[int, ...], image: Delayed, loading: Value
) -> list[list[list[Value]]]:
    """For each (row, column) in `firsts`, the codes of its pixels: by bank row, then bank column and part.

    Pixel (r, c) is in bank (r, c) modulo `TAPS`, so a patch takes one from each. Each path has its own banks.
    Writes happen in the same stage as reads, so that the next image spoils no search.
    """
    m, pitch, depth = pipe.m, shape[1] // TAPS, shape[0] * shape[1] // TAPS**2
    banked = pipe.step(
        [(first + (TAPS - 1 - bank)) >> TAPS.bit_length() - 1 for first in firsts for bank in range(TAPS)],
        "banked",
    )
    addresses = pipe.step(
        [
            _index(row, pitch, column)
            for path in range(0, len(banked), 2 * TAPS)
            for row in banked[path:][:TAPS]
            for column in banked[path + TAPS :][:TAPS]
        ],
        "bank_address",
        depth.bit_length(),
    )
    pixels = pieces(image.at(pipe.stage), 2 * UNIT.bits)
    piece = Counter(m, TAPS // len(pixels), pipe.issued & loading, "piece")
    tile = Counter(m, pitch, piece.wraps, "tile")
    line = Counter(m, TAPS, tile.wraps, "line")
    band = Counter(m, shape[0] // TAPS, line.wraps, "band")
    target = pipe.flag(_index(band.value, pitch, tile.value), "target")
    enables = [
        pipe.strobe(
            loading & (line.value == row) & (piece.value == column // len(pixels)), f"load{row}_{column}"
        )
        for row in range(TAPS)
        for column in range(TAPS)
    ]
    read = []
    for n, address in enumerate(addresses):
        loaded = enables[n % TAPS**2].at(pipe.stage)
        read.append(ram(m, depth, pixels[n % len(pixels)], loaded, target, address, f"bank{n}"))
    pipe.stage += 1
    lines = [codes(line, UNIT.bits) for line in pieces(Cat(pipe.step(read, "pixel")), 2 * TAPS * UNIT.bits)]
    return [lines[start : start + TAPS] for start in range(0, len(lines), TAPS)]


def expand(pipe: Pipeline, layer: Expand, word: Value) -> Value:
    sizes = len(layer.places), len(layer.shifts), *[layer.levels.shape[1]] * len(layer.levels)
    entry, shift, *grades = (
        pipe.carry(_low_bits(code, size), "index")
        for code, size in zip(pieces(word, layer.source.bits), sizes, strict=True)
    )
    pipe.stage += table_stages(max(sizes))
    places, moves = _fetch(pipe, layer.places, entry, "places"), _fetch(pipe, layer.shifts, shift, "shifts")
    moved = [
        extended(place + moves[axis], PATHS.bits)[: PATHS.bits]
        for axis in (0, 1)
        for place in places[axis::2]
    ]
    held, bases = pipe.carry(Cat(moved), "places"), _fetch(pipe, layer.bases, entry, "bases")
    levels = [
        _fetch(pipe, row, grade, f"levels{n}")[0]
        for n, (row, grade) in enumerate(zip(layer.levels, grades, strict=True))
    ]
    products = [
        list(zip(bases[path :: layer.paths], levels[part::2], strict=True))
        for path in range(layer.paths)
        for part in (0, 1)
    ]
    gains = round_to(pipe, dot_products(pipe, products), BASIS.fraction + UNIT.fraction, PATHS)
    return Cat(gains, held.at(pipe.stage))
