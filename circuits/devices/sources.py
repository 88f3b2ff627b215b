"""Independent voltage and current sources."""

from typing import Any, ClassVar

from _cosim.declarations import Declaration, param
from circuits.devices.passive import TwoTerminal
from circuits.layout import CURRENT, SOURCE, Layout
from circuits.waveforms import CONSTANT, Waveform


class Source(TwoTerminal):
    unit: ClassVar[str]
    value: float | str | Waveform = param(0.0, doc="a level, or a waveform such as Pulse")

    def derive(self, values: dict[str, Any]) -> None:
        if isinstance(values["value"], Waveform):
            values["value"].numbers(self.unit, self.name)
        else:
            level = Declaration("param", unit=self.unit)
            values["value"] = level.convert(values["value"], f"{self.name} value")

    def encoded(self) -> tuple[int, list[float]]:
        if isinstance(self.value, Waveform):
            return self.value.kind, self.value.numbers(self.unit, self.name)
        return CONSTANT, [float(self.value)]


class VoltageSource(Source):
    """v(plus) - v(minus) = value. Its current is positive into `plus`, as in SPICE."""

    unit = "V"

    def place(self, layout: Layout) -> None:
        a, b = layout.pins()
        layout.source(*self.encoded(), rows=(0, layout.voltage_branch(a, b, SOURCE)))


class CurrentSource(Source):
    """Drives `value` from `plus`, through itself, to `minus`."""

    unit = "A"

    def place(self, layout: Layout) -> None:
        a, b = layout.pins()
        layout.link(a, b, CURRENT)
        layout.current([(1.0, "source_value", layout.source(*self.encoded(), rows=(a, b)))])
