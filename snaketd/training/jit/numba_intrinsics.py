"""Custom lowerings of the few functions for which Numba alone would generate slow code."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import type_callable
from numba.np.arrayobj import populate_array

from snaketd.algorithms.common.agent import MAX_UNROLLED_ACTION_COUNT, get_available_actions
from snaketd.algorithms.common.jit import (
    assume_nonnegative,
    compute_threshold_mask,
    get_table,
    select_branchless,
)
from snaketd.algorithms.common.rng import (
    BUFFER_SIZE,
    BUFFER_START,
    COUNTER_INCREMENT,
    COUNTER_INDEX,
    mix_bits,
    refill_buffer,
)
from snaketd.training.jit.numba_views import TupleView, read_field

type_callable(assume_nonnegative)(lambda _: lambda index: types.int64)
type_callable(select_branchless)(lambda _: lambda condition, if_true, if_false: types.int64)
type_callable(get_table)(lambda _: lambda tables, index: tables.copy(ndim=2))
type_callable(get_available_actions)(lambda _: lambda agent, state: types.int64[::1])
type_callable(compute_threshold_mask)(
    lambda _: lambda table, row, column_count, threshold: types.int64
)

# Without reference counting (_nrt) and exceptions, the code does not need Numba's runtime.
JIT_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_rewrites": True}
INNER_JIT_OPTIONS: Any = JIT_OPTIONS | {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}

LoweringFn = Callable[[Any, Any, Any, Any], Any]  # emits the LLVM instructions for one call
lower_builtin: Callable[..., Callable[[LoweringFn], LoweringFn]] = extending.lower_builtin
VECTOR_WIDTH = 4  # values per vector comparison


@lower_builtin(assume_nonnegative, types.Boolean)
@lower_builtin(assume_nonnegative, types.Integer)
def _lower_assume_nonnegative(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[0], signature.args[0], types.int64)
    builder.assume(builder.icmp_signed(">=", index, index.type(0)))
    return index


@lower_builtin(select_branchless, types.boolean, types.int64, types.int64)
def _lower_select_branchless(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    selection = builder.select(*arguments)
    selection.set_metadata("unpredictable", builder.module.add_metadata([]))
    return selection


@lower_builtin(get_table, types.Array, types.Integer)
def _lower_get_table(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.get_function(operator.getitem, signature)(builder, arguments)


@extending.overload(refill_buffer, jit_options=INNER_JIT_OPTIONS, strict=False)
def _overload_refill_buffer(rng: Any) -> Any:
    """Replace the numpy implementation of `refill_buffer` with a scalar loop."""

    def refill_sequentially(rng: Any) -> None:
        counter = rng[COUNTER_INDEX]
        for index in range(BUFFER_SIZE):
            rng[BUFFER_START + index] = mix_bits(counter)
            counter += COUNTER_INCREMENT

    return refill_sequentially


@lower_builtin(get_available_actions, TupleView, types.Integer)
def _lower_get_available_actions(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the array of a state's available actions.

    If every state has every action, the array is a constant, so that loops over it unroll.
    """
    array_type, agent = signature.return_type, arguments[0]
    state = context.cast(builder, arguments[1], signature.args[1], types.int64)

    def read_nested_field(*path: str) -> Any:
        view, value = signature.args[0], agent
        for name in path:
            view, value = view.get_field_type(name), read_field(context, builder, view, value, name)
        return value

    def get_data_pointer(array: Any) -> Any:
        return context.make_array(array_type)(context, builder, array).data

    all_actions = get_data_pointer(
        context.make_constant_array(
            builder, array_type, np.arange(MAX_UNROLLED_ACTION_COUNT, dtype="i8")
        )
    )
    bounds = builder.gep(
        get_data_pointer(read_nested_field("available_actions", "offsets")), [state]
    )
    start, end = (builder.load(builder.gep(bounds, [state.type(offset)])) for offset in (0, 1))
    state_actions = builder.gep(
        get_data_pointer(read_nested_field("available_actions", "flat_actions")), [start]
    )
    action_count = read_nested_field("flags", "unrolled_action_count")
    has_all_actions = builder.icmp_signed(">", action_count, action_count.type(0))

    actions, item_size = context.make_array(array_type)(context, builder), action_count.type(8)
    shape = [builder.select(has_all_actions, action_count, builder.sub(end, start))]
    populate_array(
        actions,
        builder.select(has_all_actions, all_actions, state_actions),
        shape,
        [item_size],
        item_size,
        meminfo=None,
    )
    return actions._getvalue()


@lower_builtin(compute_threshold_mask, types.Array, types.Integer, types.Integer, types.Float)
def _lower_compute_threshold_mask(
    context: Any, builder: Any, signature: Any, arguments: Any
) -> Any:
    """Emit two vector comparisons, which cover up to `2 * VECTOR_WIDTH` columns.

    They read past the end of a shorter row. That is safe because more of the run's memory always
    follows the table, and the extra bits are masked off.
    """
    table, row, column_count, threshold = arguments
    int_type, vector_type = row.type, ir.VectorType(threshold.type, VECTOR_WIDTH)
    data = context.make_array(signature.args[0])(context, builder, table).data
    thresholds, mask = vector_type(ir.Undefined), int_type(0)
    for column in range(VECTOR_WIDTH):
        thresholds = builder.insert_element(thresholds, threshold, int_type(column))
    for column in (int_type(0), int_type(VECTOR_WIDTH)):
        start = builder.gep(data, [builder.add(builder.mul(row, column_count), column)])
        values = builder.load(builder.bitcast(start, vector_type.as_pointer()), align=8)
        comparison_bits = builder.bitcast(
            builder.fcmp_ordered(">=", values, thresholds), ir.IntType(VECTOR_WIDTH)
        )
        mask = builder.or_(mask, builder.shl(builder.zext(comparison_bits, int_type), column))
    return builder.and_(mask, builder.sub(builder.shl(int_type(1), column_count), int_type(1)))
