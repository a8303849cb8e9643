"""The calling convention of a compiled training loop: a `Batch` flattened into 64-bit slots.

A scalar takes one slot. A ctypes record takes one for its address, and an array one for its address
and one for each dimension. Addresses of per-run data are relative to the run's Q-table, so the same
slots serve every run.
"""

import ctypes
import struct
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import numpy as np

from snaketd.algorithms.common.jit import Fixed
from snaketd.training import array_packing
from snaketd.training.batch_loop import Batch

NOT_CONSTANT = -1  # in `KernelArguments.constants`, marks a slot that is read at run time


class FieldLayout(NamedTuple):
    """The position and type of one named tuple field in the array of 64-bit argument slots.

    Batches with equal layouts and the same update rule share their LLVM IR.
    """

    name: str
    offset: int  # index of the field's first slot, relative to the tuple's
    dtype: Any  # bool, int, float, None, a numpy dtype, or a tuple of FieldLayout
    ndim: int = 0  # of an array; 0 for a record
    is_per_run: bool = False


class KernelArguments:
    """A `Batch` flattened into the arguments of a kernel (a compiled training loop).

    `slots` holds the 64-bit values, `fields` their layout, and `constants` each slot's compile-time
    value or `NOT_CONSTANT`. `batch.handles` must be the `RunHandle` of the first run.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch  # keeps alive the arrays whose addresses are in the slots
        self._per_run_ids = array_packing.get_leaf_ids(batch.handles.run)
        self._is_monitored = batch.handles.sequential_agent.flags.is_monitored
        self._slots: list[tuple[int, bool]] = []  # (value, is_fixed)
        self.fields = self._write_tuple(batch, Fixed(0))
        self.slots = (ctypes.c_int64 * len(self._slots))(*(value for value, _ in self._slots))
        self.constants = tuple(
            value if is_fixed else NOT_CONSTANT for value, is_fixed in self._slots
        )

    def _write_tuple(self, tree: Any, inherited: Fixed) -> tuple[FieldLayout, ...]:
        """Append the slots of the named tuple `tree`, and return the layout of its fields."""
        fields, first_offset = [], len(self._slots)
        for (name, declared_type, metadata), value in zip(
            _read_fields(tree.__class__), tree, strict=True
        ):
            offset = len(self._slots) - first_offset
            fixed = inherited if inherited is Fixed.NEVER else metadata or inherited
            fields.append(
                FieldLayout(name, offset, *self._write_field(value, declared_type, fixed))
            )
        return tuple(fields)

    def _write_field(self, value: Any, declared_type: Any, fixed: Fixed) -> tuple[Any, ...]:
        """Append the slots of `value`, and return `(dtype,)` or `(dtype, ndim, is_per_run)`.

        The result completes the field's `FieldLayout`. A scalar is encoded as its `declared_type`,
        so an int in a float field becomes a float.
        """
        is_fixed = Fixed.VALUE in fixed or (
            Fixed.UNLESS_MONITORED in fixed and not self._is_monitored
        )
        if declared_type is float:
            self._slots.append((struct.unpack("q", struct.pack("d", value))[0], is_fixed))
            return (float,)
        if declared_type is int or declared_type is bool:
            self._slots.append((int(declared_type(value)), is_fixed))
            return (declared_type,)
        if isinstance(value, tuple):
            return (self._write_tuple(value, fixed),)
        if not isinstance(value, np.ndarray | ctypes.Structure):
            return (None,)  # the kernel does not read this field
        is_per_run = id(value) in self._per_run_ids
        base_address = is_per_run * self._batch.base_address
        if isinstance(value, ctypes.Structure):
            self._slots.append((ctypes.addressof(value) - base_address, is_fixed))
            return array_packing.get_record_dtype(type(value)), 0, is_per_run
        assert value.flags.c_contiguous, f"array of shape {value.shape} is not C-contiguous"
        self._slots.append((value.ctypes.data - base_address, is_fixed))
        for axis, size in enumerate(value.shape):
            is_size_fixed = Fixed.SHAPE in fixed or (axis == 1 and Fixed.COLUMN_COUNT in fixed)
            self._slots.append((size, is_size_fixed))
        return value.dtype, value.ndim, is_per_run


@cache
def _read_fields(cls: Any) -> list[tuple[str, Any, Fixed]]:
    """Return the name, declared type and `Fixed` metadata of each field of a NamedTuple class."""
    fields = []
    for name in cls._fields:
        declared_type, metadata = cls.__annotations__[name], Fixed(0)
        if get_origin(declared_type) is Annotated:
            declared_type, metadata = get_args(declared_type)
        fields.append((name, declared_type, metadata))
    return fields
