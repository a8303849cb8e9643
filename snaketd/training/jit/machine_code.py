"""Loading of a kernel's machine code. This needs only LLVM, which imports faster than Numba."""

import ctypes
from functools import cache
from typing import Any

import llvmlite.binding as llvm

ENTRY_POINT_NAME = "loop"
# ctypes releases the GIL during calls through CFUNCTYPE.
KERNEL_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, *[ctypes.c_int64] * 4)

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


@cache
def get_host_cpu() -> tuple[str, str, str]:
    """Return the target triple, the CPU name and the CPU features."""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # on some systems LLVM knows only the name
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def create_target_machine() -> Any:
    """Create an LLVM target machine for this CPU, with the options that Numba uses."""
    triple, cpu_name, features = get_host_cpu()
    target = llvm.Target.from_triple(triple)
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(cpu_name, features, 3, relocation, "jitdefault", jit=True)


def load_object_code(object_code: bytes) -> Any:
    """Load `object_code` for the lifetime of the process, and return its entry point."""
    execution_engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), create_target_machine())
    execution_engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
    execution_engine.finalize_object()
    kernel = KERNEL_SIGNATURE(execution_engine.get_function_address(ENTRY_POINT_NAME))
    # Otherwise garbage collection would free the code, perhaps while another thread runs it.
    execution_engine.detach()
    return kernel
