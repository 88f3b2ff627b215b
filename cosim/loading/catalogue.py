"""The part types that a netlist's X lines can name."""

import functools
import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import components
from _cosim.errors import ModelError
from components.component import Component
from components.controller import part_type_of
from cosim.foreign.c_controller import CController
from cosim.foreign.fmu import FMU

PartSource = type[Component] | str | os.PathLike[str]


def _parts_in(module: ModuleType) -> Iterator[type[Component]]:
    for name, value in vars(module).items():
        value = part_type_of(value) if isinstance(value, type) else value
        is_part = isinstance(value, type) and issubclass(value, Component)
        if is_part and getattr(value, "type_name", None) and not name.startswith("_"):
            yield value


def built_in_parts() -> dict[str, type[Component]]:
    """Return every part in the folders of `components`, by its type name."""
    return dict(_found_in_components())


@functools.cache
def _found_in_components() -> dict[str, type[Component]]:
    names = [info.name for info in pkgutil.walk_packages(components.__path__, "components.")]
    modules = [importlib.import_module(name) for name in names]
    return {part.type_name: part for module in modules for part in _parts_in(module)}


class _NotAllowed(Component):
    def __init__(self, name: str, *nodes: Any, **parameters: Any) -> None:
        raise ModelError(
            f"{name} would run code on this machine, which a netlist alone may not. If you trust "
            "the netlist and the files that it names, add --allow-code, or allow_code=True."
        )


def foreign_parts(allow_code: bool) -> dict[str, type[Component]]:
    """Return the parts that compile or load machine code, or else stand-ins that refuse."""
    kinds: list[type[Component]] = [CController, FMU]
    return {kind.type_name: kind if allow_code is True else _NotAllowed for kind in kinds}


def import_file(path: str | os.PathLike[str]) -> ModuleType:
    """Run a user's Python file as a module, which may import the files beside it."""
    file = Path(path).resolve()
    spec = importlib.util.spec_from_file_location(f"cosim_user_{file.stem}", file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise ModelError(f"{path} is not a Python file. Check the path.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:  # it stays, for the file's functions may import later
        sys.path.append(str(file.parent))
    spec.loader.exec_module(module)
    return module


def part_types(sources: Iterable[PartSource] | PartSource = ()) -> dict[str, type[Component]]:
    """Return the built-in parts and then those of the sources, which win a shared name."""
    types = built_in_parts()
    for source in [sources] if isinstance(sources, str | os.PathLike | type) else sources:
        found = (
            [part_type_of(source)]
            if isinstance(source, type)
            else list(_parts_in(import_file(source)))
        )
        if not found or not issubclass(found[0], Component):
            raise ModelError(f"{source} has no part. Give a subclass of cs.Component.")
        types |= {part.type_name: part for part in found}
    return types
