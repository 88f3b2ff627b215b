"""Warns of what SPICE's rules read otherwise than it was most likely meant."""

import os
import re

from _cosim.declared.declarations import declarations_of
from _cosim.errors import warn
from circuits.model.circuit import Circuit
from circuits.model.element import given_to, node_name, origin_of
from circuits.model.logic import InitialCurrent
from circuits.netlist.text.cards import Card

_ELEMENT = re.compile(r"(?i)(?=.*\d)[b-mqrsvx]\S*\s+(\S+)\s+(\S+)\s+\S")
_MILLI_OR_FEMTO = re.compile(r"(?<![\w.])([\d.]+)(MHz|F|(?i:farads?))\b")
_DECIMAL_COMMA = re.compile(r"(?<![\w.,])(\d+),(\d+[^\W\d]*)(?![\w.,])")


def misread_suffix(text: str) -> str | None:
    """Return a warning if a number's unit is taken for a multiplier."""
    if not (match := _MILLI_OR_FEMTO.search(text)):
        return None
    written, digits = match[0], match[1]
    if match[2] == "MHz":
        return f"{written} is millihertz, as SPICE reads M. Write {digits}MEG."
    return f"{written} is femto, as in SPICE. Write {digits} for farads."


def decimal_comma(text: str) -> str | None:
    """Return a warning if a comma may stand for a decimal point."""
    match = _DECIMAL_COMMA.search(text)
    return match and (
        f"{match[0]} is read as two numbers. Write {match[1]}.{match[2]} for one, or put a space "
        "after the comma."
    )


def _ends(text: str) -> set[str]:
    """Return the first two nodes of what looks like an element's line."""
    match = _ELEMENT.match(text)
    return set(map(node_name, match.groups())) if match else set()


def warn_of_lost_lines(
    circuit: Circuit, path: str | os.PathLike[str], ended: list[Card], unplaced: list[Card]
) -> None:
    """`ended` are the cards after `.end`, and `unplaced` those at the top level of a library."""
    if not (_ends(circuit.title) or ended or unplaced):
        return
    nodes = {"0"} | {node for element in circuit for node in element.nodes}

    if _ends(circuit.title) and _ends(circuit.title) <= nodes:
        warn(
            f"{path}, line 1: The first line of a netlist is its title, so '{circuit.title}' is "
            "not in the circuit. If it is an element, put a title above it."
        )
    for card in ended:
        if _ends(card.text) or re.match(r"\.(?!end)[a-z]", card.keyword):
            warn(f"{card.origin}'{card.text}' comes after .end, and is not read. Move it up.")
            break
    for card in unplaced:
        probed = set(re.findall(r"v\(\s*([^\s(),]+)", card.text.lower()) * (card.keyword == ".ic"))
        if (_ends(card.text) | probed) & nodes - {"0"}:
            warn(
                f"{card.origin}.lib takes only a file's definitions, so '{card.text}' is not in "
                "the circuit. If it should be, use .include."
            )
            break


def warn_of_idle_initial_values(circuit: Circuit) -> None:
    for element in circuit if circuit.from_operating_point and circuit.stop else ():
        given = given_to(element)
        if "initial_voltage" not in given and "initial_current" not in given:
            continue
        is_held = isinstance(declarations_of(element).get("initial_current"), InitialCurrent)
        if given.get("initial_voltage") or (given.get("initial_current") and not is_held):
            warn(
                f"{origin_of(element)}The ic= of {element.name} has no effect, because the run "
                "starts from the operating point. Add uic to .tran, or use .ic."
            )
            break
