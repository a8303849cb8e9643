"""Patches that skip Numba's per-function code generation, which is two thirds of its time.

Numba would link each small function with its callees, optimize it and generate its machine code.
Instead, each module is stored, and `link_dependencies` links them once. The patched methods are not
public API, so pyproject.toml allows only the tested minor version of Numba.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

_modules_by_function: dict[str, Any] = {}  # the LLVM module that defines each function name


def _skip_stage(*_: object) -> None:
    pass


def _defer_module(_: object, module: Any) -> None:
    _modules_by_function.update(
        {function.name: module for function in module.functions if not function.is_declaration}
    )


PATCHES = (
    (JITCodeLibrary, "add_linking_library", _skip_stage),
    (JITCodeLibrary, "_verify_declare_only_symbols", _skip_stage),
    (JITCodeLibrary, "_optimize_functions", _skip_stage),
    (JITCodeLibrary, "_optimize_final_module", _skip_stage),
    (JITCPUCodegen, "_add_module", _defer_module),
    (JITCPUCodegen, "set_env", _skip_stage),
)
for owner, method_name, replacement in PATCHES:
    setattr(owner, method_name, replacement)


def link_dependencies(ir_text: str) -> str:
    """Return `ir_text` linked with the deferred modules of all the functions that it calls."""
    linked_module = llvm.parse_assembly(ir_text)
    while unresolved_names := [
        function.name for function in linked_module.functions if _is_deferred(function)
    ]:
        for module in dict.fromkeys(_modules_by_function[name] for name in unresolved_names):
            linked_module.link_in(module, preserve=True)
    return str(linked_module)


def _is_deferred(function: Any) -> bool:
    return bool(function.is_declaration and function.name in _modules_by_function)
