"""Default hyperparameters must learn, at any reward scale."""

import os
from pathlib import Path

import numpy as np
import pytest

import snaketd
from snaketd.algorithms.common.method import CONTROL, PREDICTION
from snaketd.algorithms.registry import get_method_names
from snaketd.solvers.optimal import compute_random_policy_value
from snaketd.training.evaluation import evaluate_deterministic_policy, get_greedy_actions
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from snaketd.worlds.procedural import StableRng, generate_maze_map, generate_student_world
from snaketd.worlds.world_file import create_world, to_toml
from tests.helpers import create_grid_world, create_trainer

TABULAR_TD_METHODS = (
    "sarsa",
    "expected-sarsa",
    "n-step-sarsa",
    "sarsa-lambda",
    "q-learning",
    "q-lambda",
    "double-q",
    "q-replay",
    "dyna-q",
    "dyna-q-plus",
    "prioritized-sweeping",
)
BOARD = create_world(
    {**snaketd.load_world("snake:41").to_dict(), "step_reward": -1000, "goal_reward": 50_000}
)
LAKE = create_grid_world(
    "S..../..H../H..../...H./.H..G", slip=0.4, step_reward=0, goal_reward=0.001, gamma=0.97
)


def train_and_evaluate_greedy(world, method, episode_count, run_count):
    """Return the exact undiscounted value of each run's greedy policy."""
    trainer = create_trainer(world, method, run_count=run_count)
    trainer.compile()
    trainer.train(episode_count)
    policies = [get_greedy_actions(trainer.world, q) for q in trainer.all_runs.q]
    return np.array(
        [evaluate_deterministic_policy(trainer.world, policy, 1).value for policy in policies]
    )


@pytest.mark.parametrize(("episode_count", "max_regret"), [(2000, 0.4), (20_000, 0.06)])
def test_default_sarsa_is_near_optimal_on_snake(episode_count, max_regret):
    assert (
        86.318225 - np.median(train_and_evaluate_greedy("snake", "sarsa", episode_count, 41))
        <= max_regret
    )


def test_cliff_q_learning_is_optimal_and_sarsa_takes_safe_path():
    assert (train_and_evaluate_greedy("cliff", "q-learning", 5000, 100) == -13).sum() >= 99
    assert np.isin(train_and_evaluate_greedy("cliff", "sarsa", 5000, 100), [-15, -17]).sum() >= 99


@pytest.mark.parametrize("world", [BOARD, LAKE], ids=["board", "lake"])
@pytest.mark.parametrize("method", get_method_names(CONTROL))
def test_default_control_reaches_min_normalized_score(method, world):
    results = [
        snaketd.train(world, method, seed=seed)
        for seed in range(3 if method == "mc-off-policy" else 1)
    ]
    random_policy_value = compute_random_policy_value(world, world.gamma)
    normalized_score = (
        np.median([result.greedy_value for result in results]) - random_policy_value
    ) / (results[0].optimal_value - random_policy_value)
    assert normalized_score >= (0.9 if method in TABULAR_TD_METHODS else 0.7)


def create_open_grid(side_length, **keys):
    padding = "." * (side_length - 1)
    rows = [f"S{padding}", *[f"{padding}."] * (side_length - 2), f"{padding}G"]
    return create_grid_world("/".join(rows), **keys)


ZERO_STEP_REWARD = {"step_reward": 0, "goal_reward": 1}
HOLES_MAP = "S......./.H....../...H..../.....H../...H..../.HH...H./.H..H.H./...H...G"


@pytest.mark.parametrize("method", TABULAR_TD_METHODS)
@pytest.mark.parametrize(
    ("world", "min_value"),
    [
        (create_open_grid(5, goal_reward=500), 493),
        (create_open_grid(10, **ZERO_STEP_REWARD), 1),
        (create_open_grid(5, **ZERO_STEP_REWARD, slip=0.1), 1),
        (create_open_grid(8, **ZERO_STEP_REWARD, gamma=0.9999), 0.9999**15),
        # 22.9 is 90% of the way from the random policy's -109.6 to the optimal 37.6.
        (create_grid_world(HOLES_MAP, goal_reward=100, hole_reward=-100, slip=0.2), 22.9),
    ],
    ids=["large goal reward", "no step cost", "slip", "gamma near 1", "holes"],
)
def test_defaults_solve_typical_student_worlds(method, world, min_value):
    result = snaketd.train(world, method)
    assert (
        result.greedy_value >= min_value - 1e-9
        and result.finish_probability == 1
        and not result.shortfall
    )


def test_defaults_solve_large_maze_and_long_board():
    maze = create_world({"map": generate_maze_map(StableRng(1), 51)})
    assert snaketd.train(maze, "q-learning", 20_000).greedy_value == pytest.approx(
        snaketd.solve(maze).start_value
    )
    board = create_world(
        {"squares": 1000, "ladders": [[4, 400], [500, 700]], "snakes": [[900, 10], [998, 600]]}
    )
    assert not snaketd.train(board, "sarsa").shortfall


@pytest.mark.parametrize(
    ("method", "world"),
    [
        *((method, "cliff") for method in get_method_names(PREDICTION)),
        ("td0", "windy"),
        ("td0", "lake8"),
        ("td0", BOARD),
    ],
)
def test_default_prediction_error_is_below_ten_percent(method, world):
    result = snaketd.train(world, method)
    true_values = result.true_values.table[result.world.decision_state_mask]
    assert result.rms_error <= np.abs(true_values).max() / 10
    assert world != "cliff" or result.start_estimate == pytest.approx(-65_375, rel=0.1)


def test_defaults_do_not_call_solver(monkeypatch):
    monkeypatch.setattr("snaketd.solvers.policy_evaluation.solve_chain", None)
    for seed in range(10):
        for method in get_method_names(CONTROL, PREDICTION):
            trainer = create_trainer(generate_student_world(seed), method)
            trainer.advance(20, update_log=[])
            assert trainer.step_count == 20


def test_unconverged_run_reports_cause_and_working_remedy(cli):
    Path("free.toml").write_text(to_toml(create_open_grid(5, **ZERO_STEP_REWARD, slip=0.1)))
    command_line = "train free.toml --method q-learning --alpha 0.5"
    assert "looping ties with finishing. Try --horizon 1000." in cli.run_text(command_line)
    assert cli.run_json(f"{command_line} --horizon 1000")["finish_probability"] == 1
    assert "Try more episodes" in cli.run_text("train lake8 --episodes 3")
    assert "your alpha may not suit" in cli.run_text("train lake8 --alpha 1")
    assert cli.run_json("train lake8")["shortfall"] is None


def test_world_generator_is_varied_and_deterministic():
    worlds = [generate_student_world(seed) for seed in range(100)]
    assert worlds[7].to_dict() == generate_student_world(7).to_dict()
    assert {world.gamma for world in worlds} == {1, 0.999, 0.99, 0.95, 0.9}
    assert {world.to_dict()["step_reward"] == 0 for world in worlds} == {True, False}
    assert (
        min(world.n_states for world in worlds) < 30
        and max(world.n_states for world in worlds) > 1500
    )


EPISODIC_WORLDS = [
    name for name in BUILTIN_WORLD_NAMES if not snaketd.load_world(name).is_continuing
]


@pytest.mark.parametrize(
    "world", EPISODIC_WORLDS if os.environ.get("WHOLE_MATRIX") else ["gambler", "windy"]
)
@pytest.mark.parametrize("method", get_method_names(CONTROL))
def test_default_control_policy_finishes_built_in_world(method, world):
    assert snaketd.train(world, method).finish_probability == pytest.approx(1)


@pytest.mark.parametrize("seed", [4, 7, 11])  # with a step size of 1e-5, these never finish
def test_default_reinforce_finishes_cliff(seed):
    assert snaketd.train("cliff", "reinforce", seed=seed).finish_probability == 1
