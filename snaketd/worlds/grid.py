"""Grid worlds, with cliffs, holes, walls, wind, slipping, exits, jumps and scheduled changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from snaketd import validation
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.errors import InputError, quote_value
from snaketd.worlds.grid_map import (
    CLIFF,
    GOAL,
    HOLE,
    LEGEND,
    START,
    WALL,
    CustomTile,
    GridMap,
    is_exit,
    parse_tiles,
)
from snaketd.worlds.spec import (
    MAX_STATES,
    OutcomeTable,
    RevealedCells,
    TransitionEvent,
    WorldSpec,
    WorldTransition,
    validate_table_size,
)

DIRECTION_OFFSETS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}  # clockwise
EXIT_ACTION, START_ANYWHERE = "exit", "anywhere"
MAX_CHANGE_COUNT, MAX_CHANGE_STEP = 100, 10**12
TILE_CODING_SIDE_LENGTH = 2  # in cells

ENTRY_EVENTS = {
    CLIFF: TransitionEvent("fall", "Off the cliff!", "falls"),
    HOLE: TransitionEvent("hole", "Into a hole!", "hole"),
    GOAL: TransitionEvent("goal", "Home!"),
}
SLIP_EVENT = TransitionEvent("slip", "Slipped.", "slips")
JUMP_EVENT = TransitionEvent("jump", "A jump!", "jumps")
EXIT_EVENT = TransitionEvent("exit", "Out!")


@dataclass(frozen=True)
class GridSpec(WorldSpec):
    """A grid world, in which a state is `row * width + column`."""

    world_type = "grid"
    multiline_keys = ("map",)
    key_comments = {
        **validation.COMMON_COMMENTS,
        "map": LEGEND,
        "actions": "numbered from 0 in this order",
        "step_reward": validation.STEP_REWARD_COMMENT,
        "cliff_reward": "back to the start; the episode goes on",
        "goal_reward": validation.TERMINAL_REWARD_COMMENT,
        "hole_reward": validation.TERMINAL_REWARD_COMMENT,
        "bump_reward": "for a step that a wall or the edge stops",
        "slip": "probability of moving sideways, half to each side",
        "wind": "one number a column: cells upward when leaving it",
    }

    map: GridMap
    actions: tuple[str, ...]  # the directions; `exit` follows them if the map has exits
    step_reward: float
    cliff_reward: float
    goal_reward: float
    hole_reward: float
    bump_reward: float
    slip: float
    wind: tuple[int, ...]
    tiles: Mapping[str, CustomTile] = field(hash=False)
    has_uniform_start: bool
    scheduled_maps: tuple[tuple[int, GridMap], ...] = ()  # (training step, map), in order of step

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        reward_keys = ("step_reward", "cliff_reward", "goal_reward", "hole_reward", "bump_reward")
        other_keys = ("map", "actions", "slip", "wind", "start", "tiles", "changes")
        validation.validate_keys(config, [*validation.COMMON_KEYS, *reward_keys, *other_keys])
        if "map" not in config:
            raise InputError("a grid needs a map")
        tiles = parse_tiles(config.get("tiles", {}))
        grid_map = GridMap.parse(config["map"], tiles)
        action_list = validation.validate_list(
            "actions", config.get("actions", list(DIRECTION_OFFSETS)), '["left", "right"]'
        )
        actions = tuple(
            validation.validate_choice("action", name, list(DIRECTION_OFFSETS))
            for name in action_list
        )
        if not actions or len(set(actions)) < len(actions):
            raise InputError("actions must list at least one direction, and none twice")
        wind = validation.validate_list(
            "wind", config.get("wind", [0] * grid_map.width), "[0, 1, 2]"
        )
        if len(wind) != grid_map.width:
            raise InputError(
                f"wind has {len(wind)} numbers, but the map has {grid_map.width} columns"
            )
        step_reward = validation.validate_float("step_reward", config.get("step_reward", -1))
        start_mode = str(config.get("start", START)).strip().lower()
        if start_mode not in (START.lower(), START_ANYWHERE):
            raise InputError(
                f'start must be "{START_ANYWHERE}", not {quote_value(config["start"])}; '
                "an S marks a start cell"
            )

        def parse_reward(key: str, default: float) -> float:
            return validation.validate_float(key, config.get(key, default))

        grid = cls(
            map=grid_map,
            actions=actions,
            step_reward=step_reward,
            cliff_reward=parse_reward("cliff_reward", -100),
            goal_reward=parse_reward("goal_reward", step_reward),
            hole_reward=parse_reward("hole_reward", step_reward),
            bump_reward=parse_reward("bump_reward", step_reward),
            slip=validation.validate_probability("slip", config.get("slip", 0)),
            wind=tuple(
                validation.validate_int("wind", strength, -MAX_STATES, MAX_STATES)
                for strength in wind
            ),
            tiles=tiles,
            has_uniform_start=start_mode == START_ANYWHERE,
        )
        grid.validate_map()
        return replace(grid, scheduled_maps=_parse_scheduled_maps(config.get("changes", []), grid))

    def validate_map(self) -> None:
        """Raise InputError if there is no start, a jump is invalid, or the table is too large."""
        if not self.start_states:
            if self.has_uniform_start:
                raise InputError("the map has no start: no cell in which an action can be taken")
            last_location = self.map.format_location(len(self.cells) - 1)
            raise InputError(
                f"the map has no start: no S from row 1, column 1 to {last_location}; "
                f'add one, or write start = "{START_ANYWHERE}"'
            )
        for letter, tile in self.tiles.items():
            if letter in self.cells:
                tile.validate_jump_target(letter, self.map)
        outcome_count = len(self.get_direction_probabilities(0)) * self.restart_count
        validate_table_size(len(self.cells), len(self.action_names), outcome_count)

    @classmethod
    def is_implied_by(cls, config: Mapping[str, Any]) -> bool:
        return "map" in config

    @property
    def cells(self) -> tuple[str, ...]:
        """The map's cell for each state: a letter, or the reward of an exit as text."""
        return self.map.cells

    @cached_property
    def exit_rewards(self) -> dict[int, float]:
        """The reward of each exit cell, by state."""
        return {state: float(cell) for state, cell in enumerate(self.cells) if is_exit(cell)}

    @cached_property
    def jumps(self) -> dict[int, int]:
        """The state to which every action leads from each jump cell, by source state."""
        targets = {letter: tile.to for letter, tile in self.tiles.items() if tile.to}
        return {
            state: targets[cell][0] * self.map.width + targets[cell][1]
            for state, cell in enumerate(self.cells)
            if cell in targets
        }

    @property
    def terminal_letters(self) -> list[str]:
        """The letters of the cells that terminate the episode on entry."""
        return [GOAL, HOLE, *(letter for letter, tile in self.tiles.items() if tile.ends)]

    @cached_property
    def start_states(self) -> list[int]:
        if not self.has_uniform_start:
            return [state for state, cell in enumerate(self.cells) if cell == START]
        excluded_letters = {WALL, CLIFF, *self.terminal_letters}
        return [state for state, cell in enumerate(self.cells) if cell not in excluded_letters]

    @cached_property
    def restart_count(self) -> int:
        """The number of start states that a cliff fall can lead to, or 1 if there is no cliff.

        The outcome table has this many outcomes for each direction of movement.
        """
        return len(self.start_states) if CLIFF in self.cells else 1

    @cached_property
    def changing_states(self) -> list[int]:
        """The states whose cell is replaced by a scheduled change of the map."""
        scheduled_cells = (scheduled_map.cells for _, scheduled_map in self.scheduled_maps)
        cells_by_state = zip(self.cells, *scheduled_cells, strict=True)
        return [state for state, cells in enumerate(cells_by_state) if len(set(cells)) > 1]

    def get_scheduled_changes(self) -> list[tuple[int, Self]]:
        return [
            (step, replace(self, map=scheduled_map, scheduled_maps=()))
            for step, scheduled_map in self.scheduled_maps
        ]

    def get_direction_probabilities(self, action: int) -> list[tuple[str, float]]:
        """Return the directions in which `action` may move, with their probabilities."""
        intended_direction = self.actions[action]
        if not self.slip:
            return [(intended_direction, 1.0)]
        directions = list(DIRECTION_OFFSETS)
        index = directions.index(intended_direction)
        return [
            (directions[index - 1], self.slip / 2),
            (intended_direction, 1 - self.slip),
            (directions[index - 3], self.slip / 2),
        ]

    def get_actual_direction(self, transition: WorldTransition) -> str:
        """Return the direction in which `transition` moved, which a slip may have changed."""
        directions = self.get_direction_probabilities(transition.action)
        return directions[transition.outcome_index // self.restart_count][0]

    def build_table(self) -> OutcomeTable:
        table = _build_movement_table(self)
        if self.restart_count > 1:
            table = _distribute_cliff_restarts(self, table)
        return _add_exit_action(self, table) if self.exit_rewards else table

    def compute_start_probability(self) -> FloatArray:
        return np.bincount(self.start_states, minlength=len(self.cells)) / len(self.start_states)

    def to_dict(self) -> dict[str, Any]:
        """Return the spec as a world file's keys.

        Unused optional keys are omitted, so that they do not affect `World.fingerprint`.
        """
        has_bump_reward = self.bump_reward != self.step_reward
        optional_config = {
            "start": START_ANYWHERE if self.has_uniform_start else None,
            "tiles": {letter: tile.to_dict() for letter, tile in self.tiles.items()},
            "changes": [
                {"step": step, "map": scheduled_map.to_text()}
                for step, scheduled_map in self.scheduled_maps
            ],
        }
        return {
            "kind": self.world_type,
            "map": self.map.to_text(),
            "actions": list(self.actions),
            "step_reward": self.step_reward,
            "cliff_reward": self.cliff_reward,
            "goal_reward": self.goal_reward,
            "hole_reward": self.hole_reward,
            **({"bump_reward": self.bump_reward} if has_bump_reward else {}),
            "slip": self.slip,
            "wind": list(self.wind),
            **{key: value for key, value in optional_config.items() if value},
        }

    @property
    def action_names(self) -> tuple[str, ...]:
        return (*self.actions, EXIT_ACTION) if self.exit_rewards else self.actions

    @property
    def shape(self) -> tuple[int, int]:
        return self.map.shape

    def get_column_count(self) -> int:
        return self.shape[1]

    def get_position(self, state: int) -> tuple[int, int]:
        """Return the row and column of `state`."""
        return divmod(state, self.shape[1])

    def format_state(self, state: int) -> str:
        return "({},{})".format(*self.get_position(state))

    def parse_state(self, text: str) -> int:
        parts, (height, width) = text.strip("() ").split(","), self.shape
        if len(parts) != 2:
            return super().parse_state(text)
        row = validation.parse_int("the row", parts[0], 0, height - 1)
        return row * width + validation.parse_int("the column", parts[1], 0, width - 1)

    def explain_nontermination(self) -> str:
        start_text = f"the start at {self.map.format_location(self.start_states[0])}"
        for state, cell in enumerate(self.cells):
            if cell in self.terminal_letters or is_exit(cell):
                location = self.map.format_location(state)
                return f"nothing leads from {start_text} to the {cell} at {location}"
        return f"the map has no goal G, hole H or exit for {start_text}"

    def compute_hazard_mask(self, table: OutcomeTable) -> BoolArray:
        return np.isin(self.cells, [CLIFF, HOLE])[table.landing_state]

    def get_event(self, transition: WorldTransition, landing_state: int) -> TransitionEvent:
        if transition.state in self.exit_rewards:
            return EXIT_EVENT
        if self.cells[landing_state] in ENTRY_EVENTS:
            return ENTRY_EVENTS[self.cells[landing_state]]
        if transition.state in self.jumps:
            return JUMP_EVENT
        has_slipped = self.get_actual_direction(transition) != self.actions[transition.action]
        return SLIP_EVENT if has_slipped else TransitionEvent()

    def format_landing(self, transition: WorldTransition, landing_state: int) -> str:
        if transition.state in self.exit_rewards:
            return f"the exit, for {transition.reward:+g}"
        return {CLIFF: "the cliff", HOLE: "a hole"}.get(
            self.cells[landing_state], self.format_state(landing_state)
        )

    def get_cell_symbol(self, state: int) -> str:
        return self.cells[state]

    def get_revealed_cells(self, transition: WorldTransition, landing_state: int) -> RevealedCells:
        if transition.state in self.jumps:
            return RevealedCells(jump=(transition.state, landing_state))
        if landing_state != transition.state or transition.state in self.exit_rewards:
            return RevealedCells()
        direction = self.get_actual_direction(transition)
        (row, column), (height, width) = self.get_position(transition.state), self.shape
        row_offset, column_offset = DIRECTION_OFFSETS[direction]
        row_offset -= self.wind[column]
        if not (row_offset or column_offset):  # the wind canceled the action
            return RevealedCells()
        target_row = min(max(row + row_offset, 0), height - 1)
        target_column = min(max(column + column_offset, 0), width - 1)
        target_state = target_row * width + target_column
        if self.cells[target_state] == WALL:
            return RevealedCells(wall_state=target_state)
        return RevealedCells(edge_direction=direction)

    def get_landmarks(self) -> list[tuple[int, str]]:
        name_by_letter = {GOAL: "goal"}
        for letter, tile in self.tiles.items():
            if tile.to:
                name_by_letter[letter] = "jump"
            elif tile.reward is not None:
                name_by_letter[letter] = "prize" if tile.reward > self.step_reward else "trap"
        name_by_letter |= {HOLE: "hole", CLIFF: "cliff cell"}
        landmarks = [
            (state, name)
            for letter, name in name_by_letter.items()
            for state, cell in enumerate(self.cells)
            if cell == letter
        ]
        return landmarks + [(state, "exit") for state in self.exit_rewards]

    def build_tilings(self) -> list[IntArray]:
        """Return offset tilings of square blocks for tile coding, as tile indices by state."""
        row, column = np.divmod(np.arange(len(self.cells)), self.shape[1])
        return [
            (row + row_offset) // TILE_CODING_SIDE_LENGTH * len(self.cells)
            + (column + column_offset) // TILE_CODING_SIDE_LENGTH
            for row_offset in range(TILE_CODING_SIDE_LENGTH)
            for column_offset in range(TILE_CODING_SIDE_LENGTH)
        ]


def _build_movement_table(grid: GridSpec) -> OutcomeTable:
    """Return the outcome table of the direction actions, without the exit action.

    Every cliff fall leads to the first start state.
    """
    height, width = grid.shape
    direction_probabilities = [
        grid.get_direction_probabilities(action) for action in range(len(grid.actions))
    ]
    offsets = np.array(
        [[DIRECTION_OFFSETS[name] for name, _ in outcomes] for outcomes in direction_probabilities]
    )
    probabilities = np.array(
        [[probability for _, probability in outcomes] for outcomes in direction_probabilities]
    )

    state = np.arange(height * width)[:, None, None]
    row, column = np.divmod(state, width)
    row_offset, column_offset = offsets[..., 0] - np.array(grid.wind)[column], offsets[..., 1]
    landing_state = np.clip(row + row_offset, 0, height - 1) * width
    landing_state += np.clip(column + column_offset, 0, width - 1)
    letters = np.array(grid.cells)
    landing_state = np.where(letters[landing_state] == WALL, state, landing_state)

    stay_mask = landing_state == state
    bump_mask = stay_mask & ((row_offset != 0) | (column_offset != 0))
    reward = np.where(bump_mask, grid.bump_reward, grid.step_reward)
    landing_letters = letters[landing_state]
    for letter, tile in grid.tiles.items():
        if tile.reward is not None and not tile.to:
            reward[(landing_letters == letter) & ~stay_mask] = tile.reward
    reward_by_letter = {CLIFF: grid.cliff_reward, GOAL: grid.goal_reward, HOLE: grid.hole_reward}
    for letter, entry_reward in reward_by_letter.items():
        reward[landing_letters == letter] = entry_reward
    for source, target in grid.jumps.items():
        jump_reward = grid.tiles[grid.cells[source]].reward
        landing_state[source] = target
        reward[source] = grid.step_reward if jump_reward is None else jump_reward
    return OutcomeTable(
        probability=np.broadcast_to(probabilities, landing_state.shape).copy(),
        next_state=np.where(letters[landing_state] == CLIFF, grid.start_states[0], landing_state),
        reward=reward,
        terminated=np.isin(letters, grid.terminal_letters)[landing_state],
        landing_state=landing_state,
    )


def _distribute_cliff_restarts(grid: GridSpec, movement_table: OutcomeTable) -> OutcomeTable:
    """Return `movement_table` with each cliff fall leading uniformly to any start state.

    Each outcome is repeated once per start state. The extra copies of an outcome that is not a fall
    have probability 0.
    """
    table = OutcomeTable._make(
        np.repeat(array, grid.restart_count, axis=2) for array in movement_table
    )
    fall_mask = (np.array(grid.cells) == CLIFF)[table.landing_state]
    start_index = np.arange(fall_mask.shape[2]) % grid.restart_count
    weights = np.where(fall_mask, 1 / grid.restart_count, start_index == 0)
    return table._replace(
        probability=table.probability * weights,
        next_state=np.where(fall_mask, np.array(grid.start_states)[start_index], table.next_state),
    )


def _add_exit_action(grid: GridSpec, movement_table: OutcomeTable) -> OutcomeTable:
    """Return `movement_table` with the exit action appended as the last action.

    Only exit cells have this action, and they have no other.
    """
    table = OutcomeTable._make(
        np.pad(np.asarray(array), ((0, 0), (0, 1), (0, 0))) for array in movement_table
    )
    exit_states = list(grid.exit_rewards)
    table.probability[exit_states] = 0
    table.probability[exit_states, -1, 0] = 1
    table.reward[exit_states, -1, 0] = list(grid.exit_rewards.values())
    table.terminated[exit_states, -1, 0] = True
    table.next_state[:, -1] = table.landing_state[:, -1] = np.arange(len(grid.cells))[:, None]
    return table


def _parse_scheduled_maps(raw_changes: object, grid: GridSpec) -> tuple[tuple[int, GridMap], ...]:
    """Validate the `[[changes]]` of `grid`, and return (step, map) pairs in order of step."""
    map_by_step: dict[int, GridMap] = {}
    changes = validation.validate_list(
        "changes", raw_changes, "[[changes]], each with a step and a map"
    )
    if len(changes) > MAX_CHANGE_COUNT:
        raise InputError(f"there are {len(changes):,} changes; the limit is {MAX_CHANGE_COUNT}")
    for change in changes:
        if not isinstance(change, Mapping) or set(change) != {"step", "map"}:
            raise InputError("each of [[changes]] has a step and a map; other keys go above them")
        step = validation.validate_int("the step of a change", change["step"], 1, MAX_CHANGE_STEP)
        if step in map_by_step:
            raise InputError(f"there are two changes at step {step:,}")
        try:
            map_by_step[step] = GridMap.parse(change["map"], grid.tiles)
            _validate_scheduled_map(replace(grid, map=map_by_step[step]), grid)
        except InputError as error:
            raise InputError(f"the change at step {step:,}: {error}") from None
    return tuple(sorted(map_by_step.items()))


def _validate_scheduled_map(changed_grid: GridSpec, initial_grid: GridSpec) -> None:
    """Raise InputError unless `changed_grid` is valid and keeps the states and their actions.

    An agent's tables must still fit after the change.
    """
    if changed_grid.shape != initial_grid.shape:
        size_text = "its map is {}x{}, but the first is {}x{}".format(
            *changed_grid.shape, *initial_grid.shape
        )
        raise InputError(f"{size_text}; a change keeps the size")
    if moved_exits := changed_grid.exit_rewards.keys() ^ initial_grid.exit_rewards.keys():
        location = initial_grid.map.format_location(min(moved_exits))
        raise InputError(
            f"map {location}: an exit's reward may change, "
            "but no exit may be added or removed, since that changes the actions"
        )
    changed_grid.validate_map()
