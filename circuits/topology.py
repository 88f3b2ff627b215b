"""Finds the faults of wiring that leave a circuit with no solution, and names them."""

from collections import Counter
from typing import Any

from _cosim.errors import ModelError, warn
from circuits.layout import CAPACITOR, CONDUCTS, CURRENT, INDUCTOR, SOURCE, Layout


def _graph(layout: Layout, *kinds: str) -> Any:
    import networkx as nx

    graph: Any = nx.MultiGraph()
    graph.add_nodes_from(k for k, is_branch in enumerate(layout.is_branch) if not is_branch)
    for a, b, kind, owner in layout.links:
        if kind in kinds:
            graph.add_edge(a, b, owner=owner)
    return graph


def _adrift(layout: Layout, *kinds: str) -> list[list[int]]:
    """Return the groups of nodes that these kinds of link do not join to ground."""
    import networkx as nx

    groups = nx.connected_components(_graph(layout, *kinds))
    return [sorted(group) for group in groups if 0 not in group]


def _loop(layout: Layout, *kinds: str) -> list[Any]:
    import networkx as nx

    graph = _graph(layout, *kinds)
    if graph.number_of_edges() + nx.number_connected_components(graph) == len(graph):
        return []
    return [graph.edges[edge]["owner"] for edge in nx.find_cycle(graph)]


def _names(elements: list[Any]) -> str:
    names = [element.name for element in elements]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _touching(layout: Layout, node: int) -> list[Any]:
    return [e for e in layout.elements if any(layout.nodes.get(n) == node for n in e.nodes)]


def check_wiring(layout: Layout) -> None:
    """Refuse a circuit with no ground, an island or a loop of sources; warn of loose ends."""
    adrift = _adrift(layout, CONDUCTS, SOURCE, INDUCTOR, CAPACITOR)
    if adrift and not any("0" in element.nodes for element in layout.elements):
        raise ModelError("The circuit has no ground. Name one node 0 (or gnd).")
    for group in adrift:
        elements = _touching(layout, group[0])
        where = f"{elements[0].origin}The" if elements else "The"
        on = f" (on {_names(elements[:4])})" if elements else ""
        raise ModelError(
            f"{where} {layout.labels[group[0]]}{on} is floating: it has no path to ground. "
            "Check its spelling, connect it, or add a large resistor to node 0."
        )
    if loop := _loop(layout, SOURCE):
        raise ModelError(
            f"{loop[-1].origin}There is a loop of voltage sources, {_names(loop)}, whose current "
            "nothing limits. Remove one, or add a series resistance."
        )
    uses = Counter(node for element in layout.elements for node in element.nodes)
    drivers = {owner for _, _, kind, owner in layout.links if kind in (SOURCE, CAPACITOR)}
    for element in layout.elements:
        if len(element.nodes) == 2 and element not in drivers and "." not in element.name:
            for node in element.nodes:
                if uses[node] == 1 and node != "0":
                    warn(
                        f"{element.origin}Node '{node}' is floating: only {element.name} is "
                        "connected to it, so no current flows there. Check its spelling."
                    )


def check_operating_point(layout: Layout, held: set[int]) -> list[int]:
    """Refuse a circuit with no DC solution. Return a node of each group to hold at 0 V."""
    if loop := _loop(layout, SOURCE, INDUCTOR):
        raise ModelError(
            f"{loop[-1].origin}{_names(loop)} form a loop with no resistance, so there is no "
            "operating point. Add a series resistance, or start from rest with uic."
        )
    loose = []
    for group in _adrift(layout, CONDUCTS, SOURCE, INDUCTOR):
        if held & set(group):
            continue
        label = layout.labels[group[0]]
        for a, b, kind, owner in layout.links:
            if kind == CURRENT and (a in group) != (b in group):
                raise ModelError(
                    f"{owner.origin}{owner.name} drives {label}, which has no DC path to ground, "
                    "so there is no operating point. Add a resistor, .ic or uic."
                )
        warn(f"The {label} has no DC path to ground, so it starts at 0 V. Add a resistor or .ic.")
        loose.append(group[0])
    return loose
