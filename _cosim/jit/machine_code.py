"""Optimises a module of LLVM's, and makes an object file of it for this processor."""

import functools
from typing import Any

import llvmlite.binding as llvm

from _cosim.jit.request import C_LIBRARY


@functools.cache
def processor() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    addressing = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    name, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(name, features, 3, addressing, jit=True)


def parsed(text: str) -> Any:
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = llvm.get_process_triple(), str(processor().target_data)
    module.verify()
    return module


def optimise(module: Any, machine: Any, is_from_numba: bool = False) -> None:
    """Our loops are short, so vectorising and unrolling them costs more than it saves.

    What we write ourselves runs as fast at level 1 as at 3, and compiles in under half the time.
    """
    tuning = llvm.create_pipeline_tuning_options(speed_level=3 if is_from_numba else 1)
    tuning.loop_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, tuning)
    passes = builder.getModulePassManager()
    if is_from_numba:
        passes.add_refprune_pass()
    passes.run(module, builder)


def needed_from_outside(module: Any) -> list[str]:
    """Return the symbols that it uses, and that not every Python process has loaded."""
    names = [s.name for s in (*module.functions, *module.global_variables) if s.is_declaration]
    return [name for name in names if name not in C_LIBRARY and not name.startswith("llvm.")]
