"""Decorators and primitives for code that runs both as plain Python and compiled.

This module never imports Numba. The compiled versions of the primitives are in
`training.jit.numba_intrinsics`.
"""

from collections.abc import Callable
from enum import Flag, auto
from typing import Any

JITABLE_FUNCTIONS: list[Callable[..., Any]] = []
PYTHON_ONLY_FUNCTIONS: list[Callable[..., Any]] = []


def jitable[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark `function` to be inlined into the compiled training loop. It is returned unchanged."""
    JITABLE_FUNCTIONS.append(function)
    return function


def python_only[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark `function` as a no-op that returns False in the compiled training loop."""
    PYTHON_ONLY_FUNCTIONS.append(function)
    return function


def assume_nonnegative(index: int) -> int:
    """Return `index`. The compiler may assume `index >= 0`, and omit the wraparound check."""
    return index


def select_branchless(condition: bool, if_true: int, if_false: int) -> int:
    """Return `if_true` or `if_false`, compiled without a branch that could be mispredicted."""
    return if_true if condition else if_false


def get_table(tables: Any, index: int) -> Any:
    """Return `tables[index]`. Uncompiled, `tables` is a memoryview, which cannot index one axis."""
    return tables.obj[index].data


def get_run_handle(handles: Any, address: int) -> Any:
    """Return the `RunHandle` at `address`.

    Uncompiled, `handles` is a factory. Compiled, it is the handle of any run of the batch.
    """
    return handles(address)


def compute_threshold_mask(table: Any, row: int, column_count: int, threshold: float) -> int:
    """Return a mask whose bit c is set if `table[row, c] >= threshold`.

    Compiled, one instruction compares up to 8 columns.
    """
    return sum((table[row, column] >= threshold) << column for column in range(column_count))


class Fixed(Flag):
    """`Annotated` metadata that says which parts of a field are constants in a compiled loop.

    These are the flags, the widths of tables, and the addresses of the arrays that every step uses.
    On a nested tuple, the metadata is the default for all of its fields.
    """

    VALUE = auto()  # a number, or the address of an array or record
    COLUMN_COUNT = auto()  # the size of axis 1
    SHAPE = auto()  # the size of every axis
    UNLESS_MONITORED = auto()  # like VALUE, but a user can change it in a watched run
    NEVER = auto()  # on a nested tuple, this overrides the metadata of its fields
