"""Meters the energy that each element takes in at its nodes.

A port is a current, or a changing charge, that an element carries from one node to another. Both
stages of a step obey Kirchhoff's laws, so a port's voltage v and the charge a = i h that it moves
are taken as straight lines through the two stages:

    energy = mean(v) mean(a) + change(v) change(a) / 12

The energies of all ports then sum to zero (Tellegen), and a source's is right however its current
leaps between time points.
"""

from _cosim.native import inline_kernel, kernel
from _cosim.record import Flags, Floats, Floats2D, Indices, Record
from circuits.solver import AT_END, AT_JUMP, AT_PUBLISHED, AT_STAGE, Solver
from circuits.transient import GAMMA
from cosim.ledger.books import Books, keep_books

AT_REST = -1  # beside the solver's tasks: take the charges at the last time point
_VOLTS, _AMPS, _CHARGE = range(3)
_INSTANT = 3e-5  # of a typical step, and of the peak of a charge or a flux


class CircuitMeter(Record):
    # Ports are linear stamps, then terms, sources, switches, and the node rows of parts' stamps.
    plus: Indices  # (ports,) nodes
    minus: Indices
    owner: Indices
    control_plus: Indices  # (linear ports,)
    control_minus: Indices
    conductance: Floats
    capacitance: Floats
    term: Indices
    is_charge: Flags
    source: Indices
    row: Indices  # (node rows,) where the row's G starts among the held stamps
    row_offset: Indices  # where its f is
    row_unknowns: Indices  # where its part's unknowns start
    row_size: Indices
    # A winding's declared heat is summed by trapezoids, which overrate a ripple's R i^2.
    winding: Indices  # unknowns
    winding_resistance: Indices  # where -R is among the held stamps
    winding_inductance: Indices
    # Each linear capacitance or inductance.
    store_plus: Indices
    store_minus: Indices
    store_size: Floats  # F or H
    books: Books

    stage: Floats2D  # (ports, 3) V, A and C at the first stage
    end: Floats2D
    winding_stage: Floats2D  # (windings, 2) V and A
    taken: Floats  # (elements,) J, in this step
    step: float  # s

    energy: Floats  # (ports,) J
    last_charge: Floats  # (ports,) C
    winding_excess: Floats  # J, of true heat over the trapezoids'
    winding_last: Floats  # W
    impulse_loss: Floats  # (stores,) J: a capacitor that is switched onto a source loses C dv^2 / 2
    turnover: Floats  # (1,) J, all that has passed from one element to another, either way


@inline_kernel
def _set(readings: Floats2D, port: int, current: float, charge: float) -> int:
    readings[port, _AMPS], readings[port, _CHARGE] = current, charge
    return port + 1


@kernel
def _read_ports(m: CircuitMeter, solver: Solver, x: Floats, readings: Floats2D) -> None:
    state, switches, unknown = solver.state, solver.switches, solver.hooks.unknown
    for port in range(len(m.plus)):
        readings[port, _VOLTS] = x[m.plus[port]] - x[m.minus[port]]
    port = 0
    for k in range(len(m.conductance)):
        control = x[m.control_plus[k]] - x[m.control_minus[k]]
        port = _set(readings, port, m.conductance[k] * control, m.capacitance[k] * control)
    for k in range(len(m.term)):
        value = state.value[m.term[k]]
        charge = value if m.is_charge[k] else 0.0
        port = _set(readings, port, value - charge, charge)
    for k in range(len(m.source)):
        port = _set(readings, port, state.source_value[m.source[k]], 0.0)
    for k in range(len(switches.a)):
        siemens = switches.closed[k] if state.switch_on[k] else switches.opened[k]
        port = _set(readings, port, siemens * readings[port, _VOLTS], 0.0)
    for k in range(len(m.row)):
        size, row = m.row_size[k], m.row[k]
        current, charge = state.held[m.row_offset[k]], state.held[m.row_offset[k] + size]
        for column in range(1, size):
            value = x[unknown[m.row_unknowns[k] + column]]
            current += state.held[row + column] * value
            charge += state.held[row + size * size + column] * value
        port = _set(readings, port, current, charge)


@inline_kernel
def _product(v_stage: float, v_end: float, a_stage: float, a_end: float) -> float:
    dv, da = v_end - v_stage, a_end - a_stage
    spread = 1.0 / (12.0 * (1.0 - GAMMA) ** 2)
    return (v_stage + GAMMA * dv) * (a_stage + GAMMA * da) + spread * dv * da


@kernel
def _sum_ports(m: CircuitMeter, two_stages: bool) -> None:
    for port in range(len(m.plus)):
        moved = m.end[port, _CHARGE] - m.last_charge[port]
        volts, conducted = m.end[port, _VOLTS], m.step * m.end[port, _AMPS]
        energy = volts * (conducted + moved)
        if two_stages:
            early = (m.stage[port, _CHARGE] - m.last_charge[port]) * (1.0 / GAMMA)
            late = (moved - (1.0 - GAMMA) * early) * (1.0 / GAMMA)
            early += m.step * m.stage[port, _AMPS]
            energy = _product(m.stage[port, _VOLTS], volts, early, late + conducted)
        m.energy[port] += energy
        m.taken[m.owner[port]] += energy
        m.last_charge[port] = m.end[port, _CHARGE]
    passed = 0.0
    for element in range(len(m.taken)):
        passed += abs(m.taken[element])
        m.taken[element] = 0.0
    m.turnover[0] += 0.5 * passed


@kernel
def _sum_windings(m: CircuitMeter, solver: Solver, x: Floats, task: int) -> None:
    state = solver.state
    for k in range(len(m.winding)):
        current = x[m.winding[k]]
        drop = -state.held[m.winding_resistance[k]] * current
        if task == AT_STAGE:
            m.winding_stage[k, _VOLTS], m.winding_stage[k, _AMPS] = drop, current
            continue
        power = drop * current
        if task == AT_END:
            early = m.winding_stage[k, _VOLTS], m.winding_stage[k, _AMPS]
            power = _product(early[0], drop, early[1], current)
        elif task == AT_JUMP:
            leap = current - state.x[m.winding[k]]
            m.winding_excess[k] -= 0.5 * state.held[m.winding_inductance[k]] * leap * leap
        m.winding_excess[k] += m.step * (power - 0.5 * (m.winding_last[k] + drop * current))
        m.winding_last[k] = drop * current


@inline_kernel
def _is_idle_instant(solver: Solver, step: float) -> bool:
    """Say whether a jump moved too little charge and flux to carry energy worth counting."""
    state = solver.state
    is_idle = step < _INSTANT * state.typical_step
    for row in range(1, len(state.x)):
        is_idle &= abs(solver.charge[row] - state.charge[row]) <= _INSTANT * state.peak_charge[row]
    return is_idle


@kernel
def meter_circuit(m: CircuitMeter, solver: Solver) -> int:
    """The entry point, which the solver calls at each stage of a step and after `pre_step`."""
    task, state = solver.meter_task, solver.state
    if task == AT_PUBLISHED:
        keep_books(m.books, state.time, m.step, 0.5)
        return 0
    x = state.x if task == AT_REST else solver.x
    m.step = 0.0 if task == AT_REST else solver.trial_time - state.time
    _sum_windings(m, solver, x, task)
    if task == AT_JUMP and _is_idle_instant(solver, m.step):
        return 0
    _read_ports(m, solver, x, m.stage if task == AT_STAGE else m.end)
    if task == AT_REST:
        for port in range(len(m.plus)):
            m.last_charge[port] = m.end[port, _CHARGE]
    elif task != AT_STAGE:
        _sum_ports(m, task == AT_END)
    if task == AT_JUMP:
        for k in range(len(m.store_size)):
            plus, minus = m.store_plus[k], m.store_minus[k]
            leap = x[plus] - x[minus] - state.x[plus] + state.x[minus]
            m.impulse_loss[k] += 0.5 * m.store_size[k] * leap * leap
    return 0
