"""The density of dopant that a `doping` card puts at each node."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from _cosim.errors import ModelError
from circuits.devices.numerical.structure.cards import CM, DeviceCard
from circuits.devices.numerical.structure.spacing import as_rounded

# The share of the peak, by the distance from it in characteristic lengths.
_SHAPES: dict[str, Callable[[Any], Any]] = {
    "uniform": lambda d: d <= 0.0,
    "linear": lambda d: np.maximum(1.0 - np.abs(d), 0.0),
    "gaussian": lambda d: np.exp(-d * d),
    "exponential": lambda d: np.exp(-np.abs(d)),
    "erfc": np.vectorize(lambda d: math.erfc(abs(d))),
}


def _outside(card: DeviceCard, axis: str, places: Any, is_uniform: bool) -> Any:
    """Return how far each place is from the card's box. A box with no given extent is a line."""
    keys = f"{axis}.low", f"{axis}.high"
    given = {key: CM * as_rounded(card.values[key]) for key in keys if key in card.values}
    line = next(iter(given.values()), 0.5 * (places.min() + places.max()))
    low, high = map(given.get, keys, (-math.inf, math.inf) if is_uniform else (line, line))
    if low > high:
        raise ModelError(f"The card '{card}' has its low {axis} above its high one. Swap them.")
    return np.maximum(np.maximum(low - places, places - high), 0.0)


def dopant(card: DeviceCard, places: Any) -> Any:
    """Return donors per cm^3, negative for acceptors, at places of the shape (axes, nodes)."""
    values = card.values
    if values.get("suprem3") or values.get("ascii"):
        raise ModelError(
            "A doping profile is not read from a file. Fit gaussian or erfc cards to it."
        )
    shape = card.choice(_SHAPES)
    sideways = card.choice([f"lat.{each}" for each in _SHAPES], f"lat.{shape}")[4:]
    is_rotated = values.get("lat.rotate", False)
    main = int(len(places) == 2 and card.choice(("x.axis", "y.axis"), "y.axis") == "y.axis")
    peak_at, length = CM * values.get("location", 0.0), CM * values.get("char.length", 1.0)
    distance, share = _outside(card, "xy"[main], places[main], shape == "uniform"), 1.0
    if len(places) == 2:
        is_uniform = (shape if is_rotated else sideways) == "uniform"
        aside = _outside(card, "yx"[main], places[1 - main], is_uniform)
        aside /= values.get("ratio.lat", 1.0)
        if is_rotated:
            distance = np.hypot(distance, aside)
        else:
            share = _SHAPES[sideways]((aside - peak_at) / length)
    sign = -1.0 if card.choice(("p.type", "n.type"), "n.type") == "p.type" else 1.0
    return sign * abs(card.need("conc")) * share * _SHAPES[shape]((distance - peak_at) / length)
