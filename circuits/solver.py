"""The record that the circuit kernels work on, and the statuses that they return.

The circuit is G x + f(x, t) + d/dt (C x + q(x, t)) = 0, with a row and an unknown for each node
(the currents that leave it) and for each branch (the voltages along it).
"""

from _cosim.record import Flags, Floats, Indices, Record
from circuits.hook_stamps import Feeds, HookTable
from circuits.sources import Sources
from circuits.sparse import SparseLU
from circuits.state import CircuitState
from circuits.switching import Switches
from circuits.terms import DeviceTables, Terms

OK, SINGULAR, NEEDS_MEMORY, NO_CONVERGENCE, NOT_FINITE, CHATTER, HOOK_RAISED = range(7)
AT_STAGE, AT_END, AT_JUMP, AT_PUBLISHED = range(4)  # when the meter is called


class Solver(Record):
    state: CircuitState
    lu: SparseLU
    sources: Sources
    switches: Switches
    terms: Terms
    devices: DeviceTables
    hooks: HookTable
    feeds: Feeds
    evaluate_devices: int  # the addresses of entry points; 0 if there is no nonlinear device
    newton: int
    meter: int  # of the entry point that meters energy, or 0
    meter_record: int
    meter_task: int

    # Settings.
    task: int  # what `run_solver` does
    tolerance: float  # of the waveform between time points, relative to a signal's recent peak
    max_step: float  # s
    fixed_step: float  # s, or 0 for error control
    limit: float  # s, a time that the next step may not pass
    max_iterations: int
    may_coarsen: bool  # no expression jumps, so a failure is not chatter
    needs_flows: bool  # some signal is the current of a capacitor, switch or nonlinear device
    retake_charges: bool  # parameters changed: keep voltages and currents, not charges and fluxes

    # The linear elements. Matrices are the values of `lu`'s entries; vectors are (n + 1,).
    fixed_conductance: Floats
    fixed_capacitance: Floats
    fixed_current: Floats
    # The entries of C that can be other than zero.
    storing_slot: Indices
    storing_row: Indices
    storing_column: Indices
    # The errors that are always small enough; infinite for an unknown that is not controlled.
    floor_x: Floats
    floor_charge: Floats
    is_branch: Flags

    # One implicit solve, in which dq/dt stands for alpha (q - history).
    trial_time: float  # s
    alpha: float  # 1/s
    history: Floats
    x: Floats  # the first guess, and then the solution
    charge: Floats  # at the solution

    # Workspace.
    conductance: Floats
    capacitance: Floats
    current_offset: Floats
    charge_offset: Floats
    right: Floats
    stage_x: Floats
    stage_charge: Floats
    stage_value: Floats  # of each term
    stale: bool  # `conductance` and `capacitance` must be assembled again
    factored_alpha: float

    # Counts, and what a failure is blamed on.
    steps: int
    rejections: int
    iterations: int
    factorings: int
    culprit: int
