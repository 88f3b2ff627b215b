"""Solves a jump in a topology that is kept, with no factoring."""

from _cosim.records.native import blocks, kernel
from circuits.exact.diodes import (
    CORRECTED,
    ON_LINE,
    read_lines,
    set_lines,
    stay_off,
)
from circuits.exact.inputs import (
    find_charges,
    first_junction,
    parts_agree,
    read_parts,
    read_sources,
)
from circuits.exact.judging import MOST_PASSES, correct_end
from circuits.exact.motion import jump_modes, note_modes
from circuits.exact.records import Exact
from circuits.exact.topologies import guess_topology, note_following
from circuits.stamps.switching import read_controls
from circuits.stepping.solver import (
    CircuitSolver,
)


@kernel
def solve_jump(exact: Exact, solver: CircuitSolver) -> bool:
    """Solve for `x` and `charge` at `trial_time`, in the topology that came last time."""
    state, topologies, values = solver.state, exact.topologies, exact.weights.last
    exact.before, exact.has_strayed = min(state.topology, topologies.count), False
    if not read_parts(exact, solver, solver.trial_time, state.x, values):
        return False
    topology = guess_topology(exact, solver)
    if topology == 0:
        return False
    solver.hooks.slopes_moved, solver.stale = False, True
    read_sources(solver, solver.trial_time, values)
    note_modes(exact, topology, state.charge)
    first, count = first_junction(exact, solver), topologies.conducting_count[topology]
    for number in range(count):
        k = topologies.conducting[topology, number]
        values[first + number] = topologies.offset[topology, k]
    verdict, passes = CORRECTED, 0
    while verdict == CORRECTED and passes < MOST_PASSES:
        jump_modes(exact, topology, first + count, solver.alpha, solver.x)
        verdict, passes = correct_end(exact, solver, topology, solver.tolerance), passes + 1
    solver.iterations += 1
    if verdict != ON_LINE or not stay_off(exact, topology, solver.x, exact.nothing, solver.x):
        return False
    if not parts_agree(exact, solver, topology, solver.trial_time):
        return False
    read_controls(solver.switches, solver.x, solver.guards.level)
    set_lines(exact, solver, topology)
    for number in range(count):
        k = topologies.conducting[topology, number]
        state.offset[exact.junctions.term[k]] = values[first + number]
        topologies.offset[topology, k] = values[first + number] + exact.changes[number]
    read_lines(exact, solver, solver.x, state.value)
    find_charges(exact, solver, solver.x, values, solver.charge)
    for k in blocks(0, len(state.x)):
        solver.history[k] = state.charge[k]
    note_following(exact, topology)
    solver.is_refined, solver.topology = False, topology
    return True
