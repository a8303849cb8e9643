"""Continuing worlds, which have no terminal state: step limits, returns and defaults."""

import re
from pathlib import Path

import pytest

import snaketd
from snaketd.algorithms.common.method import CONTROL, PREDICTION
from snaketd.algorithms.registry import get_method_names
from snaketd.training.configuration import create_settings
from snaketd.worlds.world_file import create_world, to_toml
from tests.helpers import create_robot_world, create_trainer


def create_single_state_world(gamma):
    keys = {"actions": ["walk"], "start": [1], "outcomes": [[[[1, 0, 2, False]]]]}
    return create_world({"kind": "table", "gamma": gamma, **keys})


def test_returns_are_discounted_across_chunks():
    trainer = create_trainer(create_single_state_world(0.5), "sarsa", {"max-steps": 3})
    for step_count in (2, 2, 1, 1):
        trainer.advance(step_count, update_log=[])
    assert trainer.first_run.progress.curve[0, :2].tolist() == pytest.approx([2 + 1 + 0.5] * 2)


@pytest.mark.parametrize("gamma", [0.1, 0.9, 0.999])
def test_default_max_steps_truncates_negligible_return(gamma):
    world = create_single_state_world(0.5)
    for method in get_method_names(CONTROL, PREDICTION):
        max_steps = create_settings(world, method, {"gamma": gamma}).max_steps
        assert gamma**max_steps < 1e-4 and max_steps <= max(1000, 101 / (1 - gamma))


@pytest.mark.parametrize(
    ("options", "expected_message"), [({"gamma": 1}, "lower gamma"), ({"max_steps": 0}, "above 0")]
)
def test_train_rejects_gamma_one_or_unlimited_steps(options, expected_message):
    with pytest.raises(snaketd.InputError, match=f"never ends.*{expected_message}"):
        snaketd.train(create_robot_world(), **options)


def test_train_output_has_no_termination_warning(cli):
    Path("robot.toml").write_text(to_toml(create_robot_world()))
    command_line = "train robot.toml --method expected-sarsa --episodes 300"
    assert not re.search("finish|cut|truncat|loop", cli.run_text(command_line), re.IGNORECASE)
    data = cli.run_json(command_line)
    assert data["action_names"] == ["search", "wait", "recharge"] and len(data["state_names"]) == 2
    assert data["q"][0][2] is None and data["q"][1][2] is not None


def test_env_truncates_by_default():
    env = snaketd.make_env(create_single_state_world(0.9))
    env.reset()
    assert [env.step(0)[3] for _ in range(100)] == [False] * 99 + [True]
