"""Reads the lines that name a model: D, Q, M, J, S and W."""

from typing import Any

from _cosim.declared.declarations import declarations_of
from _cosim.errors import ModelError
from circuits.devices.numerical.devices import NumericalDevice
from circuits.devices.semiconductors.heated import HeatedVDMOS
from circuits.devices.semiconductors.standard import standard_fit
from circuits.devices.semiconductors.vbic import VBIC
from circuits.devices.semiconductors.vdmos import VDMOS
from circuits.model.element import GROUND, Element
from circuits.netlist.lines.line import Line
from circuits.netlist.models import TYPES, ModelCard, device_values, find_model, no_model

# The least and the greatest number of words before the model's name.
_NODES = {"d": (2, 2), "q": (3, 5), "m": (3, 5), "j": (3, 3), "s": (4, 4), "w": (3, 3)}
_GEOMETRY = {"l": 1, "w": 1, "pd": 1, "ps": 1, "ad": 2, "as": 2, "nrd": 0, "nrs": 0}  # powers of m


def read_device(line: Line) -> Element:
    line.split()
    words, model = _words_and_model(line)
    kind, values = model.kind, dict(model.values)
    nodes = [line.scope.node(word.strip("[]") if k == 3 else word) for k, word in enumerate(words)]
    if line.letter in "sw":
        if line.flag("on") and "closed" in declarations_of(kind):
            values["closed"] = True
        if line.letter == "w":
            nodes, values["control"] = nodes[:2], line.scope.element(words[2])
    else:
        values |= _instance_values(line, model)
    if issubclass(kind, NumericalDevice):
        if len(nodes) != len(kind.pins):
            raise ModelError(f"{line.own_name} needs just these nodes: {', '.join(kind.pins)}.")
    elif issubclass(kind, VBIC):
        nodes += [GROUND] * (len(nodes) == 3)
        if len(nodes) == 4 and values.get("rth") and values.get("selft", 1):
            line.warn(
                f"As in ngspice, {line.own_name} heats by rth only with a fifth node. Add one."
            )
    elif line.letter == "q" and len(nodes) == 4:
        values["substrate"] = nodes.pop()
    elif len(nodes) == 5:
        if kind is not VDMOS:
            raise ModelError(
                f"{line.own_name} has 5 nodes, but only a VDMOS or a VBIC has thermal pins."
            )
        kind = HeatedVDMOS
        if not line.flag("thermal"):
            line.warn(
                f"{line.own_name} heats itself; ngspice would need the word thermal for that."
            )
    elif line.letter == "m":  # LTspice gives a VDMOS its source twice
        nodes = [*nodes, nodes[2]][: len(kind.pins)]
    line.flag("off")
    line.finish()
    return kind(line.name, *nodes, **values)


def _words_and_model(line: Line) -> tuple[list[str], ModelCard]:
    least, most = _NODES[line.letter]
    words = line.words[::-1]
    if words and words[-1].startswith("__") and not find_model(line.scope, words[-1]):
        raise ModelError(
            f"KiCad has no model for {line.own_name}. Give it one, or exclude it from simulation."
        )
    if len(words) <= least:
        pins = "2 nodes, the source that it reads" if line.letter == "w" else f"{least} nodes"
        raise ModelError(f"{line.own_name} needs {pins} and then the name of a model.")
    last = min(most, len(words) - 1)
    for count in range(last, least - 1, -1):
        if model := find_model(line.scope, words[count]) or _standard(line, words[count]):
            if model.letter != line.letter:
                raise ModelError(
                    f"The model {words[count]} is for an element whose name starts with "
                    f"{model.letter.upper()}. Rename {line.own_name}, or choose another model."
                )
            return [line.word("a node") for _ in range(count + 1)][:-1], model
    if any(find_model(line.scope, word) for word in words[most + 1 :]):
        raise ModelError(
            f"{line.own_name} has more than {most} nodes. Only a VDMOS or a VBIC has thermal pins."
        )
    is_area = last > least and (words[last][0] in "{'" or words[last].replace(".", "").isdigit())
    raise no_model(line.scope, words[last - is_area])


def _standard(line: Line, name: str) -> ModelCard | None:
    if not (fit := standard_fit(name)):
        return None
    line.scope.shared.warn_once(
        name.lower(),
        f"{line.card.origin}{name} has no .model, so cosim's own is used, which follows its "
        "datasheet's typical figures. For the maker's, add its card.",
    )
    letter = next(letter for letter, kind in TYPES.values() if kind is fit[0])
    return ModelCard(letter, fit[0], device_values(*fit))


def _instance_values(line: Line, model: ModelCard) -> dict[str, Any]:
    given = line.take(temp="temp", dtemp="dtemp")
    values = line.take(m="multiplicity")
    options = line.scope.shared.options
    if issubclass(model.kind, NumericalDevice):
        given |= line.take(w="w", width="w", area="area")
        given |= {"area": line.number()} if line.has_number() else {}
    elif line.letter != "m":
        given |= line.take(area="area") or ({"area": line.number()} if line.has_number() else {})
    elif model.kind is not VDMOS:
        for key, name in (("l", "length"), ("w", "width")):
            if f"def{key}" in options and name not in model.values:
                given[key] = options[f"def{key}"]
        sizes = line.take(**{key: key for key in _GEOMETRY})
        given |= {k: size * options.get("scale", 1.0) ** _GEOMETRY[k] for k, size in sizes.items()}
    return values | device_values(model.kind, given)
