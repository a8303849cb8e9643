"""A blind race: the player and an agent play the same episodes, both without a model.

Both participants use the same random numbers. A screen drives a race like this:

    race = Race(RaceConfig.create("grid:small"))
    key = race.available_keys[0]        # labeled race.key_names[key]
    observation = race.press_key(key)   # the agent takes one step too
    race.give_up()                      # plays the rest of the episode at random
    if race.player.episode.is_over and not race.is_finished:
        race.start_next_episode()

Draw only from the `state`, `episodes` and `history` of `race.player` and `race.opponent`. The
agent's observations would reveal the world, so show only its scores and counts until
`race.is_finished`. See also `race_results`, `race_benchmark` and `race_file`.
"""

from dataclasses import dataclass, field
from functools import cached_property

from snaketd.algorithms.common.rng import hash_uniform
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.config.world_statistics import compute_world_statistics
from snaketd.algorithms.registry import find_method
from snaketd.errors import InputError
from snaketd.games.game import Game, get_available_actions
from snaketd.games.observations import Observation, ObservationHistory
from snaketd.games.race_config import NAMES_LEVEL, RaceConfig
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.online_agent import OnlineAgent
from snaketd.worlds.world import World, WorldTransition

GIVE_UP_STREAM = 2  # makes the random actions after giving up independent of the transitions
# Tuned for a few episodes, whereas the methods' defaults are for a long run.
RACE_OPTIONS = {"alpha": 0.5, "epsilon": 0.05, "initial": 0}
PLANNING_METHODS = ("dyna-q", "dyna-q-plus", "prioritized-sweeping", "q-replay")
PLANNING_STEP_COUNT = 10


def create_race_settings(
    world: World, method: str, max_steps: int, is_optimistic: bool = False
) -> Settings:
    """Return training settings for `method` that are tuned for a race of a few episodes.

    `max_steps` is the step limit per episode. Initial values are 0, or the world's maximum return
    if `is_optimistic` and `method` does not learn a policy directly. Optimistic values lower the
    early scores, but keep the agent from converging on the first small reward that it finds.
    """
    options = {**RACE_OPTIONS, "max-steps": max_steps}
    if method in PLANNING_METHODS:
        options["n"] = PLANNING_STEP_COUNT
    if is_optimistic and not find_method(method).is_actor:
        options["initial"] = compute_world_statistics(world, world.gamma).max_return
    return create_settings(world, method, filter_supported_options(method, options))


@dataclass
class RaceEpisode:
    """The observations and score of one race participant in one episode."""

    observations: list[Observation] = field(default_factory=list)
    score: float = 0.0
    is_over: bool = False
    give_up_index: int | None = None  # the number of moves played before giving up

    @property
    def is_truncated(self) -> bool:
        return self.is_over and not self.observations[-1].terminated


class RaceParticipant:
    """The episodes and observations of the player or the agent in a race.

    Only `Race` and the race file loader modify a participant; screens only read it.
    """

    def __init__(self, config: RaceConfig) -> None:
        self._config = config
        self.history = ObservationHistory(
            config.world, config.label_shuffle, config.level == NAMES_LEVEL
        )
        self.episodes: list[RaceEpisode] = []  # the last is the current one
        self.games: list[Game] = []  # the same episodes with action indices instead of keys
        self.start_episode()

    @property
    def episode(self) -> RaceEpisode:
        return self.episodes[-1]

    @property
    def state(self) -> int:
        return self.games[-1].state

    @property
    def remaining_moves(self) -> int:
        return self._config.max_steps - len(self.episode.observations)

    @property
    def scores(self) -> list[float]:
        """The score of each finished episode."""
        return [episode.score for episode in self.episodes if episode.is_over]

    @property
    def total_score(self) -> float:
        """The sum of `scores`, which decides the race."""
        return sum(self.scores)

    def start_episode(self) -> None:
        self.games.append(Game(self._config.world, self._config.seed, len(self.games)))
        self.episodes.append(RaceEpisode())
        self.history.record_visit(self.state)

    def take_action(self, action: int) -> WorldTransition:
        """Play and record `action`. Raises InputError if the episode is over."""
        episode = self.episode
        if episode.is_over:
            raise InputError("the episode is over")
        move = self.games[-1].play_action(action)
        episode.score += self._config.discount ** len(episode.observations) * move.reward
        episode.observations.append(self.history.record_move(move))
        episode.is_over = move.terminated or not self.remaining_moves
        return move


class Race:
    """A race in progress, in which the agent takes one step for each of the player's moves."""

    def __init__(self, config: RaceConfig) -> None:
        self.config = config
        self.player, self.opponent = RaceParticipant(config), RaceParticipant(config)

    @property
    def is_finished(self) -> bool:
        return len(self.player.scores) == self.config.episode_count

    @property
    def has_started(self) -> bool:
        return bool(self.player.episodes[0].observations)

    @property
    def is_synchronized(self) -> bool:
        """Whether the agent's episode and step counts are consistent with the player's.

        Both must be in the same episode. The agent must have taken as many steps as the player,
        unless its episode ended sooner, and must have ended its episode if the player has.
        """
        player, opponent = self.player, self.opponent
        if len(player.episodes) != len(opponent.episodes):
            return False
        if player.episode.is_over:
            return opponent.episode.is_over
        move_lag = opponent.remaining_moves - player.remaining_moves
        return move_lag == 0 or (move_lag > 0 and opponent.episode.is_over)

    @property
    def available_keys(self) -> list[int]:
        """The indices of the keys whose actions are available in the player's state."""
        action_mask = self.config.world.action_mask[self.player.state]
        key_actions = self.config.label_shuffle.key_actions
        return [key for key, action in enumerate(key_actions) if action_mask[action]]

    @property
    def key_names(self) -> tuple[str, ...]:
        return self.config.label_shuffle.key_names

    def get_state_name(self, state: int) -> str:
        """Return the name to display for `state`.

        If the race hides the map (level "names"), a screen must not show the index `state` or
        derive a position from it.
        """
        return self.config.label_shuffle.state_names[state]

    def press_key(self, key: int) -> Observation:
        """Play the action of `key`, advance the agent, and return the player's observation.

        Raises InputError if `key` is unavailable or the episode is over.
        """
        if key not in self.available_keys:
            raise InputError("that key does nothing here")
        self.player.take_action(self.config.label_shuffle.key_actions[key])
        self._advance_opponent()
        return self.player.episode.observations[-1]

    def give_up(self) -> list[Observation]:
        """Finish the player's episode with random actions, and return their observations.

        The agent finishes its episode too. The episode is played out, not cut short, so that giving
        up does not avoid its remaining negative rewards.
        """
        player, seed = self.player, self.config.seed
        manual_move_count = len(player.episode.observations)
        while not player.episode.is_over:
            player.episode.give_up_index = manual_move_count
            available_actions = get_available_actions(self.config.world, player.state)
            uniform_draw = hash_uniform(
                seed, len(player.episodes), player.remaining_moves, GIVE_UP_STREAM
            )
            player.take_action(available_actions[int(uniform_draw * len(available_actions))])
        self._advance_opponent()
        return player.episode.observations[manual_move_count:]

    def start_next_episode(self) -> None:
        if self.is_finished or not self.player.episode.is_over:
            raise InputError("there is no next episode yet")
        self.player.start_episode()
        self.opponent.start_episode()

    def _advance_opponent(self) -> None:
        """Let the agent act and learn until it has made as many moves as the player.

        If the player's episode is over, the agent finishes its own.
        """
        player, opponent = self.player, self.opponent
        while not opponent.episode.is_over and (
            player.episode.is_over or opponent.remaining_moves > player.remaining_moves
        ):
            agent = self._agent
            move = opponent.take_action(agent.sample_action(opponent.state))
            update_agent(agent, move, opponent.episode.is_over)

    @cached_property
    def _agent(self) -> OnlineAgent:
        """The agent, created on first use. In a resumed race it relearns from its saved moves."""
        config = self.config
        settings = create_race_settings(config.world, config.method_name, config.max_steps)
        agent = OnlineAgent(config.world, settings, config.seed)
        for game in self.opponent.games:
            for move_number, move in enumerate(game.moves, 1):
                agent.sample_action(move.state)  # advances the random number generator as before
                update_agent(agent, move, move_number == config.max_steps)
        return agent


def update_agent(agent: OnlineAgent, move: WorldTransition, is_last_move: bool) -> None:
    transition = move.state, move.action, move.reward, move.next_state, move.terminated
    agent.update(*transition, truncated=is_last_move)
