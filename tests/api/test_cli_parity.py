"""The Python API gives the same results and errors as the commands."""

import numpy as np
import pytest

import snaketd
from snaketd import InputError
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES

SMALL_EXPERIMENT_KWARGS = {"runs": 3, "episodes": 10}


def remove_timing_fields(data):
    if isinstance(data, dict):
        return {key: remove_timing_fields(value) for key, value in data.items() if key != "seconds"}
    return [remove_timing_fields(value) for value in data] if isinstance(data, list) else data


@pytest.mark.parametrize("measure", ["return", "steps", "error", "value", "action:0:left"])
def test_compare_matches_cli_for_every_measure(cli, measure):
    cli_output = cli.run_json(
        f"compare lake --runs 3 --episodes 10 --tolerance 2 --measure {measure}"
    )
    comparison = snaketd.compare(
        "lake", **SMALL_EXPERIMENT_KWARGS, tolerance=np.float32(2), measure=measure
    )
    assert remove_timing_fields(comparison.data()) == remove_timing_fields(cli_output)
    for row, result in enumerate(cli_output["results"]):
        assert (
            comparison.curve[row].tolist()
            == result.get("curve", {"mean": result["mean_return"]})["mean"]
        )
        assert comparison.late_return[row] == result["late_return"]
        assert comparison.greedy_value[row] == result["greedy_value"]


def test_compare_total_reward_matches_cli(cli):
    cli_output = cli.run_json("compare cliff --method sarsa --runs 2 --steps 100")["results"][0]
    comparison = snaketd.compare("cliff", "sarsa", np.int64(2), steps=100)
    assert comparison.total_reward.tolist() == [cli_output["total_reward"]]
    assert comparison.at.tolist() == cli_output["curve"]["steps"]


def test_sweep_result_is_indexed_by_method_then_setting(cli):
    command_line = "sweep walk5 --runs 3 --episodes 10 --over alpha=0.25,0.5,1 --over epsilon=0.5,1"
    cli_output = cli.run_json(command_line)
    sweep_values = {"alpha": np.array([0.25, 0.5, 1]), "epsilon": (0.5, 1)}
    sweep_result = snaketd.sweep("walk5", over=sweep_values, **SMALL_EXPERIMENT_KWARGS)
    assert remove_timing_fields(sweep_result.data()) == remove_timing_fields(cli_output)
    assert sweep_result.mean.shape == (2, 3, 2) and len(sweep_result.rows()) == 12
    for result in cli_output["results"]:
        indices = [
            sweep_result.over[name].index(float(result["settings"][name])) for name in sweep_values
        ]
        assert (
            sweep_result.mean[sweep_result.methods.index(result["method"]), *indices]
            == result["mean"]
        )


def test_spread_matches_cli(cli):
    cli_output = cli.run_json("spread lake --state 3,2 --action down --samples 50 --max-steps 30")
    for state, action in ((3, 2), "down"), (np.int64(14), cli_output["action"]):
        spread_result = snaketd.spread("lake", state, action, 50, max_steps=30)
        assert remove_timing_fields(spread_result.data()) == remove_timing_fields(cli_output)
    assert spread_result.exact == cli_output["exact"]
    assert spread_result.targets["td"]["sd"] == cli_output["td"]["sd"]


@pytest.mark.parametrize("name", ["corners", "random-walk"])
def test_reproduce_matches_cli(cli, name):
    parts = cli.run_json(f"reproduce {name} --runs 2")["parts"]
    reproduction = snaketd.reproduce(name, runs=2)
    assert len(reproduction.parts) == len(parts)
    assert [check.found for check in reproduction.expected] == [
        check["found"] for part in parts for check in part["expected"]
    ]


def test_solve_accepts_planner_and_fixed_policy(cli):
    cli_output = cli.run_json("solve cliff --method value-iteration")
    assert snaketd.solve("cliff", method="value-iteration").sweeps == cli_output["sweeps"] > 13
    random_policy_solution = snaketd.solve("corners", policy="random")
    assert random_policy_solution.values[:4] == pytest.approx([0, -14, -20, -22])
    assert random_policy_solution.probabilities[1].tolist() == [0.25] * 4
    assert random_policy_solution.finish_probability == pytest.approx(1)


def test_resumed_run_matches_uninterrupted_run(cli):
    uninterrupted_output = cli.run_json("train lake --method sarsa:alpha=0.5 --episodes 40 --run 2")
    snaketd.train("lake", "sarsa:alpha=0.5", 15, run=2, save="run.npz")
    assert snaketd.resume("run.npz", 0).episodes == 15
    result = snaketd.resume("run.npz", 25)
    assert result.steps == uninterrupted_output["steps"]
    assert result.q[0].tolist() == uninterrupted_output["q"][0]


@pytest.mark.parametrize("method", ["sarsa", "mc", "gradient-q", "actor-critic", "td0"])
def test_callback_receives_interims_and_cannot_change_result(method):
    interims = []

    def record_and_mutate_interim(interim):
        interims.append(interim)
        interim.returns[:] = 7
        return [interim.rms_error]

    settings = {"seed": 3, "max_steps": 30}
    callback_result = snaketd.train(
        "maze-blocking", method, 50, callback=record_and_mutate_interim, every=20, **settings
    )
    baseline_result = snaketd.train("maze-blocking", method, 50, **settings)
    assert callback_result.values.tobytes() == baseline_result.values.tobytes()
    assert callback_result.returns.tolist() == baseline_result.returns.tolist()
    assert [interim.episodes for interim in interims] == [20, 40]
    shorter_result = snaketd.train("maze-blocking", method, 20, **settings)
    for name in "values", "q", "policy", "steps", "rms_error", "greedy_value":
        np.testing.assert_array_equal(getattr(interims[0], name), getattr(shorter_result, name))


@pytest.mark.parametrize("episodes", [None, 100])
def test_callback_returning_true_stops_training(episodes):
    result = snaketd.train(
        "lake", "sarsa", episodes, callback=lambda interim: np.int64(interim.episodes) == 7
    )
    assert result.episodes == len(result.returns) == 7


@pytest.mark.parametrize("method", ["q-learning", "double-q", "gradient-q", "td0:batch=true"])
def test_tables_are_zero_at_terminal_states(method):
    terminal_states = [5, 7, 11, 12, 15]  # the holes and the goal
    agent = snaketd.make_agent("lake", method, initial=5)
    result = snaketd.train("lake", method, 5, initial=5)
    agent.update(14, 1, 1.0, 15, True)
    for table in agent.Q_table, result.values, result.true_values.table, snaketd.solve("lake").q:
        assert not table[terminal_states].any() and np.nansum(table) > 0
    assert result.q is None or not result.q[terminal_states].any()


def test_unreachable_states_have_nan_values(cli):
    solution = snaketd.solve("cliff")
    assert np.isnan(solution.values[37:47]).all()
    assert (solution.values[47], solution.policy[47]) == (0, -1)
    assert cli.run_json("solve cliff")["values"][47] is None


@pytest.mark.parametrize("name", BUILTIN_WORLD_NAMES)
def test_no_transition_leads_to_nan_value(name):
    world = snaketd.load_world(name)
    assert not np.isnan(
        snaketd.solve(world).values[world.table.next_state[world.possible_outcome_mask]]
    ).any()


VALID_KWARGS_BY_FUNCTION = {
    "solve": {"world": "lake", "gamma": 1, "policy": "random", "method": "policy-evaluation"},
    "train": {"world": "lake", "method": "mc", "episodes": 1, "seed": 1, "run": 1, "every": 1}
    | {"callback": repr, "save": "run.npz", "alpha": 0.5},
    "compare": {"world": "lake", "methods": "mc", "runs": 1, "episodes": 1, "seed": 1, "jobs": 1}
    | {"measure": "steps", "tolerance": 1, "epsilon": 0.5},
    "sweep": {"world": "lake", "over": {"alpha": [1]}, "runs": 1, "episodes": 1},
    "spread": {"world": "lake", "state": 14, "action": 1, "samples": 1, "during_training": False}
    | {"bootstrap": "sarsa", "episodes": 1, "max_steps": 5},
    "reproduce": {"name": "corners", "runs": 1, "seed": 1, "jobs": 1},
    "make_agent": {"world": "lake", "method": "mc", "seed": 1, "alpha": 1},
}


@pytest.mark.parametrize("name", VALID_KWARGS_BY_FUNCTION)
def test_api_accepts_numpy_scalars_and_rejects_invalid_arguments(name):
    api_function, valid_kwargs = getattr(snaketd, name), VALID_KWARGS_BY_FUNCTION[name]
    api_function(**{key: np.array([value])[0] for key, value in valid_kwargs.items()})
    for key in [*valid_kwargs, "no_such_thing"]:
        for invalid_value in object(), [[]], float("nan"), -1, b"x":
            with pytest.raises(InputError):
                api_function(**valid_kwargs | {key: invalid_value})


def test_train_rejects_episodes_for_planner(cli):
    with pytest.raises(InputError, match="episodes=5"):
        snaketd.train("cliff", "value-iteration", episodes=5)
    assert "episodes='5'" in cli.run_error("train cliff --method value-iteration --episodes 5")


def test_planner_accepts_only_valid_seed(cli):
    cli_output = cli.run_json("train cliff --method value-iteration --seed 1")
    assert snaketd.train("cliff", "value-iteration", seed=1).sweeps == cli_output["sweeps"]
    with pytest.raises(InputError, match="seed must be"):
        snaketd.train("cliff", "value-iteration", seed=-1)


def test_train_accepts_zero_episodes(cli):
    cli_output = cli.run_json("train cliff --episodes 0")
    assert snaketd.train("cliff", episodes=0).steps == cli_output["steps"] == 0


@pytest.mark.parametrize(
    ("command_line", "api_arguments", "api_kwargs"),
    [
        ("grade empty --method sarsa", ["empty", "sarsa"], {}),
        ("grade agent.py --method sarsa", ["agent.py", "sarsa"], {}),
        ("reproduce corners --jobs 0", ["corners"], {"jobs": 0}),
        ("train cliff --names names.toml", ["cliff"], {"names": "names.toml"}),
        ("train cliff --agent ~agent.py", ["cliff", "~agent.py"], {}),
        ("compare cliff --runs 0", ["cliff"], {"runs": 0}),
    ],
)
def test_cli_and_api_report_same_error(cli, tmp_path, command_line, api_arguments, api_kwargs):
    (tmp_path / "empty").mkdir()
    (tmp_path / "agent.py").touch()
    with pytest.raises(InputError) as error:
        getattr(snaketd, command_line.split()[0])(*api_arguments, **api_kwargs)
    assert cli.run_error(command_line) == f"snaketd: {error.value}\n"
