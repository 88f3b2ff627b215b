from circuits.devices.amplifiers import Comparator, OpAmp
from circuits.devices.bjt import NPN, PNP
from circuits.devices.controlled import (
    CCCS,
    CCVS,
    VCCS,
    VCVS,
    BehaviouralCurrent,
    BehaviouralVoltage,
)
from circuits.devices.diode import IdealDiode
from circuits.devices.jfet import NJFET, PJFET
from circuits.devices.mosfet import NMOS, PMOS
from circuits.devices.passive import Coupling
from circuits.devices.switch import CurrentSwitch, SmoothCurrentSwitch, SmoothSwitch
from circuits.devices.vdmos import VDMOS
from cosim.library import Library
from cosim.response import Response

__all__ = [
    "CCCS",
    "CCVS",
    "NJFET",
    "NMOS",
    "NPN",
    "PJFET",
    "PMOS",
    "PNP",
    "VCCS",
    "VCVS",
    "VDMOS",
    "BehaviouralCurrent",
    "BehaviouralVoltage",
    "Comparator",
    "Coupling",
    "CurrentSwitch",
    "IdealDiode",
    "Library",
    "OpAmp",
    "Response",
    "SmoothCurrentSwitch",
    "SmoothSwitch",
]
