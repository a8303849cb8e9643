"""One game played by hand, with reproducible random numbers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from snaketd.algorithms.common.rng import hash_uniform
from snaketd.errors import InputError
from snaketd.solvers.optimal import is_effectively_continuing
from snaketd.worlds.world import World, WorldTransition

NEGLIGIBLE_DISCOUNT = 0.05  # a continuing game is truncated once γ ** move_count falls to this
MOVE_LIMIT_CHOICES = range(5, 101, 5)


def compute_move_limit(world: World) -> int | None:
    """Return the number of moves after which a game in `world` is truncated, or None.

    Only a continuing world, or one that `is_effectively_continuing` treats as such, has a limit.
    """
    if not is_effectively_continuing(world):
        return None
    for move_count in MOVE_LIMIT_CHOICES:
        if world.gamma**move_count <= NEGLIGIBLE_DISCOUNT:
            return move_count
    return MOVE_LIMIT_CHOICES[-1]


class Opponent(NamedTuple):
    """The opponent in a duel, and the results of the match so far."""

    name: str
    policy: list[int] | None  # the action in each state, or None for the random policy
    game_count: int = 1  # in the match
    margins: tuple[float, ...] = ()  # the player's lead in each earlier game of the match
    skill_margins: tuple[float, ...] = ()  # the part of each lead due to regret; the rest is luck


@dataclass
class Game:
    """One episode, played a move at a time.

    Each random number depends only on `seed`, `index` and the move number, so undoing a move does
    not change the outcome of playing it again.
    """

    world: World
    seed: int = 0
    index: int = 0
    moves: list[WorldTransition] = field(default_factory=list)
    hint_count: int = 0
    undo_count: int = 0
    opponent: Opponent | None = None

    @property
    def start_state(self) -> int:
        if self.moves:
            return self.moves[0].state
        return self.world.sample_start_state(hash_uniform(self.seed, self.index, 0))

    @property
    def state(self) -> int:
        return self.moves[-1].next_state if self.moves else self.start_state

    @property
    def move_limit(self) -> int | None:
        return compute_move_limit(self.world)

    @property
    def is_terminated(self) -> bool:
        """Whether the game has reached a terminal state."""
        return bool(self.moves) and self.moves[-1].terminated

    @property
    def is_finished(self) -> bool:
        """Whether the game has terminated or reached `move_limit`."""
        return self.is_terminated or (
            self.move_limit is not None and len(self.moves) >= self.move_limit
        )

    @property
    def score(self) -> float:
        """The sum of the rewards so far, discounted only if the game has a move limit."""
        gamma = self.world.gamma if self.move_limit else 1
        return sum(gamma**move_index * move.reward for move_index, move in enumerate(self.moves))

    @property
    def assistance_text(self) -> str:
        """The assistance used, such as "hints and undo", or "" if there was none."""
        use_counts = {"hints": self.hint_count, "undo": self.undo_count}
        return " and ".join(name for name, use_count in use_counts.items() if use_count)

    def play_action(self, action: int) -> WorldTransition:
        """Sample, record and return a move. Raises InputError if `action` is unavailable."""
        check_action_available(self.world, self.state, action)
        uniform_draw = hash_uniform(self.seed, self.index, len(self.moves) + 1)
        move = self.world.sample_transition(self.state, action, uniform_draw)
        self.moves.append(move)
        return move

    def undo_move(self) -> None:
        self.moves.pop()
        self.undo_count += 1


def get_available_actions(world: World, state: int) -> list[int]:
    action_mask = world.action_mask[state].tolist()
    return [action for action, is_available in enumerate(action_mask) if is_available]


def check_action_available(world: World, state: int, action: int) -> None:
    if not world.action_mask[state, action]:
        name = world.action_names[action]
        raise InputError(f"state {world.spec.format_state(state)} has no action {name}")
