"""An indexed binary max-heap of integer items, usable in compiled code."""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import create_count_array, is_in_range, saved_as
from snaketd.array_types import FloatArray, IntArray


@saved_as("size", "item", "priority", "place")
class PriorityQueue(NamedTuple):
    """A heap whose positions count from 1. The children of position p are 2p and 2p + 1."""

    size: IntArray
    item: IntArray  # [position]
    priority: FloatArray  # [position]
    position: IntArray  # [item]; 0 if the item is not queued

    @staticmethod
    def allocate(capacity: int) -> PriorityQueue:
        return PriorityQueue(
            create_count_array(1),
            create_count_array(capacity + 1),
            np.zeros(capacity + 1),
            create_count_array(capacity),
        )

    def get_items(self) -> IntArray:
        return self.item[1 : int(self.size[0]) + 1]

    def is_valid(self) -> bool:
        size = int(self.size[0])
        return (
            size == int(np.count_nonzero(self.position))
            and is_in_range(self.item, len(self.position))
            and np.array_equal(self.position[self.get_items()], np.arange(1, size + 1))
        )


@jitable
def push_item(queue: PriorityQueue, item: int, priority: float) -> None:
    """Insert `item`. If it is already queued, it keeps the higher of its two priorities."""
    position = queue.position[item]
    if position == 0:
        queue.size[0] = position = queue.size[0] + 1
    elif queue.priority[position] >= priority:
        return
    while position > 1 and queue.priority[position // 2] < priority:
        set_entry(queue, position, queue.item[position // 2], queue.priority[position // 2])
        position //= 2
    set_entry(queue, position, item, priority)


@jitable
def pop_item(queue: PriorityQueue) -> int:
    """Remove and return the item with the highest priority. `queue` must not be empty."""
    top_item: int = queue.item[1]
    last_item, priority = queue.item[queue.size[0]], queue.priority[queue.size[0]]
    queue.size[0] -= 1
    position = 1
    while 2 * position <= queue.size[0]:
        child = 2 * position
        if child < queue.size[0] and queue.priority[child + 1] > queue.priority[child]:
            child += 1
        if queue.priority[child] <= priority:
            break
        set_entry(queue, position, queue.item[child], queue.priority[child])
        position = child
    set_entry(queue, position, last_item, priority)
    queue.position[top_item] = 0
    return top_item


@jitable
def set_entry(queue: PriorityQueue, position: int, item: int, priority: float) -> None:
    queue.item[position], queue.priority[position], queue.position[item] = item, priority, position
