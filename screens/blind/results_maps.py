"""Maps for the results screen of a blind race."""

import numpy as np

from snaketd.games.race import RaceParticipant
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_trail
from snaketd.rendering.terminal.fog_of_war import (
    draw_opaque_fog,
    draw_translucent_fog,
    supports_fog,
)
from snaketd.rendering.terminal.overlays import draw_policy
from snaketd.rendering.terminal.world_map import WorldMap


def get_visited_cells(participant: RaceParticipant) -> set[int]:
    """Return the cells that `participant` occupied, landed on or bumped into."""
    landings = (
        game.world.get_landing_state(move) for game in participant.games for move in game.moves
    )
    return {*participant.history.visit_counts, *participant.history.cells, *landings}


def draw_reveal_frame(
    world_map: WorldMap, participant: RaceParticipant, reveal_fraction: float
) -> None:
    """Draw the map and the last episode's trail, with `reveal_fraction` of the fog removed.

    The fog clears from the bottom up.
    """
    moves = participant.games[-1].moves
    # Passing `moves` would dim every snake and ladder that is not near the last move.
    draw_base_layer(world_map, () if supports_fog(world_map.world) else moves)
    draw_trail(world_map, [move.state for move in moves])
    fog_bottom = world_map.canvas.top + (1 - reveal_fraction) * world_map.canvas.height
    visited_cells = get_visited_cells(participant)
    for state, cell in world_map.iter_cells():
        if cell.top < fog_bottom and state not in visited_cells:
            draw_opaque_fog(cell)


def draw_coverage(world_map: WorldMap, participant: RaceParticipant) -> None:
    """Draw the map, with the cells that `participant` never visited dimmed.

    If the world does not support fog, draw the actions tried in each state instead.
    """
    if supports_fog(world_map.world):
        draw_base_layer(world_map)
        visited_cells = get_visited_cells(participant)
        for state, cell in world_map.iter_cells():
            if state not in visited_cells:
                draw_translucent_fog(cell)
        return
    tried_action_mask = np.zeros_like(world_map.world.action_mask)
    for move in (move for game in participant.games for move in game.moves):
        tried_action_mask[move.state, move.action] = True
    draw_policy(world_map, tried_action_mask)
