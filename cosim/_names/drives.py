from components.parts.battery import Battery
from components.parts.bench_supply import BenchSupply
from components.parts.half_bridge import HalfBridge
from components.parts.inverter import Inverter
from components.parts.stepper_driver import StepperDriver

__all__ = ["Battery", "BenchSupply", "HalfBridge", "Inverter", "StepperDriver"]
