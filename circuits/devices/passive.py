"""Resistor, capacitor and inductor."""

from typing import ClassVar

from _cosim.declarations import NOT_NEGATIVE, param
from circuits.element import Element
from circuits.layout import CAPACITOR, INDUCTOR, SOURCE, Layout


class TwoTerminal(Element):
    pins: ClassVar[tuple[str, ...]] = ("plus", "minus")


class Resistor(TwoTerminal):
    """v = R i. A resistance of zero is an ideal wire."""

    resistance: float = param(unit="ohm")

    def place(self, layout: Layout) -> None:
        a, b = layout.pins()
        if self.resistance == 0:
            layout.voltage_branch(a, b, SOURCE)
            return
        layout.resistor(a, b, self.resistance)
        layout.current([(1 / self.resistance, "x", a), (-1 / self.resistance, "x", b)])


class Capacitor(TwoTerminal):
    """i = C dv/dt."""

    capacitance: float = param(unit="F", limits=NOT_NEGATIVE)
    initial_voltage: float | None = param(None, unit="V", doc="at power-on (uic)")

    def place(self, layout: Layout) -> None:
        a, b = layout.pins()
        farads = self.capacitance
        if farads:
            layout.link(a, b, CAPACITOR)
        if not (a and b):
            layout.store((a, b), (a, b), farads, self.initial_voltage)
            layout.current([(farads, "rate", a), (-farads, "rate", b)])
            return
        # Between two nodes, C/h would swamp whatever weakly ties the pair to ground. With its
        # current as an unknown, a short step leaves the matrix as well conditioned as a long one.
        branch = layout.branch(self.name)
        layout.stamp((a, b), (branch, 0), 1.0)
        layout.stamp((0, branch), (branch, 0), 1.0)
        layout.store((branch, 0), (a, b), farads, self.initial_voltage)
        layout.current([(1.0, "x", branch)])


class Inductor(TwoTerminal):
    """v = L di/dt."""

    inductance: float = param(unit="H", limits=NOT_NEGATIVE)
    initial_current: float | None = param(None, unit="A", doc="at power-on (uic)")

    def place(self, layout: Layout) -> None:
        a, b = layout.pins()
        branch = layout.voltage_branch(a, b, INDUCTOR if self.inductance else SOURCE)
        layout.store((0, branch), (branch, 0), self.inductance, self.initial_current)
