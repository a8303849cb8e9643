"""The LLVM stages: inlining Numba's IR, and specializing it to machine code for this CPU."""

import re

import llvmlite.binding as llvm

from snaketd.training.jit.machine_code import ENTRY_POINT_NAME, create_target_machine

# Prefixes of the functions that only the Numba or Python runtime provides.
RUNTIME_SYMBOL_PREFIXES = ("numba_", "NRT_", "Py", "_Py")
# The entry point passes the generic kernel a table of the slots that are compile-time constants.
# `noalias` tells LLVM that training never changes the other slots, so each is read only once.
ENTRY_POINT_TEMPLATE = """
@constants = private constant [{slot_count} x i64] [{constants}]
declare i64 @generic_kernel(ptr, ptr, i64, i64, i64, i64)
define i64 @{entry_point}(ptr noalias align 8 dereferenceable({byte_count}) %slots,
    i64 %first_run_index, i64 %step_budget, i64 %episode_limit, i64 %step_limit) nounwind {{
  %result = call i64 @generic_kernel(ptr %slots, ptr @constants,
    i64 %first_run_index, i64 %step_budget, i64 %episode_limit, i64 %step_limit)
  ret i64 %result
}}
"""


def inline_to_bitcode(function_name: str, ir_text: str) -> bytes:
    """Inline all calls in the function `function_name` of `ir_text`, and return LLVM bitcode.

    The function is renamed `generic_kernel`. Raise `ValueError` if the code needs the Numba or
    Python runtime.
    """
    # Add `alwaysinline` to the text: llvmlite 0.45 would attach it to a function's return value.
    module = llvm.parse_assembly(re.sub(r"(?m)^(define .*) \{$", r"\1 alwaysinline {", ir_text))
    module.get_function(function_name).name = "generic_kernel"
    _optimize_module(module, "generic_kernel", optimization_level=1)
    # Loading code with an unresolved symbol would abort the process without an exception.
    if any(function.name.startswith(RUNTIME_SYMBOL_PREFIXES) for function in module.functions):
        raise ValueError("a compiled update rule cannot raise, print or allocate an array")
    return bytes(module.as_bitcode())


def emit_object_code(bitcode: bytes, constants: tuple[int, ...]) -> bytes:
    """Return the object code of `bitcode`, specialized for `constants`."""
    return bytes(create_target_machine().emit_object(specialize_module(bitcode, constants)))


def specialize_module(bitcode: bytes, constants: tuple[int, ...]) -> llvm.ModuleRef:
    """Link `bitcode` with an entry point that supplies `constants`, and optimize the result."""
    constant_list = ", ".join(f"i64 {constant}" for constant in constants)
    ir_text = ENTRY_POINT_TEMPLATE.format(
        slot_count=len(constants),
        byte_count=8 * len(constants),
        constants=constant_list,
        entry_point=ENTRY_POINT_NAME,
    )
    context = llvm.create_context()  # not the global context, which other threads may be using
    module = llvm.parse_bitcode(bitcode, context)
    module.link_in(llvm.parse_assembly(ir_text, context))
    _optimize_module(module, ENTRY_POINT_NAME, optimization_level=3)
    return module


def _optimize_module(
    module: llvm.ModuleRef, entry_point_name: str, optimization_level: int
) -> None:
    """Optimize `module` in place, with every definition except the entry point made internal."""
    for function in module.functions:
        if not function.is_declaration and function.name != entry_point_name:
            function.linkage = "internal"
    for variable in module.global_variables:
        if not variable.is_declaration:
            variable.linkage = "internal"
    tuning = llvm.PipelineTuningOptions(speed_level=optimization_level)
    tuning.loop_interleaving = False
    # Loop bounds are known only in the specialization stage, which has the higher level.
    tuning.loop_vectorization = tuning.loop_unrolling = optimization_level > 1
    builder = llvm.PassBuilder(create_target_machine(), tuning)
    builder.getModulePassManager().run(module, builder)
