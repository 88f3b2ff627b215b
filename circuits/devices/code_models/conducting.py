"""XSPICE's models that carry a current: switches, diodes, a limiter, and magnetic parts."""

import math

import numpy as np

from _cosim.declared.declarations import NOT_NEGATIVE, param
from _cosim.errors import ModelError
from circuits.devices.blocks import broken_line, integrator, limited
from circuits.devices.code_models.analog import Hysteresis
from circuits.devices.code_models.base import CodeModel
from circuits.devices.logic.board import Board, board_of
from circuits.devices.logic.cells import points_of
from circuits.expressions.graph import (
    TIME,
    Expression,
    apply,
    between,
    clamp,
    exp,
    less,
    maximum,
    minimum,
    select,
    wrap,
)
from circuits.expressions.operations import TANH
from circuits.expressions.placing import place_expression
from circuits.model.layout import Layout

_THERMAL = 0.026  # V, as XSPICE's zener takes it


class _Passive(CodeModel):
    energy_balance = None


class _AnalogSwitch(_Passive):
    model, form = "aswitch", "cntl_in:v out:gd"
    cntl_off: float = param(0.0)
    cntl_on: float = param(1.0)
    r_off: float = param(1e12, positive=True)
    r_on: float = param(1.0, limits=NOT_NEGATIVE)
    log: bool = param(True)
    limit: bool = param(False, doc="the resistance stays between r_on and r_off")

    def _share(self, x: Expression) -> Expression:
        return clamp(x, 0.0, 1.0) if self.limit else x

    def _stamp(self, layout: Layout) -> None:
        if self.cntl_on == self.cntl_off:
            raise ModelError(f"{self.label} is on and off at the same level. Move them apart.")
        x = (self._reading(layout, "cntl_in") - self.cntl_off) / (self.cntl_on - self.cntl_off)
        on, off, share = max(self.r_on, 1e-3), self.r_off, self._share(x)
        voltage, rows = self._two_way(layout, "out")
        if self.log:
            siemens = exp(clamp(math.log(off / on) * share, -200.0, math.log(1e9 * off))) / off
        else:
            siemens = 1.0 / maximum(on + (off - on) * (1.0 - share), 1e-9)
        self._give(layout, siemens * voltage, rows)


class _SmoothSwitch(_AnalogSwitch):
    model, form = "pswitch", "cntl_in:gd out:gd"
    r_cntl_in: float = param(1e12, positive=True)

    def _share(self, x: Expression) -> Expression:
        x = clamp(x, 0.0, 1.0)
        return x * x * (3.0 - 2.0 * x) if self.log else x

    def _stamp(self, layout: Layout) -> None:
        super()._stamp(layout)
        layout.resistor(*self._control(layout, "cntl_in"), self.r_cntl_in)


class _Potentiometer(_Passive):
    model, form = "potentiometer", "r0:g wiper:g r1:g"
    position: float = param(0.5, limits=(0.0, 1.0))
    r: float = param(1e5, positive=True)
    log: bool = param(False)
    log_multiplier: float = param(1.0)

    def _stamp(self, layout: Layout) -> None:
        first, wiper, last = (self._control(layout, name)[0] for name in self._ports)
        share = min(max(self.position, 1e-9), 1 - 1e-9)
        share = 10.0 ** (-share * self.log_multiplier) if self.log else share
        layout.resistor(first, wiper, self.r * share)
        layout.resistor(wiper, last, self.r * (1.0 - share))


class _Zener(_Passive):
    """A junction forwards; backwards, an exponential with a given slope at its breakdown."""

    model, form = "zener", "z:gd"
    v_breakdown: float = param(positive=True)
    i_breakdown: float = param(2e-2, positive=True)
    r_breakdown: float = param(1.0, positive=True)
    i_rev: float = param(1e-6, limits=NOT_NEGATIVE)
    i_sat: float = param(1e-12, positive=True)
    n_forward: float = param(1.0, positive=True)

    def _stamp(self, layout: Layout) -> None:
        v, rows = self._two_way(layout, "z")
        knee = self.i_breakdown * self.r_breakdown  # V for each factor of e
        rest = math.exp(-self.v_breakdown / knee)
        back = self.i_breakdown / (1.0 - rest) * (exp((-v - self.v_breakdown) / knee) - rest)
        forward = self.i_sat * (exp(v / (self.n_forward * _THERMAL)) - 1.0)
        current = forward - back + self.i_rev / self.v_breakdown * v
        layout.current(place_expression(layout, rows, current, guarded=False))


class _SimpleDiode(_Passive):
    model, form = "sidiode", "ds:gd"
    ron: float = param(1.0, positive=True)
    roff: float = param(1.0, positive=True)
    rrev: float = param(0.0, limits=NOT_NEGATIVE, doc="0 is ron")
    vfwd: float = param(0.0)
    vrev: float = param(1e30)
    ilimit: float = param(1e30, positive=True)
    revilimit: float = param(1e30, positive=True)
    epsilon: float = param(0.0, limits=NOT_NEGATIVE)
    revepsilon: float = param(0.0, limits=NOT_NEGATIVE)

    def _beyond(
        self, v: Expression, knee: float, ohms: float, bend: float, most: float
    ) -> Expression:
        """Return what conduction in one direction adds to the current of roff."""
        if knee > 1e29:
            return wrap(0.0)
        more, past = 1.0 / ohms - 1.0 / self.roff, maximum(v - knee - bend, 0.0)
        inside = clamp(v - knee, 0.0, bend)
        current = 0.5 * more / bend * inside * inside if bend else wrap(0.0)
        if most > 1e29:
            return current + more * past
        room = most - (knee + bend) / self.roff - 0.5 * more * bend
        return current + room * apply(TANH, past / (ohms * most)) - past / self.roff

    def _stamp(self, layout: Layout) -> None:
        v, rows = self._two_way(layout, "ds")
        forward = self._beyond(v, self.vfwd, self.ron, self.epsilon, self.ilimit)
        back = self._beyond(-v, self.vrev, self.rrev or self.ron, self.revepsilon, self.revilimit)
        self._give(layout, v / self.roff + forward - back, rows)


class _CurrentLimiter(CodeModel):
    model, form = "ilimit", "in:v pos_pwr:g? neg_pwr:g? out:g"
    in_offset: float = param(0.0)
    gain: float = param(1.0)
    r_out_source: float = param(1.0, positive=True)
    r_out_sink: float = param(1.0, positive=True)
    i_limit_source: float = param(1e-2, positive=True)
    i_limit_sink: float = param(1e-2, positive=True)
    v_pwr_range: float = param(1e-6, limits=NOT_NEGATIVE)
    i_source_range: float = param(1e-9, limits=NOT_NEGATIVE)
    i_sink_range: float = param(1e-9, limits=NOT_NEGATIVE)
    r_out_domain: float = param(1e-9, limits=NOT_NEGATIVE)

    def _stamp(self, layout: Layout) -> None:
        high, low = (self._control(layout, name) for name in ("pos_pwr", "neg_pwr"))
        top = between(*high) if self._ports["pos_pwr"] else wrap(1e6)
        bottom = between(*low) if self._ports["neg_pwr"] else wrap(-1e6)
        voltage, rows = self._two_way(layout, "out")
        wanted = self.gain * (self._reading(layout) + self.in_offset)
        push = limited(wanted, bottom, top, self.v_pwr_range) - voltage
        current = push * select(less(push, 0.0), 1.0 / self.r_out_sink, 1.0 / self.r_out_source)
        current = limited(current, -self.i_limit_sink, self.i_limit_source, self.i_sink_range)
        self._give(layout, -current, rows)
        for supply, share in ((high, maximum(current, 0.0)), (low, minimum(current, 0.0))):
            if any(supply):
                self._give(layout, share, supply)


class _Capacitor(_Passive):
    """It starts from `ic`, at the operating point too."""

    model, form = "capacitoric", "cap:hd"
    c: float = param(positive=True)
    ic: float = param(0.0)
    ramp_time: float = param(0.0, unit="s", limits=NOT_NEGATIVE, doc="from 0 up to ic")

    def _integrate(self, layout: Layout, port: str, size: float) -> None:
        (flow, rows), start = self._two_way(layout, port), self.ic
        if self.ramp_time:
            is_ramping = less(Expression(TIME), self.ramp_time)
            flow, start = select(is_ramping, size * self.ic / self.ramp_time, flow), 0.0
        place_expression(layout, (0, total := integrator(layout, start, size)), flow)
        self._give(layout, between(total), rows)

    def _stamp(self, layout: Layout) -> None:
        self._integrate(layout, "cap", self.c)


class _Inductor(_Capacitor):
    model, form, c = "inductoric", "ind:gd", 1.0
    l: float = param(positive=True)

    def _stamp(self, layout: Layout) -> None:
        self._integrate(layout, "ind", self.l)


class _Winding(CodeModel):
    """Joins a coil to a magnetic circuit, in which voltage is ampere-turns and current is flux."""

    model, form = "lcouple", "l:hd mmf_out:hd"
    num_turns: float = param(1.0)

    def _stamp(self, layout: Layout) -> None:
        current, coil = self._two_way(layout, "l")
        flux, magnet = self._two_way(layout, "mmf_out")
        self._give(layout, self.num_turns * current, magnet)
        place_expression(layout, coil, -self.num_turns * flux, charge=True)


class _Core(Hysteresis):
    model, form, uses_events = "core", "mc:gd", False
    h_array: np.ndarray = param(())
    b_array: np.ndarray = param(())
    area: float = param(1.0, positive=True)
    length: float = param(1.0, positive=True)
    mode: int = param(1, limits=(1, 2), doc="1 follows the arrays, and 2 has hysteresis")

    def _wire(self, board: Board) -> None:
        rows = self._two_way(board.layout, "mc")[1]
        self._give(board.layout, self._loop(board, rows), rows)

    def _stamp(self, layout: Layout) -> None:
        force, rows = self._two_way(layout, "mc")
        points = points_of(self.h_array, self.b_array)
        tesla = broken_line(force / self.length, points, self.input_domain, is_share=self.fraction)
        self._give(layout, self.area * tesla, rows)

    def _place(self, layout: Layout) -> None:
        if self.mode == 1:
            return super()._place(layout)
        board = board_of(layout)
        self._control(layout, "mc")
        board.enlist(lambda: self._wire(board))


class _Memristor(_Passive):
    """dR/dt = beta v + (alpha - beta) clamp(v, -vt, vt), while R is within its bounds."""

    model, form = "memristor", "memris:gd"
    rmin: float = param(10.0, positive=True)
    rmax: float = param(1e4, positive=True)
    rinit: float = param(7e3, positive=True)
    alpha: float = param(0.0)
    beta: float = param(1.0)
    vt: float = param(0.0, limits=NOT_NEGATIVE)

    def _stamp(self, layout: Layout) -> None:
        v, rows = self._two_way(layout, "memris")
        state = integrator(layout, self.rinit)
        ohms, rate = (
            between(state),
            self.beta * v + (self.alpha - self.beta) * clamp(v, -self.vt, self.vt),
        )
        rate = select(less(ohms, self.rmax), rate, minimum(rate, 0.0))
        place_expression(
            layout, (0, state), select(less(self.rmin, ohms), rate, maximum(rate, 0.0))
        )
        self._give(layout, v / clamp(ohms, self.rmin, self.rmax), rows)
