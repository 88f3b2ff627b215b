"""Remembers the step that suited each kind of edge, so that the next one need not fail to find it.

An edge is known by what it changes: which switches are closed, and which sources rise or fall. To
mistake one for another only costs some steps, for each step is still judged.
"""

from _cosim.records.native import inline_kernel, kernel
from circuits.model.state import CircuitState

REMEMBERED = 16  # kinds of edge; a new one takes the place of the oldest
_MOST_GROWTH = 1.5  # from one edge to the next, for a clamp may lie just beyond the step
_MODULUS = 2**31 - 1


@inline_kernel
def _posture(state: CircuitState) -> int:
    """Return a digest, whose digits in base 3 are the switches and the signs of the slopes."""
    number = 0
    for k in range(len(state.switch_on)):
        number = (3 * number + int(state.switch_on[k])) % _MODULUS
    for k in range(len(state.piece_slope)):
        slope = state.piece_slope[k]
        number = (3 * number + int(slope > 0.0) + 2 * int(slope < 0.0)) % _MODULUS
    return number


@kernel
def recall_step(state: CircuitState) -> None:
    """After an edge, try no longer a step than suited the last one like it."""
    posture = _posture(state)
    if posture != state.posture:
        state.edge, state.posture = (posture - state.posture) % _MODULUS, posture
        for k in range(REMEMBERED):
            if state.known_edge[k] == state.edge:
                state.step = min(state.step, state.first_step[k])


@kernel
def note_step(state: CircuitState, step: float, room: float, has_missed: bool) -> None:
    """Take in the first step after an edge, whose error would allow `room` times its length.

    A new kind of edge is kept only if a longer step has missed.
    """
    edge, state.edge = state.edge, 0
    suitable = step * min(room, 1.0 if has_missed else _MOST_GROWTH)
    for k in range(REMEMBERED):
        if state.known_edge[k] == edge:
            state.first_step[k] = suitable
            return
    if has_missed:
        state.newest_edge = k = (state.newest_edge + 1) % REMEMBERED
        state.known_edge[k], state.first_step[k] = edge, suitable
