"""A shape placed on a body, with what it is made of and what it may touch."""

import numbers
from typing import Any

from _cosim.errors import ModelError
from physics.checks import direction, not_negative, vector
from physics.geometry.shape import Shape


class Geom:
    """Get one from `Body.add_geom`.

    Two geoms may touch if the `con_type` of either shares a bit with the `con_affinity` of the
    other. With both zero a geom is only shown; with `visual=False` it only collides.
    """

    def __init__(
        self,
        shape: Shape,
        *,
        pos: Any = (0, 0, 0),
        quat: Any = (0, 0, 0, 1),
        mu: float | str | None = None,
        k: float | str = 0.0,
        con_type: int = 1,
        con_affinity: int = 1,
        visual: bool = True,
        density: float | str = 1000.0,
        surface: Any = None,
        color: Any = None,
        name: str | None = None,
    ) -> None:
        label = "Geom" if name is None else f"Geom '{name}'"
        if not isinstance(shape, Shape):
            raise ModelError(f"{label} needs a shape, such as cs.Sphere(0.1), not {shape!r}.")
        self.shape, self.name = shape, name
        self.pos = vector(pos, "m", f"{label} pos")  # in its body's frame
        self.quat = direction(quat, f"{label} quat", 4)
        self.mu = None if mu is None else not_negative(mu, None, f"{label} mu")
        self.k = not_negative(k, "N/m", f"{label} k")  # 0 is rigid
        self.con_type = _bits(con_type, f"{label} con_type")
        self.con_affinity = _bits(con_affinity, f"{label} con_affinity")
        self.visual = bool(visual)
        self.density = not_negative(density, "kg/m^3", f"{label} density")
        self.surface = surface
        self.resilience: float | None = None  # the share of an impact's energy that comes back
        self.color = None if color is None else _rgba(color, f"{label} color")

    @property
    def collides(self) -> bool:
        return bool(self.con_type or self.con_affinity)

    def __repr__(self) -> str:
        return f"Geom({self.shape!r})"


def _bits(value: Any, label: str) -> int:
    if not isinstance(value, numbers.Integral) or not 0 <= int(value) < 2**63:
        raise ModelError(f"{label} is {value!r}; give a mask of bits, from 0 to 2**63 - 1.")
    return int(value)


def _rgba(value: Any, label: str) -> tuple[float, ...]:
    opaque = hasattr(value, "__len__") and len(value) == 3
    rgba = vector([*value, 1.0] if opaque else value, None, label, 4)
    if rgba.min() < 0 or rgba.max() > 1:
        raise ModelError(f"{label} is {value!r}; give red, green, blue and opacity from 0 to 1.")
    return tuple(rgba.tolist())
