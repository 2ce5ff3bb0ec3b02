"""One set of multipliers, adders and weights for the dense layers that take turns."""

import operator
from collections.abc import Sequence

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value

from csifpga.files import Array
from csifpga.network.integer import Network
from csifpga.network.layers import Dense
from csifpga.plan.dataflow import Process
from csifpga.plan.kernels import Mac
from csifpga.plan.pipelines import READ_STAGES, SELECTOR_INPUTS, select_stages
from csifpga.plan.sharing import shared_bits
from csifpga.rtl.arithmetic import extended
from csifpga.rtl.mac import mac, tile_totals
from csifpga.rtl.pipeline import Delayed, Pipeline, codes


class SharedMultipliers:
    """Each layer calls `layer`, in the order of the turns. The last call completes `module`.

    Turns never overlap, so one address runs through all the layers' weights.
    """

    def __init__(self, network: Network, turns: Sequence[Process]):
        self.module, self._network, self._turns = Module(), network, len(turns)
        self._bits = shared_bits(network, [process.name for process in turns])
        self._issued: list[Value] = []
        self._offers: list[Value] = []
        self._weights: list[Array] = []
        self._totals = Signal(self._bits.total_bits * _mac(turns[0]).outputs, name="shared__totals")

    def layer(self, pipe: Pipeline, process: Process, word: Value) -> Value:
        """The datapath of one of the turns."""
        (layer,) = (each for each in self._network.graph.layers if each.name == process.name)
        assert isinstance(layer, Dense)
        return mac(pipe, self._network, layer, _mac(process), word, self._offer)

    def _offer(
        self, pipe: Pipeline, kernel: Mac, x: list[Value], weights: Array, bits: int, each: Delayed
    ) -> list[Value]:
        """Stands in for the layer's `tile_totals`."""
        x = pipe.wait(x, offered := READ_STAGES + kernel.shared_stages - select_stages(self._turns))
        operands = Cat(extended(value, self._bits.operand_bits) for value in x)
        self._offers += pipe.rest([Mux(each.at(offered), operands, 0)], "offer")
        self._issued.append(pipe.issued)
        self._weights.append(weights)
        if len(self._offers) == self._turns:
            self._build(Pipeline(self.module, Cat(self._issued).any(), pipe.style, pipe.stage), kernel)
        pipe.stage = READ_STAGES + kernel.shared_stages + pipe.style.sharing + kernel.product_stages
        return [total[:bits].as_signed() for total in codes(self._totals, self._bits.total_bits)]

    def _build(self, pipe: Pipeline, kernel: Mac) -> None:
        (operands,) = pipe.rest(
            pipe.tree([self._offers], SELECTOR_INPUTS, operator.or_, "operands"), "spread"
        )
        x, bits = codes(operands, self._bits.operand_bits), self._bits.total_bits
        totals = tile_totals(pipe, kernel, x, np.concatenate(self._weights), bits, pipe.strobe(1, "valid"))
        self.module.d.comb += self._totals.eq(Cat(extended(total, bits)[:bits] for total in totals))


def _mac(process: Process) -> Mac:
    assert isinstance(process.kernel, Mac)
    return process.kernel
