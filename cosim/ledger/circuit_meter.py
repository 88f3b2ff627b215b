"""Meters the energy that each element takes in at its nodes.

A port is a current and a changing charge that an element carries from one node to another. Both
stages of a step obey Kirchhoff's laws, so a port's voltage v and the charge a = i h that it moves
are taken as straight lines through the two stages:

    energy = mean(v) mean(a) + change(v) change(a) / 12

The energies of all ports then sum to zero (Tellegen), and a source's is right however its current
leaps between time points. In a refined step the second stage's currents are read where they
move the charges as far as they truly moved.
"""

from _cosim.records.native import blocks, inline_kernel, kernel, larger, largest, peek, zero_block
from _cosim.records.record import Floats, Floats2D, Indices, Ints, Padded, Record
from circuits.stamps.switching import conductance_of
from circuits.stepping.solver import (
    AT_DROPPED,
    AT_END,
    AT_JUMP,
    AT_POINT,
    AT_PUBLISHED,
    AT_STAGE,
    GAMMA,
    MEAN_SHARE,
    STAGE_SHARE,
    CircuitSolver,
)
from cosim.ledger.books import Books, keep_books

FUSED_MULTIPLY_ADD = True

AT_REST = -1  # beside the solver's tasks: take the charges at the last time point
_VOLTS, _AMPS, _VOLTS_RISE, _AMPS_RISE = range(4)
_STRETCH = 1.0 / (1.0 - GAMMA)  # of a change between the stages, to one over the step
_INSTANT = 3e-5  # of a typical step, and of the peak of a charge or a flux


class Reading(Record):
    """The ports at one stage of a step."""

    voltage: Padded  # (ports,) V
    amounts: Padded  # the currents, the charges, and one more for what is at no port
    current: Padded  # (ports,) A
    charge: Padded  # (ports,) C


class CircuitMeter(Record):
    # Ports are linear stamps, switches, terms, sources, and the node rows of parts' stamps. The
    # first four are each a current or a charge, and a `place` says which it is in `amounts`.
    plus: Indices  # (ports,) nodes
    minus: Indices
    control_plus: Indices  # (linear ports,) in `unknowns`
    control_minus: Indices
    slope: Floats  # S, or F
    linear_place: Indices
    value: Ints  # (terms and sources,) the address of its current, or of its charge
    value_place: Indices
    stamp_place: Indices  # for each of the parts' stamps
    stamp_column: Indices  # what it multiplies, in `unknowns`
    first_port: Indices  # (parts + 1,)
    # A winding's declared heat is summed by trapezoids, which overrate a ripple's R i^2.
    winding: Indices  # unknowns
    winding_resistance: Indices  # where -R is among the held stamps
    winding_inductance: Indices
    # Each linear capacitance or inductance.
    store_plus: Indices
    store_minus: Indices
    store_size: Floats  # F or H
    books: Books

    unknowns: Padded  # those that currents and voltages are read from, and then those for charges
    stage: Reading
    end: Reading
    gained: Padded  # (ports,) J, in this step
    # The ports' lines: the mean of each, and its change over the step.
    mean: Padded  # V
    rise: Padded
    moved: Padded  # C, in all
    change: Padded
    displaced: Padded  # C, of that into its own store
    displaced_change: Padded
    winding_lines: Floats2D  # (windings, 4)
    step: float  # s
    skipped: float  # s, of jumps before it that were too short to be worth a reading

    energy: Padded  # (ports,) J
    last_charge: Padded  # (ports,) C
    winding_excess: Floats  # J, of true heat over the trapezoids'
    winding_last: Floats  # W
    impulse_loss: Floats  # (stores,) J: a capacitor that is switched onto a source loses C dv^2 / 2
    turnover: Padded  # (ports,) J, in and out
    spanned: Padded  # (ports,) J, of that in spans, where the lines are further from the truth
    part_turnover: Floats  # (parts,) J, for only the sum over a part's ports has a meaning


@kernel
def _read_ports(m: CircuitMeter, solver: CircuitSolver, x: Floats, reading: Reading) -> None:
    amounts, switches, hooks = reading.amounts, solver.switches, solver.hooks
    for block in blocks(0, len(amounts)):
        amounts[block] = 0.0
    for port in range(len(m.plus)):
        reading.voltage[port] = x[m.plus[port]] - x[m.minus[port]]
    for k in range(len(m.slope)):
        amounts[m.linear_place[k]] = m.slope[k] * (x[m.control_plus[k]] - x[m.control_minus[k]])
    for k in range(len(switches.a)):
        port = len(m.slope) + k
        amounts[port] = conductance_of(switches, solver.state, k) * reading.voltage[port]
    for k in range(len(m.value)):
        amounts[m.value_place[k]] = peek(m.value[k])
    place, amount = 0, 0.0  # a row's stamps mostly come together, and are summed in a register
    for k in range(hooks.slope_count):
        stamp = hooks.used_slopes[k]
        if m.stamp_place[stamp] != place:
            amounts[place] += amount
            place, amount = m.stamp_place[stamp], 0.0
        amount += hooks.held[stamp] * x[m.stamp_column[stamp]]
    amounts[place] += amount
    for k in range(hooks.offset_count):
        amounts[m.stamp_place[hooks.used_offsets[k]]] += hooks.held[hooks.used_offsets[k]]


@inline_kernel
def _draw_lines(m: CircuitMeter, step: float, has_stage: bool) -> None:
    """A charge's rate at each stage is found as the step itself found it."""
    stage, end, stretch = m.stage, m.end, _STRETCH if has_stage else 0.0
    for k in blocks(0, len(m.plus)):
        rise = m.rise[k] = stretch * (end.voltage[k] - stage.voltage[k])
        current_rise = stretch * (end.current[k] - stage.current[k])
        displaced = m.displaced[k] = end.charge[k] - m.last_charge[k]
        early = (stage.charge[k] - m.last_charge[k]) * (1.0 / GAMMA)
        m.displaced_change[k] = stretch / GAMMA * (displaced - early)
        m.mean[k] = end.voltage[k] - 0.5 * rise
        m.moved[k] = displaced + step * (end.current[k] - 0.5 * current_rise)
        m.change[k] = m.displaced_change[k] + step * current_rise


@kernel
def _sum_ports(m: CircuitMeter, width: float, is_span: bool) -> None:
    """Take in the energy up to a share of the step."""
    late, spread = 0.5 * (width - 1.0), width * width * (1.0 / 12.0)
    for k in blocks(0, len(m.plus)):
        rise, change = m.rise[k], m.change[k]
        power = (m.mean[k] + late * rise) * (m.moved[k] + late * change) + spread * rise * change
        gained = m.gained[k] = width * power
        m.last_charge[k] += width * (m.displaced[k] + late * m.displaced_change[k])
        m.energy[k] += gained
        m.turnover[k] += abs(gained)
        if is_span:
            m.spanned[k] += abs(gained)
    for part in range(len(m.part_turnover)):
        joules = 0.0
        for port in range(m.first_port[part], m.first_port[part + 1]):
            joules += m.gained[port]
        m.part_turnover[part] += abs(joules)


@inline_kernel
def _read_windings(m: CircuitMeter, solver: CircuitSolver, x: Floats, task: int) -> None:
    """Draw the lines of each winding's current and of the drop across its resistance."""
    held, stretch = solver.hooks.held, _STRETCH if task == AT_END else 0.0
    for k in range(len(m.winding)):
        current, line = x[m.winding[k]], m.winding_lines[k]
        drop = -held[m.winding_resistance[k]] * current
        line[_VOLTS_RISE] = stretch * (drop - line[_VOLTS])
        line[_AMPS_RISE] = stretch * (current - line[_AMPS])
        line[_VOLTS], line[_AMPS] = drop - 0.5 * line[_VOLTS_RISE], current - 0.5 * line[_AMPS_RISE]
        if task == AT_END and solver.is_refined:  # the first stage was not, so the rise is off
            line[_AMPS_RISE] = solver.x[m.winding[k]] - solver.state.x[m.winding[k]]
            line[_VOLTS_RISE] = -held[m.winding_resistance[k]] * line[_AMPS_RISE]
        if task == AT_JUMP:
            leap = current - solver.state.x[m.winding[k]]
            m.winding_excess[k] -= 0.5 * held[m.winding_inductance[k]] * leap * leap


@kernel
def _sum_windings(
    m: CircuitMeter, solver: CircuitSolver, settled: Floats, since: float, until: float
) -> None:
    late, spread = 0.5 * (since + until - 1.0), (until - since) ** 2 * (1.0 / 12.0)
    for k in range(len(m.winding)):
        line, current = m.winding_lines[k], settled[m.winding[k]]
        power = (line[_VOLTS] + late * line[_VOLTS_RISE]) * (line[_AMPS] + late * line[_AMPS_RISE])
        power += spread * line[_VOLTS_RISE] * line[_AMPS_RISE]
        declared = -solver.hooks.held[m.winding_resistance[k]] * current * current
        m.winding_excess[k] += m.step * (power - 0.5 * (m.winding_last[k] + declared))
        m.winding_last[k] = declared


@inline_kernel
def _is_idle_instant(solver: CircuitSolver, step: float) -> bool:
    """Say whether a jump moved too little charge and flux to carry energy worth counting."""
    state = solver.state
    excess = zero_block()
    for k in blocks(0, len(state.x)):
        moved = abs(solver.charge[k] - state.charge[k])
        excess = larger(excess, moved - _INSTANT * state.peak_charge[k])
    return step < _INSTANT * state.typical_step and largest(excess) == 0.0


@kernel
def meter_circuit(m: CircuitMeter, solver: CircuitSolver) -> int:
    """The entry point, which the solver calls at each stage of a step and after `pre_step`."""
    task, state = solver.meter_task, solver.state
    span = solver.span
    if task == AT_POINT:
        m.step = (span.until - span.since) * (span.end - span.start)
        _sum_windings(m, solver, state.x, span.since, span.until)
    if task == AT_POINT or task == AT_PUBLISHED:
        keep_books(m.books, state.time, m.step, 0.5)
        m.step = 0.0  # the instant after a command has no solve, and so no call before this
    if task == AT_DROPPED or (task == AT_POINT and not span.is_open):
        _sum_ports(m, (state.time - span.start) / (span.end - span.start), True)
    if task in (AT_POINT, AT_PUBLISHED, AT_DROPPED):
        return 0
    x, for_charges = m.unknowns, m.unknowns[len(m.unknowns) >> 1 :]
    solved = state.x if task == AT_REST else solver.x
    for block in blocks(0, len(solved)):
        x[block] = for_charges[block] = solved[block]
    if task == AT_STAGE and solver.topology > 0:  # an exact step has no stage, and shows its lines
        for block in blocks(0, len(solved)):
            for_charges[block] += (STAGE_SHARE - MEAN_SHARE) * span.bulge_x[block]
    if task == AT_END and solver.is_refined:
        for block in blocks(0, len(solved)):
            start, end = state.x[block], solved[block] - solver.shift[block]
            bend = solver.stage_x[block] - start - GAMMA * (end - start)
            x[block] += solver.flow_shift[block] + solver.bend_share * bend
    m.step = 0.0 if task == AT_REST else solver.trial_time - state.time
    is_whole = task != AT_STAGE and not span.is_open  # else its points will come
    _read_windings(m, solver, x, task)
    if is_whole:
        _sum_windings(m, solver, solved, 0.0, 1.0)
    if task == AT_JUMP and _is_idle_instant(solver, m.step):
        m.skipped += m.step
        return 0
    _read_ports(m, solver, x, m.stage if task == AT_STAGE else m.end)
    if task == AT_REST:
        for block in blocks(0, len(m.plus)):
            m.last_charge[block] = m.end.charge[block]
    elif task != AT_STAGE:
        _draw_lines(m, m.step + m.skipped, task == AT_END)
        m.skipped = 0.0
        if is_whole:
            _sum_ports(m, 1.0, False)
    if task == AT_JUMP:
        for k in range(len(m.store_size)):
            plus, minus = m.store_plus[k], m.store_minus[k]
            leap = x[plus] - x[minus] - state.x[plus] + state.x[minus]
            m.impulse_loss[k] += 0.5 * m.store_size[k] * leap * leap
    return 0
