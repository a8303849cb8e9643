"""Packing of nested tuples of arrays and records into one row of 64-bit slots.

A packed run can be copied, swapped or saved as a whole. A record is a ctypes Structure whose fields
share one type. Python reads it as that Structure, and a kernel reads the same memory as a numpy
record, so `counters.step_count` means the same in both.
"""

from collections.abc import Callable, Iterator
from ctypes import Structure
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snaketd.algorithms.common.memory import get_saved_keys
from snaketd.array_types import IntArray

Leaf = NDArray[Any] | Structure


@cache
def get_record_dtype(record: type[Structure]) -> np.dtype[Any]:
    """Return the numpy dtype of `record`. Raise `TypeError` if its fields differ in type."""
    dtype = np.dtype(record)
    if len({field[1] for field in record._fields_}) > 1:
        raise TypeError(f"the fields of {record.__name__} must share one type")
    return dtype


def as_array(leaf: Leaf) -> NDArray[Any]:
    """Return a ctypes record as an array of its fields that shares memory; an array unchanged."""
    if isinstance(leaf, Structure):
        return np.frombuffer(memoryview(leaf).cast("B"), get_record_dtype(type(leaf))[0])
    return leaf


def iter_leaves(tree: object, path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield `(key, array)` for each array or ctypes record in the nested tuples `tree`.

    The key is the leaf's dotted name in a run file, prefixed with `path`.
    """
    if isinstance(tree, np.ndarray | Structure):
        yield path, as_array(tree)
    elif isinstance(tree, tuple):
        for name, subtree in zip(get_saved_keys(type(tree)), tree, strict=True):
            yield from iter_leaves(subtree, f"{path}.{name}" if path else name)


def map_leaves[Tree](tree: Tree, transform: Callable[[Leaf], Any]) -> Tree:
    """Return a copy of `tree` with `transform` applied to each array and record."""
    if isinstance(tree, np.ndarray | Structure):
        return transform(tree)  # type: ignore[no-any-return]
    if isinstance(tree, tuple):
        return type(tree)(*(map_leaves(subtree, transform) for subtree in tree))
    return tree


def _count_slots(array: NDArray[Any]) -> int:
    return (array.nbytes + 7) // 8


def pack_tree(tree: object) -> IntArray:
    """Copy the arrays and records of `tree` into one new uint64 array, each 8-byte aligned."""
    row = np.zeros(sum(_count_slots(array) for _, array in iter_leaves(tree)), dtype=np.uint64)
    for (_, source), (_, target) in zip(
        iter_leaves(tree), iter_leaves(unpack_tree(tree, row)), strict=True
    ):
        target[...] = source
    return row


def unpack_tree[Tree](template: Tree, rows: IntArray) -> Tree:
    """Return nested tuples shaped like `template`, whose leaves are views of `rows`.

    `rows` is a result of `pack_tree`, or a two-dimensional stack of them, in which case each array
    and each field of a record gains a leading axis.
    """
    offset = 0

    def create_view(leaf: Leaf) -> Leaf:
        nonlocal offset
        array = as_array(leaf)
        slots = rows[..., offset : offset + _count_slots(array)]
        offset += _count_slots(array)
        entries = slots.view(array.dtype)[..., : array.size]
        if not isinstance(leaf, Structure):
            return entries.reshape(rows.shape[:-1] + array.shape)
        if rows.ndim == 1:
            return type(leaf).from_buffer(entries.data)
        return entries.view(get_record_dtype(type(leaf)))[:, 0].view(np.recarray)

    return map_leaves(template, create_view)


def to_memoryviews[Tree](tree: Tree) -> Tree:
    """Return a copy of `tree` with memoryviews of its arrays, which Python indexes faster."""
    return map_leaves(tree, lambda leaf: leaf if isinstance(leaf, Structure) else leaf.data)


def get_leaf_ids(tree: object) -> set[int]:
    """Return the `id` of each array and ctypes record in the nested tuples `tree`."""
    leaf_ids: set[int] = set()
    map_leaves(tree, lambda leaf: leaf_ids.add(id(leaf)))
    return leaf_ids
