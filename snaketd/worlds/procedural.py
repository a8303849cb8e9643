"""Generated worlds: `grid:small:42` and the like, `snake:SEED`, `max-bias` and student worlds.

A name or seed must give the same world in every release, so no change here may alter the output or
the order of random draws.
"""

import math
import random
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple
lazy from statistics import NormalDist

import numpy as np

from snaketd import validation
from snaketd.errors import InputError, quote_value
from snaketd.worlds.world import World
from snaketd.worlds.world_file import create_world

WorldConfig = dict[str, Any]
Position = tuple[int, int]  # (row, column)

PROCEDURAL_WORLD_TYPES = ("grid", "board")
SIZE_NAMES = ("small", "medium", "large")


class GridPreset(NamedTuple):
    """The parameters of one size of random grid."""

    row_count: int
    column_count: int
    wall_count: int  # segments of two cells
    hole_count: int
    cliff_length: int  # in cells
    goal_reward: int  # the hole and prize rewards are derived from it


class BoardPreset(NamedTuple):
    """The parameters of one size of random board."""

    square_count: int
    ladder_count: int
    snake_count: int
    goal_reward: int


GRID_PRESETS = {
    "small": GridPreset(4, 6, 2, 2, 0, 30),
    "medium": GridPreset(6, 9, 5, 3, 3, 60),
    "large": GridPreset(8, 12, 10, 6, 4, 100),
}
BOARD_PRESETS = {
    "small": BoardPreset(30, 2, 4, 30),
    "medium": BoardPreset(60, 4, 7, 50),
    "large": BoardPreset(100, 6, 11, 70),
}
DIE_SIDE_COUNTS = (2, 6)
# The optimal policy needs at most this fraction of the expected steps of any single die.
MAX_OPTIMAL_STEP_RATIO = 0.75


class StableRng:
    """A random number generator whose draws are the same in every Python version.

    It uses only `random()`, since the algorithms of `choice()` and `shuffle()` may change.
    """

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed).random

    def choice[Item](self, items: Sequence[Item]) -> Item:
        return items[int(self.random() * len(items))]

    def sample_log_uniform(self, low: int, high: int) -> int:
        """Return an integer from `low` to `high` whose logarithm is about uniform."""
        return round(low * math.pow(high / low, self.random()))

    def permutation[Item](self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self.random())


def generate_scattered_map(
    rng: StableRng, row_count: int, column_count: int, letters: str = "", density: float = 0.0
) -> list[str]:
    """Return the rows of a map in which a cell is one of `letters` with probability `density`.

    The start and the goal are in opposite corners or at random cells.
    """
    cell_count = row_count * column_count
    cells = [rng.choice(letters) if rng.random() < density else "." for _ in range(cell_count)]
    start, goal = rng.choice(
        [
            (0, cell_count - 1),
            (cell_count - column_count, column_count - 1),
            rng.permutation(range(cell_count))[:2],
        ]
    )
    cells[start], cells[goal] = "S", "G"
    return [
        "".join(cells[row_start : row_start + column_count])
        for row_start in range(0, cell_count, column_count)
    ]


def generate_maze_map(rng: StableRng, side_length: int) -> list[str]:
    """Return the rows of a perfect maze, carved depth first. `side_length` must be odd."""
    cells = [["#"] * side_length for _ in range(side_length)]
    cells[0][0], path = "S", [(0, 0)]
    while path:
        row, column = path[-1]
        neighbors = [(row - 2, column), (row + 2, column), (row, column - 2), (row, column + 2)]
        if unvisited_neighbors := [
            (y, x)
            for y, x in neighbors
            if 0 <= y < side_length and 0 <= x < side_length and cells[y][x] == "#"
        ]:
            y, x = rng.choice(unvisited_neighbors)
            cells[y][x] = cells[(y + row) // 2][(x + column) // 2] = "."
            path.append((y, x))
        else:
            path.pop()
    cells[-1][-1] = "G"
    return ["".join(row) for row in cells]


def generate_board_config(rng: StableRng, square_count: int, jump_count: int) -> WorldConfig:
    """Return the config of a board with `jump_count` random snakes or ladders.

    No two of them share a square.
    """
    endpoints = rng.permutation(range(2, square_count))[: 2 * jump_count]
    jumps = [list(pair) for pair in zip(endpoints[::2], endpoints[1::2], strict=True)]
    return {
        "kind": "board",
        "squares": square_count,
        "ladders": [jump for jump in jumps if jump[1] > jump[0]],
        "snakes": [jump for jump in jumps if jump[1] < jump[0]],
    }


def generate_linked_board_config(seed: int) -> WorldConfig:
    """Return the config of the board `snake:SEED`, with ten random pairs of linked squares.

    Each pair has a ladder up and a snake down.
    """
    squares = StableRng(seed).permutation(range(2, 100))
    links = [sorted(pair) for pair in zip(squares[:10], squares[10:20], strict=True)]
    return {"kind": "board", "ladders": links, "snakes": [link[::-1] for link in links]}


def build_max_bias_config() -> WorldConfig:
    """Return the config of the maximization bias example (Sutton and Barto, example 6.7).

    Twenty quantiles replace its normal reward distribution, so that it can be solved exactly.
    """
    quantiles = np.array([NormalDist().inv_cdf((index + 0.5) / 20) for index in range(20)])
    rewards = (quantiles / quantiles.std() - 0.1).round(9).tolist()
    bet_outcomes = [{"p": 1 / 20, "to": "end", "reward": reward} for reward in rewards]
    return {
        "kind": "mdp",
        "description": "Left leads to ten noisy bets. Each loses on average, but some look good.",
        "start": "A",
        "states": {
            "A": {"left": {"to": "B"}, "right": {"to": "end"}},
            "B": {f"bet{number}": bet_outcomes for number in range(1, 11)},
            "end": {},
        },
    }


def generate_student_world(seed: int) -> World:
    """Return a random world of the kind that students write, in which the goal is reachable.

    `seed % 5` selects the style: an open grid, one with walls, one with holes, a maze of up to
    51x51 cells, or a board of up to 1,000 squares.
    """
    rng, style = StableRng(seed), ("open", "walled", "holed", "maze", "board")[seed % 5]
    while True:
        config = _generate_layout_config(rng, style) | _generate_reward_config(rng, style)
        try:
            world = create_world(config, f"{style} {seed}")
        except InputError:
            continue
        goal_mask = world.table.terminated & world.possible_outcome_mask & ~world.hazard_mask
        if goal_mask.any():
            return world


def _generate_layout_config(rng: StableRng, style: str) -> WorldConfig:
    if style == "board":
        square_count = rng.sample_log_uniform(20, 1000)
        jump_count = rng.sample_log_uniform(2, square_count // 10)
        return generate_board_config(rng, square_count, jump_count) | {
            "dice": rng.choice([[3, 6], [3, 6], [2, 4, 8], [4, 6]]),
            "overshoot": rng.choice(["bounce", "stay", "win"]),
        }
    if style == "maze":
        map_rows = generate_maze_map(rng, rng.sample_log_uniform(5, 51) | 1)
    else:
        obstacles_by_style = {
            "open": ("", 0.0),
            "walled": ("#", 0.2),
            "holed": (rng.choice(["H", "H", "C", "H#"]), 0.12),
        }
        row_count, column_count = rng.sample_log_uniform(4, 20), rng.sample_log_uniform(4, 20)
        map_rows = generate_scattered_map(rng, row_count, column_count, *obstacles_by_style[style])
    return {"map": map_rows, "slip": rng.choice([0, 0, 0, 0, 0.1, 0.2, 0.2, 2 / 3])}


def _generate_reward_config(rng: StableRng, style: str) -> WorldConfig:
    reward_scale = rng.choice([1, 1, 1, 0.1, 0.04, 10])
    step_reward = rng.choice([0, -reward_scale, -reward_scale])
    goal_reward = reward_scale * rng.sample_log_uniform(1, 1000)
    config = {
        "step_reward": step_reward,
        "goal_reward": goal_reward,
        "gamma": rng.choice([1, 1, 1, 0.999, 0.99, 0.95, 0.9]),
    }
    if style == "holed":
        config |= {
            "hole_reward": rng.choice([0, -goal_reward, -100 * reward_scale]),
            "cliff_reward": -100 * reward_scale,
        }
    return config


def is_procedural_name(name: str) -> bool:
    """Return whether `name` starts with `grid:` or `board:`, and is not a file name."""
    world_type, separator, suffix = name.strip().lower().partition(":")
    return bool(separator) and world_type in PROCEDURAL_WORLD_TYPES and "." not in suffix


def get_goal_reward(world_type: str, size: str) -> int:
    preset = GRID_PRESETS[size] if world_type == "grid" else BOARD_PRESETS[size]
    return preset.goal_reward


def generate_procedural_world(name: str) -> World:
    """Return the random grid or board for a `name` such as `grid:small:42` (type, size, seed).

    These worlds are small enough for a player to explore. Raise InputError if `name` is invalid.
    """
    parts = name.strip().lower().split(":")
    if len(parts) != 3 or not all(parts):
        raise InputError(f"a random world is named like grid:small:42, not {quote_value(name)}")
    world_type = validation.validate_choice("the kind", parts[0], PROCEDURAL_WORLD_TYPES)
    size = validation.validate_choice("the size", parts[1], SIZE_NAMES)
    seed = validation.parse_int("the seed", parts[2], 0, 2**63 - 1)
    rng, config = StableRng(seed * len(SIZE_NAMES) + SIZE_NAMES.index(size)), None
    while config is None:
        config = (
            _try_generate_grid(rng, GRID_PRESETS[size])
            if world_type == "grid"
            else _try_generate_board(rng, BOARD_PRESETS[size])
        )
    name = f"{world_type}:{size}:{seed}"
    return create_world(
        {**config, "description": f"A {size} random {world_type}."}, name, source=name
    )


def _try_generate_grid(rng: StableRng, preset: GridPreset) -> WorldConfig | None:
    """Return the config of a random grid with a small reward near the start and a distant goal.

    The goal has the larger reward, and obstacles lengthen the path to it. Return None if the random
    layout does not allow that, or leaves a floor cell unreachable.
    """
    cells = {
        (row, column): "."
        for row in range(preset.row_count)
        for column in range(preset.column_count)
    }
    walls, holes = [("#", 2)] * preset.wall_count, [("H", 1)] * preset.hole_count
    for letter, length in [("C", preset.cliff_length), *walls, *holes]:
        row, column = rng.choice([position for position, cell in cells.items() if cell == "."])
        row_offset, column_offset = rng.choice([(0, 1), (1, 0)])
        segment = [
            (row + row_offset * step, column + column_offset * step) for step in range(length)
        ]
        if any(cells.get(position) != "." for position in segment):
            return None
        cells |= dict.fromkeys(segment, letter)
    start = rng.choice([position for position, cell in cells.items() if cell == "."])
    half_perimeter = preset.row_count + preset.column_count
    prize_candidates = [
        position
        for position, distance in _compute_cell_distances(cells, start).items()
        if 2 <= distance <= half_perimeter // 3
    ]
    if not prize_candidates:
        return None
    cells[rng.choice(prize_candidates)] = "P"
    distances = _compute_cell_distances(cells, start)
    goal_candidates = [
        (row, column)
        for (row, column), distance in distances.items()
        if 2 * half_perimeter // 3 <= distance <= half_perimeter
        and distance > abs(row - start[0]) + abs(column - start[1])
    ]
    has_unreachable_floor = len(distances) < list(cells.values()).count(".")
    if not goal_candidates or has_unreachable_floor:
        return None
    cells[start], cells[rng.choice(goal_candidates)] = "S", "G"
    map_text = "".join(cells.values())
    return {
        "kind": "grid",
        "map": [
            map_text[row_start : row_start + preset.column_count]
            for row_start in range(0, len(map_text), preset.column_count)
        ],
        "goal_reward": preset.goal_reward,
        # A hole costs as much as reaching the step limit, so ending an episode early gains nothing.
        "hole_reward": -preset.goal_reward,
        "cliff_reward": -10,
        "tiles": {"P": {"reward": preset.goal_reward // 5, "ends": True}},
    }


def _compute_cell_distances(cells: dict[Position, str], start: Position) -> dict[Position, int]:
    """Return the fewest steps from `start` to each floor cell that is reachable over floor."""
    distances, queue = {start: 0}, deque([start])
    while queue:
        row, column = current_position = queue.popleft()
        for position in (row - 1, column), (row, column + 1), (row + 1, column), (row, column - 1):
            if cells.get(position) == "." and position not in distances:
                distances[position] = distances[current_position] + 1
                queue.append(position)
    return distances


def _try_generate_board(rng: StableRng, preset: BoardPreset) -> WorldConfig | None:
    """Return the config of a random snakes-and-ladders board where the choice of die matters.

    Return None if the jumps do not fit, choosing saves too few steps over a single die, or the
    optimal expected step count is outside 1/6 to 1/3 of `preset.goal_reward`.
    """
    free_squares, jumps = list(range(2, preset.square_count)), {}
    for direction in [1] * preset.ladder_count + [-1] * preset.snake_count:
        source = rng.choice(free_squares)
        jump_lengths = range(preset.square_count // 6, preset.square_count // 2)
        targets = [
            square for square in free_squares if direction * (square - source) in jump_lengths
        ]
        if not targets:
            return None
        jumps[source] = rng.choice(targets)
        free_squares = [square for square in free_squares if square not in (source, jumps[source])]
    optimal_step_count, *single_die_step_counts = (
        _estimate_step_count(preset.square_count, jumps, dice)
        for dice in (DIE_SIDE_COUNTS, DIE_SIDE_COUNTS[:1], DIE_SIDE_COUNTS[1:])
    )
    if (
        optimal_step_count > MAX_OPTIMAL_STEP_RATIO * min(single_die_step_counts)
        or not preset.goal_reward / 6 <= optimal_step_count <= preset.goal_reward / 3
    ):
        return None
    return {
        "kind": "board",
        "squares": preset.square_count,
        "dice": list(DIE_SIDE_COUNTS),
        "overshoot": "win",
        "goal_reward": preset.goal_reward,
        "ladders": [[source, target] for source, target in jumps.items() if target > source],
        "snakes": [[source, target] for source, target in jumps.items() if target < source],
    }


def _estimate_step_count(
    square_count: int, jumps: dict[int, int], side_counts: tuple[int, ...]
) -> float:
    """Estimate the optimal expected steps from square 1, with 12 sweeps of value iteration.

    The arithmetic is fixed-point, because floats might round differently on another machine.
    """
    fixed_point_scale, expected_steps = 10**6, [0] * (square_count + max(side_counts))
    for _ in range(12):
        for square in range(square_count - 1, 0, -1):
            if square in jumps:  # landing here is the same as landing on the jump's target
                expected_steps[square] = expected_steps[jumps[square]]
            else:
                next_expected_steps = (
                    sum(expected_steps[square + 1 : square + 1 + side_count]) // side_count
                    for side_count in side_counts
                )
                expected_steps[square] = fixed_point_scale + min(next_expected_steps)
    return expected_steps[1] / fixed_point_scale
