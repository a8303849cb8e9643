"""The fallback renderer, for large table worlds and types without their own renderer."""

import math
from functools import cached_property
from typing import ClassVar

from rich.cells import cell_len

from snaketd.rendering.terminal.tile_renderer import MAX_CELL_WIDTH, TileRenderer
from snaketd.rendering.terminal.world_renderer import SpecTypes
from snaketd.worlds.spec import WorldSpec

MAX_COLUMN_COUNT = 10
MAX_MAP_WIDTH = 60


class DefaultRenderer(TileRenderer):
    """A renderer that shows labeled cells in row-major order."""

    spec_types: ClassVar[SpecTypes] = WorldSpec

    @cached_property
    def shape(self) -> tuple[int, int]:
        state_count = self.world.n_states
        column_count = min(
            state_count, MAX_COLUMN_COUNT, MAX_MAP_WIDTH // self.get_min_cell_width(with_label=True)
        )
        return math.ceil(state_count / column_count), column_count

    def get_min_cell_width(self, with_label: bool) -> int:
        """Return the width for any action's symbol and "!", and any state's name if `with_label`.

        The result is at most `MAX_CELL_WIDTH`.
        """
        label_width = self._label_width + 1 if with_label else 0
        return min(MAX_CELL_WIDTH, max(label_width, self.action_symbol_width + 2))

    @cached_property
    def _label_width(self) -> int:
        return max(cell_len(self.spec.format_state(state)) for state in range(self.world.n_states))

    @cached_property
    def preferred_cell_width(self) -> int:
        """The width that fits two tied actions, such as "left=right", and at least 6 columns.

        It is 6 if the tie would be wider than `MAX_CELL_WIDTH`.
        """
        tie_width = sum(sorted(map(cell_len, self.action_symbols))[-2:]) + 2
        return max(6, tie_width) if tie_width <= MAX_CELL_WIDTH else 6
