"""Lowering of the training loop and an update rule from Python to LLVM IR, with Numba.

Only the compiler subprocess imports this module.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.extending import overload, register_jitable

from snaketd.algorithms.common.exploration import select_action
from snaketd.algorithms.common.jit import JITABLE_FUNCTIONS, PYTHON_ONLY_FUNCTIONS
from snaketd.algorithms.common.method import RefreshFn, UpdateFn
from snaketd.training.batch_loop import train_batch
from snaketd.training.jit.abi import FieldLayout
from snaketd.training.jit.llvm_backend import inline_to_bitcode
from snaketd.training.jit.numba_intrinsics import INNER_JIT_OPTIONS, JIT_OPTIONS
from snaketd.training.jit.numba_patches import link_dependencies
from snaketd.training.jit.numba_views import SLOT_POINTER_TYPE, TupleView, create_view
from snaketd.training.loop import AgentFunctions
from snaketd.training.state import StopCondition

_registered_functions: set[Callable[..., Any]] = set()


def lower_to_ir(
    update_fn: UpdateFn, refresh_fn: RefreshFn, fields: tuple[FieldLayout, ...]
) -> bytes:
    """Return the bitcode of `train_batch` for one update rule and one layout of `Batch`."""
    _register_jitable_functions()
    view = TupleView(fields)

    def run_kernel(
        slots: Any,
        constants: Any,
        first_run_index: int,
        step_budget: int,
        episode_limit: int,
        step_limit: int,
    ) -> int:
        batch = create_view(slots, constants, view)
        stop_condition = StopCondition(episode_limit, step_limit)
        functions = AgentFunctions(update_fn, refresh_fn, select_action)
        run_index, is_paused = train_batch(
            functions, batch, first_run_index, step_budget, stop_condition
        )
        return 2 * run_index + is_paused

    cfunc = numba.cfunc(
        types.int64(SLOT_POINTER_TYPE, SLOT_POINTER_TYPE, *[types.int64] * 4), **JIT_OPTIONS
    )(run_kernel)
    return inline_to_bitcode(cfunc.native_name, link_dependencies(cfunc.inspect_llvm()))


def _register_jitable_functions() -> None:
    """Register with Numba any `@jitable` and `@python_only` functions not yet registered.

    A `@python_only` function compiles to a stub that returns False.
    """
    for function in set(JITABLE_FUNCTIONS) - _registered_functions:
        register_jitable(**INNER_JIT_OPTIONS)(function)
    for function in set(PYTHON_ONLY_FUNCTIONS) - _registered_functions:
        overload(function, jit_options=INNER_JIT_OPTIONS, strict=False)(
            lambda *arguments: lambda *arguments: False
        )
    _registered_functions.update(JITABLE_FUNCTIONS, PYTHON_ONLY_FUNCTIONS)
