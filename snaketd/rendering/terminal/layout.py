"""Placement of states' cells within the available space."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle, in character columns and rows."""

    x: int
    y: int
    width: int
    height: int


class CellLayout(ABC):
    """The position of each state's cell.

    Cells may differ in size, and need not be aligned or fill the available space.
    """

    width: int  # the size used, which may differ from the size available
    height: int

    @abstractmethod
    def get_box(self, state: int) -> Box:
        """Return the box of `state`, which may lie outside the viewport."""

    @abstractmethod
    def iter_visible_boxes(self) -> Iterator[tuple[int, Box]]:
        """Yield each visible state with its box."""

    def get_overflow(self) -> tuple[bool, bool, bool, bool]:
        """Return four flags: whether cells are out of view above, below, left and right."""
        return False, False, False, False


def compute_visible_range(focus_index: int, capacity: int, total_count: int) -> range:
    """Return a range of at most `capacity` indices that includes `focus_index`.

    The range scrolls half a page at a time, which is easier to follow and redraws less often on a
    slow connection.
    """
    visible_count = min(capacity, total_count)
    scroll_step = max(1, visible_count // 2)
    first_index = focus_index // scroll_step * scroll_step - scroll_step // 2
    first_index = max(0, min(first_index, total_count - visible_count))
    return range(first_index, first_index + visible_count)
