from components.parts.bump_switch import BumpSwitch
from components.parts.fsr import FSR
from components.parts.load_cell import LoadCell
from components.parts.torque_sensor import TorqueSensor
from physics.actuators import ForceActuator, PositionActuator
from physics.surfaces import Hollow, Layer, Solid

__all__ = [
    "FSR",
    "BumpSwitch",
    "ForceActuator",
    "Hollow",
    "Layer",
    "LoadCell",
    "PositionActuator",
    "Solid",
    "TorqueSensor",
]
