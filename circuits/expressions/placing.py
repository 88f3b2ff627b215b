"""Puts an expression into a layout: as plain stamps if it is linear, or else as a formula."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from _cosim.errors import ModelError, suggest
from circuits.expressions import graph
from circuits.expressions import operations as op
from circuits.expressions.branches import BRANCHING, PACED
from circuits.expressions.graph import Expression, between, walk, wrap
from circuits.expressions.machine import Formulas
from circuits.model.layout import Layout, Pair, Probe
from circuits.model.waveforms import CONSTANT, PIECEWISE

_REMEMBERING = (op.EXP, op.TANH, op.CLAMP, op.TABLE)
_ABRUPT = (op.LESS, op.EQUAL, op.FLOOR)
_SCRATCH = ("by_a", "by_b", "by_c", "adjoint", "is_live")
# A linear form maps a pair of unknowns, "time" or None (the constant) to its coefficient.
Linear = dict[Any, float]


def resolve(layout: Layout, root: Expression) -> Expression:
    """Replace names by unknowns, and give each ddt and idt an unknown. Call it from `later`."""

    def replace(node: Expression, operands: list[Expression]) -> Expression:
        if node.kind == graph.VOLTAGE:
            return between(*(_node(layout, name) for name in node.data))
        if node.kind == graph.CURRENT:
            return sum((w * between(k) for w, _, k in layout.sensed(node.data)), wrap(0.0))
        if node.kind == graph.TEMPERATURE:
            return wrap(layout.temperature - 273.15)
        if node.kind == graph.RATE:
            rate = layout.helper("a ddt")
            layout.stamp((0, rate), (rate, 0), 1.0)
            place_expression(layout, (rate, 0), operands[0], charge=True)
            return between(rate)
        if node.kind == graph.INTEGRAL:
            total = layout.helper("an idt")
            layout.store((total, 0), (total, 0), 1.0, node.data)
            layout.integrals[total] = node.data
            place_expression(layout, (0, total), operands[0])
            return between(total)
        return node

    return graph.rebuild(root, replace)


def _node(layout: Layout, name: str) -> int:
    if name not in layout.nodes and name not in layout.nets:
        hint = suggest(name, layout.nodes)
        raise ModelError(f"{layout.owner.name} reads the node '{name}', which is not there. {hint}")
    return layout.node(name)


class Prepared(NamedTuple):
    """An expression as a layout takes it, which many devices may share."""

    is_finite: bool
    form: Linear | None  # if it is linear; and else all of the rest
    corners: list[float]  # s
    controls: list[Pair]
    spare: int  # controls
    row: dict[str, Any]
    is_abrupt: bool


def prepare(root: Expression, channel: tuple[Sequence[Pair], float] | None = None) -> Prepared:
    """`channel` gives the pairs for vgs and vds, and the threshold, of a transistor's current."""
    nodes = walk(root)
    if any(node.kind == graph.CONSTANT and not math.isfinite(node.data) for node in nodes):
        return Prepared(False, None, [], [], 0, {}, False)
    forms = _linear_forms(nodes)
    if (form := forms.get(root)) is not None and "time" not in form:
        return Prepared(True, form, [], [], 0, {}, False)
    pairs = [node.data for node in nodes if node.kind == graph.UNKNOWNS]
    controls = list(dict.fromkeys([*(channel[0] if channel else ()), *pairs]))
    row, spare = _assemble(nodes, controls)
    row |= {"is_channel": bool(channel), "threshold": channel[1] if channel else 0.0}
    is_abrupt = any(node.kind in _ABRUPT for node in nodes)
    return Prepared(True, None, _corners(nodes, forms), controls, spare, row, is_abrupt)


def place_expression(
    layout: Layout,
    rows: Pair,
    root: Expression,
    *,
    charge: bool = False,
    floor: float = 0.0,
    channel: tuple[Sequence[Pair], float] | None = None,
    guarded: bool = True,
) -> Probe:
    """Add a resolved expression to one row and take it from another; return how to read its flow.

    A device's own curves hide no pulse, so they need not be `guarded`.
    """
    prepared, unknowns = prepare(root, channel), range(len(layout.labels))
    return place_prepared(layout, rows, prepared, unknowns, charge, floor, guarded and not channel)


def place_prepared(
    layout: Layout,
    rows: Pair,
    prepared: Prepared,
    unknowns: Sequence[int],
    charge: bool = False,
    floor: float = 0.0,
    guarded: bool = False,
) -> Probe:
    """Do likewise with an expression whose unknown number k is the layout's `unknowns[k]`."""
    if not prepared.is_finite:
        raise ModelError(
            f"The expression of {layout.owner.name} has a part that is not finite. Look for a "
            "division by zero or a negative root."
        )
    if prepared.form is not None:
        return _stamp(layout, rows, prepared.form, unknowns, charge)
    if corners := prepared.corners:
        steps = [level for k in range(len(corners)) for level in (k, k + 1.0)]
        layout.source(PIECEWISE, sorted(corners * 2) + steps, (0, 0))  # it drives nothing
    controls = [(unknowns[plus], unknowns[minus]) for plus, minus in prepared.controls]
    guard = _number_guards(layout, prepared.row) if guarded else {}
    floor = floor if controls else 1e-300
    term = layout.term(rows, controls + [(0, 0)] * prepared.spare, charge=charge, floor=floor)
    layout.row(Formulas, term=term, guard=guard, **prepared.row)
    if prepared.is_abrupt:
        layout.abrupt.add(term)
    return [(1.0, "flow", term)]


def _linear_forms(nodes: Sequence[Expression]) -> dict[Expression, Linear]:
    forms: dict[Expression, Linear] = {}
    for node in nodes:
        known = [forms[each] for each in node.operands if each in forms]
        constants = [each.data for each in node.operands if each.kind == graph.CONSTANT]
        if node.kind == graph.CONSTANT:
            forms[node] = {None: node.data}
        elif node.kind in (graph.UNKNOWNS, graph.TIME):
            forms[node] = {node.data or "time": 1.0}
        elif len(known) != 2 or len(known[0]) + len(known[1]) > 200:
            continue
        elif node.kind in (op.ADD, op.SUBTRACT):
            sign = 1.0 if node.kind == op.ADD else -1.0
            a, b = known
            forms[node] = {key: a.get(key, 0.0) + sign * b.get(key, 0.0) for key in a | b}
        elif node.kind == op.MULTIPLY and constants:
            varying = known[node.operands[0].kind == graph.CONSTANT]
            forms[node] = {key: constants[0] * slope for key, slope in varying.items()}
        elif node.kind == op.DIVIDE and node.operands[1].kind == graph.CONSTANT and constants[0]:
            forms[node] = {key: slope / constants[0] for key, slope in known[0].items()}
    return forms


def _stamp(
    layout: Layout, rows: Pair, form: Linear, unknowns: Sequence[int], charge: bool
) -> Probe:
    probe: Probe = []
    for pair, slope in form.items():
        if pair is not None:
            plus, minus = unknowns[pair[0]], unknowns[pair[1]]
            layout.stamp(rows, (plus, minus), slope, storing=charge)
            array = "rate" if charge else "x"
            probe += [(slope, array, plus), (-slope, array, minus)]
        elif slope and not charge:
            probe.append((1.0, "source_value", layout.source(CONSTANT, [slope], rows)))
    return probe


def _corners(nodes: Sequence[Expression], forms: dict[Expression, Linear]) -> list[float]:
    """Return when time itself turns a comparison or passes a table's point."""
    times: set[float] = set()
    for node in nodes:
        if not node.operands or node.operands[0] not in forms:
            continue
        levels: Sequence[float] = node.data[::2] if node.kind == op.TABLE else [0.0]
        form = forms[node.operands[0]]
        if node.kind in (op.LESS, op.MINIMUM, op.MAXIMUM) and node.operands[1] in forms:
            other = forms[node.operands[1]]
            form = {key: form.get(key, 0.0) - other.get(key, 0.0) for key in form | other}
        elif node.kind != op.TABLE:
            continue
        if form.get("time") and form.keys() <= {"time", None}:
            times.update((level - form.get(None, 0.0)) / form["time"] for level in levels)
    return sorted(time for time in times if 0 < time < math.inf)


def _assemble(nodes: Sequence[Expression], controls: Sequence[Pair]) -> tuple[dict[str, Any], int]:
    """Return a formula's registers, counted from its first, and its number of spare controls."""
    varying: set[Expression] = set()
    memory: dict[Expression, int] = {}
    for node in nodes:
        if node.kind == graph.UNKNOWNS or not varying.isdisjoint(node.operands):
            varying.add(node)
        if node.kind in _REMEMBERING and node.operands[0] in varying:
            memory[node] = len(controls) + len(memory)
    time = len(controls) + len(memory)
    constants = [node.data for node in nodes if node.kind == graph.CONSTANT]
    tables = [node for node in nodes if node.kind == op.TABLE]
    register = {pair: k for k, pair in enumerate(controls)} | {None: time}
    register |= {number: k for k, number in enumerate(dict.fromkeys(constants), time + 1)}
    spans = time + 1 + len(set(constants))  # two registers for each table follow the constants
    start = spans + 2 * len(tables)
    found: dict[Expression, int] = {}
    flowing = set(range(time + 1))  # the registers that change between events
    code: dict[tuple[int, ...], int] = {}  # the same operation on the same operands is done once
    memories = [0] * start
    for node in nodes:
        if not node.operands:
            found[node] = register[node.data]
            continue
        operands = [found[each] for each in node.operands]
        if node.kind == op.TABLE:
            span = spans + 2 * tables.index(node)
            operands += [span, span + 1]
        key = (node.kind, *operands, time, time)[:4]
        if key not in code:
            code[key] = start + len(code)
            memories.append(memory.get(node, 0))
            inputs = operands[1:] if node.kind == op.SELECT else operands
            if node.kind not in _ABRUPT and not flowing.isdisjoint(inputs):
                flowing.add(code[key])
        found[node] = code[key]
    value = np.zeros(start + len(code))
    value[time + 1 : spans] = list(dict.fromkeys(constants))
    row = {
        "start": start,
        "result": found[nodes[-1]],
        "value": value,
        "tables": {spans + 2 * k: node.data for k, node in enumerate(tables)},
        "code": np.array([(0, 0, 0, 0)] * start + list(code)),
        "memory": np.array(memories),
        "flowing": flowing,
    }
    return row, len(memory)


def _number_guards(layout: Layout, row: dict[str, Any]) -> dict[int, tuple[bool, int]]:
    """Return for some registers whether their guard is a pace, and its number among its kind."""
    numbers = {}
    for register, (operation, *operands) in list(enumerate(row["code"].tolist()))[row["start"] :]:
        used = operands[: {op.ABS: 1, op.FLOOR: 1, op.TABLE: 1, op.CLAMP: 3}.get(operation, 2)]
        if operation in BRANCHING and not row["flowing"].isdisjoint(used):
            numbers[register] = False, len(layout.branchings)
            layout.branchings += [layout.owner] * BRANCHING[operation]
        elif operation in PACED and operands[PACED[operation]] in row["flowing"]:
            numbers[register] = True, layout.paces
            layout.paces += 1
    return numbers


def build_formulas(layout: Layout) -> Formulas:
    """Join the registers of all formulas into one record."""
    rows = layout.rows[Formulas]
    names = "term", "is_channel", "threshold", "start", "result"
    each = {name: np.array([row[name] for row in rows]) for name in names}
    lengths = np.array([len(row["value"]) for row in rows])
    end = np.cumsum(lengths)
    base = end - lengths
    each["start"], each["result"] = base + each["start"], base + each["result"]
    operation, *operands = np.concatenate([row["code"] for row in rows]).T
    a, b, c = operands + np.repeat(base, lengths)
    value, guard = np.concatenate([row["value"] for row in rows]), np.full(end[-1], -1)
    first_guard = len(layout.switches), len(layout.switches) + len(layout.branchings)
    points: list[float] = []
    for row, first in zip(rows, base.tolist(), strict=True):
        for register, (is_pace, number) in row["guard"].items():
            guard[first + register] = first_guard[is_pace] + number
        for span, numbers in row["tables"].items():
            value[first + span :][:2] = len(points) // 2, (len(points) + len(numbers)) // 2
            points += numbers.tolist()
    return Formulas(
        **each,
        base=base,
        end=end,
        has_guards=[bool(row["guard"]) for row in rows],
        was_held=np.zeros(len(rows)),
        operation=operation,
        a=a,
        b=b,
        c=c,
        memory=np.concatenate([row["memory"] for row in rows]),
        guard=guard,
        value=value,
        points=points,
        **{name: np.zeros(end[-1]) for name in _SCRATCH},
    )
