"""Loading of kernels (compiled training loops), skipping the stages whose results are cached.

1. Lowering: Numba converts the training loop and an update rule to LLVM IR. That takes seconds, so
   a subprocess does it, once per rule. The IR is generic: it serves every world and all settings.
2. Specialization: LLVM compiles the IR to machine code, with one combination of flags and sizes as
   constants. That takes a fraction of a second.
3. Loading: LLVM loads the machine code, without Numba.

The results of the first two stages are cached on disk. LLVM is imported only when it is needed.
"""

import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from snaketd.algorithms.common.method import RefreshFn, UpdateFn
from snaketd.training.jit import cache
from snaketd.training.jit.abi import FieldLayout
lazy from snaketd.training.jit import compiler_client, llvm_backend, machine_code

# (slots, first_run_index, step_budget, episode_limit, step_limit) -> 2 * run_index + is_paused
Kernel = Callable[[Any, int, int, int, int], int]
# Approximate durations.
LOWERING_SECONDS, SPECIALIZATION_SECONDS, LLVM_IMPORT_SECONDS = 3.0, 0.3, 0.02


class CompileError(RuntimeError):
    """A failure to compile a kernel. Training can continue in the interpreter, slowly."""


class IRKey(NamedTuple):
    """The cache key of a training loop's LLVM IR: the update rule and the argument layout."""

    update_fn: UpdateFn
    refresh_fn: RefreshFn
    fields: tuple[FieldLayout, ...]

    @property
    def cache_key(self) -> str:
        return cache.compute_key(self.update_fn, self.refresh_fn, details=self.fields)


class KernelKey(NamedTuple):
    """The cache key of a kernel (a compiled training loop): its IR and compile-time constants."""

    ir_key: IRKey
    constants: tuple[int, ...]

    @property
    def cache_key(self) -> str:
        return f"{self.ir_key.cache_key}-{cache.compute_digest(self.constants)}"


loaded_kernels: dict[KernelKey, Kernel] = {}
_bitcode_cache: dict[IRKey, bytes] = {}  # in case the disk cache is not writable
_specialization_lock = threading.Lock()


def estimate_load_seconds(kernel_key: KernelKey) -> float:
    """Return about how long `load_kernel` would take, or 0 if the machine code is cached."""
    if kernel_key in loaded_kernels or cache.has_entry(kernel_key.cache_key):
        return 0.0
    ir_key = kernel_key.ir_key
    has_bitcode = ir_key in _bitcode_cache or cache.has_entry(ir_key.cache_key)
    return SPECIALIZATION_SECONDS if has_bitcode else LOWERING_SECONDS


def estimate_lookup_seconds() -> float:
    """Estimate the duration of a cache lookup, which may import LLVM to identify the CPU."""
    return 0.001 if "llvmlite.binding" in sys.modules else LLVM_IMPORT_SECONDS


def load_kernel(kernel_key: KernelKey, background: bool = False) -> None:
    """Add a compiled training loop to `loaded_kernels`, compiling it if it is not cached.

    With `background`, the compiler subprocess has low priority. Raise `CompileError` if it fails.
    """
    if kernel_key not in loaded_kernels:
        object_code = cache.read_entry(kernel_key.cache_key) or specialize_kernel(
            kernel_key, _load_bitcode(kernel_key.ir_key, background)
        )
        loaded_kernels.setdefault(kernel_key, machine_code.load_object_code(object_code))


def preload_kernel(kernel_key: KernelKey) -> None:
    """Load a kernel that may be needed soon, compiling it in the low-priority subprocess.

    This blocks until the kernel is loaded, and lets that subprocess's `lower_to_ir` requests go
    first.
    """
    if estimate_load_seconds(kernel_key) > 0:
        compiler_client.get_shared_process(background=True).precompile(kernel_key)
    load_kernel(kernel_key, background=True)


def _load_bitcode(ir_key: IRKey, background: bool) -> bytes:
    """Return the bitcode from memory, from the disk cache or from the compiler subprocess."""
    if ir_key not in _bitcode_cache:
        if not (bitcode := cache.read_entry(ir_key.cache_key)):
            bitcode = compiler_client.get_shared_process(background).lower_to_ir(ir_key)
        _bitcode_cache[ir_key] = bitcode
    return _bitcode_cache[ir_key]


def specialize_kernel(kernel_key: KernelKey, bitcode: bytes) -> bytes:
    """Compile `bitcode` to the kernel's object code, and cache the result."""
    with _specialization_lock:
        # Another thread may have compiled the kernel while this one waited for the lock.
        if not (object_code := cache.read_entry(kernel_key.cache_key)):
            object_code = llvm_backend.emit_object_code(bitcode, kernel_key.constants)
            cache.write_entry(kernel_key.cache_key, object_code)
    return object_code
