"""The tables of all nonlinear devices, and the entry point that evaluates them."""

from _cosim.native import kernel
from _cosim.record import Record
from circuits.devices.diode import Diodes, evaluate_diodes
from circuits.terms import Terms


class DeviceTables(Record):
    diodes: Diodes


@kernel
def evaluate_devices(devices: DeviceTables, terms: Terms) -> int:
    evaluate_diodes(devices.diodes, terms)
    return 0
