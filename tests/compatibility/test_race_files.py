"""Race files, personal bests, and the commands that read or start a race."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snaketd.errors import InputError
from snaketd.games import race_file
from snaketd.games.race import Race
from snaketd.games.race_config import RaceConfig
from tests.compatibility.observations import SAMPLES_DIRECTORY
from tests.compatibility.test_saved_files import mutate_random_value
from tests.games.helpers import GOAL_ROUTE, PRIZE_ROUTE, play_race

SAMPLE_PATH, RACE_PATH = SAMPLES_DIRECTORY / "race-format-1.json", Path("race.json")


def test_format_1_race_loads_completely():
    race = race_file.load_race(SAMPLE_PATH)
    assert (race.player.scores, race.opponent.scores, race.player.state) == ([2, 10], [26, -30], 8)
    assert [episode.give_up_index for episode in race.player.episodes] == [None, 1, None]
    assert race.config.command == (
        "snaketd play board:small:42 --blind --level names --episodes 3 --method dyna-q"
    )


@pytest.mark.parametrize("method_name", ["sarsa", "mc", "dyna-q", "reinforce"])
def test_resumed_race_equals_uninterrupted_race(method_name):
    config = RaceConfig.create("board:small:5", episode_count=3, method_name=method_name)
    uninterrupted_race, resumed_race = Race(config), Race(config)
    while not uninterrupted_race.is_finished:
        for race in (uninterrupted_race, resumed_race):
            if race.player.episode.is_over:
                race.start_next_episode()
            else:
                race.press_key(race.player.state % 2)
        race_file.save_race(RACE_PATH, resumed_race)
        resumed_race = race_file.load_race(RACE_PATH)
    assert resumed_race.opponent.episodes == uninterrupted_race.opponent.episodes
    assert resumed_race.player.episodes == uninterrupted_race.player.episodes


@settings(max_examples=300)
@given(st.data())
def test_fuzzed_race_file_resumes_or_raises_input_error(data):
    content, race = json.loads(SAMPLE_PATH.read_text()), None
    mutate_random_value(data, content)
    RACE_PATH.write_text(json.dumps(content))
    with contextlib.suppress(InputError):
        race = race_file.load_race(RACE_PATH)
    if race:
        race.give_up()
        assert race.is_synchronized and race.config.command


def test_newer_race_format_is_rejected():
    RACE_PATH.write_text(json.dumps(json.loads(SAMPLE_PATH.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="newer snaketd"):
        race_file.load_race(RACE_PATH)


def test_personal_best_counts_only_comparable_first_attempts():
    config = RaceConfig.create("grid:small:42", episode_count=1)
    finished_races = [
        play_race(config, PRIZE_ROUTE),
        play_race(config, GOAL_ROUTE),
        play_race(RaceConfig.create("grid:small:42", episode_count=2), GOAL_ROUTE, GOAL_ROUTE),
    ]
    paths = [race_file.generate_race_path() for _ in finished_races]
    for timestamp, (path, race) in enumerate(zip(paths, finished_races, strict=True)):
        race_file.save_race(path, race)
        os.utime(path, (timestamp, timestamp))
    best_races = race_file.find_best_races(race_file.load_saved_races()[0])
    assert [saved_race.path for saved_race in best_races.values()] == paths[:1]
    comparable_race = Race(RaceConfig.create("grid:small:1", episode_count=1))
    assert race_file.load_personal_best(comparable_race) == 5
    assert race_file.load_personal_best(finished_races[1], paths[1]) is None
    for overrides in ({"world": "grid:medium"}, {"level": "names"}):
        incomparable_race = Race(RaceConfig.create(seed=1, episode_count=1, **overrides))
        assert race_file.load_personal_best(incomparable_race) is None


def test_review_reports_race_results(cli):
    config = RaceConfig.create("grid:small:42", episode_count=2)
    race_file.save_race(RACE_PATH, play_race(config, PRIZE_ROUTE, PRIZE_ROUTE))
    data = cli.run_json("review race.json")
    assert (data["you"]["scores"], data["optimum"], data["match"]["form"]) == ([5, 5], 25, 5)
    output = cli.run_text(f"review {RACE_PATH}")
    assert "You visited 3 of 20 states, and missed the goal and 2 holes." in output


def test_review_hides_results_of_unfinished_race(cli):
    data = cli.run_json(f"review {SAMPLE_PATH}")
    assert data["optimum"] is data["match"] is None and "missed" not in data["you"]
    assert "the map stays hidden" in cli.run_text(f"review {SAMPLE_PATH}")


@pytest.mark.parametrize(
    "flags, expected_message",
    [
        ("--level names", "add --blind"),
        ("--blind --level hard", "fog or names"),
        ("--blind --episodes 51", "50"),
        ("--blind --method td0", "cannot race"),
        ("--blind --gamma 0.5", "gamma"),
        ("grid:huge --blind", "small"),
        ("grid:small", "grid:small:42"),
        ("board:large --blind --seed 3", "needs a terminal"),
    ],
)
def test_play_validates_race_flags_before_starting_app(cli, flags, expected_message):
    assert expected_message in cli.run_error(f"play {flags}")
