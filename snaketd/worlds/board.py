"""Snakes and ladders, with a choice of dice."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from snaketd import validation
from snaketd.array_types import BoolArray, FloatArray
from snaketd.errors import InputError, quote_value
from snaketd.worlds.spec import (
    MAX_STATES,
    OutcomeTable,
    RevealedCells,
    TransitionEvent,
    WorldSpec,
    WorldTransition,
    validate_table_size,
)

MAX_DIE_COUNT = 9  # each die is selected by a digit key
MAX_SIDE_COUNT = 100
OVERSHOOT_MODES = ("bounce", "stay", "win")

LADDER_EVENT = TransitionEvent("ladder", "Up a ladder!", "ladder")
SNAKE_EVENT = TransitionEvent("snake", "Down a snake!", "snake")
GOAL_EVENT = TransitionEvent("goal", "Home!")
OVERSHOOT_EVENTS = {
    "bounce": TransitionEvent("bounce", "Bounced back.", "bounces"),
    "stay": TransitionEvent("stay", "Too far: stay."),
}

Jumps = tuple[tuple[int, int], ...]  # (source square, target square) pairs


@dataclass(frozen=True)
class BoardSpec(WorldSpec):
    """A snakes-and-ladders board.

    A state is a square's number, an action is a die, and its outcomes are the die's faces in order.
    """

    world_type = "board"
    randomness_source = "the dice"
    key_comments = {
        **validation.COMMON_COMMENTS,
        "start": "0 starts off the board",
        "dice": "each step, choose one; 6 rolls 1-6",
        "overshoot": '"bounce" back from the last square, "stay" put, or "win"',
        "step_reward": validation.STEP_REWARD_COMMENT,
        "goal_reward": validation.TERMINAL_REWARD_COMMENT,
        "ladders": "[from, to] pairs that go up",
        "snakes": "[from, to] pairs that go down",
    }

    squares: int = 100
    start: int = 1
    dice: tuple[int, ...] = (3, 6)
    overshoot: str = "bounce"
    step_reward: float = -1.0
    goal_reward: float = 100.0
    ladders: Jumps = ()
    snakes: Jumps = ()

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        defaults = cls().to_dict()
        del defaults["kind"]  # one of COMMON_KEYS
        validation.validate_keys(config, [*defaults, *validation.COMMON_KEYS])
        config = {**defaults, **config}
        square_count = validation.validate_int("squares", config["squares"], 2, MAX_STATES - 1)
        overshoot = validation.validate_choice("overshoot", config["overshoot"], OVERSHOOT_MODES)
        dice = tuple(
            validation.validate_int("dice", side_count, 1, MAX_SIDE_COUNT)
            for side_count in validation.validate_list("dice", config["dice"], "[3, 6]")
        )
        if not 1 <= len(dice) <= MAX_DIE_COUNT:
            raise InputError(f"dice must list from 1 to {MAX_DIE_COUNT} dice, not {len(dice)}")
        if overshoot == "bounce" and max(dice) > square_count:
            raise InputError(
                f"dice: a roll of {max(dice)} could bounce right off "
                f"a board of {square_count} squares"
            )
        validate_table_size(square_count + 1, len(dice), max(dice))
        used_sources: set[int] = set()
        return cls(
            squares=square_count,
            start=validation.validate_int("start", config["start"], 0, square_count - 1),
            dice=dice,
            overshoot=overshoot,
            step_reward=validation.validate_float("step_reward", config["step_reward"]),
            goal_reward=validation.validate_float("goal_reward", config["goal_reward"]),
            ladders=_parse_jumps("ladders", config["ladders"], square_count, used_sources),
            snakes=_parse_jumps("snakes", config["snakes"], square_count, used_sources),
        )

    @cached_property
    def jumps(self) -> dict[int, int]:
        """The target square of each ladder and snake, by source square."""
        return dict(self.ladders + self.snakes)

    def build_table(self) -> OutcomeTable:
        last_square = self.squares
        square = np.arange(last_square + 1)[:, None, None]
        side_count = np.array(self.dice)[None, :, None]
        face = np.arange(1, max(self.dice) + 1)[None, None, :]
        rolled_square = square + np.minimum(face, side_count)
        overshoot_square = {
            "bounce": 2 * last_square - rolled_square,
            "stay": square,
            "win": last_square,
        }[self.overshoot]
        landing_state = np.where(rolled_square > last_square, overshoot_square, rolled_square)

        jump_targets = np.arange(last_square + 1)
        jump_targets[list(self.jumps)] = list(self.jumps.values())
        # A token that stays after an overshoot has not landed on its square, so it takes no jump.
        stay_mask = (rolled_square > last_square) & (self.overshoot == "stay")
        next_state = np.where(stay_mask, square, jump_targets[landing_state])

        goal_mask = next_state == last_square
        face_probability = np.where(face <= side_count, 1 / side_count, 0.0)
        return OutcomeTable(
            probability=np.broadcast_to(face_probability, landing_state.shape).copy(),
            next_state=next_state,
            reward=np.where(goal_mask, self.goal_reward, self.step_reward),
            terminated=goal_mask,
            landing_state=landing_state,
        )

    def compute_start_probability(self) -> FloatArray:
        return np.asarray(np.arange(self.squares + 1) == self.start, float)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.world_type,
            "squares": self.squares,
            "start": self.start,
            "dice": list(self.dice),
            "overshoot": self.overshoot,
            "step_reward": self.step_reward,
            "goal_reward": self.goal_reward,
            "ladders": [list(pair) for pair in self.ladders],
            "snakes": [list(pair) for pair in self.snakes],
        }

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(f"d{side_count}" for side_count in self.dice)

    def explain_nontermination(self) -> str:
        return f"no rolls lead from square {self.start} to square {self.squares}"

    def compute_hazard_mask(self, table: OutcomeTable) -> BoolArray:
        return table.next_state < table.landing_state

    def get_event(self, transition: WorldTransition, landing_state: int) -> TransitionEvent:
        if transition.next_state != landing_state:
            return LADDER_EVENT if transition.next_state > landing_state else SNAKE_EVENT
        if transition.terminated:
            return GOAL_EVENT
        is_overshoot = transition.state + transition.outcome_index + 1 > self.squares
        return OVERSHOOT_EVENTS[self.overshoot] if is_overshoot else TransitionEvent()

    def format_landing(self, transition: WorldTransition, landing_state: int) -> str:
        if transition.next_state == landing_state:
            return str(landing_state)
        arrow = "↑" if transition.next_state > landing_state else "↓"
        return f"{landing_state}{arrow}{transition.next_state}"

    def get_path(self, transition: WorldTransition, landing_state: int) -> list[int]:
        """Return the squares that the token moves through, ending with `landing_state`.

        The path includes a bounce off the last square, but no snake or ladder.
        """
        if self.get_event(transition, landing_state) == OVERSHOOT_EVENTS["stay"]:
            return [landing_state]
        farthest_square = min(transition.state + transition.outcome_index + 1, self.squares)
        return [
            *range(transition.state + 1, farthest_square + 1),
            *range(farthest_square - 1, landing_state - 1, -1),
        ]

    def get_revealed_cells(self, transition: WorldTransition, landing_state: int) -> RevealedCells:
        next_state = transition.next_state
        jump = (landing_state, next_state) if landing_state != next_state else None
        return RevealedCells(tuple(self.get_path(transition, landing_state)), jump)

    def get_landmarks(self) -> list[tuple[int, str]]:
        ladders = [(source, "ladder") for source, _ in self.ladders]
        snakes = [(source, "snake") for source, _ in self.snakes]
        return [(self.squares, "goal"), *ladders, *snakes]

    def build_jump_config(
        self, source: int, target: int | None, replaced_source: int | None = None
    ) -> dict[str, Any]:
        """Return world file keys `ladders` and `snakes` with a jump from `source` to `target`.

        The board's other jumps are kept, except any from `source` or `replaced_source`. A `target`
        of None adds no jump.
        """
        jumps = [pair for pair in self.jumps.items() if pair[0] not in (source, replaced_source)]
        if target is not None:
            jumps.append((source, target))
        return {
            "ladders": [[start, end] for start, end in jumps if end > start],
            "snakes": [[start, end] for start, end in jumps if end < start],
        }


def _parse_jumps(key: str, pairs: object, square_count: int, used_sources: set[int]) -> Jumps:
    """Return the validated, sorted (source, target) `pairs` of `key`, "ladders" or "snakes".

    Their source squares are added to `used_sources`, and one that is already there raises
    InputError.
    """
    jumps = []
    for pair in validation.validate_list(key, pairs, "[[4, 14], [9, 31]]"):
        location = f"{key}: {quote_value(pair)}"
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise InputError(f"{location} is not a [from, to] pair")
        source, target = (
            validation.validate_int(f"{location}: a square", square, -(10**18), 10**18)
            for square in pair
        )
        if not (1 <= source <= square_count and 1 <= target <= square_count):
            raise InputError(
                f"{location} goes off the board, whose squares are 1 to {square_count}"
            )
        if source == target or (target > source) != (key == "ladders"):
            raise InputError(
                f"{location} goes the wrong way; {key} go {'up' if key == 'ladders' else 'down'}"
            )
        if source == square_count:
            raise InputError(f"{location} starts on the last square, where the game ends")
        if source in used_sources:
            raise InputError(f"{location} makes two jumps from square {source}")
        used_sources.add(source)
        jumps.append((source, target))
    return tuple(sorted(jumps))
