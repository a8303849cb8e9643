"""Saving and loading of games, one JSON file per game."""

import contextlib
import json
import math
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from snaketd import validation
from snaketd.algorithms.config.options import parse_seed
from snaketd.errors import InputError, quote_value
from snaketd.files import (
    check_format_version,
    generate_file_stem,
    get_data_directory,
    read_json,
    read_saved_files,
    write_atomically,
)
from snaketd.games.game import Game, Opponent, check_action_available
from snaketd.worlds.catalog import load_named_world
from snaketd.worlds.world import World, WorldTransition
from snaketd.worlds.world_file import create_world

FORMAT_VERSION = 1
MAX_FILE_BYTES = 50_000_000


class SavedGame(NamedTuple):
    """A game and the file that it was loaded from."""

    path: Path
    game: Game


def generate_game_path() -> Path:
    return get_data_directory("games") / f"{generate_file_stem()}.json"


def save_game(path: Path, game: Game) -> None:
    """Write `game` to `path` atomically, with the full definition of its world."""
    content = {
        "format": FORMAT_VERSION,
        "world": game.world.to_dict(),
        "moves": [[move.state, move.action, move.reward, move.next_state] for move in game.moves],
        # Two outcomes can have the same next state and reward, such as two rolls of a die.
        "outcomes": [move.outcome_index for move in game.moves],
        "seed": game.seed,
        "number": game.index,
        "hints": game.hint_count,
        "undos": game.undo_count,
        "rival": _serialize_opponent(game.opponent) if game.opponent else None,
    }
    # A game is saved at every key press, too often to flush to disk.
    write_atomically(path, json.dumps(content).encode(), create_directory=True, flush=False)


def _serialize_opponent(opponent: Opponent) -> dict[str, Any]:
    return {
        "name": opponent.name,
        "actions": opponent.policy,
        "games": opponent.game_count,
        "margins": opponent.margins,
        "skills": opponent.skill_margins,
    }


def claim_saved_file(path: Path, new_path: Path | None = None) -> Path:
    """Rename a saved file before resuming it, so that two processes never write the same file.

    Return `new_path`, which defaults to a new game path, even if the rename fails.
    """
    new_path = new_path or generate_game_path()
    with contextlib.suppress(OSError):
        path.rename(new_path)
    return new_path


def load_game(path: Path) -> Game:
    return parse_game(path, read_json(path, MAX_FILE_BYTES))


def parse_game(path: Path, content: object) -> Game:
    """Build a game from the JSON `content`. `path` is used only in error messages."""
    try:
        return _build_game(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_saved_games(limit: int | None = None) -> tuple[list[SavedGame], list[str]]:
    """Return the saved games, newest first, and an error message for each unreadable file."""
    return read_saved_files("games", lambda path: SavedGame(path, load_game(path)), limit)


def load_world_games(world: World) -> list[Game]:
    """Return the saved games that were played in `world`, oldest first."""
    return [
        entry.game
        for entry in reversed(load_saved_games()[0])
        if entry.game.world.fingerprint == world.fingerprint
    ]


def _build_game(content: object) -> Game:
    """Build a game from a file's JSON `content`, checking each move against the world's model.

    Raises InputError if `content` is invalid.
    """
    if not isinstance(content, dict) or "world" not in content or "moves" not in content:
        raise InputError('a game file is a JSON object with "world" and "moves"')
    check_format_version(content.get("format", FORMAT_VERSION), FORMAT_VERSION)
    if not isinstance(content["world"], str | dict):
        raise InputError("world must be a built-in name, or an object with a world file's keys")
    world = load_world_from_json(json.dumps(content["world"]))
    game = Game(
        world,
        seed=parse_seed(content.get("seed", 0)),
        index=validation.validate_int("number", content.get("number", 0), 0, 2**62),
        hint_count=validation.validate_int("hints", content.get("hints", 0), 0, 2**62),
        undo_count=validation.validate_int("undos", content.get("undos", 0), 0, 2**62),
        opponent=_parse_opponent(world, content["rival"]) if content.get("rival") else None,
    )
    outcomes = validation.validate_list("outcomes", content.get("outcomes", []), "[0, 2]")
    example = "[[state, action, reward, next_state]]"
    for index, move_data in enumerate(validation.validate_list("moves", content["moves"], example)):
        outcome_index = outcomes[index] if index < len(outcomes) else None
        try:
            game.moves.append(_parse_move(game, move_data, outcome_index))
        except InputError as error:
            raise InputError(f"move {index + 1}: {error}") from None
    return game


@lru_cache(maxsize=64)
def load_world_from_json(json_text: str) -> World:
    """Load a world from its name or definition in JSON. Cached, as many games share a world."""
    world_data = json.loads(json_text)
    return load_named_world(world_data) if isinstance(world_data, str) else create_world(world_data)


def _parse_move(game: Game, move_data: object, outcome_index: object) -> WorldTransition:
    """Return the transition that the saved `move_data` describes, as the next move of `game`.

    `outcome_index` selects among outcomes with the same next state and reward. Raises InputError if
    the move is malformed or impossible.
    """
    if not isinstance(move_data, list) or len(move_data) != 4:
        raise InputError(f"{quote_value(move_data)} is not [state, action, reward, next_state]")
    if not all(type(value) in (int, float) for value in move_data):
        raise InputError(f"{quote_value(move_data)} must hold only numbers")
    matches = _find_matching_moves(game.world, *move_data)
    if game.is_terminated:
        raise InputError("the game had already ended")
    if game.moves and matches[0].state != game.state:
        raise InputError(
            f"it starts from state {matches[0].state}, but the move before ended on {game.state}"
        )
    return next((move for move in matches if move.outcome_index == outcome_index), matches[0])


@lru_cache(maxsize=20_000)
def _find_matching_moves(
    world: World, state: Any, action: Any, reward: Any, next_state: Any
) -> list[WorldTransition]:
    """Return the transitions of `world` that match a saved move, or raise InputError."""
    state = validation.validate_int("the state", state, 0, world.n_states - 1)
    action = validation.validate_int("the action", action, 0, world.n_actions - 1)
    reward = validation.validate_float("the reward", reward)
    if not world.decision_state_mask[state]:
        raise InputError(f"no move can be made from state {state}")
    check_action_available(world, state, action)
    action_text = f"action {action} ({world.action_names[action]}) in state {state}"
    candidates = [
        move for move in world.get_transitions(state, action) if move.next_state == next_state
    ]
    if not candidates:
        raise InputError(f"{action_text} cannot lead to state {quote_value(next_state)}")
    if matches := [move for move in candidates if math.isclose(move.reward, reward)]:
        return matches
    raise InputError(
        f"{action_text} pays {candidates[0].reward:g} for reaching {next_state}, not {reward:g}"
    )


def _parse_opponent(world: World, opponent_data: object) -> Opponent:
    """Build an `Opponent` from the "rival" object of a game file, or raise InputError."""
    if not isinstance(opponent_data, Mapping):
        raise InputError(f"rival must be an object, not {quote_value(opponent_data)}")
    policy = opponent_data.get("actions")
    if policy is not None:
        policy = validation.validate_list("rival.actions", policy, "[0, 1]")
        if len(policy) != world.n_states or any(type(value) is not int for value in policy):
            raise InputError(
                f"rival.actions must list {world.n_states} integers, one for each state"
            )
        for bound in (min(policy), max(policy)):
            validation.validate_int("rival.actions", bound, -1, world.n_actions - 1)
        for state, action in enumerate(policy if world.has_unavailable_actions else ()):
            if action >= 0:
                check_action_available(world, state, action)
    margins, skill_margins = (
        tuple(
            validation.validate_float(key, value, -1e300, 1e300)
            for value in validation.validate_list(key, opponent_data.get(key, []), "[3, -1]")
        )
        for key in ("margins", "skills")
    )
    return Opponent(
        name=validation.validate_str("rival.name", opponent_data.get("name"), 300),
        policy=None if policy is None else list(policy),
        game_count=validation.validate_int("games", opponent_data.get("games", 1), 1, 99),
        margins=margins,
        skill_margins=skill_margins,
    )
