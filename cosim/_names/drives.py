from components.controller import Controller, reads, writes
from components.parts.adc import ADC
from components.parts.battery import Battery
from components.parts.bench_supply import BenchSupply
from components.parts.current_sensor import CurrentSensor
from components.parts.encoder import QuadratureEncoder
from components.parts.half_bridge import HalfBridge
from components.parts.hall_switch import HallSwitch
from components.parts.imu import IMU, AnalogIMU
from components.parts.inverter import Inverter
from components.parts.limit_switch import LimitSwitch
from components.parts.potentiometer import Potentiometer
from components.parts.stepper_driver import StepperDriver
from components.transforms import clarke, inverse_clarke, inverse_park, park, space_vector
from cosim.energy import Energy

__all__ = [
    "ADC",
    "IMU",
    "AnalogIMU",
    "Battery",
    "BenchSupply",
    "Controller",
    "CurrentSensor",
    "Energy",
    "HalfBridge",
    "HallSwitch",
    "Inverter",
    "LimitSwitch",
    "Potentiometer",
    "QuadratureEncoder",
    "StepperDriver",
    "clarke",
    "inverse_clarke",
    "inverse_park",
    "park",
    "reads",
    "space_vector",
    "writes",
]
