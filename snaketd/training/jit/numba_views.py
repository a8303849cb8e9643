"""A Numba type that reads named tuples directly from the slots of `KernelArguments`.

With real tuples, Numba would pass each of an agent's hundred or so scalars to every function, and
take far longer to compile. A view is three pointers, and loads a field only when it is accessed.
"""

import hashlib
import itertools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

from snaketd.algorithms.common.jit import get_run_handle
from snaketd.training.jit.abi import NOT_CONSTANT, FieldLayout

SLOT_TYPE = ir.IntType(64)
SLOT_POINTER_TYPE = types.CPointer(types.int64)
SCALAR_TYPES = {bool: types.boolean, int: types.int64, float: types.float64, None: types.none}


class TupleView(types.Type):
    """The Numba type of a named tuple whose slots have the layout `fields`."""

    def __init__(self, fields: tuple[FieldLayout, ...]) -> None:
        self.fields = {field.name: field for field in fields}
        super().__init__(f"View_{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")

    def get_field_type(self, name: str) -> Any:
        """Return the Numba type of the field `name`."""
        field = self.fields[name]
        if isinstance(field.dtype, tuple):
            return TupleView(field.dtype)
        if not isinstance(field.dtype, np.dtype):
            return SCALAR_TYPES[field.dtype]
        element_type = numba.from_dtype(field.dtype)
        return types.Array(element_type, field.ndim, "C") if field.ndim else element_type


@register_model(TupleView)
class _TupleViewModel(models.StructModel):
    """The data model of a view: pointers to its slots, to its constants and to the current run.

    A value comes from `constants`, where LLVM can fold it, unless that entry is `NOT_CONSTANT`.
    """

    def __init__(self, manager: Any, view: TupleView) -> None:
        members = [
            ("slots", SLOT_POINTER_TYPE),
            ("constants", SLOT_POINTER_TYPE),
            ("run_address", SLOT_POINTER_TYPE),
        ]
        super().__init__(manager, view, members)  # type: ignore[no-untyped-call]


@infer_getattr
class _TupleViewAttributes(AttributeTemplate):
    """The Numba typing template that resolves `view.field` to the field's type."""

    key = TupleView

    def generic_resolve(self, view: TupleView, name: str) -> Any:  # type: ignore[override]
        return view.get_field_type(name) if name in view.fields else None


def _create_view(typing_context: Any, slots: Any, constants: Any, view: Any) -> Any:
    """Return the signature and code generator of the `create_view` intrinsic.

    The view's run address is null until `get_run_handle` sets it.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, [*arguments[:2], arguments[0].type(None)])

    return view.instance_type(slots, constants, view), generate_code


create_view: Any = intrinsic(_create_view)  # called as create_view(slots, constants, view)


@lower_getattr_generic(TupleView)  # type: ignore[untyped-decorator]
def read_field(context: Any, builder: Any, view: TupleView, value: Any, name: str) -> Any:
    """Emit the code that reads the field `name` of `value`, whose type is `view`."""
    field, field_type = view.fields[name], view.get_field_type(name)
    *base_pointers, run_address = cgutils.unpack_tuple(builder, value, 3)

    def get_slot_pointers(offset: int) -> list[Any]:
        return [
            builder.gep(pointer, [SLOT_TYPE(field.offset + offset)]) for pointer in base_pointers
        ]

    def load_slot(offset: int = 0) -> Any:
        runtime_value, constant = map(builder.load, get_slot_pointers(offset))
        # Training never writes to the slots.
        runtime_value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return builder.select(
            builder.icmp_signed("==", constant, SLOT_TYPE(NOT_CONSTANT)), runtime_value, constant
        )

    def load_pointer(pointer_type: Any) -> Any:
        if field.is_per_run:
            return cgutils.pointer_add(builder, run_address, load_slot(), pointer_type)
        return builder.inttoptr(load_slot(), pointer_type)

    if isinstance(field_type, TupleView):
        return cgutils.make_anonymous_struct(builder, [*get_slot_pointers(0), run_address])
    if isinstance(field_type, types.Record):
        return load_pointer(context.get_value_type(field_type))
    if isinstance(field_type, types.Array):
        array = context.make_array(field_type)(context, builder)
        item_size = SLOT_TYPE(field.dtype.itemsize)
        shape = [load_slot(1 + axis) for axis in range(field.ndim)]
        strides = list(itertools.accumulate(shape[:0:-1], builder.mul, initial=item_size))[::-1]
        populate_array(
            array, load_pointer(array.data.type), shape, strides, item_size, meminfo=None
        )
        return array._getvalue()
    if field.dtype is None:
        return context.get_dummy_value()
    convert = builder.trunc if field.dtype is bool else builder.bitcast
    return convert(load_slot(), context.get_value_type(field_type))


@type_callable(get_run_handle)
def _type_get_run_handle(context: Any) -> Any:
    return lambda handles, address: handles


@lower_builtin(get_run_handle, TupleView, types.Integer)  # type: ignore[untyped-decorator]
def _lower_get_run_handle(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit a copy of the view `handles` whose run address is `address`."""
    handles, address = arguments
    return builder.insert_value(handles, builder.inttoptr(address, SLOT_TYPE.as_pointer()), 2)
