"""Fog of war: a map that shows only what the player has discovered.

The real world is never drawn. A copy that holds only the discovered features is drawn instead, so
no renderer can leak hidden information.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cache, cached_property, lru_cache
from typing import ClassVar

from rich.color import Color

from snaketd.module_discovery import import_submodules
from snaketd.rendering.terminal.base_layer import draw_base_layer
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import sample_colormap
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.worlds.spec import WorldSpec, WorldTransition
from snaketd.worlds.world import World

FOG_BACKGROUND, FOG_FOREGROUNDS, FOG_TEXT_COLOR = 60, (103, 67), 153
TRANSLUCENT_FOG_COLORS = (FOG_BACKGROUND, 103, 146, 189)  # dark to light

_FOG_CLASS_BY_SPEC: dict[type[WorldSpec], type[FogOfWar]] = {}


class FogOfWar(ABC):
    """The discovered part of a world, given the player's `moves` and `revealed_states`.

    A subclass in `worlds/` registers itself for a world type by setting `spec_type`.
    """

    spec_type: ClassVar[type[WorldSpec]]

    def __init_subclass__(cls) -> None:
        _FOG_CLASS_BY_SPEC[cls.spec_type] = cls

    def __init__(
        self, world: World, moves: Sequence[WorldTransition], revealed_states: Collection[int]
    ) -> None:

        self.world, self.moves, self.revealed_states = world, set(moves), set(revealed_states)

    @abstractmethod
    def build_revealed_spec(self) -> WorldSpec:
        """Return a copy of the world's spec without the undiscovered features."""

    @cached_property
    def revealed_world(self) -> World:
        return get_anonymous_world(self.build_revealed_spec())

    def find_revealed_move(self, move: WorldTransition) -> WorldTransition | None:
        """Return the transition of `revealed_world` that matches a real `move`, or None."""
        revealed_world = self.revealed_world
        if move.action >= revealed_world.n_actions:
            return None
        destination = self.world.get_landing_state(move), move.next_state
        matching_moves = [
            candidate
            for candidate in revealed_world.get_transitions(move.state, move.action)
            if (revealed_world.get_landing_state(candidate), candidate.next_state) == destination
        ]
        return min(
            matching_moves,
            key=lambda candidate: candidate.outcome_index != move.outcome_index,
            default=None,
        )

    def draw(self, world_map: WorldMap, last_move: WorldTransition | None = None) -> None:
        """Draw a map of `revealed_world` with its fog and the effects of `last_move`."""
        revealed_move = self.find_revealed_move(last_move) if last_move else None
        draw_base_layer(world_map, [revealed_move] if revealed_move else [])
        self.cover_unrevealed_cells(world_map)
        world_map.draw_scroll_indicators()

    def cover_unrevealed_cells(self, world_map: WorldMap) -> None:
        """Draw fog over the undiscovered cells of a map of `revealed_world`."""
        for state, cell in world_map.iter_cells():
            if state not in self.revealed_states:
                draw_opaque_fog(cell)


@lru_cache(maxsize=4)
def get_anonymous_world(spec: WorldSpec) -> World:
    """Return a world with an empty name and γ = 1 for `spec`, to be used only for drawing.

    The result is cached, so its transition table and renderer are reused while `spec` is unchanged.
    """
    return World("", "", 1.0, spec)


def draw_opaque_fog(cell: Canvas) -> None:
    for y in range(cell.height):
        cell.draw_text(0, y, "░" * cell.width, get_fog_foreground(cell, y), FOG_BACKGROUND)
    if cell.height > 1:  # so that the cells can be counted
        cell.draw_text_centered(cell.height // 2, "?", FOG_TEXT_COLOR)


def get_fog_foreground(cell: Canvas, y: int) -> int:
    """Return the fog color for row `y` of `cell`.

    The colors form long horizontal bands, which look like fog and need few escape sequences.
    """
    phase_x, phase_y = cell.left / 11, (cell.top + y) / 2.3
    noise = math.sin(phase_y + 1.7 * math.sin(phase_x)) + math.sin(phase_x - phase_y / 3)
    return FOG_FOREGROUNDS[noise > -0.3]


def draw_translucent_fog(cell: Canvas) -> None:
    """Recolor `cell` in the fog's colors, keeping its content visible."""
    for y in range(cell.height):
        chars, foregrounds, backgrounds = cell.get_row(cell.top + y)
        for x in range(cell.left, cell.left + cell.width):
            if chars[x] in (" ", cell.apply_ascii_fallback("·")):
                chars[x], foregrounds[x] = cell.apply_ascii_fallback("░"), FOG_FOREGROUNDS[0]
            else:
                foregrounds[x] = _to_fog_color(foregrounds[x] & 0xFF)
            backgrounds[x] = _to_fog_color(backgrounds[x])


@cache
def _to_fog_color(color: int) -> int:
    brightness = max(Color.from_ansi(color).get_truecolor().normalized)
    return sample_colormap(TRANSLUCENT_FOG_COLORS, brightness)


def supports_fog(world: World) -> bool:
    import_submodules("snaketd.rendering.terminal.worlds")
    return type(world.spec) in _FOG_CLASS_BY_SPEC


def create_fog(
    world: World, moves: Sequence[WorldTransition], revealed_states: Collection[int]
) -> FogOfWar | None:
    """Return the fog of war for `world`, or None if its type does not support fog."""
    if not supports_fog(world):
        return None
    return _FOG_CLASS_BY_SPEC[type(world.spec)](world, moves, revealed_states)
