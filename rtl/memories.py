"""The memories of a datapath: tables of constants, and rings that are written and read in order."""

from amaranth import C, Module, Mux, Signal, Value, signed
from amaranth.lib.memory import Memory

from csifpga.files import Array
from csifpga.plan.pipelines import BANK_ROWS, Pipelining, table_stages
from csifpga.rtl.counters import Counter
from csifpga.rtl.pipeline import Delayed, Pipeline, codes, register
from csifpga.rtl.words import pack


def lookup(m: Module, rows: list[int], bits: int, addresses: list[Value], name: str) -> list[Value]:
    """The row at each address, two cycles later."""
    m.submodules[name] = memory = Memory(shape=bits, depth=len(rows), init=rows)
    ports = [memory.read_port() for _ in addresses]
    m.d.comb += [port.addr.eq(address) for port, address in zip(ports, addresses, strict=True)]
    return [register(m, port.data, f"{name}_out{n}") for n, port in enumerate(ports)]


def rows_of(values: Array, bits: int) -> list[int]:
    return [int.from_bytes(row, "little") for row in pack(values.reshape(len(values), -1), bits)]


def table(
    m: Module,
    values: Array,
    bits: int,
    advance: Delayed,
    stage: int,
    name: str,
    runs: tuple[int, int] = (1, 1),
) -> list[Value]:
    """The rows of `values` in turn, in `stage`. Each iteration that `advance` marks is the last of a row.

    With `runs` = (count, repeats) the rows form `count` equal runs, and each run comes `repeats` times.
    """
    if len(values) == 1:
        return rom(m, values, bits, C(0), name)
    step, (count, repeats) = advance.at(stage - table_stages(len(values))), runs
    if 1 in runs:
        return rom(m, values, bits, Counter(m, len(values), step, f"{name}_address").value, name)
    length, address = len(values) // count, Signal(range(len(values)), name=f"{name}_address")
    row = Counter(m, length, step, f"{name}_in_run")
    repeat = Counter(m, repeats, row.wraps, f"{name}_repeat")
    run = Counter(m, count, repeat.wraps, f"{name}_run")
    with m.If(step):
        onward = address + Mux(row.last & ~repeat.last, 1 - length, 1)
        m.d.sync += address.eq(Mux(row.last & repeat.last & run.last, 0, onward))
    return rom(m, values, bits, address, name)


def rom(m: Module, values: Array, bits: int, address: Value, name: str) -> list[Value]:
    """The codes in the row of `values` at `address`, `table_stages` cycles later."""
    if len(values) == 1:
        return [C(int(value), signed(bits)) for value in values.ravel()]
    rows, width = rows_of(values, bits), values[0].size * bits
    if len(rows) <= BANK_ROWS:
        return codes(lookup(m, rows, width, [address], name)[0], bits)
    low = BANK_ROWS.bit_length() - 1
    within = register(m, address[:low], f"{name}_row")
    banks = [
        lookup(m, rows[first : first + BANK_ROWS], width, [within], f"{name}_bank{first >> low}")[0]
        for first in range(0, len(rows), BANK_ROWS)
    ]
    pipe = Pipeline(m, C(1), Pipelining(), stage=4)  # the address is its stage 1
    return codes(pipe.select(pipe.step(banks, f"{name}_bank"), address[low:]), bits)


def ram(m: Module, depth: int, word: Value, write: Value, to: Value, read_from: Value, name: str) -> Value:
    """The word at `read_from`, a cycle later. `word` goes `to` its address whenever `write` is high."""
    m.submodules[name] = memory = Memory(shape=len(word), depth=depth, init=[])
    writer, reader = memory.write_port(), memory.read_port()
    m.d.comb += [writer.addr.eq(to), writer.data.eq(word), writer.en.eq(write), reader.addr.eq(read_from)]
    return reader.data


def ring(m: Module, depth: int, word: Value, write: Value, read: Value, name: str) -> Value:
    """The words that were written, in turn. Each comes a cycle after `read` and stays until the next."""
    m.submodules[name] = memory = Memory(shape=len(word), depth=depth, init=[])
    writer, reader = memory.write_port(), memory.read_port()
    m.d.comb += [
        writer.data.eq(word),
        writer.en.eq(write),
        writer.addr.eq(Counter(m, depth, write, f"{name}_write").value),
        reader.en.eq(read),
        reader.addr.eq(Counter(m, depth, read, f"{name}_read").value),
    ]
    return reader.data
