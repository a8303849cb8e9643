"""The output and error messages of the headless commands."""

import json
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from snaketd.algorithms.registry import METHODS
from snaketd.cli.commands import train
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES


def test_solve_prints_optimal_values_and_policy(cli):
    solution = cli.run_json("solve snake")
    assert round(solution["start_value"], 6) == 86.318225
    assert [len(solution[key]) for key in ("values", "q", "policy")] == [101] * 3
    null_squares = [square for square, action in enumerate(solution["policy"]) if action is None]
    assert null_squares == [0, 10, 13, 37, 71, 100]
    assert "Value from the start: -7.458134" in cli.run_text(
        "solve cliff --gamma 0.9 --method value-iteration"
    )


@pytest.mark.parametrize("command", ["solve", "train"])
def test_policy_iteration_counts_iterations_and_value_iteration_sweeps(cli, command):
    assert " iterations" in cli.run_text(f"{command} cliff --method policy-iteration")
    assert " sweeps" in cli.run_text(f"{command} cliff --method value-iteration")


def test_train_finds_optimal_cliff_policy(cli):
    result = cli.run_json("train cliff --method q-learning --episodes 2000")
    keys = "episodes", "greedy_value", "optimal_value", "finish_probability"
    assert [result[key] for key in keys] == [2000, -13, -13, 1]
    assert result["policy"][24:37] == [1] * 11 + [2, 0] and result["q"][40] is None
    assert "-13.0000, exactly" in cli.run_text("train cliff --method q-learning --episodes 2000")


def test_train_prediction_converges_to_true_values(cli):
    result = cli.run_json("train walk5 --method td0 --episodes 200000")
    assert result["values"][1:6] == pytest.approx([1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6], abs=0.02)
    assert result["rms_error"] < 0.02


def test_train_reports_looping_policy_with_null_value(cli):
    command_line = "train cliff --method q-learning --episodes 1 --max-steps 1"
    result = cli.run_json(command_line)
    assert (result["greedy_value"], result["finish_probability"]) == (None, 0)
    assert "Loop" in cli.run_text(command_line)


def test_resumed_run_matches_uninterrupted_run_and_is_listed(cli):
    Path("data/snaketd/runs").mkdir(parents=True)
    cli.run_text("train snake --episodes 300 --seed 2 --save a.npz")
    resumed_output = cli.run_json(
        "train --resume a.npz --episodes 200 --save data/snaketd/runs/b.npz"
    )
    uninterrupted_output = cli.run_json("train snake --episodes 500 --seed 2")
    assert {**resumed_output, "seconds": 0} == {**uninterrupted_output, "seconds": 0}
    (listing,) = cli.run_json("runs")["runs"]
    assert (listing["world"], listing["method"], listing["episodes"]) == ("snake", "sarsa", 500)


def create_review_command(moves):
    """Write a game on the cliff with `moves`, and return the command that reviews it."""
    Path("game.json").write_text(json.dumps({"world": "cliff", "moves": moves}))
    return "review game.json"


def test_review_reports_return_regret_and_luck(cli):
    command_line = create_review_command([[36, 1, -100, 36], [36, 0, -1, 24]])
    review_output = cli.run_json(command_line)
    keys = "return", "par", "mistakes", "luck", "remaining"
    assert [review_output[key] for key in keys] == [-101, -13, 100, 0, -12]
    assert "Mistakes cost you 100." in cli.run_text(command_line)


@pytest.mark.parametrize(
    "second_move", [[24, 1, -1, 26], [25, 1, -1, 26], [24, 1, -2, 25], [24, 9, -1, 25], [24, 1]]
)
def test_review_rejects_impossible_move_with_its_number(cli, second_move):
    assert "move 2:" in cli.run_error(create_review_command([[36, 0, -1, 24], second_move]))


def test_list_commands_print_worlds_methods_and_presets(cli):
    world_names = [world["name"] for world in cli.run_json("worlds")["worlds"]]
    assert world_names == list(BUILTIN_WORLD_NAMES)
    assert len(cli.run_json("methods")["methods"]) == 27
    assert all(name in cli.run_text("methods") for name in METHODS)
    assert "snake-variance" in cli.run_text("reproduce")


def test_new_writes_world_file_and_never_overwrites(cli):
    cli.run_text("new windy mine.toml")
    assert cli.run_json("solve mine.toml")["start_value"] == -15
    assert "already exists" in cli.run_error("new cliff mine.toml")


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("slove cliff", "did you mean 'solve'"),
        ("solve clif", "did you mean 'cliff'"),
        ("solve missing.toml", "cannot read missing.toml"),
        ("solve snake:x", "an integer"),
        ("solve cliff --method sarsa", "not a planner"),
        ("train cliff --method sarsaa", "did you mean 'sarsa'"),
        ("train cliff --alpha 2", "alpha must be from 0 to 1"),
        ("train cliff --alpha 0,5", "with a point"),
        ("train cliff --gamma nan", "gamma must be"),
        ("train cliff --episodes -5", "episodes must be"),
        ("train cliff --lambda 0.5", "sarsa cannot use lambda"),
        ("train cliff --epsilon 0.1 --temperature 1", "not both"),
        ("train cliff --epsilon 1:0", "START:END:STEPS"),
        ("train cliff --save nowhere/run.npz", "directory does not exist"),
        ("train --resume run.npz --alpha 0.1", "leave out --alpha"),
        ("compare cliff --method sarsa --method mc --n 3", "none of the methods can use n"),
        ("compare cliff --runs 99999999999", "limit"),
        ("compare cliff --plot a.gif", ".svg"),
        ("spread cliff --state 40 --action 0", "no action is ever taken"),
        ("watch cliff --speed fast", "speed must be a number"),
        ("duel cliff --method td0", "control method"),
        ("play", "needs a terminal"),
    ],
)
def test_invalid_arguments_print_specific_error(cli, command_line, expected_message):
    assert expected_message in cli.run_error(command_line)


def test_escape_sequences_in_world_name_are_sanitized(cli):
    Path("w.toml").write_text('name = "a\\u001b[2J[/]b"\nmap = "SG"')
    assert cli.run_text("solve w.toml").startswith("a?[2J[/]b at")


def test_ascii_flag_prints_only_ascii(cli):
    assert cli.run_text("train snake --episodes 50 --ascii").isascii()
    assert cli.run_text("compare cliff --runs 3 --episodes 20 --ascii").isascii()


@pytest.mark.parametrize(
    ("code", "forbidden_modules"),
    [
        ("import snaketd; snaketd.solve('snake')", {"textual", "numba"}),
        (
            "from snaketd.cli.main import main; main(['solve', 'snake'])",
            {"textual", "numba", "scipy"},
        ),
        ("import snaketd.cli.main", {"numpy", "rich"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, forbidden_modules):
    loaded_modules = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    ).split()
    assert "snaketd" in loaded_modules and not forbidden_modules & set(loaded_modules)


@pytest.mark.parametrize(
    "command_line", ["train cliff --episodes 1 --save", "compare cliff --runs 1 --csv"]
)
def test_output_flags_do_not_overwrite_other_file_types(cli, command_line):
    Path("mine.toml").write_text("kept")
    assert "not overwritten" in cli.run_error(f"{command_line} mine.toml")
    assert Path("mine.toml").read_text() == "kept"


def test_train_reports_loop_from_any_start_state(cli):
    assert "Loop" in cli.run_text("train gym:Taxi-v4 --method q-learning --episodes 1500")


def test_output_flags_do_not_overwrite_unrelated_zip_or_csv(cli):
    with zipfile.ZipFile("report.docx", "w") as archive:
        archive.writestr("word/document.xml", "my thesis")
    Path("class.csv").write_text("name,mark")
    assert "not overwritten" in cli.run_error("train cliff --episodes 1 --save report.docx")
    assert "not overwritten" in cli.run_error("compare cliff --runs 1 --csv class.csv")
    for _ in range(2):
        cli.run_text("train cliff --episodes 1 --save run.npz")
        cli.run_text("compare cliff --runs 1 --episodes 2 --csv curves.csv")


def test_review_memory_is_proportional_to_game_file_size(cli):
    command_line = create_review_command([[36, 3, -1, 36]] * 20_000)
    tracemalloc.start()
    text = cli.run_text(command_line)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "Mistakes cost you 20000" in text and peak_bytes < 100 * Path("game.json").stat().st_size


def test_train_prints_initial_value_and_step_limit(cli):
    text = cli.run_text("train snake --episodes 5 --max-steps 2500")
    assert "Initial value 100, step limit 2,500" in text
    assert "no step limit" in cli.run_text("train snake --episodes 5 --max-steps 0")


@pytest.mark.parametrize("episode_count", [3, 300])
def test_train_marks_same_states_as_its_plot(cli, monkeypatch, episode_count):
    slides = []
    monkeypatch.setattr(
        train, "write_plot", lambda _, plotted_slides: slides.extend(plotted_slides)
    )
    text = cli.run_text(f"train cliff --episodes {episode_count} --alpha 0.5 --plot a.png")
    marked_count = slides[0].maps[0].suboptimal_mask.any(axis=1).sum()
    assert text.count("!") - 1 == marked_count > 0  # one is in the legend
