"""Takes one piece, or the hub, through a stretch of time.

A piece has a port at each node of the hub that it touches: a voltage source that follows the wave
that it is told, and whose current it answers with. The hub's ports are current sources that follow
the sum of those answers, and it answers with its voltages.
"""

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Floats2D, Indices, Padded, Record
from circuits.exact.records import Exact
from circuits.lu import sparse
from circuits.stepping.solver import AT_JUMP, OK, CircuitSolver
from circuits.stepping.spans import mean_since
from cosim.coupling.checkpoint import Checkpoint, restore, save
from cosim.coupling.lane import UNDONE, Lane, restore_lane, step_lane
from cosim.coupling.pieces.waves import (
    Waves,
    add_wave,
    append,
    integral,
    lagged_peak,
    last_value,
    restart,
    thin,
    write_wave,
)
from cosim.coupling.tape import Tape, erase_after, write_row

ENTER, STEP, UNDO, GATHER, ERASE = range(5)  # the tasks of `run_piece`
WAVES_PER_NODE = 6
TOLD, DRAWN, BATCH, ANSWER, PAST, MISS = range(WAVES_PER_NODE)
_BATCH_POINTS = 30  # of a few pieces' currents, that are summed before they join the long sum
_CURRENT_SHARE = 0.3  # of the tolerance, by which an answer of current is thinned
_LONG = 0.3  # of a typical step; after such a step the gains may be measured,
_LOOKS, _GOLDEN = 0.15, 0.6180339887  # this often, in a pattern that no period locks on to
_FORGET = 0.98  # a gain fades by this at each look
_LEAST_VOLTS = 1e-12
_OVERHEAD = 4  # unknowns, that cost as much as the rest of a solve


class Stretch(Record):
    """What all the pieces share."""

    whole: CircuitSolver
    waves: Waves  # WAVES_PER_NODE for each node of the hub
    allowed: Floats  # (nodes,) V, the error that the told voltage may have
    charge: Floats  # (nodes,) C, that the pieces have given it
    period: float  # s
    task: int
    start: float  # s
    end: float
    window_start: float
    is_fresh: bool  # the pieces did not themselves make the whole's present state
    is_recorded: bool
    work: float  # see `work_of`


class Piece(Record):
    lane: Lane
    exact: Exact  # the lane's, if it has one
    tape: Tape
    most_points: int  # in one stretch
    # Each is "saved" from the whole into the piece; the first is also "restored" to the whole.
    shared: Checkpoint  # states and sums
    orders: Checkpoint  # settings and feeds
    levels: Checkpoint  # of the constant sources
    is_hub: bool
    node: Indices  # (ports,) its number among the hub's nodes
    source: Indices  # (ports,) among the piece's sources
    voltage: Indices  # (ports,) the unknown of the node
    answer: Indices  # (ports,) the unknown that is answered with
    moved: Floats  # (ports,) its integral over the stretch
    gain: Floats2D  # (ports, unknowns) the most that each has been seen to move for a volt
    response: Padded  # (unknowns,) workspace
    look_phase: float


@inline_kernel
def wave_of(node: int, kind: int) -> int:
    return WAVES_PER_NODE * node + kind


@inline_kernel
def work_of(solver: CircuitSolver) -> float:
    """Return a measure of all that a solver has done so far, which no clock enters."""
    return float((solver.steps + solver.iterations) * (len(solver.x) + _OVERHEAD))


@kernel
def run_piece(piece: Piece, stretch: Stretch) -> int:
    """The entry point. Return whether the task was done."""
    if stretch.task == ENTER:
        return _enter(piece, stretch)
    if stretch.task == STEP:
        work = work_of(piece.lane.solver)
        is_done = _step_through(piece, stretch)
        stretch.work += work_of(piece.lane.solver) - work
        return is_done
    if stretch.task == GATHER:
        _gather(piece, stretch.whole)
        return True
    if stretch.task == UNDO:
        restore_lane(piece.lane, 0)
        piece.lane.latches.searching = False
    erase_after(piece.tape, stretch.whole.state.time)
    return True


@kernel
def _enter(piece: Piece, stretch: Stretch) -> bool:
    """Take over the whole's state, unless the tape may have too little room."""
    state, whole = piece.lane.solver.state, stretch.whole.state
    if piece.tape.count + piece.most_points + 1 >= len(piece.tape.rows):
        return False
    save(piece.shared, 0)
    save(piece.orders, 0)
    save(piece.levels, 0)
    if piece.is_hub:  # its errors count against its ripple, which sets the currents in it
        solver = piece.lane.solver
        solver.may_ring = True
        for k in range(len(state.x)):
            solver.swing_time[k] = min(solver.swing_time[k], stretch.period)
    if stretch.is_fresh:
        state.time, state.is_gathered, piece.lane.latches.searching = stretch.start, True, False
        for port in range(len(piece.node)):
            volts = stretch.waves.value[wave_of(piece.node[port], TOLD), 0]
            state.x[piece.voltage[port]] = volts
        write_row(piece.tape, stretch.start)
    state.jump |= whole.jump
    state.commanded |= whole.commanded
    state.at_break |= whole.at_break
    save(piece.lane.checkpoint, 0)
    return True


@kernel
def _step_through(piece: Piece, stretch: Stretch) -> bool:
    solver, state, waves = piece.lane.solver, piece.lane.solver.state, stretch.waves
    _load_ports(piece, stretch)
    for _ in range(piece.most_points):
        before = state.time
        status = step_lane(piece.lane, stretch.end, stretch.window_start)
        if status == UNDONE:
            continue
        if status != OK or waves.has_overflowed:
            return False
        step, time = state.time - before, min(state.time, stretch.end)
        for port in range(len(piece.node)):
            k, wave = piece.answer[port], wave_of(piece.node[port], ANSWER)
            piece.moved[port] += step * mean_since(solver, k, last_value(waves, wave))
            append(waves, wave, time, state.x[k])
        if not piece.is_hub and step > _LONG * state.typical_step and solver.last_point != AT_JUMP:
            piece.look_phase = (piece.look_phase + _GOLDEN) % 1.0
            if piece.look_phase < _LOOKS or stretch.is_fresh:
                _measure_gains(piece)
        if stretch.is_recorded:
            write_row(piece.tape, time)
        if time == stretch.end:
            _answer(piece, stretch)
            return not waves.has_overflowed
    return False


@inline_kernel
def _load_ports(piece: Piece, stretch: Stretch) -> None:
    state, sources = piece.lane.solver.state, piece.lane.solver.sources
    for port in range(len(piece.node)):
        k, node = piece.source[port], piece.node[port]
        numbers = sources.numbers[sources.first[k] : sources.first[k + 1]]
        if piece.is_hub:
            _sum_up(stretch, node, piece.lane.solver.tolerance)
        write_wave(stretch.waves, wave_of(node, DRAWN if piece.is_hub else TOLD), numbers)
        state.piece_end[k] = min(state.piece_end[k], stretch.start)
        restart(stretch.waves, wave_of(node, ANSWER), stretch.start, state.x[piece.answer[port]])
        piece.moved[port] = 0.0


@inline_kernel
def clear_wave(stretch: Stretch, node: int, kind: int) -> None:
    restart(stretch.waves, wave_of(node, kind), stretch.start, 0.0)
    append(stretch.waves, wave_of(node, kind), stretch.end, 0.0)


@kernel
def _add_batch(stretch: Stretch, node: int) -> None:
    add_wave(stretch.waves, wave_of(node, DRAWN), wave_of(node, BATCH), 1.0)
    clear_wave(stretch, node, BATCH)


@inline_kernel
def _sum_up(stretch: Stretch, node: int, tolerance: float) -> None:
    """Thin the sum of the pieces' currents, and give it their exact charge."""
    waves, drawn, duration = stretch.waves, wave_of(node, DRAWN), stretch.end - stretch.start
    _add_batch(stretch, node)
    thin(waves, drawn, _CURRENT_SHARE * tolerance * lagged_peak(waves, drawn, 0.01 * duration))
    lacking = (stretch.charge[node] - integral(waves, drawn)) / duration
    for point in range(waves.count[drawn]):
        waves.value[drawn, point] += lacking


@kernel
def _measure_gains(piece: Piece) -> None:
    """Find, with the factors of the last step, how far each unknown moves for a volt at a port."""
    solver, exact = piece.lane.solver, piece.exact
    for port in range(len(piece.node)):
        response = piece.response
        if solver.state.topology > 0:
            first_row = exact.topologies.first_row[solver.state.topology]
            response = exact.shapes[first_row + 1 + piece.source[port]]
        else:
            for k in range(len(solver.x)):
                solver.right[k] = 0.0
            solver.right[piece.answer[port]] = 1.0
            sparse.solve(solver.lu, solver.right, response)
        for k in range(1, len(solver.x)):
            piece.gain[port, k] = max(_FORGET * piece.gain[port, k], abs(response[k]))


@kernel
def _answer(piece: Piece, stretch: Stretch) -> None:
    """Add each port's current and its charge to what is drawn, and bound the told error.

    That error may move no unknown by more than the error that the unknown's own steps may have.
    """
    solver, state, waves = piece.lane.solver, piece.lane.solver.state, stretch.waves
    for port in range(len(piece.node) * (not piece.is_hub)):
        node, wave = piece.node[port], wave_of(piece.node[port], ANSWER)
        thin(waves, wave, _CURRENT_SHARE * solver.tolerance * state.peak_x[piece.answer[port]])
        stretch.charge[node] += piece.moved[port]
        add_wave(waves, wave_of(node, BATCH), wave, 1.0)
        if waves.count[wave_of(node, BATCH)] > _BATCH_POINTS:
            _add_batch(stretch, node)
        allowed = solver.tolerance * state.peak_x[piece.voltage[port]] + _LEAST_VOLTS
        for k in range(1, len(solver.x)):
            error = solver.tolerance * state.peak_x[k] + solver.scales.x[k]
            if error < allowed * piece.gain[port, k]:
                allowed = error / piece.gain[port, k]
        stretch.allowed[node] = min(stretch.allowed[node], allowed)


@inline_kernel
def _gather(piece: Piece, whole: CircuitSolver) -> None:
    solver = piece.lane.solver
    restore(piece.shared, 0)
    whole.steps += solver.steps
    whole.rejections += solver.rejections
    whole.iterations += solver.iterations
    solver.steps = solver.rejections = solver.iterations = 0
