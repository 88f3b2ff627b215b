"""Places the mesh lines of one axis."""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from _cosim.errors import ModelError
from circuits.devices.numerical.structure.cards import CM, DeviceCard

MOST_NODES = 10_000  # of one device


def too_large() -> ModelError:
    return ModelError(f"The mesh is past the limit of {MOST_NODES:,} nodes. Give it fewer lines.")


def as_rounded(number: float) -> float:
    """Return a number as ngspice reads it: its digits, times a power of ten.

    Whether a mesh line on the very edge of a uniform doping is doped hangs on the last bit, and
    moves the junction by a whole space. With the same rounding, a model is the same device in both.
    """
    _, digits, power = Decimal(repr(number)).as_tuple()
    return math.copysign(float("".join(map(str, digits))) * 10.0 ** int(power), number)


def _graded(card: DeviceCard, width: float) -> Any:
    """Return spaces that grow from each end that has a size, by the ratio nearest to the card's."""
    from scipy.optimize import brentq

    first, last, most = (card.values.get(key, math.inf) for key in ("h.start", "h.end", "h.max"))
    finest, wanted = min(first, last), card.values.get("ratio", 1.0)
    if not finest <= min(width, most) or not 1.0 <= wanted <= 10.0:
        raise ModelError(
            f"The card '{card}' cannot be spaced. Give it number=; or an h.start or h.end that is "
            "within its width and h.max, with a ratio from 1 to 10."
        )

    def spaces(ratio: float, count: int) -> Any:
        growth = np.exp(np.minimum(np.arange(count) * math.log(ratio), 50.0))
        return np.minimum(np.minimum(first * growth, last * growth[::-1]), most)

    def excess(ratio: float, count: int) -> float:
        return float(spaces(ratio, count).sum() - width)

    if excess(wanted, MOST_NODES) < 0:
        raise too_large()
    enough = next(n for n in range(1, MOST_NODES + 1) if excess(wanted, n) > -1e-3 * finest)
    fits = [
        (abs(ratio - wanted), ratio, count)
        for count in (enough, enough - 1)
        if count and excess(0.5, count) < 0 < excess(1e3, count)
        for ratio in [brentq(excess, 0.5, 1e3, args=(count,))]
    ]
    return spaces(*min(fits)[1:]) if fits else np.full(enough, width / enough)


def mesh_lines(cards: list[DeviceCard]) -> Any:
    """Return the lines' places in cm. Spaces are added one by one, to round as in ngspice."""
    lines, start, number = [], 0.0, 1
    for place, card in enumerate(cards):
        values = card.values
        end = as_rounded(values.get("width") or card.need("location")) + start * ("width" in values)
        if place == 0 and "width" not in values:
            start, number = end, values.get("number", 1)
            continue
        if end <= start:
            raise ModelError(f"The card '{card}' is not beyond the one before. Put them in order.")
        if "number" in values and "ratio" not in values:
            count = values["number"] - number * ("width" not in values)
            if count < 1:
                raise ModelError(f"The card '{card}' must have a number above the one before.")
            spaces = np.full(min(count, MOST_NODES), (end - start) / count)
        else:
            spaces = _graded(card, end - start)
        lines += np.cumsum([start, *spaces[:-1]]).tolist()
        start, number = end, number + len(spaces)
        if len(lines) >= MOST_NODES:
            raise too_large()
    return CM * np.array([*lines, start])


def nearest(lines: Any, micrometres: float) -> int:
    return int(np.abs(lines - CM * micrometres).argmin())


def box_of(card: DeviceCard, axes: list[Any]) -> list[tuple[int, int]]:
    """Return the first and the last line, on each axis, of the box that a card gives."""
    box = []
    for axis, lines in zip("xy", axes, strict=False):
        ends = [0, len(lines) - 1]
        for k, side in enumerate(("low", "high")):
            if f"i{axis}.{side}" in card.values:
                ends[k] = min(max(card.values[f"i{axis}.{side}"], 1), len(lines)) - 1
            elif f"{axis}.{side}" in card.values:
                ends[k] = nearest(lines, card.values[f"{axis}.{side}"])
        if ends[0] > ends[1]:
            raise ModelError(f"The card '{card}' has its low {axis} above its high one. Swap them.")
        box.append((ends[0], ends[1]))
    return box
