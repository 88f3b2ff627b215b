"""The record that the circuit kernels work on, and the statuses that they return.

The circuit is G x + f(x, t) + d/dt (C x + q(x, t)) = 0, with a row and an unknown for each node
(the currents that leave it) and for each branch (the voltages along it).
"""

import math

from _cosim.records.native import inline_kernel
from _cosim.records.record import Flags, Floats, Floats2D, Indices, Padded, Record
from circuits.lu.sparse import SparseLU
from circuits.model.state import CircuitState
from circuits.stamps.feeds import Feeds
from circuits.stamps.gates import Gates
from circuits.stamps.guards import Guards
from circuits.stamps.hook_stamps import HookTable
from circuits.stamps.sources import Sources
from circuits.stamps.switching import Switches
from circuits.stamps.terms import DeviceTables, Terms
from circuits.stepping.scales import Scales

OK, SINGULAR, NEEDS_MEMORY, NO_CONVERGENCE, NOT_FINITE, CHATTER, HOOK_RAISED, REVIEW = range(8)
NEEDS_CODE = 8  # the entry point of exact steps is UNLINKED
NOT_TAKEN = 9  # one way of stepping has left the step to another
UNLINKED = 1  # in place of an address
EXACT_STEP, EXACT_JUMP = range(2)
FACTOR_ONLY = -1  # as `max_iterations`
GAMMA = 1.0 - math.sqrt(0.5)  # where in a step its first stage is
# Shares of a parabola's bulge: its mean; and what a first stage makes of it in a charge.
MEAN_SHARE, STAGE_SHARE = 1.0 / 6.0, 2.0 * GAMMA**2 * (1.0 - GAMMA)
# When the meter is called. A point of a span has been published; a span is dropped before its end.
AT_STAGE, AT_END, AT_JUMP, AT_POINT, AT_PUBLISHED, AT_DROPPED = range(6)


class Span(Record):
    """A step that is shown as several time points (see `spans.py`)."""

    is_open: bool  # some of its points have yet to be shown
    start: float  # s
    end: float
    stride: float  # s, the furthest apart that its points may be
    corner: float  # s, the next of any source
    since: float  # the shares of the step at the last two points shown
    until: float
    start_x: Padded
    bulge_x: Padded
    end_x: Padded
    start_charge: Padded
    bulge_charge: Padded
    end_charge: Padded
    # (terms,) How far each line's offset is from its last, at the start; and that offset's bulge.
    start_offset: Padded
    bulge_offset: Padded


class CircuitSolver(Record):
    state: CircuitState
    lu: SparseLU
    sources: Sources
    switches: Switches
    gates: Gates
    guards: Guards
    scales: Scales
    terms: Terms
    devices: DeviceTables
    hooks: HookTable
    feeds: Feeds
    span: Span
    newton: int  # the address of its entry point
    meter: int  # of the one that meters energy, or 0
    meter_record: int
    meter_task: int
    exact: int  # of the one that takes exact steps (see `circuits.exact`)
    exact_record: int
    exact_task: int
    exact_rest: int  # jumps before it is next tried

    # Settings.
    task: int  # what `run_solver` does
    tolerance: float  # of the waveform between time points, relative to a signal's recent peak
    max_step: float  # s
    spacing: float  # s, the furthest apart that time points may be; at most `max_step`
    fixed_step: float  # s, or 0 for error control
    limit: float  # s, a time that the next step may not pass
    max_iterations: int
    may_coarsen: bool  # no expression jumps, so a failure is not chatter
    needs_flows: bool  # some signal is the current of a capacitor, switch or nonlinear device
    records_flows: bool  # and not only for an onlooker, so every time point is solved for
    needs_rates: bool  # one of those is a capacitor's
    may_ring: bool  # it had a resonance when its poles were last found (see `modes.py`)
    swing_time: Padded  # s, in which a row's rate makes its scale, in a resonance; or inf
    patience: int  # the `suspicion` at which they are found again
    retake_charges: bool  # parameters changed: keep voltages and currents, not charges and fluxes

    # `slopes` is G and then C, each with the entries of `lu`. `offsets` is f and then q, each with
    # n + 1 rows. The other arrays here are their halves.
    slopes: Padded
    conductance: Padded
    capacitance: Padded
    offsets: Padded
    current_offset: Padded
    charge_offset: Padded
    switched_slopes: Padded  # the share of the linear elements and the switches
    # The linear elements' share of those.
    fixed_slopes: Padded
    fixed_conductance: Padded
    fixed_capacitance: Padded
    fixed_offsets: Padded
    fixed_current: Padded
    # The entries of C that have been other than zero: the first `storing_count` of these.
    storing_slot: Indices
    storing_count: int
    is_storing: Flags  # (entries,)
    entry_row: Indices  # (entries,)
    is_branch: Flags

    # One implicit solve, in which dq/dt stands for alpha (q - history).
    trial_time: float  # s
    alpha: float  # 1/s
    history: Padded
    x: Padded  # the first guess, and then the solution
    charge: Padded  # at the solution
    guess: Padded  # where the devices are first evaluated, if `has_guess`
    has_guess: bool
    tie: float  # S, from each node to its voltage in `tied_to` (see `stages.py`)
    tied_to: Padded
    lines_moved: int  # solves since the last time point in which a line was renewed

    # Workspace.
    right: Padded
    stage_x: Padded
    stage_charge: Padded
    stage_value: Padded  # of each term
    allowed_charge: Padded  # the error that this step may have
    seems_noisy: bool  # in some trial for this time point
    # The correction of a step (see `refining.py`); each row has room for whole blocks.
    is_refined: bool
    is_smooth: bool  # a parabola is within the tolerance of it
    bends: Floats2D  # (rows, unknowns) charges
    responses: Floats2D  # (rows, unknowns) unknowns
    shift: Padded  # what it has added to `x`
    # The second stage's currents would move the charges as far as they truly moved if they were
    # read at x + flow_shift, and given this share of their own bend in the step.
    flow_shift: Padded
    bend_share: float
    stage_shift: Padded  # what `stage_x` lacks to be of second order
    carried: Padded  # what it adds to the history of x, besides taking the bend of x away
    topology: int  # the one in which the trial solution was found exactly, or 0
    stale: bool  # `slopes` must be assembled again
    stale_lines: bool  # but only for the terms
    factored_alpha: float
    solution_size: float  # the sum of |x|
    last_point: int  # AT_END, AT_JUMP or AT_POINT: how the last time point was made

    # Counts, and what a failure is blamed on.
    steps: int
    rejections: int
    iterations: int
    factorings: int
    culprit: int


@inline_kernel
def add_charges(solver: CircuitSolver, x: Floats, charge: Floats) -> None:
    """Add C x to `charge`."""
    for index in range(solver.storing_count):
        slot = solver.storing_slot[index]
        charge[solver.entry_row[slot]] += solver.capacitance[slot] * x[solver.lu.column[slot]]
    charge[0] = 0.0
