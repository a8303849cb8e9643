"""Editing tools for grid worlds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from snaketd.array_types import IntArray
from snaketd.errors import InputError
from snaketd.rendering.terminal.base_layer import draw_base_layer
from snaketd.rendering.terminal.canvas import Span
from snaketd.rendering.terminal.edit_tools import EditTool, EditTools, FormField
from snaketd.rendering.terminal.overlays import draw_cursor, draw_policy
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, PURPLE, SUCCESS, TEXT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.worlds.grid_markers import SCHEDULED_CHANGE_GLYPH
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.validation import MAX_ABS_REWARD, parse_float, parse_int
from snaketd.worlds.grid import START_ANYWHERE, GridSpec
from snaketd.worlds.grid_map import (
    CLIFF,
    CUSTOM_TILE_LETTERS,
    FLOOR,
    GOAL,
    HOLE,
    START,
    WALL,
    CustomTile,
    GridMap,
    format_exit_cell,
    is_exit,
    parse_tile_letter,
)
from snaketd.worlds.spec import MAX_STATES
from snaketd.worlds.world import World
from snaketd.worlds.world_file import apply_overrides

# By tool name: the map character to paint, and the key binding.
PAINT_TOOLS = {
    "floor": (FLOOR, "f,full_stop,space"),
    "wall": (WALL, "w,number_sign"),
    "cliff": (CLIFF, "c,C"),
    "hole": (HOLE, "h,H"),
    "goal": (GOAL, "g,G"),
    "start": (START, "s,S"),
}
WIND_DELTAS = {"more_wind": 1, "less_wind": -1}
SIZE_FIELD_NAMES = ("rows", "columns")


class GridEditTools(EditTools):
    """Tools that paint cells, exits, custom tiles and jumps, and adjust the wind."""

    tools = (
        *(
            EditTool(name, keys, help_text=f"Paint {name}")
            for name, (_, keys) in PAINT_TOOLS.items()
        ),
        EditTool("add_start", "a,A", help_text="Paint one more start"),
        EditTool("exit", "x,X", help_text="Paint an exit, and type its reward"),
        EditTool(
            "tile", "m,M", help_text="Make a custom tile, with a reward or as a terminal state"
        ),
        EditTool("jump", "j,J", help_text="Begin a jump here; then again where it lands"),
        EditTool(
            "more_wind", "right_square_bracket", "", "Less or more wind in this column", "[ ]"
        ),
        EditTool("less_wind", "left_square_bracket"),
    )
    custom_numeric_keys = ("bump_reward",)

    def __init__(self) -> None:
        self._pending_jump_source: int | None = None

    def apply_tool(self, tool_name: str, world: World, state: int) -> World | None:
        grid = _get_grid(world)
        if tool_name == "jump":
            self._pending_jump_source = state
            return None
        if tool_name in WIND_DELTAS:
            wind = list(grid.wind)
            wind[grid.get_position(state)[1]] += WIND_DELTAS[tool_name]
            return apply_overrides(world, {"wind": wind})
        if tool_name == "start":
            overrides = _build_map_overrides(
                grid, lambda grid_map: _remove_starts(grid_map).replace_cell(state, START)
            )
            return apply_overrides(world, {**overrides, "start": START})
        if tool_name == "add_start":
            return _paint_cell(world, state, START, start=START)
        return _paint_cell(world, state, PAINT_TOOLS[tool_name][0])

    def get_tool_form(self, tool_name: str, world: World, state: int) -> list[FormField]:
        grid = _get_grid(world)
        if tool_name == "exit":
            text = grid.cells[state] if state in grid.exit_rewards else "1"
            return [FormField("reward", text, "for the exit action, which ends the episode")]
        if tool_name != "tile" and (tool_name != "jump" or self._pending_jump_source is None):
            return []
        cell = grid.cells[state if tool_name == "tile" else self._pending_jump_source or 0]
        tile = grid.tiles.get(cell, CustomTile())
        reward_timing = "on entering" if tool_name == "tile" else "for the jump"
        terminal_field = FormField(
            "ends", "yes" if tile.ends else "no", "the episode", ("no", "yes")
        )
        return [
            FormField(
                "reward", _format_reward(tile.reward), f"given {reward_timing}; empty: step_reward"
            ),
            *([terminal_field] if tool_name == "tile" else []),
            FormField("letter", "", "empty: automatic. Cells with one letter behave alike"),
        ]

    def apply_tool_form(
        self, tool_name: str, world: World, state: int, field_texts: Mapping[str, str]
    ) -> World:
        grid = _get_grid(world)
        if tool_name == "exit":
            return _paint_cell(world, state, format_exit_cell(_parse_reward("reward", field_texts)))
        reward = _parse_reward("reward", field_texts) if field_texts["reward"] else None
        if tool_name == "jump" and self._pending_jump_source is not None:
            tile, state = CustomTile(reward, to=grid.get_position(state)), self._pending_jump_source
        else:
            tile = CustomTile(reward, ends=field_texts["ends"] == "yes")
        letter = (
            parse_tile_letter(field_texts["letter"])
            if field_texts["letter"]
            else _choose_tile_letter(grid, tile, state)
        )
        tiles = {
            name: custom_tile.to_dict()
            for name, custom_tile in {**grid.tiles, letter: tile}.items()
        }
        return _paint_cell(world, state, letter, tiles=tiles)

    def cancel_pending_edit(self) -> bool:
        pending_source, self._pending_jump_source = self._pending_jump_source, None
        return pending_source is not None

    def draw(
        self, world_map: WorldMap, policy: IntArray | None, route_states: Sequence[int] = ()
    ) -> None:
        world, grid = world_map.world, _get_grid(world_map.world)
        if policy is None:
            draw_base_layer(world_map)
        else:
            draw_policy(
                world_map, create_deterministic_policy(world, policy) > 0, route_states=route_states
            )
            if len(grid.start_states) == 1:
                world_map.get_cell(world.start_state).draw_text(0, 0, START, SUCCESS | BOLD)
        if self._pending_jump_source is not None:
            draw_cursor(world_map, self._pending_jump_source)

    def format_instructions(self, world: World, state: int) -> list[list[Span]]:
        grid = _get_grid(world)
        if self._pending_jump_source is not None:
            source_label = grid.format_state(self._pending_jump_source)
            return [
                [(f"A jump begins at {source_label}.", TEXT | BOLD)],
                [("j where it lands; esc drops it", ACCENT)],
            ]
        paint_hints = [f"{keys[0]} {name}" for name, (_, keys) in PAINT_TOOLS.items()]
        lines = [
            [("Paint this cell:", TEXT | BOLD)],
            [("  ".join(paint_hints[:3]), ACCENT)],
            [("  ".join(paint_hints[3:]), ACCENT)],
            [("x exit  m own tile  j jump", ACCENT)],
            [("a another start", ACCENT)],
            [(f"[ ] wind in this column: {grid.wind[grid.get_position(state)[1]]}", MUTED)],
        ]
        if grid.changing_states:
            step = grid.scheduled_maps[0][0]
            note = (
                f"{SCHEDULED_CHANGE_GLYPH} changes at step {step:,}; paint there lasts until then."
            )
            lines.append([(note, PURPLE)])
        return lines

    def get_custom_fields(self, world: World) -> list[FormField]:
        grid = _get_grid(world)
        config = grid.to_dict()
        bump_reward_help = f"{grid.key_comments['bump_reward']}; empty: step_reward"
        start = config.get("start", START)
        return [
            FormField("bump_reward", _format_reward(config.get("bump_reward")), bump_reward_help),
            FormField(
                "start", start, "uniform on the cells marked S, or any", (START, START_ANYWHERE)
            ),
            *(
                FormField(name, str(size))
                for name, size in zip(SIZE_FIELD_NAMES, grid.shape, strict=True)
            ),
        ]

    def parse_custom_fields(self, world: World, field_texts: Mapping[str, str]) -> dict[str, Any]:
        row_count, column_count = (
            parse_int(name, field_texts[name], 1, MAX_STATES) for name in SIZE_FIELD_NAMES
        )
        grid = _get_grid(world)
        return {
            **_build_map_overrides(grid, lambda grid_map: grid_map.resize(row_count, column_count)),
            "wind": [*grid.wind, *[0] * column_count][:column_count],
            "bump_reward": _parse_reward(
                "bump_reward" if field_texts["bump_reward"] else "step_reward", field_texts
            ),
            "start": field_texts["start"],
        }


def _paint_cell(world: World, state: int, cell: str, **overrides: object) -> World:
    """Return a copy of `world` with the map symbol `cell` at `state` and `overrides` applied.

    Maps scheduled for later steps are painted too, except those that already differ at `state`.
    Adding or removing an exit changes every map. Raises `InputError` if the only start cell would
    be overwritten.
    """
    grid = _get_grid(world)
    old_cell = grid.cells[state]
    if grid.start_states == [state] and cell != START and not grid.has_uniform_start:
        raise InputError(
            f"{grid.format_state(state)} is the only start cell; paint S elsewhere first"
        )

    def paint_map(grid_map: GridMap) -> GridMap:
        should_paint = grid_map.cells[state] == old_cell or is_exit(cell) != is_exit(old_cell)
        return grid_map.replace_cell(state, cell) if should_paint else grid_map

    return apply_overrides(world, {**_build_map_overrides(grid, paint_map), **overrides})


def _build_map_overrides(grid: GridSpec, edit: Callable[[GridMap], GridMap]) -> dict[str, Any]:
    """Return the world file's "map" and "changes" keys, with `edit` applied to every map."""
    changes = [
        {"step": step, "map": edit(later_map).to_text()} for step, later_map in grid.scheduled_maps
    ]
    return {"map": edit(grid.map).to_text(), "changes": changes}


def _remove_starts(grid_map: GridMap) -> GridMap:
    return replace(
        grid_map, cells=tuple(FLOOR if cell == START else cell for cell in grid_map.cells)
    )


def _choose_tile_letter(grid: GridSpec, tile: CustomTile, state: int) -> str:
    """Return a map letter for `tile` at `state` that redefines no other cell.

    The letter of an equal tile is preferred to an unused letter. Raises `InputError` if there is
    neither.
    """
    maps = (grid.map, *(later_map for _, later_map in grid.scheduled_maps))
    used_letters = {cell for grid_map in maps for cell in grid_map.replace_cell(state, FLOOR).cells}
    matching_letters = [letter for letter, other_tile in grid.tiles.items() if other_tile == tile]
    unused_letters = [letter for letter in CUSTOM_TILE_LETTERS if letter not in used_letters]
    candidates = [
        *matching_letters,
        *(letter for letter in unused_letters if letter == grid.cells[state]),
        *unused_letters,
    ]
    if not candidates:
        raise InputError(
            f"all {len(CUSTOM_TILE_LETTERS)} tile letters are in use; type a letter to redefine"
        )
    return candidates[0]


def _parse_reward(name: str, field_texts: Mapping[str, str]) -> float:
    return parse_float(name, field_texts[name], -MAX_ABS_REWARD, MAX_ABS_REWARD)


def _format_reward(reward: float | None) -> str:
    return "" if reward is None else format_exit_cell(reward)


def _get_grid(world: World) -> GridSpec:
    return cast(GridSpec, world.spec)
