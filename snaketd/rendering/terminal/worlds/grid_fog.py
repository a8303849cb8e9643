"""Fog of war for grid worlds."""

from dataclasses import replace

from snaketd.rendering.terminal.fog_of_war import FogOfWar
from snaketd.worlds.grid import SLIP_EVENT, GridSpec
from snaketd.worlds.grid_map import CLIFF, FLOOR, GOAL, HOLE, START, GridMap


class GridFog(FogOfWar):
    """Fog in which entering a cell reveals it, and colliding with a wall reveals the wall."""

    spec_type = GridSpec

    @property
    def grid(self) -> GridSpec:
        assert isinstance(self.world.spec, GridSpec)
        return self.world.spec

    def build_revealed_spec(self) -> GridSpec:
        grid, departed_states = self.grid, {move.state for move in self.moves}
        cells = [FLOOR] * len(grid.cells)
        for state in self.revealed_states:
            # A jump is revealed only by taking an action from its cell.
            if state in departed_states or state not in grid.jumps:
                cells[state] = grid.cells[state]
        revealed_cell_types = set(cells)
        departed_columns = {grid.get_position(state)[1] for state in departed_states}
        has_slipped = any(self.world.get_event(move) == SLIP_EVENT for move in self.moves)
        return replace(
            grid,
            map=GridMap(tuple(cells), grid.map.width),
            step_reward=grid.step_reward if self.moves else 0.0,
            bump_reward=grid.step_reward if self.moves else 0.0,
            cliff_reward=grid.cliff_reward if CLIFF in revealed_cell_types else 0.0,
            goal_reward=grid.goal_reward if GOAL in revealed_cell_types else 0.0,
            hole_reward=grid.hole_reward if HOLE in revealed_cell_types else 0.0,
            slip=grid.slip if has_slipped else 0.0,
            wind=tuple(
                wind * (column in departed_columns) for column, wind in enumerate(grid.wind)
            ),
            tiles={
                letter: tile for letter, tile in grid.tiles.items() if letter in revealed_cell_types
            },
            has_uniform_start=grid.has_uniform_start or START not in revealed_cell_types,
            scheduled_maps=(),
        )
