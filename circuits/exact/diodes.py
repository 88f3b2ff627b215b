"""Keeps each diode on a straight line of one slope through an exact step.

A diode that is off has a level line, and need only stay off. For one that conducts, the line's
offset is an input, which Newton's method finds. With the resistance Z between the diode's ends, its
true current i and slope g, and the line's slope s:

    change of offset = (i - line) / (1 + (g - s) Z)
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats
from circuits.devices.base import GMIN
from circuits.devices.semiconductors.junction import junction_current, voltage_of
from circuits.exact.records import Exact
from circuits.stamps.terms import shunt_of
from circuits.stepping.solver import CircuitSolver

ON_LINE, CORRECTED, OFF_LINE = range(3)
_STRAY = 4.0  # a diode whose slope is this many times its line's, or less by as much, has left it
_FITS = 1.6  # and from this factor on, the next step takes another line
_VOLTS_SHARE, _AMPS_SHARE = 0.5, 0.3  # of the tolerance, by which a line may miss the curve
_OF_THERMAL = 0.06  # and of n Vt, for in breakdown the voltage is far more than the curve is wide
_RECOMBINATION = 30.0  # saturation currents, that recombination may carry in reverse


@inline_kernel
def across(exact: Exact, k: int, x: Floats) -> float:
    return x[exact.junctions.anode[k]] - x[exact.junctions.cathode[k]]


@kernel
def faint_current(exact: Exact, solver: CircuitSolver, k: int) -> float:
    """Return a current that does not count beside the conductance that now shunts junction k."""
    junctions, terms = exact.junctions, solver.terms
    term = junctions.term[k]
    shunt = max(shunt_of(terms, term) - solver.state.slope[terms.first[term]], 0.0)
    share = solver.scales.share[solver.scales.term_group[term]]
    return terms.floor[term] + 1e-6 * share * shunt


@kernel
def off_below(exact: Exact, k: int, faint: float) -> float:
    """Return the voltage up to which a level line is within `faint` of junction k's current."""
    junctions = exact.junctions
    volts = voltage_of(faint / junctions.saturation[k], junctions.thermal[k])
    if junctions.recombination[k] == 0.0:
        return volts
    share = faint / (_RECOMBINATION * junctions.recombination[k])
    if share < 1.0:
        return -math.inf
    return min(volts, voltage_of(share, junctions.recombination_thermal[k]))


@kernel
def _curve(exact: Exact, k: int, volts: float) -> tuple[float, float]:
    return junction_current(exact.junctions, k, volts)


@kernel
def choose_slopes(exact: Exact, solver: CircuitSolver) -> None:
    """Give each junction the slope that suits the present time point, in `slopes`."""
    for k in range(len(exact.slopes)):
        volts, exact.slopes[k] = across(exact, k, solver.state.x), 0.0
        highest = off_below(exact, k, faint_current(exact, solver, k))
        if not -exact.junctions.breakdown[k] < volts < highest:
            octave = math.floor(math.log(_curve(exact, k, volts)[1]) / math.log(2.0) + 0.5)
            exact.slopes[k] = 2.0 ** float(octave)


@kernel
def set_lines(exact: Exact, solver: CircuitSolver, topology: int) -> None:
    """Turn each junction's line, about where it now is, to its slope in a topology."""
    state, junctions = solver.state, exact.junctions
    for k in range(len(exact.slopes)):
        term, slope = junctions.term[k], exact.topologies.slope[topology, k]
        state.slope[solver.terms.first[term]] = slope if slope > 0.0 else GMIN
        held = state.settled_value[term] - slope * across(exact, k, state.x)
        state.offset[term] = held if slope > 0.0 else -junctions.saturation[k]
    solver.stale = True


@inline_kernel
def stay_off(exact: Exact, topology: int, first: Floats, bulge: Floats, last: Floats) -> bool:
    """Say whether the junctions that are off stay so, while x goes along a parabola."""
    topologies, junctions = exact.topologies, exact.junctions
    for k in range(len(exact.slopes)):
        start, end = across(exact, k, first), across(exact, k, last)
        spread = 0.25 * abs(across(exact, k, bulge))
        is_below = max(start, end) + spread < topologies.off_below[topology, k]
        is_above = min(start, end) - spread > -junctions.breakdown[k]
        if not (is_below and is_above) and topologies.slope[topology, k] == 0.0:
            return False
    return True


@kernel
def correction(
    exact: Exact, topology: int, k: int, volts: float, offset: float, tolerance: float
) -> tuple[float, int]:
    """Return what to add to the offset of a conducting junction's line, and how it stood."""
    topologies = exact.topologies
    slope, ohms = topologies.slope[topology, k], topologies.resistance[topology, k]
    current, true_slope = _curve(exact, k, volts)
    if not slope < _STRAY * true_slope < _STRAY * _STRAY * slope:
        return 0.0, OFF_LINE
    if not slope < _FITS * true_slope < _FITS * _FITS * slope:
        exact.has_strayed = True
    change = (current - offset - slope * volts) / (1.0 + (true_slope - slope) * ohms)
    most = min(_VOLTS_SHARE * tolerance * abs(volts), _OF_THERMAL * abs(current) / true_slope)
    in_volts = abs(change * ohms) <= most
    in_amps = abs(change * (1.0 - slope * ohms)) <= _AMPS_SHARE * tolerance * abs(current)
    is_near = (in_volts and in_amps) or abs(change) <= topologies.faint[topology, k]
    return change, ON_LINE if is_near else CORRECTED


@inline_kernel
def read_lines(exact: Exact, solver: CircuitSolver, x: Floats, values: Floats) -> None:
    """Find the current that each junction's line gives at x."""
    state = solver.state
    for k in range(len(exact.slopes)):
        term, volts = exact.junctions.term[k], across(exact, k, x)
        index = solver.terms.first[term]
        values[term], state.at[index] = state.offset[term] + state.slope[index] * volts, volts
