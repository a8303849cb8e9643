"""Saving and loading of races, and personal bests.

A file holds the configuration and both participants' actions; the seed reproduces the rest. A
screen calls `save_race` after each move, with a path from `generate_race_path`, or from
`claim_race_file` for a resumed race.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from snaketd import validation
from snaketd.algorithms.config.options import parse_seed
from snaketd.errors import InputError
from snaketd.files import (
    check_format_version,
    generate_file_stem,
    get_data_directory,
    read_json,
    read_saved_files,
    write_atomically,
)
from snaketd.games.game_file import MAX_FILE_BYTES, claim_saved_file, load_world_from_json
from snaketd.games.race import Race, RaceParticipant
from snaketd.games.race_config import RaceConfig

FORMAT_VERSION = 1


class SavedRace(NamedTuple):
    """A race and the file that it was loaded from."""

    path: Path
    race: Race


def generate_race_path() -> Path:
    return get_data_directory("races") / f"{generate_file_stem()}.json"


def claim_race_file(path: Path) -> Path:
    """Rename a race file before resuming it, so that two processes never write the same file.

    Return the new path, even if the rename fails.
    """
    return claim_saved_file(path, generate_race_path())


def save_race(path: Path, race: Race) -> None:
    """Write `race` to `path` atomically, with the full definition of its world."""
    config = race.config
    content = {
        "format": FORMAT_VERSION,
        "race": {
            "seed": config.seed,
            "episodes": config.episode_count,
            "learner": config.method_name,
            "level": config.level,
            "cap": config.max_steps,
        },
        "world": config.world.to_dict(),
        "source": config.world.source,
        "you": _get_episode_actions(race.player),
        "learner": _get_episode_actions(race.opponent),
        "given_up_at": [episode.give_up_index for episode in race.player.episodes],
    }
    # A race is saved at every key press, too often to flush to disk.
    write_atomically(path, json.dumps(content).encode(), create_directory=True, flush=False)


def _get_episode_actions(participant: RaceParticipant) -> list[list[int]]:
    return [[move.action for move in game.moves] for game in participant.games]


def is_race_data(content: object) -> bool:
    return isinstance(content, dict) and "race" in content


def load_race(path: Path) -> Race:
    return parse_race(path, read_json(path, MAX_FILE_BYTES))


def parse_race(path: Path, content: Any) -> Race:
    """Build a race from the JSON `content`. `path` is used only in error messages."""
    try:
        return _build_race(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_saved_races(limit: int | None = None) -> tuple[list[SavedRace], list[str]]:
    """Return the saved races, newest first, and an error message for each unreadable file."""
    return read_saved_files("races", lambda path: SavedRace(path, load_race(path)), limit)


def filter_ranked_races(races: Sequence[SavedRace]) -> list[SavedRace]:
    """Return the races that count toward a personal best, oldest first.

    `races` must be newest first. A race counts only if it is finished. In a generated world only
    the first race started counts, because the player knows the world afterward.
    """
    played_fingerprints, ranked_races = set(), []
    for saved_race in reversed(races):
        config = saved_race.race.config
        if saved_race.race.is_finished and config.world.fingerprint not in played_fingerprints:
            ranked_races.append(saved_race)
        if config.has_random_world and saved_race.race.has_started:
            played_fingerprints.add(config.world.fingerprint)
    return ranked_races


def find_best_races(races: Sequence[SavedRace]) -> dict[object, SavedRace]:
    """Return the earliest ranked race with the player's best total, by `leaderboard_key`.

    `races` must be newest first. See `filter_ranked_races` for which races are ranked.
    """
    sorted_races = sorted(
        filter_ranked_races(races), key=lambda saved_race: -saved_race.race.player.total_score
    )
    return {
        saved_race.race.config.leaderboard_key: saved_race for saved_race in reversed(sorted_races)
    }


def load_personal_best(race: Race, path: Path | None = None) -> float | None:
    """Return the best total of the saved races comparable to `race`, excluding the file `path`.

    Return None if there is none, or if `race` is unranked because its random world has been played.
    """
    config = race.config
    other_races = [saved_race for saved_race in load_saved_races()[0] if saved_race.path != path]
    if config.has_random_world and any(
        other_race.has_started and other_race.config.world.fingerprint == config.world.fingerprint
        for _, other_race in other_races
    ):
        return None
    best_race = find_best_races(other_races).get(config.leaderboard_key)
    return best_race.race.player.total_score if best_race else None


def _build_race(content: Any) -> Race:
    """Build a race from a file's JSON `content` by replaying its actions, or raise InputError."""
    if not is_race_data(content):
        raise InputError('a race file is a JSON object with "race", "world", "you" and "learner"')
    check_format_version(content.get("format"), FORMAT_VERSION)
    config_data = validation.validate_dict("race", content["race"], "an object")
    world_data = validation.validate_dict("world", content.get("world"), "an object")
    world = load_world_from_json(json.dumps(world_data))
    if world.scheduled_changes:
        raise InputError("world: changes are not allowed in a race")
    source = validation.validate_str("source", content.get("source", ""), 10_000)
    config = RaceConfig(
        replace(world, source=source),
        seed=parse_seed(config_data.get("seed")),
        episode_count=config_data.get("episodes", 0),
        method_name=validation.validate_str("race.learner", config_data.get("learner"), 100),
        level=config_data.get("level", ""),
        max_steps=config_data.get("cap", 0),
    )
    race = Race(config)
    for key, participant in (("you", race.player), ("learner", race.opponent)):
        episodes = validation.validate_list(key, content.get(key), "[[0, 1]]")
        _replay_episodes(config, participant, key, episodes)
    if not race.is_synchronized:
        raise InputError('the numbers of actions in "you" and "learner" are inconsistent')
    give_up_indices = validation.validate_list(
        "given_up_at", content.get("given_up_at", []), "[null, 3]"
    )
    for episode, give_up_index in zip(race.player.episodes, give_up_indices, strict=False):
        if give_up_index is not None:
            episode.give_up_index = validation.validate_int(
                "given_up_at", give_up_index, 0, len(episode.observations)
            )
    return race


def _replay_episodes(
    config: RaceConfig, participant: RaceParticipant, key: str, episodes: Sequence[Any]
) -> None:
    """Play the saved actions in `episodes`. `key` names their list in error messages."""
    if not 1 <= len(episodes) <= config.episode_count:
        raise InputError(f"{key} must list from 1 to {config.episode_count} episodes")
    for index, actions in enumerate(episodes):
        try:
            if index:
                participant.start_episode()
            for action in validation.validate_list("the actions", actions, "[0, 1]"):
                participant.take_action(
                    validation.validate_int("an action", action, 0, config.world.n_actions - 1)
                )
            if index < len(episodes) - 1 and not participant.episode.is_over:
                raise InputError("only the last episode may be unfinished")
        except InputError as error:
            raise InputError(f"{key}, episode {index + 1}: {error}") from None
