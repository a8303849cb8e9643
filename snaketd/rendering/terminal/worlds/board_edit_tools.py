"""Editing tools for snakes-and-ladders boards."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from snaketd.array_types import IntArray
from snaketd.rendering.terminal.base_layer import draw_base_layer
from snaketd.rendering.terminal.canvas import Span
from snaketd.rendering.terminal.edit_tools import EditTool, EditTools, FormField
from snaketd.rendering.terminal.palette import ACCENT, BOLD, LANDING, MUTED, TEXT, WHITE
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.validation import parse_int
from snaketd.worlds.board import MAX_SIDE_COUNT, OVERSHOOT_MODES, BoardSpec
from snaketd.worlds.world import World
from snaketd.worlds.world_file import apply_overrides

JUMP_HELP = "Start a snake or ladder, pick one up by its end, or put it down"


class PendingJump(NamedTuple):
    """A snake or ladder being edited. The endpoint that is None follows the cursor.

    `original_source` is the square where it started before the edit.
    """

    source: int | None
    target: int | None
    original_source: int


class BoardEditTools(EditTools):
    """Tools that add, move and remove snakes and ladders."""

    tools = (
        EditTool("jump", "enter,space", "Jump", JUMP_HELP),
        EditTool(
            "remove", "x,delete,backspace", "Remove", "Remove the snake or ladder that starts here"
        ),
    )

    def __init__(self) -> None:
        self._pending_jump: PendingJump | None = None

    def find_editable_state(self, state: int) -> int:
        return max(1, state)

    def apply_tool(self, tool_name: str, world: World, state: int) -> World | None:
        board = _get_board(world)
        if tool_name == "remove":
            overrides = board.build_jump_config(state, None)
        elif self._pending_jump:
            source, target, original_source = self._pending_jump
            overrides = board.build_jump_config(source or state, target or state, original_source)
        else:
            self._pending_jump = _create_pending_jump(board, state)
            return None
        edited_world = apply_overrides(world, overrides)  # if this raises, the jump stays pending
        self.cancel_pending_edit()
        return edited_world

    def cancel_pending_edit(self) -> bool:
        pending_jump, self._pending_jump = self._pending_jump, None
        return pending_jump is not None

    def draw(
        self, world_map: WorldMap, policy: IntArray | None, route_states: Sequence[int] = ()
    ) -> None:
        draw_base_layer(world_map)
        if policy is not None:
            _draw_uncommon_die_labels(world_map, policy)
        for end in filter(None, self._pending_jump[:2] if self._pending_jump else ()):
            world_map.get_cell(end).highlight()

    def format_instructions(self, world: World, state: int) -> list[list[Span]]:
        if self._pending_jump:
            verb = "ends" if self._pending_jump.source else "starts"
            return [[(f"Move to where it {verb}, and press enter.", ACCENT | BOLD)]]
        return [[("Enter starts a snake or ladder here, or picks up the end of one.", TEXT)]]

    def format_policy_legend(self, world: World, policy: IntArray) -> list[list[Span]]:
        action_name = world.action_names[_find_most_common_action(world, policy)]
        return [[(f"Best where unmarked: {action_name}", MUTED)]]

    def get_custom_fields(self, world: World) -> list[FormField]:
        board = _get_board(world)
        return [
            FormField("dice", " ".join(map(str, board.dice)), board.key_comments["dice"]),
            FormField(
                "overshoot", board.overshoot, board.key_comments["overshoot"], OVERSHOOT_MODES
            ),
        ]

    def parse_custom_fields(self, world: World, field_texts: Mapping[str, str]) -> dict[str, Any]:
        dice_texts = re.findall(r"[^\s,\[\]]+", field_texts["dice"])
        dice = [parse_int("dice", sides, 1, MAX_SIDE_COUNT) for sides in dice_texts]
        return {"dice": dice, "overshoot": field_texts["overshoot"]}


def _get_board(world: World) -> BoardSpec:
    return cast(BoardSpec, world.spec)


def _create_pending_jump(board: BoardSpec, square: int) -> PendingJump:
    """Return an edit that moves the end of the snake or ladder that is on `square`.

    If none starts or ends there, the edit creates a new one that starts on `square`.
    """
    if square in board.jumps:
        return PendingJump(None, board.jumps[square], square)
    source = next((start for start, end in board.jumps.items() if end == square), square)
    return PendingJump(source, None, source)


def _find_most_common_action(world: World, policy: IntArray) -> int:
    return int(create_deterministic_policy(world, policy).sum(axis=0).argmax())


def _draw_uncommon_die_labels(world_map: WorldMap, policy: IntArray) -> None:
    """Label each square with the die that `policy` rolls, except for the most common die."""
    most_common_action = _find_most_common_action(world_map.world, policy)
    names = world_map.world.action_names
    for state, cell in world_map.iter_cells():
        if policy[state] not in (-1, most_common_action):
            cell.fill(LANDING)
            cell.draw_text_right(cell.height - 1, names[policy[state]], WHITE | BOLD)
