"""Finds where to cut a circuit: at the few nodes, such as a bus, that join many switched pieces."""

from collections import Counter, defaultdict
from typing import NamedTuple

from circuits.model.circuit import Circuit
from circuits.model.element import Element
from circuits.model.groups import groups_of_pairs
from circuits.model.layout import Layout
from components.component import with_inner_elements
from cosim.coupling.build import switching_periods

FEWEST_PIECES = 4  # fewer do not repay the cut
_MOST_NODES = 6
_LARGEST = 0.4  # the share of all the pieces' elements that one may have


class Share(NamedTuple):
    """What one piece, or the hub, is made of."""

    elements: list[Element]  # of the top level
    ports: list[str]  # the nodes of the hub that it touches


def find_cut(circuit: Circuit, layout: Layout) -> list[Share]:
    """Return the pieces and then the hub, or nothing. The busiest nodes are cut first."""
    elements = list(circuit)
    number = {inner.name: k for k, top in enumerate(elements) for inner in with_inner_elements(top)}
    touched: list[set[int]] = [set() for _ in elements]
    for owner, unknowns in layout.unknowns_by_owner():
        touched[number[owner.name]].update(filter(None, unknowns))
    owners = [*switching_periods(layout), *(owner for *_, owner in layout.switches)]
    switched = {number[owner.name] for owner in owners}
    names = {unknown: name for name, unknown in layout.nodes.items()}
    degrees = Counter(unknown for each in touched for unknown in sorted(each) if unknown in names)
    busiest = [unknown for unknown, _ in degrees.most_common(_MOST_NODES)]
    for count in range(len(busiest) + 1):
        nodes = set(busiest[:count])
        pieces = [
            group
            for group in _groups(touched, nodes, len(layout.labels))
            if switched.intersection(group)
            and any(k in names for each in group for k in touched[each] - nodes)
        ]
        sizes = [len(piece) for piece in pieces]
        if len(pieces) >= FEWEST_PIECES and max(sizes) <= _LARGEST * sum(sizes):
            break
    else:
        return []
    ports = [nodes & set().union(*(touched[k] for k in piece)) for piece in pieces]
    hub = sorted(set(range(len(elements))).difference(*pieces))
    return [
        Share([elements[k] for k in members], [names[k] for k in sorted(its_nodes)])
        for members, its_nodes in zip([*pieces, hub], [*ports, set().union(*ports)], strict=True)
    ]


def _groups(touched: list[set[int]], cut: set[int], unknowns: int) -> list[list[int]]:
    """Return the sets of elements that unknowns other than those that are cut hold together."""
    joins = [
        (k, len(touched) + unknown) for k, each in enumerate(touched) for unknown in each - cut
    ]
    members = defaultdict(list)
    groups = groups_of_pairs(len(touched) + unknowns, [a for a, _ in joins], [b for _, b in joins])
    for k, group in enumerate(groups[: len(touched)].tolist()):
        members[group].append(k)
    return list(members.values())
