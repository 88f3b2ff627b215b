"""Finds the faults of wiring that leave a circuit with no solution, and names them."""

from collections import Counter, defaultdict
from collections.abc import Container
from itertools import chain
from typing import Any

import numpy as np

from _cosim.errors import ModelError, warn
from circuits.model.cancellation import cancelling
from circuits.model.element import origin_of
from circuits.model.layout import CAPACITOR, CONDUCTS, CURRENT, INDUCTOR, SOURCE, STAMPED, Layout


def _join(
    layout: Layout, kinds: Container[str], skipped: Container[Any] = ()
) -> tuple[list[int], Any]:
    """Return the least node of each node's group, and the first link that closes a loop."""
    leader, closing = list(range(len(layout.labels))), None
    for link in layout.links:
        a, b, kind, owner = link
        if kind in kinds and owner not in skipped:
            while leader[a] != a:
                leader[a] = a = leader[leader[a]]
            while leader[b] != b:
                leader[b] = b = leader[leader[b]]
            if a < b:
                leader[b] = a
            elif b < a:
                leader[a] = b
            else:
                closing = closing or link
    for node, lower in enumerate(leader):  # a leader is never above its node, so it is done
        leader[node] = leader[lower]
    return leader, closing


def _adrift(layout: Layout, *kinds: str) -> list[list[int]]:
    """Return the groups of nodes that these kinds of link do not join to ground."""
    groups = defaultdict(list)
    for node, leader in enumerate(_join(layout, kinds)[0]):
        if leader and not layout.is_branch[node]:
            groups[leader].append(node)
    return list(groups.values())


def _loop(layout: Layout, *kinds: str, skipped: Container[Any] = ()) -> list[Any]:
    closing = _join(layout, kinds, skipped)[1]
    if not closing:
        return []
    import networkx as nx

    graph: Any = nx.MultiGraph()
    for a, b, kind, owner in layout.links:
        if kind in kinds and owner not in skipped:
            graph.add_edge(a, b, owner=owner)
    return [graph.edges[edge]["owner"] for edge in nx.find_cycle(graph, closing[0])]


def _check_couplings(layout: Layout) -> None:
    """Refuse coefficients with which some currents would store a negative energy."""
    coils = list(dict.fromkeys(name for coupling in layout.couplings for name in coupling[:2]))
    if len(coils) > 1000:
        return
    matrix = np.eye(len(coils))
    for first, second, coefficient, _ in layout.couplings:
        matrix[coils.index(first), coils.index(second)] += coefficient
        matrix[coils.index(second), coils.index(first)] += coefficient
    levels, modes = np.linalg.eigh(matrix)
    if levels[0] < -1e-9:
        worst = {name for name, share in zip(coils, modes[:, 0], strict=True) if abs(share) > 1e-6}
        owners = list(dict.fromkeys(c[3] for c in layout.couplings if c[0] in worst))
        raise ModelError(
            f"{origin_of(owners[0])}No real coils can be coupled as {_names(owners)} say: they "
            "would make energy. Lower a coefficient, or couple the pairs that are left out."
        )


def _names(elements: list[Any]) -> str:
    names = [element.name for element in elements]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _touching(layout: Layout, node: int) -> list[Any]:
    return [e for e in layout.elements if any(layout.nodes.get(n) == node for n in e.nodes)]


def tie_windings(layout: Layout) -> None:
    """Tie to ground each island that a winding feeds. One tie alone carries no current."""
    if not any("0" in element.nodes for element in layout.elements):
        return
    coils = dict.fromkeys(name.lower() for pair in layout.couplings for name in pair[:2])
    ends = [layout.nodes[layout.named[name].nodes[1]] for name in coils]
    for group in map(set, _adrift(layout, CONDUCTS, SOURCE, INDUCTOR, CAPACITOR)):
        ways_out = {kind for a, b, kind, _ in layout.links if (a in group) != (b in group)}
        if not (end := next((end for end in ends if end in group), None)):
            continue
        if STAMPED in ways_out:  # known only once the matrix has its shape
            layout.stamp((end, 0), (end, 0), 0.0)
        elif not ways_out:
            layout.resistor(end, 0, 1.0)


def check_wiring(layout: Layout) -> None:
    """Refuse a circuit with no ground, an island or a loop of sources; warn of loose ends."""
    adrift = _adrift(layout, CONDUCTS, STAMPED, SOURCE, INDUCTOR, CAPACITOR)
    if adrift and not any("0" in element.nodes for element in layout.elements):
        raise ModelError("The circuit has no ground. Name one node 0 (or gnd).")
    for group in adrift:
        elements = _touching(layout, group[0])
        where = f"{origin_of(elements[0])}The" if elements else "The"
        on = f" (on {_names(elements[:4])})" if elements else ""
        raise ModelError(
            f"{where} {layout.labels[group[0]]}{on} is floating: it has no path to ground. "
            "Check its spelling, connect it, or add a large resistor to node 0."
        )
    if loop := _loop(layout, SOURCE):
        raise ModelError(
            f"{origin_of(loop[-1])}There is a loop of voltage sources, {_names(loop)}, whose "
            "current nothing limits. Remove one, or add a series resistance."
        )
    if layout.couplings:
        _check_couplings(layout)
        for tied in [link[0] for link in layout.links if not link[3].nodes]:
            warn(
                f"The winding on {layout.labels[tied]} has no path to ground, so that node is "
                "taken as 0 V. Join it to node 0 by a resistor to accept this."
            )
    if found := cancelling(layout):
        raise ModelError(f"{_cancel(layout, *found)}. Check their signs, or add a resistor there.")
    uses = Counter(chain.from_iterable(element.nodes for element in layout.elements))
    if lonely := {node for node, count in uses.items() if count == 1 and node != "0"}:
        _warn_of_loose_ends(layout, lonely)


def _warn_of_loose_ends(layout: Layout, lonely: set[str]) -> None:
    drivers = {owner for _, _, kind, owner in layout.links if kind == CAPACITOR} | layout.drivers
    for element in layout.elements:
        if len(element.nodes) == 2 and element not in drivers and "." not in element.name:
            for node in filter(lonely.__contains__, element.nodes):
                warn(
                    f"{origin_of(element)}Node '{node}' is floating: only {element.name} is "
                    "connected to it, so no current flows there. Check its spelling."
                )


def _cancel(layout: Layout, node: int, elements: list[Any]) -> str:
    return (
        f"{origin_of(elements[0])}The resistances at {layout.labels[node]} cancel, by "
        f"{_names(elements[:4])}, so nothing determines its voltage"
    )


def lossless_loop(layout: Layout, skipped: Container[Any] = ()) -> list[Any]:
    """Return the elements of a loop of coils and voltage sources, if there is one."""
    return _loop(layout, SOURCE, INDUCTOR, skipped=skipped)


def refuse_loop(loop: list[Any]) -> ModelError:
    return ModelError(
        f"{origin_of(loop[-1])}{_names(loop)} form a loop with no resistance, so there is no "
        "operating point. Add a series resistance, or start from rest with uic."
    )


def loose_nodes(layout: Layout, given: set[int]) -> list[int]:
    """Return a node of each group with no DC path to ground; one that is `given`, if it has any."""
    loose = []
    for group in _adrift(layout, CONDUCTS, STAMPED, SOURCE, INDUCTOR):
        if given & set(group):
            loose.append(min(given & set(group)))
            continue
        label = layout.labels[group[0]]
        for a, b, kind, owner in layout.links:
            if kind == CURRENT and (a in group) != (b in group):
                raise ModelError(
                    f"{origin_of(owner)}{owner.name} drives {label}, which has no DC path to "
                    "ground, so there is no operating point. Add a resistor, .ic or uic."
                )
        warn(f"The {label} has no DC path to ground, so it starts at 0 V. Add a resistor or .ic.")
        loose.append(group[0])
    while (found := cancelling(layout, {*loose, *given})) and found[0] not in loose:
        warn(f"{_cancel(layout, *found)} at rest; it starts at 0 V. Add a resistor or .ic.")
        loose.append(found[0])
    return loose
