from components.controller import Controller, reads, writes
from components.parts.battery import Battery
from components.parts.bench_supply import BenchSupply
from components.parts.half_bridge import HalfBridge
from components.parts.inverter import Inverter
from components.parts.stepper_driver import StepperDriver
from components.transforms import clarke, inverse_clarke, inverse_park, park, space_vector
from cosim.energy import Energy

__all__ = [
    "Battery",
    "BenchSupply",
    "Controller",
    "Energy",
    "HalfBridge",
    "Inverter",
    "StepperDriver",
    "clarke",
    "inverse_clarke",
    "inverse_park",
    "park",
    "reads",
    "space_vector",
    "writes",
]
