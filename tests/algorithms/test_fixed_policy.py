"""The `policy` option of prediction and evaluation, in each of its formats."""

import json
import zipfile

import numpy as np
import pytest

import snaketd
from snaketd.cli.main import main
from snaketd.errors import InputError
from snaketd.training.checkpoint import load_run, save_run
from snaketd.training.configuration import create_settings
from tests.helpers import create_grid_world, create_robot_world, create_trainer


def select_stick_on_20_action(state_name):
    return "stick" if int(state_name.split()[-3]) >= 20 else "hit"


def test_all_policy_formats_give_same_values():
    world = snaketd.load_world("blackjack")
    actions = np.array(
        [select_stick_on_20_action(name) == "stick" for name in world.state_names], dtype=int
    )
    actions_by_name = {name: select_stick_on_20_action(name) for name in world.state_names}
    reference_solution = snaketd.solve(world, policy="stick-on-20")
    for policy in (
        select_stick_on_20_action,
        actions_by_name,
        actions,
        np.eye(2)[actions].tolist(),
        reference_solution,
    ):
        solution = snaketd.solve(world, policy=policy)
        assert solution.start_value == pytest.approx(-0.353554, abs=5e-7)
        assert solution.values[world.parse_state("soft 13 v 2")] == pytest.approx(
            -0.277204, abs=5e-7
        )


def test_state_name_overrides_pattern_and_wildcard(tmp_path, capsys):
    path = tmp_path / "my policy.toml"
    lines = '"*" = "random"', '"1? v *" = { hit = "1/4", stick = 0.75 }', '"12 v A" = "hit"'
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    main(["solve", "blackjack", "--policy", str(path), "--json"])
    data = json.loads(capsys.readouterr().out)
    probabilities = dict(zip(data["state_names"], data["probabilities"], strict=True))
    assert data["action_names"] == ["hit", "stick"]
    assert [probabilities[name][0] for name in ("12 v A", "12 v 2", "20 v 2")] == [1, 0.25, 0.5]


@pytest.mark.parametrize(
    ("world", "policy", "message"),
    [
        ("blackjack", {"sfot 13 v 2": "hit"}, "did you mean 'soft 13 v 2'"),
        ("blackjack", {"*": "stik"}, "did you mean 'stick'"),
        ("blackjack", {"*": {"hit": 0.5, "stick": 0.4}}, "'12 v A' sum to 0.9"),
        ("blackjack", {"soft *": "hit"}, "'12 v A' is left out"),
        ("blackjack", {"22 *": "hit"}, "matches no state"),
        ("blackjack", {"*": [1, 0]}, "give one action"),
        ("blackjack", [0, 1], "needs 200 action numbers"),
        ("blackjack", np.full((200, 2), np.nan), "sum to nan"),
        ("blackjack", [2] * 200, "from 0 to 1"),
        ("blackjack", "optimul", "policy must be random, optimal"),
        ("blackjack", "gone.toml", "cannot read"),
        (create_robot_world(), {"*": "recharge"}, "has no action 'recharge'"),
    ],
)
def test_invalid_policy_raises_specific_error(world, policy, message):
    with pytest.raises(InputError, match=message):
        snaketd.solve(world, policy=policy)


def test_run_policy_is_accepted_only_in_same_world(tmp_path):
    trainer = create_trainer("walk5", "q-learning")
    trainer.first_run.q[:] = [0, 1]
    save_run(tmp_path / "right.npz", trainer)
    assert snaketd.solve("walk5", policy=tmp_path / "right.npz").start_value == 1
    assert (
        snaketd.solve("cliff", policy=snaketd.train("cliff", "value-iteration")).start_value == -13
    )
    with pytest.raises(InputError, match="not from cliff, but from 'walk5'"):
        snaketd.solve("cliff", policy=tmp_path / "right.npz")


def test_saved_run_loads_without_policy_file(tmp_path):
    path, saved_path, stripped_path = (
        tmp_path / name for name in ("lean.toml", "run.npz", "stripped.npz")
    )
    path.write_text('"*" = { left = 0.3333333, right = 0.6666666 }')
    trainer = create_trainer("walk5", "td0", {"policy": str(path)})
    trainer.advance(20, update_log=[])
    save_run(saved_path, trainer)
    with (
        zipfile.ZipFile(saved_path) as source_archive,
        zipfile.ZipFile(stripped_path, "w") as stripped_archive,
    ):
        for name in set(source_archive.namelist()) - {"policy.npy"}:
            stripped_archive.writestr(name, source_archive.read(name))
    with pytest.raises(InputError, match="damaged"):
        load_run(stripped_path)
    path.unlink()
    resumed = load_run(saved_path).trainer
    assert resumed.settings == trainer.settings
    for current_trainer in (trainer, resumed):
        current_trainer.advance(50, update_log=[])
    assert np.array_equal(resumed.get_estimates(), trainer.get_estimates())


def test_improper_policy_evaluates_to_negative_infinity():
    result = snaketd.train(
        create_grid_world("S.G"), "policy-evaluation", policy={0: "left", "*": "right"}
    )
    assert result.values[:2].tolist() == [-np.inf, -1] and result.rms_error == 0


def test_compare_accepts_policy_evaluation():
    comparison = snaketd.compare("walk5", ["policy-evaluation"], 2, 3, policy={"*": "right"})
    assert comparison.mean_return.tolist() == [[1, 1, 1]] and comparison.rms_error[0] == 0


def test_settings_can_be_rebuilt_without_policy_file(tmp_path):
    path = tmp_path / "right.toml"
    path.write_text('"*" = "right"')
    trainer = create_trainer("walk5", "td0", {"policy": path})
    path.unlink()
    options = {**trainer.settings.to_options(), "alpha": 0.25}
    assert create_settings(trainer.world, "td0", options).policy == trainer.settings.policy
