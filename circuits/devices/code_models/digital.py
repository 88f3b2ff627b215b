"""XSPICE's digital models and bridges, under its names for their parameters."""

import math
from typing import Any, ClassVar

import numpy as np

from _cosim.declared.declarations import NOT_NEGATIVE, param
from _cosim.errors import ModelError
from circuits.devices.blocks import broken_line
from circuits.devices.code_models.base import DigitalModel
from circuits.devices.logic.board import Board, Swing
from circuits.devices.logic.cells import (
    flip_flop,
    fraction,
    is_steady,
    oscillator,
    points_of,
    sense_expression,
    steady_oscillator,
)
from circuits.events import cells
from circuits.events.network import HIGH, LOW, UNKNOWN
from circuits.events.plan import ALWAYS_HIGH, ALWAYS_LOW, NetWire
from circuits.expressions.graph import TIME, Expression, less

_STATES = (LOW, HIGH, UNKNOWN)


def delay(seconds: float = 1e-9) -> Any:
    return param(seconds, unit="s", limits=NOT_NEGATIVE)


class _Delayed(DigitalModel):
    rise_delay: float = delay()
    fall_delay: float = delay()
    inertial_delay: bool = param(False, doc="swallow a pulse that is shorter than the delay")

    def _cell(
        self, board: Board, kind: int, ins: list[NetWire], outs: list[NetWire], *more: float
    ) -> None:
        board.cell(kind, ins, outs, [self.rise_delay, self.fall_delay, *more], self.inertial_delay)


class _Gate(_Delayed):
    form = "in:d[] out:>d"
    _kind: ClassVar[int] = cells.AND
    _inverts: ClassVar[bool] = False

    def _wire(self, board: Board) -> None:
        outputs = [~wire if self._inverts else wire for wire in self._outputs(board)]
        self._cell(board, self._kind, self._inputs(board), outputs)


class _And(_Gate):
    model = "d_and"


class _Nand(_Gate):
    model, _inverts = "d_nand", True


class _Or(_Gate):
    model, _kind = "d_or", cells.OR


class _Nor(_Or):
    model, _inverts = "d_nor", True


class _Xor(_Gate):
    model, _kind = "d_xor", cells.XOR


class _Xnor(_Xor):
    model, _inverts = "d_xnor", True


class _Buffer(_Gate):
    model, form = "d_buffer", "in:d out:>d"


class _Inverter(_Buffer):
    model, _inverts = "d_inverter", True


class _Lookup(_Delayed):
    model, form = "d_lut", "in:d[] out:>d"
    table_values: str = param(doc="a 0, 1 or X for each address; the first input counts least")

    def _wire(self, board: Board) -> None:
        inputs = self._inputs(board)
        if len(inputs) > 16:
            raise ModelError(f"{self.label} has more than 16 inputs. Split it.")
        table = [{"0": LOW, "1": HIGH}.get(mark, UNKNOWN) for mark in str(self.table_values)]
        table += [UNKNOWN] * (2 ** len(inputs) - len(table))
        self._cell(board, cells.LOOKUP, inputs, self._outputs(board), *table)


class _Tristate(DigitalModel):
    model, form = "d_tristate", "in:d enable:d out:>d"
    delay: float = delay()
    inertial_delay: bool = param(False)
    added_delays: np.ndarray = param((0.0,) * 6, doc="to LH, HL, ZH, ZL, LZ and HZ, for PSpice")

    def _wire(self, board: Board) -> None:
        if len(self.added_delays) != 6 or min(self.added_delays) < 0:
            raise ModelError(f"{self.label} needs six added_delays, and none of them negative.")
        inputs = [self._input(board), self._input(board, "enable")]
        delays = (self.delay + self.added_delays).tolist()
        board.cell(cells.TRISTATE, inputs, self._outputs(board), delays, self.inertial_delay)


class _OpenCollector(_Delayed):
    model, form = "d_open_c", "in:d out:>d"
    open_delay: float = delay()

    def _wire(self, board: Board) -> None:
        inputs, delays = [ALWAYS_LOW, ~self._input(board)], [self.open_delay, self.fall_delay]
        board.cell(cells.TRISTATE, inputs, self._outputs(board), delays, self.inertial_delay)


class _OpenEmitter(_OpenCollector):
    model = "d_open_e"

    def _wire(self, board: Board) -> None:
        inputs, delays = [ALWAYS_HIGH, self._input(board)], [self.rise_delay, self.open_delay]
        board.cell(cells.TRISTATE, inputs, self._outputs(board), delays, self.inertial_delay)


class _PullUp(DigitalModel):
    model, form = "d_pullup", "out:>d"
    _level: ClassVar[float] = HIGH

    def _wire(self, board: Board) -> None:
        net, is_inverted = self._outputs(board)[0]
        level = abs(is_inverted - self._level)
        board.plan.idle[net] = level if board.plan.idle[net] in (UNKNOWN, level) else UNKNOWN


class _PullDown(_PullUp):
    model, _level = "d_pulldown", LOW


class _Storing(_Delayed):
    """Its inputs are its data, and then its clock or its enable."""

    _kind: ClassVar[int]
    set_delay: float = delay()
    reset_delay: float = delay()
    ic: int = param(0, limits=(0, 2), doc="the state at the start; 2 is unknown")

    def _delays(self) -> tuple[float, float]:
        """Return those from the clock, and from the data."""
        return self.clk_delay, self.clk_delay

    def _wire(self, board: Board) -> None:
        *data, clock, sets, resets = (self._input(board, name) for name in [*self._ports][:-2])
        outputs = self._outputs(board) + [~wire for wire in self._outputs(board, "nout")]
        by_clock, by_data = self._delays()
        causes = by_clock, self.set_delay, self.reset_delay, by_data
        delays = [(each + self.rise_delay, each + self.fall_delay) for each in causes]
        flip_flop(
            board, self._kind, data, clock, outputs, delays,
            sets=sets, resets=resets, initial=_STATES[self.ic], conflict=UNKNOWN,
        )  # fmt: skip


_REST = " set:d? reset:d? out:>d? nout:>d?"


class _DFlipFlop(_Storing):
    model, form, _kind = "d_dff", "data:d clk:d" + _REST, cells.D_FLIP_FLOP
    clk_delay: float = delay()


class _TFlipFlop(_DFlipFlop):
    model, form, _kind = "d_tff", "t:d clk:d" + _REST, cells.T_FLIP_FLOP


class _JKFlipFlop(_DFlipFlop):
    model, form, _kind = "d_jkff", "j:d k:d clk:d" + _REST, cells.JK_FLIP_FLOP


class _SRFlipFlop(_DFlipFlop):
    model, form, _kind = "d_srff", "s:d r:d clk:d" + _REST, cells.SR_FLIP_FLOP


class _DLatch(_Storing):
    model, form, _kind = "d_dlatch", "data:d enable:d" + _REST, cells.D_LATCH
    enable_delay: float = delay()
    data_delay: float = delay()

    def _delays(self) -> tuple[float, float]:
        return self.enable_delay, self.data_delay


class _SRLatch(_Storing):
    model, form, _kind = "d_srlatch", "s:d r:d enable:d" + _REST, cells.SR_LATCH
    enable_delay: float = delay()
    sr_delay: float = delay()

    def _delays(self) -> tuple[float, float]:
        return self.enable_delay, self.sr_delay


class _Divider(_Delayed):
    model, form = "d_fdiv", "in:d out:>d"
    div_factor: int = param(2, positive=True)
    high_cycles: int = param(1, positive=True)
    i_count: int = param(0, limits=NOT_NEGATIVE)

    def _wire(self, board: Board) -> None:
        counts = self.div_factor, self.high_cycles, self.i_count * (self.i_count < self.div_factor)
        inputs = [self._input(board), ALWAYS_LOW]
        self._cell(board, cells.DIVIDER, inputs, self._outputs(board), *counts)


class _Oscillator(_Delayed):
    model, form = "d_osc", "cntl_in:v out:>d"
    cntl_array: np.ndarray = param((0.0, 1.0))
    freq_array: np.ndarray = param((1e6, 2e6))
    duty_cycle: float = param(0.5, limits=(1e-6, 1 - 1e-6))
    init_phase: float = param(0.0, doc="in degrees")

    def _wire(self, board: Board) -> None:
        control, (output,) = self._control(board.layout, "cntl_in"), self._outputs(board)
        curve, duty = points_of(self.cntl_array, self.freq_array), self.duty_cycle
        wave, late = (curve, duty, self.init_phase / 360), self.rise_delay
        is_prompt = late == self.fall_delay and late * max(self.freq_array) < min(duty, 1 - duty)
        if is_prompt and is_steady(board.layout, control, curve):  # it then needs no buffer
            steady_oscillator(board, control, output, wave, late)
        else:
            self._cell(board, cells.AND, [oscillator(board, control, *wave)], [output])


class _Modulator(_Delayed):
    model, form = "d_pwm", "cntl_in:v out:>d"
    cntl_array: np.ndarray = param((-1.0, 1.0))
    dc_array: np.ndarray = param((0.0, 1.0))
    frequency: float = param(1e6, unit="Hz", positive=True)
    init_phase: float = param(0.0, doc="in degrees")

    def _wire(self, board: Board) -> None:
        control = self._reading(board.layout, "cntl_in")
        duty = broken_line(control, points_of(self.cntl_array, self.dc_array))
        phase = fraction(self.frequency * Expression(TIME) + self.init_phase / 360)
        wave = ~sense_expression(board, less(phase, 1.0 - duty))
        self._cell(board, cells.AND, [wave], self._outputs(board))


def _driven(levels: Any, is_shared: bool) -> Any:
    """In a file, -1 - level lets go of a net; with no other driver there, the level stays."""
    return np.where(levels >= 0, levels, math.inf if is_shared else -1.0 - levels)


class _Source(DigitalModel):
    model, form = "d_source", "out:>d[]"
    rows: np.ndarray = param(doc="each a time, and then a level for each output")

    def _wire(self, board: Board) -> None:
        outputs = self._outputs(board)
        times, *columns = np.reshape(self.rows, (-1, len(outputs) + 1)).T
        for port, wire, levels in zip(self._ports["out"], outputs, columns, strict=True):
            levels = _driven(levels, board.writers[port.names[0]] > 1)
            first = [UNKNOWN, *levels[times <= 0]][-1]
            changes = (levels != np.r_[first, levels[:-1]]) & (times > 0)
            later = np.column_stack([times, levels])[changes].ravel().tolist()
            board.cell(cells.SEQUENCE, [], [wire], [0.0, first, *later])


class _Machine(DigitalModel):
    model, form = "d_state", "in:d[]? clk:d reset:d? out:>d[]"
    rows: np.ndarray = param(doc="each a state, its outputs, the inputs, and the next state")
    clk_delay: float = delay()
    reset_delay: float = delay()
    reset_state: int = param(0)

    def _wire(self, board: Board) -> None:
        inputs = [self._input(board, "clk"), self._input(board, "reset"), *self._inputs(board)]
        rows = _driven(
            self.rows, any(board.writers[p.names[0]] > 1 for p in self._ports["out"])
        ).tolist()
        numbers = [self.clk_delay, self.reset_delay, self.reset_state, *rows]
        board.cell(cells.MACHINE, inputs, self._outputs(board), numbers)


class _Bridge(DigitalModel):
    def _check_widths(self) -> None:
        if len(self._ports["in"]) != len(self._ports["out"]):
            raise ModelError(f"{self.label} needs as many outputs as inputs. Add those missing.")


class _ToDigital(_Delayed, _Bridge):
    model, form = "adc_bridge", "in:v[] out:>d[]"
    in_low: float = param(0.1)
    in_high: float = param(0.9)

    def _wire(self, board: Board) -> None:
        self._check_widths()
        for control, out in zip(
            self._controls(board.layout, "in"), self._outputs(board), strict=True
        ):
            level = board.sense_band(control, self.in_low, self.in_high)
            board.buffer(level, out, (self.rise_delay, self.fall_delay), self.inertial_delay)


class _ToAnalog(_Bridge):
    model, form = "dac_bridge", "in:d[] out:>v[]"
    out_low: float = param(0.0)
    out_high: float = param(1.0)
    out_undef: float | None = param(None, doc="half way if both levels are given, and else 0.5")
    t_rise: float = delay()
    t_fall: float = delay()

    def _wire(self, board: Board) -> None:
        self._check_widths()
        has_both = {"out_low", "out_high"} <= self._given.keys()
        unknown = 0.5 if self.out_undef is None and not has_both else self.out_undef
        swing = Swing(self.out_low, self.out_high, self.t_rise, self.t_fall, unknown)
        for wire, rows in zip(self._inputs(board), self._rows(board.layout), strict=True):
            board.drive(wire, rows, swing)
