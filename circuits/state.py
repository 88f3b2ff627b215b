"""All that changes in a circuit as time passes. Copying this record is a checkpoint."""

from _cosim.native import inline_kernel
from _cosim.record import Flags, Floats, Record


class CircuitState(Record):
    time: float  # s, of the last accepted point
    step: float  # s, the length to try next
    typical_step: float  # s, the longest of the recent steps
    jump: bool  # something changed at `time`, so the unknowns may be discontinuous
    at_break: bool  # `time` is a corner of a source or the start of an exchange
    hasty_events: int  # switchings in a row with next to no time between them
    coarsest: float  # s, a step that is taken whatever its error, after shorter ones have failed
    coarse_since: float  # s
    coarse_term: int  # the term that they failed at
    missed_edges: int  # edges that fell between the ticks of a fixed step

    # One for each unknown; number 0 is ground.
    x: Floats  # V at nodes, A in branches
    charge: Floats  # C in a node's row, Wb in a branch's
    charge_rate: Floats
    rate: Floats  # dx/dt, kept only if `Solver.needs_flows`
    peak_x: Floats  # slowly forgotten, as the scale for errors
    peak_charge: Floats

    # The straight piece of each source: value + slope (t - start), until `end`.
    piece_start: Floats
    piece_end: Floats
    piece_value: Floats
    piece_slope: Floats
    source_value: Floats

    switch_on: Flags
    switch_current: Floats  # A, kept only if `Solver.needs_flows`

    # The linearisation of each term (see `terms.py`): offset + sum of slope * control.
    offset: Floats  # (terms,)
    value: Floats  # (terms,) at the last evaluation
    settled_value: Floats  # (terms,) at `time`; but for a charge, only if `Solver.needs_flows`
    flow: Floats  # (terms,) the value, or its rate for a charge; only if `Solver.needs_flows`
    slope: Floats  # (controls,)
    at: Floats  # (controls,) the control's value at the last evaluation

    held: Floats  # the stamps of all hooks that the matrix is built from
    held_at: Floats  # the trial values at which they were taken
    requested: Floats  # (hooks,) s, the next time point that each has asked for


@inline_kernel
def resolution(time: float) -> float:
    """Return the span, in s, within which two times count as one: some tens of rounding errors."""
    return 1e-18 + 1e-14 * time
