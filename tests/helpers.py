"""Factories of worlds and trainers for tests."""

import random
from pathlib import Path

import snaketd
from snaketd.errors import InputError
from snaketd.training.configuration import create_settings
from snaketd.training.trainer import Trainer
from snaketd.worlds.world_file import create_world

ROOT = Path(__file__).parent.parent

# (method, options) for every update rule, and for every option that selects another code path.
METHOD_VARIANTS = [
    ("sarsa", {}),
    ("q-learning", {}),
    ("expected-sarsa", {}),
    ("double-q", {}),
    ("q-replay", {}),
    ("dyna-q", {}),
    ("mc", {}),
    ("mc-exploring-starts", {}),
    ("mc-off-policy", {}),
    ("n-step-sarsa", {}),
    ("sarsa-lambda", {}),
    ("q-lambda", {}),
    ("gradient-sarsa", {}),
    ("mc-prediction", {}),
    ("td0", {}),
    ("n-step-td", {}),
    ("lambda-return", {}),
    ("td-lambda", {}),
    ("gradient-q", {"lambda": 0.5}),
    ("actor-critic", {"lambda": 0.5}),
    ("sarsa-lambda", {"view": "forward"}),
    ("gradient-sarsa", {"features": "network", "lambda": 0.3}),
    ("mc-off-policy", {"visits": "first"}),
    ("dyna-q-plus", {"kappa": 0.01}),
    ("prioritized-sweeping", {}),
    ("reinforce", {}),
    ("reinforce", {"baseline": False}),
    ("td0", {"batch": True}),
    ("mc-prediction", {"batch": True}),
]


def create_trainer(world, method, options=None, seed=0, **trainer_options):
    world = snaketd.load_world(world)
    return Trainer(world, create_settings(world, method, options), seed, **trainer_options)


def create_grid_world(map_text, **overrides):
    """Return a grid world. "/" separates the rows of `map_text`; `overrides` are file keys."""
    return create_world({"kind": "grid", "map": map_text.replace("/", "\n"), **overrides})


def create_random_world(seed):
    """Return a small, valid board or grid with random features and a random γ."""
    rng = random.Random(seed)
    while True:
        config = _generate_board_config(rng) if rng.random() < 0.5 else _generate_grid_config(rng)
        try:
            return create_world({**config, "gamma": rng.choice([1, 1, 0.9, 0.5])})
        except InputError:
            continue


def _generate_board_config(rng):
    square_count = rng.randint(8, 30)
    jumps = [
        (source, rng.randint(1, square_count)) for source in rng.sample(range(1, square_count), 4)
    ]
    return {
        "kind": "board",
        "squares": square_count,
        "start": rng.randint(0, 2),
        "dice": rng.sample(range(1, 8), rng.randint(1, 3)),
        "overshoot": rng.choice(["bounce", "stay", "win"]),
        "ladders": [jump for jump in jumps if jump[1] > jump[0]],
        "snakes": [jump for jump in jumps if jump[1] < jump[0]],
    }


def _generate_grid_config(rng):
    row_count, column_count = rng.randint(1, 4), rng.randint(2, 5)
    cells = rng.choices("....#CH", k=row_count * column_count)
    for index, letter in zip(rng.sample(range(len(cells)), 2), "SG", strict=True):
        cells[index] = letter
    return {
        "kind": "grid",
        "map": "\n".join(
            "".join(cells[row * column_count : (row + 1) * column_count])
            for row in range(row_count)
        ),
        "slip": rng.choice([0, 0.2]),
        "goal_reward": rng.choice([-1, 10]),
        "hole_reward": rng.choice([-1, -20]),
        "wind": rng.choices([0, 0, 1], k=column_count),
    }


def create_robot_world():
    """Return the recycling robot, a continuing task (Sutton and Barto, Example 3.3).

    The action "recharge" is unavailable in the high-battery state.
    """
    high_outcomes = [[[0.8, 0, 5, False], [0.2, 1, 5, False]], [[1, 0, 1, False]], []]
    low_outcomes = [
        [[0.5, 1, 5, False], [0.5, 0, -3, False]],
        [[1, 1, 1, False]],
        [[1, 0, 0, False]],
    ]
    config = {
        "actions": ["search", "wait", "recharge"],
        "start": [1, 0],
        "outcomes": [high_outcomes, low_outcomes],
    }
    return create_world({"kind": "table", "gamma": 0.9, **config})


def find_action_for_key(renderer, state, key):
    """Return the action whose choice lists `key` in `state`, or None."""
    choices = renderer.get_action_choices(state)
    return next((choice.action for choice in choices if key in choice.keys), None)
