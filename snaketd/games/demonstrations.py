"""Learning from a player's moves, with the same update rules as in training."""

from typing import Any

import numpy as np

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.games.empirical_policy import evaluate_action_weights
from snaketd.games.game import Game, compute_move_limit
from snaketd.training.configuration import create_settings
from snaketd.training.online_agent import OnlineAgent
from snaketd.worlds.world import World, WorldTransition

# Monte Carlo uses the sample average. TD needs larger step sizes, to forget early estimates.
STEP_SIZES = {"mc": "1/n", "sarsa": "10/n", "q-learning": "10/n"}
MAX_REPLAY_PASSES = 200
MAX_REPLAY_STEPS = 60_000


class DemonstrationAgent:
    """An agent that learns from the player's moves instead of choosing its own."""

    def __init__(self, world: World, method: str) -> None:
        self.world = world
        self.settings = create_settings(world, method, {"alpha": STEP_SIZES[method], "initial": 0})
        self.online_agent = OnlineAgent(world, self.settings, uses_demonstrations=True)
        # The latest move that was learned from, and its update log.
        self.last_update: tuple[WorldTransition, list[Any]] | None = None
        # SARSA cannot learn from a move until the next action is known.
        self.pending_move: WorldTransition | None = None

    def observe_move(
        self, move: WorldTransition, is_last_move: bool, log_updates: bool = True
    ) -> None:
        """Update the agent with `move`, or defer that if the method needs the next action.

        Any deferred move is learned from first. `is_last_move` means that the game terminated or
        was truncated. If `log_updates`, the update is recorded in `last_update`.
        """
        if self.pending_move:
            self._update_agent(self.pending_move, move.action, False, log_updates)
        must_wait = self.online_agent.trainer.flags.needs_next_action and not is_last_move
        self.pending_move = move if must_wait else None
        if not must_wait:
            self._update_agent(move, None, is_last_move, log_updates)

    def _update_agent(
        self, move: WorldTransition, next_action: int | None, is_last_move: bool, log_updates: bool
    ) -> None:
        if log_updates:
            self.last_update = move, []
            self.online_agent.set_update_log(self.last_update[1])
        transition = move.state, move.action, move.reward, move.next_state, move.terminated
        self.online_agent.update(*transition, next_action, truncated=is_last_move)
        if log_updates:
            self.online_agent.set_update_log(None)

    def save_state(self) -> tuple[Any, ...]:
        """Return a copy of the agent's learning state, for `restore_state`."""
        trainer = self.online_agent.trainer
        return (
            trainer.task.capacity,
            trainer.packed_runs.copy(),
            self.last_update,
            self.pending_move,
        )

    def restore_state(self, saved_state: tuple[Any, ...]) -> None:
        capacity, packed_runs, self.last_update, self.pending_move = saved_state
        self.online_agent.trainer.restore_runs(capacity, packed_runs)
        self.online_agent.set_update_log(None)

    @property
    def visit_counts(self) -> IntArray:
        return self.online_agent.trainer.first_run.visit_counts

    def compute_greedy_mask(self) -> BoolArray:
        """Return a [state, action] mask of the greedy action among those demonstrated.

        The row of a state without demonstrations is all false.
        """
        is_demonstrated = self.visit_counts > 0
        q = np.where(is_demonstrated, self.online_agent.Q_table, -np.inf)
        is_greedy = np.arange(self.world.n_actions) == q.argmax(axis=1)[:, None]
        return np.asarray(is_greedy & is_demonstrated)


class DemonstrationSession:
    """A Monte Carlo, a SARSA and a Q-learning agent that all learn from the player's moves."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.agents = [DemonstrationAgent(world, method) for method in STEP_SIZES]
        self.demonstrations: list[Game] = []  # the finished games that the agents have seen
        self.pass_count = 0
        self._moves: list[WorldTransition] = []
        self.start_game(Game(world))

    def start_game(self, game: Game) -> None:
        """Start observing `game`, and revert the updates from the previous one if unfinished."""
        if self._moves and not self._is_complete_game(self._moves):
            self._replay_moves([])
        self._saved_states = [agent.save_state() for agent in self.agents]
        self._moves, self._game = [], game

    def observe_move(self, move: WorldTransition) -> None:
        self._moves.append(move)
        is_last_move = self._is_complete_game(self._moves)
        for agent in self.agents:
            agent.observe_move(move, is_last_move)
        if is_last_move:
            self.demonstrations.append(self._game)

    def undo_move(self) -> None:
        if self._is_complete_game(self._moves):
            self.demonstrations.pop()
        self._replay_moves(self._moves[:-1])

    def _is_complete_game(self, moves: list[WorldTransition]) -> bool:
        return moves[-1].terminated or len(moves) == compute_move_limit(self.world)

    def _replay_moves(self, moves: list[WorldTransition]) -> None:
        """Restore each agent to the start of the current game, and replay `moves`."""
        for agent, saved_state in zip(self.agents, self._saved_states, strict=True):
            agent.restore_state(saved_state)
            for index, move in enumerate(moves):
                agent.observe_move(move, is_last_move=False, log_updates=index >= len(moves) - 2)
        self._moves = moves

    def compute_action_weights(self) -> list[FloatArray]:
        """Return unnormalized policies [state, action]: one per agent, then the player's.

        An agent's is its greedy mask, and the player's is the count of each demonstrated action.
        """
        return [
            *(agent.compute_greedy_mask().astype(float) for agent in self.agents),
            self.agents[-1].visit_counts.astype(float),
        ]


def evaluate_weighted_policies(world: World, action_weights: list[FloatArray]) -> list[float]:
    """Return the exact start value of acting in proportion to each of `action_weights`."""
    return [evaluate_action_weights(world, weights) for weights in action_weights]


def train_on_demonstrations(world: World, games: list[Game]) -> DemonstrationSession:
    """Return a new session whose agents have been trained on the finished `games`.

    The games are replayed up to `MAX_REPLAY_PASSES` times, so that the values propagate back to the
    start state.
    """
    session = DemonstrationSession(world)
    session.demonstrations = [game for game in games if game.is_finished]
    moves = [
        (move, move_number == len(game.moves))
        for game in session.demonstrations
        for move_number, move in enumerate(game.moves, 1)
    ]
    session.pass_count = max(1, min(MAX_REPLAY_PASSES, MAX_REPLAY_STEPS // max(1, len(moves))))
    for agent in session.agents:
        for _ in range(session.pass_count):
            for move, is_last_move in moves:
                agent.observe_move(move, is_last_move, log_updates=False)
    return session
