"""All that changes in a circuit as time passes. Copying this record is a checkpoint."""

from _cosim.records.native import inline_kernel
from _cosim.records.record import Flags, Padded, Record


class CircuitState(Record):
    time: float  # s, of the last accepted point
    step: float  # s, the length to try next
    last_step: float  # s
    lines_move: bool  # the devices' lines were renewed in both stages of that
    bending: float  # 1/s, the root of the last step's error over its length; 0 if that was small
    typical_step: float  # s, the longest of the recent steps
    jump: bool  # something changed at `time`, so the unknowns may be discontinuous
    commanded: bool  # a controller has run at `time`, and the parts have yet to see what it set
    may_have_jumped: bool  # they have seen it, but `x` is from before (see `jumps.py`)
    commands_jump: bool  # the last command to be solved for made a watched unknown jump
    at_break: bool  # `time` is a corner of a source or the start of an exchange
    is_between: bool  # `time` is within a step, and only `x` and `charge` are as at that time
    is_gathered: bool  # another solver made this time point, so the devices' lines are not its own
    ringing: int  # steps for which a resonance that was seen still counts (see `refining.py`)
    rings_since: float  # s
    suspicion: int  # steps that have seemed to ring since the poles were last found
    unlooked: int  # steps since one was last looked for
    exacting: int  # steps for which each solve is polished (see `stamps/terms.py`)
    topology: int  # the one in which this time point was found exactly, or 0
    since_jump: int  # steps
    span_rest: int  # steps for which no span is tried, as the parts have cut one short
    long_rest: int  # likewise, of one from edge to edge, as one has had too large an error
    next_crossing: float  # s, when a guard is expected to be crossed
    noisy_points: int  # time points in a row at which an unknown seemed to be noise
    vain_steps: int  # the finest, in which an unknown still missed, since a longer one passed
    is_noisy: bool  # `noise` is not all zero
    # See `stepping.modes.py`.
    review_at: float  # s, when Python is next called
    search_at: float  # s, when it next looks for growing modes
    growing_until: float  # s; up to then a mode that has yet to show limits the steps
    growing_step: float  # s
    hasty_events: int  # switchings in a row with next to no time between them
    wild_jumps: int  # in a row, each of which has reversed a charge
    coarsest: float  # s, a step that is taken whatever its error, as shorter ones would run away
    coarse_since: float  # s
    coarse_term: int  # the term that they failed at, or -1 if none has
    missed_edges: int  # edges that fell between the ticks of a fixed step
    # See `stamps/recall.py`.
    posture: int  # a digest of the switches and the sources' slopes
    edge: int  # the kind of the one that has just passed, or 0
    newest_edge: int  # its place in the next two
    known_edge: Padded  # (remembered,) kinds, or 0
    first_step: Padded  # (remembered,) s

    # One for each unknown; number 0 is ground.
    x: Padded  # V at nodes, A in branches
    charge: Padded  # C in a node's row, Wb in a branch's
    charge_rate: Padded
    rate: Padded  # dx/dt, kept only if `CircuitSolver.needs_flows`
    drift: Padded  # its mean over the last step
    x_at_command: Padded  # when the last one came
    trend: Padded  # from the command before to that
    peak_x: Padded  # slowly forgotten, as the scale for errors
    peak_charge: Padded
    peak_rate: Padded  # of the charge; kept only while the circuit may ring
    noise: Padded  # how far it may leap at any time point, which no step could follow

    # The straight piece of each source: value + slope (t - start), until `end`.
    piece_start: Padded
    piece_end: Padded
    piece_value: Padded
    piece_slope: Padded
    source_value: Padded
    flips_at: Padded  # s, up to when a gate leaves its switches alone (see `stamps/gates.py`)

    # One for each guard (see `stamps/guards.py`).
    guard_level: Padded
    guard_trend: Padded  # its last change, but for a jump's
    guard_low: Padded
    guard_high: Padded
    guard_branch: Padded  # which branch an expression's operation takes

    switch_on: Flags
    switch_current: Padded  # A, kept only if `CircuitSolver.needs_flows`

    # The linearisation of each term (see `terms.py`): offset + sum of slope * control.
    offset: Padded  # (terms,)
    value: Padded  # (terms,) at the last evaluation
    settled_value: Padded  # (terms,) at `time`
    flow: Padded  # (terms,) the value, or its rate for a charge; kept like `rate`
    slope: Padded  # (controls,)
    at: Padded  # (controls,) the control's value at the last evaluation

    requested: Padded  # (hooks,) s, the next time point that each has asked for


@inline_kernel
def resolution(time: float) -> float:
    """Return the span, in s, within which two times count as one: some tens of rounding errors."""
    return 1e-18 + 1e-14 * time


@inline_kernel
def shortest_step(time: float) -> float:
    return 4.0 * resolution(time) + 1e-16


@inline_kernel
def next_request(state: CircuitState, latest: float) -> float:
    for part in range(len(state.requested)):
        latest = min(latest, state.requested[part])
    return latest
