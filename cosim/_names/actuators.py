from components.parts import real_parts
from components.parts.bldc import BLDC, SensoredBLDC
from components.parts.clutch import Clutch
from components.parts.hobby_servo import HobbyServo
from components.parts.pmsm import PMSM
from components.parts.relay import Relay
from components.parts.smart_servo import SmartServo
from components.parts.spring_brake import SpringBrake
from components.parts.stepper import Stepper
from components.parts.thruster import Thruster
from cosim.bench.dynamometer import MotorCurves, dynamometer
from cosim.bench.fit import fit
from cosim.bench.fit_result import Fit
from cosim.bench.log import read_log

__all__ = [
    "BLDC",
    "PMSM",
    "Clutch",
    "Fit",
    "HobbyServo",
    "MotorCurves",
    "Relay",
    "SensoredBLDC",
    "SmartServo",
    "SpringBrake",
    "Stepper",
    "Thruster",
    "dynamometer",
    "fit",
    "read_log",
    "real_parts",
]
