"""Run and game files: round trips, earlier formats, autosaves and corrupt content."""

import contextlib
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snaketd import load_world
from snaketd.errors import InputError
from snaketd.files import get_data_directory, write_atomically
from snaketd.games import game_file
from snaketd.games.game import Game, Opponent
from snaketd.games.regret import analyze_game
from snaketd.training import checkpoint
from tests.compatibility.observations import SAMPLES_DIRECTORY
from tests.helpers import METHOD_VARIANTS, create_trainer

JSON_VALUES = st.recursive(
    st.one_of(
        st.none(), st.booleans(), st.integers(), st.integers(0, 9), st.floats(), st.text(max_size=5)
    ),
    lambda children: (
        st.lists(children, max_size=4) | st.dictionaries(st.text(max_size=4), children, max_size=2)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize(("method", "options"), METHOD_VARIANTS)
def test_resumed_run_equals_uninterrupted_run(method, options):
    uninterrupted_trainer, interrupted_trainer = (
        create_trainer("lake", method, options, seed=3) for _ in range(2)
    )
    uninterrupted_trainer.advance(900)
    interrupted_trainer.advance(401)  # in the middle of an episode
    checkpoint.save_run(Path("run.npz"), interrupted_trainer)
    resumed_trainer = checkpoint.load_run(Path("run.npz")).trainer
    resumed_trainer.advance(499)
    expected_bytes = checkpoint.serialize_run(uninterrupted_trainer, [])
    assert checkpoint.serialize_run(resumed_trainer, []) == expected_bytes


@pytest.mark.parametrize(
    "path", sorted(SAMPLES_DIRECTORY.glob("run-format-1-*.npz")), ids=lambda path: path.stem
)
def test_format_1_run_round_trips_every_array(path):
    trainer, evaluation_points = checkpoint.load_run(path)
    original_arrays = np.load(path)
    resaved_arrays = np.load(io.BytesIO(checkpoint.serialize_run(trainer, evaluation_points)))
    assert trainer.step_count == 300
    assert all(
        np.array_equal(original_arrays[name], resaved_arrays[name])
        for name in original_arrays
        if name != "run.json"
    )


def test_format_1_game_loads():
    game = game_file.load_game(SAMPLES_DIRECTORY / "game-format-1.json")
    assert (game.world.name, game.seed, game.hint_count) == ("cliff", 7, 1)
    assert (game.opponent.name, game.opponent.margins) == ("Random play", (3,))
    assert [move.next_state for move in game.moves] == [24, 25, 36]


def test_newer_game_format_is_rejected():
    Path("game.json").write_text('{"format": 2, "world": "cliff", "moves": []}')
    with pytest.raises(InputError, match="newer snaketd"):
        game_file.load_game(Path("game.json"))


def test_failed_write_preserves_old_file(monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    Path("kept").write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(Path("kept"), b"new")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("kept", "old")]


def test_autosaves_are_pruned_and_named_runs_are_kept():
    trainer = create_trainer("cliff", "sarsa")
    checkpoint.save_run(checkpoint.get_named_run_path("mine"), trainer, create_directory=True)
    for index in range(15):
        trainer = create_trainer("cliff", "sarsa")
        trainer.train(3 * (index > 0))
        checkpoint.write_autosave(
            f"20270101-000000-{index:08x}",
            checkpoint.serialize_run(trainer, [], 2 if index else 600),
        )
    run_infos, _ = checkpoint.list_runs()
    # The oldest autosave is the longest run, which newer short runs must not evict.
    assert max(run_info.elapsed_seconds for run_info in run_infos) == 600
    expected_flags = [False] + [True] * checkpoint.MAX_AUTOSAVE_COUNT
    assert [run_info.is_autosave for run_info in run_infos] == expected_flags


def create_saved_game():
    game = Game(load_world("snake"), 1, opponent=Opponent("Random play", None))
    path = game_file.generate_game_path()
    for action in (0, 1, 1):
        game.play_action(action)
    game_file.save_game(path, game)
    return path, game


def test_corrupt_game_file_is_reported_skipped_and_kept():
    _, game = create_saved_game()
    corrupt_path = get_data_directory("games") / "damaged.json"
    corrupt_path.write_text('{"world": ')
    (entry,), (error_message,) = game_file.load_saved_games()
    assert entry.game.moves == game.moves
    assert "damaged.json" in error_message and corrupt_path.exists()


def test_concurrent_claims_get_distinct_paths():
    path, _ = create_saved_game()
    assert len({path, game_file.claim_saved_file(path), game_file.claim_saved_file(path)}) == 3
    assert len(game_file.load_saved_games()[0]) == 1


def mutate_random_value(data, content):
    """Replace one value in the JSON `content`, at any depth, with a value drawn from `data`."""
    while True:
        key = data.draw(
            st.sampled_from(sorted(content) if isinstance(content, dict) else range(len(content)))
        )
        if not (
            isinstance(content[key], dict | list) and content[key] and data.draw(st.integers(0, 3))
        ):
            content[key] = data.draw(JSON_VALUES)
            return
        content = content[key]


@settings(max_examples=400)
@given(st.data())
def test_fuzzed_game_file_loads_or_raises_input_error(data):
    content = json.loads((SAMPLES_DIRECTORY / "game-format-1.json").read_text())
    mutate_random_value(data, content)
    Path("game.json").write_text(json.dumps(content))
    with contextlib.suppress(InputError):
        assert analyze_game(game_file.load_game(Path("game.json"))).regret >= 0


@settings(max_examples=400)
@given(st.sampled_from(sorted(SAMPLES_DIRECTORY.glob("*.npz"))), st.data())
def test_fuzzed_run_file_resumes_or_raises_input_error(sample, data):
    with zipfile.ZipFile(sample) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    name = data.draw(st.sampled_from([*entries, *["run.json"] * 8]))
    if name == "run.json":
        header = json.loads(entries[name])
        mutate_random_value(data, header)
        entries[name] = json.dumps(header).encode()
    else:
        content = bytearray(entries[name])
        content[-data.draw(st.integers(1, len(content)))] = data.draw(st.integers(0, 255))
        entries[name] = bytes(content)
    with zipfile.ZipFile("run.npz", "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    with contextlib.suppress(InputError):
        trainer = checkpoint.load_run(Path("run.npz")).trainer
        previous_step_count = trainer.step_count
        trainer.advance(20, update_log=[])  # interpreted, so that a bad index raises
        assert trainer.step_count > previous_step_count


@given(st.integers(0, 4000))
def test_truncated_run_file_is_rejected(length):
    Path("run.npz").write_bytes(
        checkpoint.serialize_run(create_trainer("cliff", "sarsa"), [])[: length % 1500]
    )
    with pytest.raises(InputError, match="damaged"):
        checkpoint.load_run(Path("run.npz"))


@pytest.mark.parametrize(
    "field_name", ["outcome_counts", "sample_counts", "pair_count", "slots_per_pair"]
)
def test_inconsistent_dyna_model_is_rejected(field_name):
    trainer = create_trainer("lake", "dyna-q")
    trainer.advance(20, update_log=[])
    getattr(trainer.first_run.memory, field_name).flat[0] += 1
    checkpoint.save_run(Path("run.npz"), trainer)
    with pytest.raises(InputError, match="contradict"):
        checkpoint.load_run(Path("run.npz"))
