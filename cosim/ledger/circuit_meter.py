"""Meters the energy that each element takes in at its nodes.

A port is a current, or a changing charge, that an element carries from one node to another. Both
stages of a step obey Kirchhoff's laws, so a port's voltage v and the charge a = i h that it moves
are taken as straight lines through the two stages:

    energy = mean(v) mean(a) + change(v) change(a) / 12

The energies of all ports then sum to zero (Tellegen), and a source's is right however its current
leaps between time points.
"""

from _cosim.native import inline_kernel, kernel, peek
from _cosim.record import Flags, Floats, Floats2D, Indices, Ints, Record
from circuits.solver import AT_END, AT_JUMP, AT_PUBLISHED, AT_STAGE, Solver
from circuits.transient import GAMMA
from cosim.ledger.books import Books, keep_books

AT_REST = -1  # beside the solver's tasks: take the charges at the last time point
_VOLTS, _AMPS = range(2)
_STRETCH = 1.0 / (1.0 - GAMMA)  # of a change between the stages, to one over the step
_INSTANT = 3e-5  # of a typical step, and of the peak of a charge or a flux


class CircuitMeter(Record):
    # Ports are linear stamps, then switches, terms, sources, and the node rows of parts' stamps.
    plus: Indices  # (ports,) nodes
    minus: Indices
    control_plus: Indices  # (linear ports,)
    control_minus: Indices
    slope: Floats  # S, or F
    value: Ints  # (terms and sources,) the address of its current, or of its charge
    is_charge: Flags  # (ports,)
    row: Indices  # (node rows,) where the row's G starts among the held stamps
    row_diagonal: Indices  # where its own C is
    row_offset: Indices  # where its f is
    row_unknowns: Indices  # where its part's unknowns start
    row_size: Indices
    ends_part: Flags
    # A winding's declared heat is summed by trapezoids, which overrate a ripple's R i^2.
    winding: Indices  # unknowns
    winding_resistance: Indices  # where -R is among the held stamps
    winding_inductance: Indices
    # Each linear capacitance or inductance.
    store_plus: Indices
    store_minus: Indices
    store_size: Floats  # F or H
    books: Books

    mean: Floats  # (unknowns,) over this step
    change: Floats  # likewise
    stage_current: Floats  # (ports,) A, at the first stage
    stage_charge: Floats  # (ports,) C
    winding_stage: Floats2D  # (windings, 2) V and A
    step: float  # s

    energy: Floats  # (ports,) J
    last_charge: Floats  # (ports,) C
    winding_excess: Floats  # J, of true heat over the trapezoids'
    winding_last: Floats  # W
    impulse_loss: Floats  # (stores,) J: a capacitor that is switched onto a source loses C dv^2 / 2
    turnover: Floats  # (ports,) J, in and out


@inline_kernel
def _product(v_stage: float, v_end: float, a_stage: float, a_end: float) -> float:
    dv, da = v_end - v_stage, a_end - a_stage
    return (v_stage + GAMMA * dv) * (a_stage + GAMMA * da) + _STRETCH**2 / 12.0 * dv * da


@inline_kernel
def _times_voltage(m: CircuitMeter, port: int, mean: float, change: float) -> float:
    plus, minus = m.plus[port], m.minus[port]
    spread = (m.change[plus] - m.change[minus]) * change * (1.0 / 12.0)
    return (m.mean[plus] - m.mean[minus]) * mean + spread


@inline_kernel
def _conducted(m: CircuitMeter, port: int, current: float, task: int) -> float:
    """Take in a port's current at this stage; at the last, return its energy in the step."""
    if task == AT_STAGE:
        m.stage_current[port] = current
        return 0.0
    change = _STRETCH * (current - m.stage_current[port]) if task == AT_END else 0.0
    return m.step * _times_voltage(m, port, current - 0.5 * change, change)


@inline_kernel
def _displaced(m: CircuitMeter, port: int, charge: float, task: int) -> float:
    """Do likewise for a port's charge, whose rate is found as the step itself found it."""
    if task == AT_STAGE:
        m.stage_charge[port] = charge
        return 0.0
    moved = charge - m.last_charge[port]
    early = (m.stage_charge[port] - m.last_charge[port]) * (1.0 / GAMMA)
    m.last_charge[port] = charge
    change = _STRETCH / GAMMA * (moved - early) if task == AT_END else 0.0
    return 0.0 if task == AT_REST else _times_voltage(m, port, moved, change)


@inline_kernel
def _book(m: CircuitMeter, port: int, energy: float) -> None:
    m.energy[port] += energy
    m.turnover[port] += abs(energy)


@kernel
def _sum_linear_ports(m: CircuitMeter, solver: Solver, x: Floats, task: int) -> None:
    """These need no reading at the first stage, whose unknowns the solver keeps."""
    switches = solver.switches
    for k in range(len(x)):
        m.change[k] = _STRETCH * (x[k] - solver.stage_x[k]) if task == AT_END else 0.0
        m.mean[k] = x[k] - 0.5 * m.change[k]
    for port in range(len(m.slope)):
        plus, minus, slope = m.control_plus[port], m.control_minus[port], m.slope[port]
        if m.is_charge[port]:
            m.stage_charge[port] = slope * (solver.stage_x[plus] - solver.stage_x[minus])
            energy = _displaced(m, port, slope * (x[plus] - x[minus]), task)
        else:
            mean, change = m.mean[plus] - m.mean[minus], m.change[plus] - m.change[minus]
            energy = slope * m.step * _times_voltage(m, port, mean, change)
        _book(m, port, energy)
    for k in range(len(switches.a)):
        port, a, b = len(m.slope) + k, switches.a[k], switches.b[k]
        siemens = switches.closed[k] if solver.state.switch_on[k] else switches.opened[k]
        square = _times_voltage(m, port, m.mean[a] - m.mean[b], m.change[a] - m.change[b])
        _book(m, port, siemens * m.step * square)


@inline_kernel
def _row_times(m: CircuitMeter, solver: Solver, x: Floats, k: int, start: int) -> float:
    total = 0.0
    for column in range(1, m.row_size[k]):
        unknown = solver.hooks.unknown[m.row_unknowns[k] + column]
        total += solver.state.held[start + column] * x[unknown]
    return total


@kernel
def _sum_other_ports(m: CircuitMeter, solver: Solver, x: Floats, task: int) -> None:
    held = solver.state.held
    port = len(m.slope) + len(solver.switches.a)
    for k in range(len(m.value)):
        if m.is_charge[port]:
            _book(m, port, _displaced(m, port, peek(m.value[k]), task))
        else:
            _book(m, port, _conducted(m, port, peek(m.value[k]), task))
        port += 1
    energy = 0.0  # of a whole part, for only the sum over its rows has a meaning
    for k in range(len(m.row)):
        size, offset = m.row_size[k], m.row_offset[k]
        energy += _conducted(m, port, held[offset] + _row_times(m, solver, x, k, m.row[k]), task)
        if held[m.row_diagonal[k]] != 0.0 or held[offset + size] != 0.0 or m.last_charge[port]:
            charge = held[offset + size] + _row_times(m, solver, x, k, m.row[k] + size * size)
            energy += _displaced(m, port, charge, task)
        if m.ends_part[k]:
            _book(m, port, energy)
            energy = 0.0
        port += 1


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
    if task != AT_STAGE:
        _sum_linear_ports(m, solver, x, task)
    _sum_other_ports(m, solver, x, task)
    if task == AT_JUMP:
        for k in range(len(m.store_size)):
            plus, minus = m.store_plus[k], m.store_minus[k]
            leap = x[plus] - x[minus] - state.x[plus] + state.x[minus]
            m.impulse_loss[k] += 0.5 * m.store_size[k] * leap * leap
    return 0
