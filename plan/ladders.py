"""The parallelisms worth having, from the fewest multipliers up."""

import heapq
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from csifpga.files import Array
from csifpga.plan.kernels import Mac
from csifpga.plan.limits import MAX_UNROLL
from csifpga.plan.pipelines import select_stages, table_stages
from csifpga.plan.target import Parallelism

MIN_ACCUMULATE_STEPS = 4
"""Iterations between two visits to one partial sum, so that it can live in a memory."""
FREE = Parallelism("")


class Rung(NamedTuple):
    """Faster than every cheaper one."""

    multipliers: int
    iterations: int
    mac: Mac


def _widths(lanes: int, pinned: int | None = None) -> set[int]:
    return {pinned} & set(range(lanes + 1)) if pinned else {-(-lanes // n) for n in range(1, lanes + 1)}


def _ordered(mac: Mac, accumulate: bool) -> Mac:
    return msgspec.structs.replace(mac, accumulate=accumulate and mac.out_steps >= MIN_ACCUMULATE_STEPS)


@lru_cache(maxsize=4096)
def own_ladder(serial: Mac, accumulate: bool, pin: Parallelism = FREE) -> tuple[Rung, ...]:
    """For a layer with multipliers of its own."""
    kernels = [
        msgspec.structs.replace(serial, inputs=inputs, outputs=outputs)
        for inputs in _widths(serial.in_lanes, pin.inputs)
        for outputs in _widths(serial.out_lanes, pin.outputs)
        if serial.abreast * inputs * outputs <= min(MAX_UNROLL, pin.multipliers or MAX_UNROLL)
    ]
    rungs: list[Rung] = []
    for mac in sorted(kernels, key=lambda mac: (mac.multipliers, mac.iterations, mac.outputs)):
        if not rungs or mac.iterations < rungs[-1].iterations:
            rungs.append(Rung(mac.multipliers, mac.iterations, _ordered(mac, accumulate)))
    return tuple(rungs[-1:] if pin.multipliers else rungs)


@lru_cache(maxsize=1024)
def shared_ladder(serial: tuple[Mac, ...]) -> tuple[Rung, ...]:
    """For dense layers that take turns. A rung has the iterations of all, and the kernel of the first."""

    def steps(sides: list[tuple[int, int]]) -> tuple[Array, Array]:
        """The widths to try for layers of (words, lanes), and each layer's steps at each."""
        widths = np.array(sorted(set().union(*(_widths(lanes) for _, lanes in sides))))
        return widths, np.array([words * -(-lanes // widths) for words, lanes in sides])

    inputs, in_steps = steps([(mac.in_words, mac.in_lanes) for mac in serial])
    outputs, out_steps = steps([(mac.out_words, mac.out_lanes) for mac in serial])
    multipliers, iterations = np.outer(outputs, inputs).ravel(), (out_steps.T @ in_steps).ravel()
    order = np.lexsort((iterations, multipliers))
    _, firsts = np.unique(-np.minimum.accumulate(iterations[order]), return_index=True)
    rungs = []
    for index in order[firsts].tolist():
        row, column = divmod(index, len(inputs))
        mac = msgspec.structs.replace(serial[0], inputs=int(inputs[column]), outputs=int(outputs[row]))
        rungs.append(Rung(mac.multipliers, int(iterations[index]), mac))
    return tuple(rung for rung in rungs if rung.multipliers <= MAX_UNROLL)


def taking_turns(serial: Sequence[Mac], accumulate: Sequence[bool], first: Mac) -> list[Mac]:
    """Each layer's kernel on the multipliers of `first`, from a rung of their `shared_ladder`."""
    macs = [
        _ordered(msgspec.structs.replace(mac, inputs=first.inputs, outputs=first.outputs), order)
        for mac, order in zip(serial, accumulate, strict=True)
    ]
    operands = max(mac.operand_stages for mac in macs) + select_stages(len(macs))
    stages = max(operands, table_stages(sum(mac.iterations for mac in macs)) - 1)
    return [msgspec.structs.replace(mac, shared_stages=stages) for mac in macs]


def climb(ladders: Sequence[Sequence[Rung]], urgency: Sequence[float], budget: int) -> list[Mac] | None:
    """Spend `budget` a rung at a time, where iterations times urgency are highest. None if it is short."""
    spare = budget - sum(ladder[0].multipliers for ladder in ladders)
    if spare < 0:
        return None
    rung = [0] * len(ladders)
    queue = sorted((-ladder[0].iterations * urgency[index], index) for index, ladder in enumerate(ladders))
    while queue:
        _, index = heapq.heappop(queue)
        ladder, at = ladders[index], rung[index] + 1
        if at < len(ladder) and (extra := ladder[at].multipliers - ladder[at - 1].multipliers) <= spare:
            spare -= extra
            rung[index] = at
            heapq.heappush(queue, (-ladder[at].iterations * urgency[index], index))
    return [ladder[at].mac for ladder, at in zip(ladders, rung, strict=True)]
