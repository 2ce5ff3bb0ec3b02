"""A top-level module with a core's clock, reset and ports, and its Verilog."""

import gc
from collections.abc import Iterable, Iterator

from amaranth import ClockDomain, Module, Signal
from amaranth.back import verilog

from csifpga.rtl.control import Control
from csifpga.rtl.counters import Counter
from csifpga.rtl.interface import CLOCK, RESET, AxiPort


class AxiSignals:
    def __init__(self, port: AxiPort, prefix: str = ""):
        self.data = Signal(port.data_bits, name=f"{prefix}{port.prefix}_tdata", reset_less=True)
        self.valid, self.ready, self.last = (
            Signal(name=f"{prefix}{port.prefix}_{name}") for name in ("tvalid", "tready", "tlast")
        )

    def __iter__(self) -> Iterator[Signal]:
        return iter((self.data, self.valid, self.ready, self.last))


class Shell:
    """The reset is registered before use, so that its fan-out has a whole cycle."""

    def __init__(self, ports: list[AxiPort]):
        self.module = m = Module()
        self.ports, self.axi = ports, [AxiSignals(port) for port in ports]
        self.clock, self.reset_n = Signal(name=CLOCK), Signal(name=RESET)
        m.domains.sync = domain = ClockDomain()
        self.resetting = resetting = Signal(init=1, reset_less=True, name="resetting")
        m.d.sync += resetting.eq(~self.reset_n)
        m.d.comb += [domain.clk.eq(self.clock), domain.rst.eq(resetting)]

    def attach(self, control: Control) -> None:
        """Give the ports' handshakes to `control`."""
        m = self.module
        m.submodules.control = control.module
        (source, *sinks), (taking, *giving) = self.ports, self.axi
        m.d.comb += [
            control.valid[source.stream].eq(taking.valid),
            taking.ready.eq(control.ready[source.stream]),
        ]
        for port, axi in zip(sinks, giving, strict=True):
            m.d.comb += [axi.valid.eq(control.valid[port.stream]), control.ready[port.stream].eq(axi.ready)]
            pop = control.streams[port.stream].pop
            word = Counter(m, port.words, pop, f"{port.prefix}_word")
            with m.If(pop):
                m.d.sync += axi.last.eq(word.last)

    def verilog(self, name: str, more_ports: Iterable[Signal] = ()) -> str:
        ports = [self.clock, self.reset_n, *(signal for axi in self.axi for signal in axi), *more_ports]
        collecting = gc.isenabled()
        gc.disable()  # Amaranth makes an object for each bit, and looking for garbage would treble the time
        try:
            return str(
                verilog.convert(self.module, name, ports=ports, emit_src=False, strip_internal_attrs=True)
            )
        finally:
            if collecting:
                gc.enable()
