"""Finds the topology that the circuit is in among those that are kept, or works out a new one."""

import math

from _cosim.records.native import blocks, call, inline_kernel, kernel
from _cosim.records.record import Floats
from circuits.exact.diodes import across, choose_slopes, faint_current, off_below, set_lines
from circuits.exact.records import BUILT, SEEN, UNFIT, Exact
from circuits.exact.spectrum import decompose, reciprocal, size_of
from circuits.lu import sparse
from circuits.stepping.solver import FACTOR_ONLY, GAMMA, OK, CircuitSolver, add_charges

BUILD_COST = 6  # in steps of credit
_DRIFT = 5e-5  # of a winding's resistance, as it warms, before its topologies are built anew
_PINNED = 1e-8  # alpha times the time constant of a mode that is taken to have none
_GROWING = 1e-6  # a rate over alpha; a mode that grows faster is left to `stepping/modes.py`
_OUTDATED = 100.0  # the factor by which the typical step may change before alpha must


@inline_kernel
def _closed_switches(solver: CircuitSolver) -> int:
    bits = 0
    for k in range(len(solver.switches.a)):
        bits = 2 * bits + solver.state.switch_on[k]
    return bits


@inline_kernel
def has_stamps(exact: Exact, solver: CircuitSolver, topology: int) -> bool:
    """Say whether the parts' slopes, as last taken, are those of a topology."""
    hooks, stamps = solver.hooks, exact.topologies.stamps
    for k in range(exact.slope_count):
        slope = hooks.held[hooks.used_slopes[k]]
        if abs(slope - stamps[topology, k]) > exact.slack[k] * abs(slope):
            return False
    return hooks.slope_count == exact.slope_count and hooks.offset_count == exact.offset_count


@inline_kernel
def _mark(exact: Exact, solver: CircuitSolver) -> float:
    hooks, mark = solver.hooks, float(_closed_switches(solver))
    for k in range(exact.slope_count):
        if exact.slack[k] == 0.0:
            mark += float((k + 3) ** 3) * hooks.held[hooks.used_slopes[k]]
    return mark


@inline_kernel
def _is_in(exact: Exact, solver: CircuitSolver, topology: int) -> bool:
    """Say whether the switches and the parts' slopes are those of a topology."""
    is_same = exact.topologies.switches[topology] == _closed_switches(solver)
    return is_same and has_stamps(exact, solver, topology)


@kernel
def guess_topology(exact: Exact, solver: CircuitSolver) -> int:
    """Return the topology that is likely to hold after a jump, or 0."""
    topologies, mark, before = exact.topologies, _mark(exact, solver), exact.before
    for attempt in range(topologies.count + 3):
        guess = topologies.count + 3 - attempt
        if attempt < 3:
            guess = before if attempt == 0 else topologies.following[before, attempt - 1]
        if topologies.mark[guess] == mark and topologies.stage[guess] == BUILT:
            if guess <= topologies.count and _is_in(exact, solver, guess):
                return guess if topologies.is_passive[guess] else 0
    return 0


@inline_kernel
def note_following(exact: Exact, topology: int) -> None:
    """Remember what a jump has led to, in place of what differs from it only by its diodes."""
    topologies, following = exact.topologies, exact.topologies.following[exact.before]
    if topology != exact.before:
        if topologies.mark[following[0]] != topologies.mark[topology]:
            following[1] = following[0]
        following[0] = topology


@kernel
def find_topology(exact: Exact, solver: CircuitSolver) -> int:
    """Return the topology of the present time point, with the diodes on its lines; or 0."""
    topologies = exact.topologies
    if _assemble(solver, 0) != OK or not _keep_in_common(exact, solver):
        return 0
    choose_slopes(exact, solver)
    topology = _look_up(exact, solver)
    if topology == 0:
        _add(exact, solver)
        return 0
    if topologies.stage[topology] == SEEN:
        exact.credit -= BUILD_COST
        topologies.stage[topology] = BUILT if _build(exact, solver, topology) else UNFIT
    if topologies.stage[topology] != BUILT:
        return 0
    set_lines(exact, solver, topology)
    if solver.state.since_jump == 0:
        note_following(exact, topology)
        for k in range(len(exact.slopes)):
            topologies.offset[topology, k] = solver.state.offset[exact.junctions.term[k]]
    return topology


@kernel
def _assemble(solver: CircuitSolver, task: int) -> int:
    for k in blocks(0, len(solver.x)):
        solver.x[k] = solver.state.x[k]
    iterations, solver.max_iterations = solver.max_iterations, task
    solver.trial_time, solver.stale = solver.state.time, True
    status = call(solver.newton, solver, 0)
    solver.max_iterations = iterations
    return status


@kernel
def _keep_in_common(exact: Exact, solver: CircuitSolver) -> bool:
    """Start afresh if C or the list of stamps has changed, or room is short. Say if C will do."""
    hooks, topologies, half = solver.hooks, exact.topologies, len(solver.slopes) >> 1
    is_same = hooks.slope_count == exact.slope_count and hooks.offset_count == exact.offset_count
    is_same &= exact.used_rows + len(exact.excess) <= len(exact.shapes)
    for k in range(solver.storing_count):
        is_same &= exact.capacitance[k] == solver.capacitance[solver.storing_slot[k]]
    if is_same and 0 < topologies.count < len(topologies.stage) - 1:
        return True
    topologies.count = exact.used_rows = exact.mode_count = exact.before = 0
    exact.slope_count, exact.offset_count = hooks.slope_count, hooks.offset_count
    for k in range(hooks.slope_count):
        slot = hooks.target[hooks.used_slopes[k]]
        is_resistance = slot < min(half, len(solver.entry_row))
        if is_resistance:
            is_resistance = solver.is_branch[solver.entry_row[slot]]
            is_resistance &= solver.is_branch[solver.lu.column[slot]]
        exact.slack[k] = _DRIFT if is_resistance else 0.0
    for k in range(solver.storing_count):
        slot = solver.storing_slot[k]
        exact.capacitance[k] = solver.capacitance[slot]
        mode = _mode_of(exact, solver.entry_row[slot])
        if mode == len(exact.scale):
            return False
        if mode == exact.mode_count:
            exact.state_row[mode], exact.scale[mode] = solver.entry_row[slot], 1e-100
            exact.mode_count += 1
        exact.scale[mode] = max(exact.scale[mode], math.sqrt(abs(exact.capacitance[k])))
    return True


@kernel
def _mode_of(exact: Exact, row: int) -> int:
    """Return the place of a row in `state_row`, or `mode_count` if it has none."""
    mode = 0
    while mode < exact.mode_count and exact.state_row[mode] != row:
        mode += 1
    return mode


@inline_kernel
def _look_up(exact: Exact, solver: CircuitSolver) -> int:
    topologies, mark = exact.topologies, _mark(exact, solver)
    for topology in range(topologies.count, 0, -1):
        age = topologies.alpha[topology] * solver.state.typical_step
        is_same = topologies.mark[topology] == mark and 1.0 < _OUTDATED * age < _OUTDATED**2
        for k in range(len(exact.slopes) * is_same):
            is_same &= topologies.slope[topology, k] == exact.slopes[k]
        if is_same and _is_in(exact, solver, topology):
            return topology
    return 0


@inline_kernel
def _add(exact: Exact, solver: CircuitSolver) -> None:
    topologies, hooks = exact.topologies, solver.hooks
    new = topologies.count = topologies.count + 1
    topologies.stage[new], topologies.switches[new] = SEEN, _closed_switches(solver)
    topologies.mark[new], topologies.longest[new] = (
        _mark(exact, solver),
        4.0 * solver.state.typical_step,
    )
    topologies.alpha[new] = 1.0 / (GAMMA * solver.state.typical_step)
    topologies.conducting_count[new] = 0
    for k in range(exact.slope_count):
        topologies.stamps[new, k] = hooks.held[hooks.used_slopes[k]]
    for k in range(len(exact.slopes)):
        topologies.slope[new, k] = exact.slopes[k]
        topologies.conducting[new, topologies.conducting_count[new]] = k
        topologies.conducting_count[new] += exact.slopes[k] > 0.0


@kernel
def _build(exact: Exact, solver: CircuitSolver, topology: int) -> bool:
    """Find a topology's modes, and the shapes and forcings of its inputs. Say if it has any."""
    topologies, hooks, sources, terms = exact.topologies, solver.hooks, solver.sources, solver.terms
    set_lines(exact, solver, topology)
    solver.alpha = topologies.alpha[topology]
    if _assemble(solver, FACTOR_ONLY) != OK or not _find_modes(exact, solver, topology):
        return False
    topologies.first_row[topology], topologies.is_passive[topology] = exact.used_rows, True
    offsets, has_modes = _cleared(solver.offsets), True
    for k in range(len(exact.slopes)):
        term, faint = exact.junctions.term[k], faint_current(exact, solver, k)
        topologies.faint[topology, k] = faint
        topologies.off_below[topology, k] = off_below(exact, k, faint)
        if topologies.slope[topology, k] == 0.0:
            offsets[terms.source[term]] += solver.state.offset[term]
            offsets[terms.sink[term]] -= solver.state.offset[term]
    _add_input(exact, solver, topology, 0, 0)
    for k in range(len(sources.kind)):
        _add_input(exact, solver, topology, sources.source[k], sources.sink[k])
    for k in range(exact.offset_count):
        has_modes &= _add_input(exact, solver, topology, hooks.target[hooks.used_offsets[k]], 0)
    for number in range(topologies.conducting_count[topology]):
        k = topologies.conducting[topology, number]
        term = exact.junctions.term[k]
        _add_input(exact, solver, topology, terms.source[term], terms.sink[term])
        ohms = topologies.resistance[topology, k] = -across(
            exact, k, exact.shapes[exact.used_rows - 1]
        )
        topologies.is_passive[topology] &= 0.0 <= ohms * topologies.slope[topology, k] < 1.000001
    _add_mode_shapes(exact)
    return has_modes


@kernel
def _cleared(values: Floats) -> Floats:
    for k in blocks(0, len(values)):
        values[k] = 0.0
    return values


@kernel
def _respond(solver: CircuitSolver, x: Floats) -> None:
    """Solve K x = `right`, and leave C x in `charge`."""
    sparse.solve(solver.lu, solver.right, x[: len(solver.x)])
    add_charges(solver, x, _cleared(solver.charge))


@inline_kernel
def _find_modes(exact: Exact, solver: CircuitSolver, topology: int) -> bool:
    """Each eigenvalue e of alpha C K^-1 stands for the rate alpha (1 - 1 / e).

    The charges are scaled to the roots of their energies, which balances the matrix.
    """
    topologies, spectrum, alpha = exact.topologies, exact.spectrum, solver.alpha
    for column in range(exact.mode_count):
        _cleared(solver.right)[exact.state_row[column]] = exact.scale[column]
        _respond(solver, exact.responses[column])
        for row in range(exact.mode_count):
            charge = solver.charge[exact.state_row[row]]
            spectrum.matrix[row, column] = alpha * charge / exact.scale[row]
    is_fit = decompose(spectrum, exact.mode_count)
    for mode in range(exact.mode_count):
        is_pinned = size_of(spectrum.matrix[mode, mode]) < _PINNED
        per_value = reciprocal(_PINNED + 0j if is_pinned else spectrum.matrix[mode, mode])
        rate = topologies.rate[topology, mode] = alpha * (1.0 - per_value)
        topologies.lag[topology, mode] = reciprocal(rate + 1e-100)
        topologies.leap[topology, mode] = 0j if is_pinned else alpha * per_value
        is_fit &= rate.real < _GROWING * alpha
        for row in range(exact.mode_count):
            per_charge = spectrum.inverse[mode, row] * (1.0 / exact.scale[row])
            topologies.per_charge[topology, mode, row] = per_charge
    return is_fit


@kernel
def _add_input(exact: Exact, solver: CircuitSolver, topology: int, plus: int, minus: int) -> bool:
    """Add the row of an input that is what the solver's `offsets` hold, and 1 between two of them.

    Say whether every charge that it stamps is one of the modes'.
    """
    topologies, offsets, row = exact.topologies, solver.offsets, exact.used_rows
    offsets[plus] += 1.0
    offsets[minus] -= 1.0
    for k in blocks(0, len(solver.x)):
        solver.right[k] = 0.0 - solver.alpha * solver.charge_offset[k] - solver.current_offset[k]
    _respond(solver, exact.shapes[row])
    for mode in range(exact.mode_count):
        forcing = 0j
        for k in range(exact.mode_count):
            charge = solver.charge[exact.state_row[k]] + solver.charge_offset[exact.state_row[k]]
            forcing += topologies.per_charge[topology, mode, k] * charge
        rate, value = topologies.rate[topology, mode], exact.spectrum.matrix[mode, mode]
        # A pinned charge's rate is made up, but it must still settle where it truly does.
        forcing *= (
            -rate * reciprocal(1.0 - value) if size_of(value) < _PINNED else solver.alpha - rate
        )
        exact.forcings[row, 2 * mode], exact.forcings[row, 2 * mode + 1] = (
            forcing.real,
            forcing.imag,
        )
    _cleared(offsets)
    exact.used_rows += 1
    charge_row = plus - (len(offsets) >> 1)
    return charge_row <= 0 or _mode_of(exact, charge_row) < exact.mode_count


@inline_kernel
def _add_mode_shapes(exact: Exact) -> None:
    for mode in range(exact.mode_count):
        real = _cleared(exact.shapes[exact.used_rows])
        imaginary = _cleared(exact.shapes[exact.used_rows + 1])
        for row in range(exact.mode_count):
            share, response = exact.spectrum.vectors[row, mode], exact.responses[row]
            for k in blocks(0, len(real)):
                real[k] += share.real * response[k]
                imaginary[k] -= share.imag * response[k]
        exact.used_rows += 2
