"""Simulate a circuit and the mechanism it drives as one system. Every public name is here."""

from cosim import _shadowing  # noqa: F401

# isort: split
from _cosim.declarations import NOT_NEGATIVE, command, derived, param, state
from _cosim.errors import (
    ContractError,
    CosimError,
    CosimWarning,
    ModelError,
    SimulationError,
    UnknownNameError,
    warn,
)
from _cosim.noise import Random
from _cosim.table import Table
from circuits.circuit import Circuit
from circuits.devices.diode import Diode
from circuits.devices.passive import Capacitor, Inductor, Resistor
from circuits.devices.sources import CurrentSource, VoltageSource
from circuits.devices.switch import Switch
from circuits.logic import Branch, CircuitLogic, CircuitView, Node, Pin
from circuits.waveforms import Exponential, PiecewiseLinear, Pulse, Sine
from components.accounts import heat, rating, stored, supplied
from components.component import Component
from components.logic import ComponentLogic, own_shaft, own_slide
from components.mailbox import UserData, to_circuit, to_physics
from components.parts.brake import Brake
from components.parts.dc_motor import DCMotor
from components.parts.encoder import Encoder
from components.parts.h_bridge import HBridge
from components.parts.pid import PID
from components.parts.solenoid import Solenoid
from components.parts.voice_coil import VoiceCoil
from cosim._names.actuators import *  # noqa: F403
from cosim._names.collision import *  # noqa: F403
from cosim._names.contact import *  # noqa: F403
from cosim._names.drives import *  # noqa: F403
from cosim._names.shapes import *  # noqa: F403
from cosim._names.spice import *  # noqa: F403
from cosim._names.workbench import *  # noqa: F403
from cosim.result import Result
from cosim.simulation import Simulation, load
from physics.builder import Body, ModelBuilder
from physics.joints import Fixed, Floating, Prismatic, Revolute
from physics.model import Model
from physics.rigidbody import Rigidbody
from physics.world import World

__all__ = [
    "NOT_NEGATIVE",
    "PID",
    "Body",
    "Brake",
    "Branch",
    "Capacitor",
    "Circuit",
    "CircuitLogic",
    "CircuitView",
    "Component",
    "ComponentLogic",
    "ContractError",
    "CosimError",
    "CosimWarning",
    "CurrentSource",
    "DCMotor",
    "Diode",
    "Encoder",
    "Exponential",
    "Fixed",
    "Floating",
    "HBridge",
    "Inductor",
    "Model",
    "ModelBuilder",
    "ModelError",
    "Node",
    "PiecewiseLinear",
    "Pin",
    "Prismatic",
    "Pulse",
    "Random",
    "Resistor",
    "Result",
    "Revolute",
    "Rigidbody",
    "Simulation",
    "SimulationError",
    "Sine",
    "Solenoid",
    "Switch",
    "Table",
    "UnknownNameError",
    "UserData",
    "VoiceCoil",
    "VoltageSource",
    "World",
    "command",
    "derived",
    "heat",
    "load",
    "own_shaft",
    "own_slide",
    "param",
    "rating",
    "state",
    "stored",
    "supplied",
    "to_circuit",
    "to_physics",
    "warn",
]
