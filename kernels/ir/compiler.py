"""LLVM IR to host machine code or to PTX. Imported on the first compilation, as llvmlite is slow to load."""

import os
import threading
from functools import cache
from itertools import count
from typing import Any

import llvmlite.binding as llvm

from xplace.kernels.ir.target import Target

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

# A fork in the middle of a compilation would leave the child with LLVM's state half changed.
_LOCK = threading.RLock()
os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)

_NUMBERS = count()


@cache
def host_target() -> Target:
    features = frozenset(name for name, present in llvm.get_host_cpu_features().items() if present)
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def _new_machine(target: Target, effort: int = 2) -> Any:
    # The processor's name implies features that a virtual machine may hide, so those are switched off.
    known = llvm.get_host_cpu_features() if target.triple == llvm.get_process_triple() else ()
    flags = [("+" if name in target.features else "-") + name for name in sorted({*known, *target.features})]
    return llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.processor,
        features=",".join(flags),
        opt=effort,
        codemodel="default" if target.ptx else "jitdefault",
    )


_machine = cache(_new_machine)


@cache
def _engine(target: Target, effort: int) -> Any:
    """Code is never unloaded: a worker thread may be inside it at any time."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_machine(target, effort))


def _parsed(text: str, target: Target) -> Any:
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(_machine(target).target_data)
    module.verify()
    return module


def _optimised(text: str, target: Target) -> Any:
    module, machine = _parsed(text, target), _machine(target)
    # The loops arrive as vectors. Unrolling them only pays on a GPU, where it keeps more loads in flight.
    options = llvm.create_pipeline_tuning_options(speed_level=2 if target.ptx else 1)
    options.loop_vectorization = options.slp_vectorization = options.loop_interleaving = False
    options.loop_unrolling = target.ptx
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def assembly(text: str, target: Target) -> str:
    """Assembly for any target: PTX, for CUDA."""
    with _LOCK:
        return str(_machine(target).emit_assembly(_optimised(text, target)))


def load(text: str, target: Target, function: str, *, glue: bool = False) -> int:
    """The function's address, compiled into this process. `glue` is mostly calls, not worth optimising."""
    with _LOCK:
        module = (_parsed if glue else _optimised)(text, target)
        name = module.get_function(function).name = f"{function}{next(_NUMBERS)}"
        engine = _engine(target, 0 if glue else 2)
        engine.add_module(module)
        engine.finalize_object()
        address = int(engine.get_function_address(name))
        engine.remove_module(module)  # the machine code stays
        return address
