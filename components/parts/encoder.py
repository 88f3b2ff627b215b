"""An incremental encoder: count = floor(counts * angle / 2 pi + 1/2)."""

import math

from components import api as cs


class EncoderDisc(cs.ComponentLogic):
    joint: cs.Rigidbody
    counts: int = cs.param(4096, positive=True, doc="in one turn, after quadrature decoding")
    count: int = cs.state(0)
    angle: float = cs.state(unit="rad", doc="the count, as an angle")

    def after_physics(self) -> None:
        pitch = 2.0 * math.pi / self.counts
        self.count = math.floor(self.joint.hinge_angle / pitch + 0.5)
        self.angle = self.count * pitch


class Encoder(cs.Component):
    """Reads a hinge's angle in whole counts."""

    component_logic = EncoderDisc
