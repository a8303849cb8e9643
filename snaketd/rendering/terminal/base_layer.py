"""Drawing of the base layer (a world without values or a policy), tokens and trails."""

from collections.abc import Sequence

from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import Point
from snaketd.worlds.spec import WorldTransition


def draw_base_layer(world_map: WorldMap, moves: Sequence[WorldTransition] = ()) -> None:
    """Draw the world's static features, the state of the game and the scroll indicators.

    `moves` holds the game's transitions, oldest first. The earlier ones may be omitted.
    """
    world_map.renderer.draw_base_layer(world_map)
    world_map.renderer.draw_game_state(world_map, moves)
    world_map.draw_scroll_indicators()


def highlight_landing_cells(world_map: WorldMap, state: int, action: int) -> None:
    """Highlight each cell that `action` can reach from `state`, before any slide from that cell.

    Does nothing if the renderer's `has_action_selection` is False.
    """
    if not world_map.renderer.has_action_selection:
        return
    world = world_map.world
    for move in world.get_transitions(state, action):
        landing = world.get_landing_state(move)
        world_map.renderer.highlight_landing_cell(landing, world_map.get_cell(landing))


def draw_trail(world_map: WorldMap, states: list[int]) -> None:
    """Mark the recently visited `states` (oldest first) with dots that fade with age.

    The start state is never marked. Does nothing if the renderer's `has_trail` is False.
    """
    if not world_map.renderer.has_trail:
        return
    for age, state in reversed(list(enumerate(reversed(states)))):
        cell = world_map.get_cell(state)
        if state != world_map.world.start_state:
            cell.draw_text_centered(
                cell.height // 2,
                "●" if age < 3 else "•",
                palette.TRAIL_COLORS[min(age // 3, len(palette.TRAIL_COLORS) - 1)],
            )


def draw_token(
    world_map: WorldMap, point: Point, name: str, color: int, token_offset: int = 0
) -> None:
    """Draw a player's token, labeled `name`, at `point` (2 units per column and 4 per row).

    `token_offset` is 0 for a single token, and -1 or 1 to separate two tokens in one cell.
    """
    world_map.renderer.draw_token(world_map, point, name, color, token_offset)
