"""The errors that are always small enough, which follow the size of each circuit's voltages.

A group is the unknowns that act on each other both ways. So a microvolt resonator is followed as
closely beside a power stage, or behind a controlled source, as it is alone.
"""

from _cosim.records.native import kernel
from _cosim.records.record import Flags, Floats, Indices, Padded, Record
from circuits.model.state import CircuitState
from circuits.stamps.sources import Sources, heading

FULL_SCALE = 10.0  # V; a group that has never had this much gets floors in proportion,
LEAST_SHARE = 1e-10  # down to this share of the usual


class Scales(Record):
    group: Indices  # (unknowns,)
    term_group: Indices  # (terms,)
    is_branch: Flags  # (unknowns,)
    share: Floats  # (groups,) of the usual floors; it only rises
    is_full: bool  # every share is 1
    # The usual floors; infinite for an unknown that is not controlled.
    usual_x: Floats  # (unknowns,) V or A
    usual_charge: Floats  # (unknowns,) C or Wb
    usual_term: Floats  # (terms,)
    least_term: Floats  # (terms,) below which rounding would keep Newton's method from converging
    # A charge is judged against at least this, unless a current is recorded: that is its rate.
    full_charge: Padded  # (unknowns,) C
    watches_currents: bool
    least_charge: Padded  # (unknowns,) C, and always against this: a mesh's box is a small share
    # The floors in force.
    x: Padded
    charge: Padded
    term: Floats


@kernel
def rescale(scales: Scales, state: CircuitState) -> None:
    """Take in the present voltages, and work the floors out again if that raises a share."""
    has_risen = False
    for k in range(1, len(scales.group)):
        share, group = min(abs(state.x[k]) * (1.0 / FULL_SCALE), 1.0), scales.group[k]
        if share > scales.share[group] and not scales.is_branch[k]:
            scales.share[group], has_risen = min(2.0 * share, 1.0), True
    if has_risen:
        apply_floors(scales)


@kernel
def apply_floors(scales: Scales) -> None:
    scales.is_full = True
    for k in range(1, len(scales.group)):
        share = scales.share[scales.group[k]]
        scales.x[k], scales.charge[k] = share * scales.usual_x[k], share * scales.usual_charge[k]
        scales.is_full &= share == 1.0
    for k in range(len(scales.term)):
        floor = scales.share[scales.term_group[k]] * scales.usual_term[k]
        scales.term[k] = max(floor, scales.least_term[k])


def foresee(scales: Scales, sources: Sources, state: CircuitState, time: float) -> None:
    """Take in the voltages that sources are on their way to, and will have reached by `time`.

    From rest, each peak so far is next to nothing, and steps would trace femtovolts.
    """
    for k in {*sources.curved.tolist(), *state.piece_slope.nonzero()[0].tolist()}:
        if scales.is_branch[row := sources.sink[k]] and not sources.source[k]:
            share = min(abs(heading(sources, state, k, time)) / FULL_SCALE, 1.0)
            scales.share[scales.group[row]] = max(scales.share[scales.group[row]], share)
    set_floors(scales)


def set_floors(scales: Scales) -> None:
    """Do from Python what `apply_floors` does, which is slow there for a large circuit."""
    share = scales.share[scales.group[1:]]
    scales.x[1:], scales.charge[1:] = share * scales.usual_x[1:], share * scales.usual_charge[1:]
    scales.is_full = (share == 1.0).all()
    scales.term[:] = (scales.share[scales.term_group] * scales.usual_term).clip(scales.least_term)
