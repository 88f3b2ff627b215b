"""The voltage-controlled switch."""

from _cosim.declarations import NOT_NEGATIVE, param
from circuits.element import Element
from circuits.layout import Layout


class Switch(Element):
    """Closes when its control passes threshold + hysteresis; opens below threshold - hysteresis."""

    pins = ("a", "b", "control_plus", "control_minus")
    threshold: float = param(0.0, unit="V")
    hysteresis: float = param(0.0, unit="V", limits=NOT_NEGATIVE)
    on_resistance: float = param(1.0, unit="ohm", positive=True)
    off_resistance: float = param(1e12, unit="ohm", positive=True)
    closed: bool = param(False, doc="at the start, if the control is within the hysteresis")

    def place(self, layout: Layout) -> None:
        a, b, plus, minus = layout.pins()
        row = {
            "a": a,
            "b": b,
            "plus": plus,
            "minus": minus,
            "closes_above": self.threshold + self.hysteresis,
            "opens_below": self.threshold - self.hysteresis,
            "closed": 1 / self.on_resistance,
            "opened": 1 / self.off_resistance,
        }
        layout.link(a, b)
        layout.current([(1.0, "switch_current", len(layout.switches))])
        layout.switches.append((row, self.closed, self))
