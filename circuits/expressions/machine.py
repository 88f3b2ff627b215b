"""Runs formulas, each a list of operations on registers, and differentiates them in reverse.

A formula's registers are its controls, the time, its constants, and then one for each operation.
The forward pass notes each operation's value and its slopes by its operands; the backward pass
multiplies those slopes out, which gives every derivative exactly for the price of one more pass.

Newton's method overshoots on an exponential and hops from flat to flat on a saturating curve. Such
an operation remembers its last operand, in a spare control, and after too long a stride stands in
for itself by its tangent at a better point.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Flags, Floats, Indices, Ints, Record
from circuits.expressions.branches import (
    drop_guard,
    is_dropped,
    set_pace,
    take_branch,
    take_segment,
)
from circuits.expressions.operations import (
    CLAMP,
    EXP,
    LARGEST_EXPONENT,
    SELECT,
    TABLE,
    TANH,
    Slopes,
    look_up,
    operate,
)
from circuits.stamps.limiting import limit_channel
from circuits.stamps.terms import Terms, control, last_control, linearise

_JUST_BEFORE = 1.0 - 1e-14  # a step that ends at a corner in time sees the near side of it


class Formulas(Record):
    # (formulas,)
    term: Indices
    base: Indices  # the register of its first control
    start: Indices  # of its first operation
    end: Indices
    result: Indices
    is_channel: Flags  # its first two controls are a transistor's vgs and vds
    threshold: Floats  # V, of that transistor
    has_guards: Flags
    was_held: Flags  # it was last run within a smooth step, with its branches kept
    # (registers,)
    operation: Indices
    a: Indices  # the registers of the operands; a table's `b` and `c` hold its span in `points`
    b: Indices
    c: Indices
    memory: Indices  # the spare control that holds the last `a`, or 0
    guard: Ints  # its first guard, or its pace; or -1
    is_live: Flags  # the result depends on it, with the branches as they are
    value: Floats
    by_a: Floats
    by_b: Floats
    by_c: Floats
    adjoint: Floats  # the slope of the result by this register
    points: Floats  # x, y, x, y ... of every table


@kernel
def _anchor(formulas: Formulas, operation: int, a: float, b: float, c: float, last: float) -> float:
    """Return where to take the tangent after a stride from `last` to `a`; mostly at `a`."""
    if operation == EXP:
        start = max(last, 0.0)
        if a > start + 2.0 and start < LARGEST_EXPONENT:
            return min(a, start + max(math.log1p(a - start), 4.0 * (start - 45.0)))
    elif operation == TANH:
        if a * last < 0.0 and min(abs(a), abs(last)) > 1.0:
            return 0.0
    elif operation == CLAMP:
        if min(a, last) < b < c < max(a, last):
            return 0.5 * (b + c)
    else:
        points, first, end = formulas.points, int(b), int(c)
        here, there = look_up(points, first, end, a), look_up(points, first, end, last)
        steepest, anchor = 2.0 * max(abs(here[1]), abs(there[1])), a
        for k in range(2 * first, 2 * end - 2, 2):
            width, rise = points[k + 2] - points[k], abs(points[k + 3] - points[k + 1])
            crossed = min(a, last) < points[k] < points[k + 2] < max(a, last)
            if crossed and rise > steepest * width:
                steepest, anchor = rise / width, points[k] + 0.5 * width
        return anchor
    return a


@kernel
def _forward(formulas: Formulas, terms: Terms, k: int) -> None:
    value, term, guards = formulas.value, formulas.term[k], terms.guards
    for register in range(formulas.start[k], formulas.end[k]):
        operation, memory = formulas.operation[register], formulas.memory[register]
        anchor = a = value[formulas.a[register]]
        b, c = value[formulas.b[register]], value[formulas.c[register]]
        guard = formulas.guard[register]
        if guard >= 0 and is_dropped(guards, terms.state, guard):
            guard = -1
        branches = 0 <= guard < guards.first_pace
        if memory != 0:
            if not (terms.restart or (branches and guards.holds)):
                last = last_control(terms, term, memory)
                anchor = _anchor(formulas, operation, a, b, c, last)
            value[formulas.base[k] + memory] = anchor
        if branches:
            found = _guarded(formulas, terms, guard, operation, anchor, b, c)
        elif operation == TABLE:
            found = look_up(formulas.points, int(b), int(c), anchor)
        else:
            found = operate(operation, anchor, b, c)
        if guard >= guards.first_pace:
            set_pace(guards, terms.state, guard, operation, a, b)
        value[register] = found[0]
        if memory != 0 and anchor != a:
            value[register] += found[1] * (a - anchor)
            terms.moved = term
        formulas.by_a[register] = found[1]
        formulas.by_b[register] = found[2]
        formulas.by_c[register] = found[3]


@inline_kernel
def _guarded(
    formulas: Formulas, terms: Terms, guard: int, operation: int, a: float, b: float, c: float
) -> Slopes:
    if operation == TABLE:
        return take_segment(terms.guards, terms.state, guard, formulas.points, int(b), int(c), a)
    return take_branch(terms.guards, terms.state, guard, operation, a, b, c)


@kernel
def _drop_idle_guards(formulas: Formulas, terms: Terms, k: int) -> None:
    is_live = formulas.is_live
    for register in range(formulas.base[k], formulas.end[k]):
        is_live[register] = register == formulas.result[k]
    for register in range(formulas.end[k] - 1, formulas.start[k] - 1, -1):
        operation, guard = formulas.operation[register], formulas.guard[register]
        if is_live[register]:
            is_live[formulas.a[register]] = True
            is_live[formulas.b[register]] |= operation != SELECT or formulas.by_b[register] != 0.0
            is_live[formulas.c[register]] |= operation != SELECT or formulas.by_c[register] != 0.0
        elif guard >= 0:
            drop_guard(terms.state, guard)
            if operation == CLAMP:
                drop_guard(terms.state, guard + 1)


@kernel
def _backward(formulas: Formulas, k: int) -> None:
    adjoint = formulas.adjoint
    for register in range(formulas.base[k], formulas.end[k]):
        adjoint[register] = 0.0
    adjoint[formulas.result[k]] = 1.0
    for register in range(int(formulas.end[k]) - 1, int(formulas.start[k]) - 1, -1):
        weight = adjoint[register]
        if weight != 0.0:  # a branch that was not taken may hold anything
            adjoint[formulas.a[register]] += weight * formulas.by_a[register]
            adjoint[formulas.b[register]] += weight * formulas.by_b[register]
            adjoint[formulas.c[register]] += weight * formulas.by_c[register]


@kernel
def evaluate_formulas(formulas: Formulas, terms: Terms) -> int:
    value = formulas.value
    for k in range(len(formulas.term)):
        if terms.only_guards and not formulas.has_guards[k]:
            continue
        term, base = formulas.term[k], int(formulas.base[k])
        count = int(terms.first[term + 1]) - int(terms.first[term])
        for number in range(count):
            value[base + number] = control(terms, term, number)
        time, is_held = terms.time * _JUST_BEFORE, terms.guards.holds and not terms.restart
        if count == 0 and time == value[base] and is_held and formulas.was_held[k]:
            continue  # it follows time alone, so its term is as it should be
        value[base + count], formulas.was_held[k] = time, is_held and not terms.only_guards
        if formulas.is_channel[k]:
            limited = limit_channel(terms, term, formulas.threshold[k])
            value[base], value[base + 1] = limited
        _forward(formulas, terms, k)
        if terms.only_guards:
            continue
        if formulas.has_guards[k] and not terms.guards.holds:
            _drop_idle_guards(formulas, terms, k)
        if count > 0:
            _backward(formulas, k)
        slopes = formulas.adjoint[base : base + count]
        linearise(terms, term, value[formulas.result[k]], value[base : base + count], slopes)
    return 0
