from components.parts.bldc import BLDC, SensoredBLDC
from components.parts.pmsm import PMSM

__all__ = ["BLDC", "PMSM", "SensoredBLDC"]
