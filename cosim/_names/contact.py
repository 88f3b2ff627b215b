from physics.actuators import ForceActuator, PositionActuator
from physics.surfaces import Hollow, Layer, Solid

__all__ = ["ForceActuator", "Hollow", "Layer", "PositionActuator", "Solid"]
