"""The world, games and agents that persist from one lesson step to the next."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from snaketd import validation
from snaketd.algorithms.common.method import PLANNER
from snaketd.course.facts.multi_run import create_multi_run_trainer
from snaketd.course.lessons.parser import MAX_TRAINING_STEPS, check_training_budget
from snaketd.course.lessons.schema import WATCH_PANELS, LessonStep, prefix_errors
from snaketd.course.lessons.step_state import StepState
from snaketd.errors import InputError
from snaketd.experiments.experiment import MethodConfig
from snaketd.formatting import format_compact
from snaketd.games.game import Game
from snaketd.rendering.terminal.fog_of_war import supports_fog
from snaketd.solvers.optimal import validate_bounded_values
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.inspection.planner_stepper import PlannerStepper
from snaketd.training.inspection.snapshot import Breakpoint
from snaketd.training.inspection.stepper import Stepper
from snaketd.training.policy_loading import resolve_policy
from snaketd.training.trainer import Trainer
from snaketd.worlds.catalog import load_named_world
from snaketd.worlds.world import World
from snaketd.worlds.world_file import create_world, read_world_file


class LessonContext:
    """The mutable state of a lesson in progress.

    Each change replaces `step_state` with a new immutable `StepState`.
    """

    step_state: StepState

    def __init__(
        self, first_step: LessonStep, seed: int, directory: Path | None, limit_training: bool
    ) -> None:
        self._is_training_limited, self._total_training_steps = limit_training, 0
        self._directory, self._game_count = directory or Path(), 0
        self._method_configs: list[MethodConfig] = []
        self._steppers: list[Stepper | PlannerStepper] = []
        self.view_name, self.chart_call = "world", ""
        self.step_state = StepState(self._load_step_world(first_step), seed)

    def enter_step(self, step: LessonStep) -> None:
        """Set up the world, view, policy, agents and parameter that `step` specifies.

        A new world discards the earlier games, agents and parameters. This also runs the step's
        initial training, and starts a game if a "play" step needs one.
        """
        if step.world is not None:
            seed, variables = self.step_state.seed, self.step_state.variables
            self.step_state = StepState(self._load_step_world(step), seed, variables=variables)
            self._method_configs, self._steppers = [], []
            self.view_name, self.chart_call = "world", ""
        self.view_name, self.chart_call = step.show or self.view_name, step.chart or self.chart_call
        if step.policy is not None:
            policy = resolve_policy(self.step_state.world, step.policy)
            self.step_state = replace(self.step_state, policy=policy)
        if step.learners is not None:
            with prefix_errors("learners"):
                self._method_configs = [MethodConfig.from_text(text) for text in step.learners]
                self._create_steppers()
        self._validate_views({self.view_name, step.then_show})
        if step.dial:
            self._set_parameter(step.dial.name, step.dial.start)
        if step.train:
            self.advance_training(step_count=step.train)
        game = self.step_state.game
        if step.do == "play" and (step.challenge or not (step.moves and game) or game.is_finished):
            self.start_game()

    def _validate_views(self, view_names: set[str]) -> None:
        if view_names & {*WATCH_PANELS} and not self._steppers:
            raise InputError("show: a panel of Watch needs an agent; set the key learners")
        if "fog" in view_names and not supports_fog(self.step_state.world):
            raise InputError("show: only grids and boards have fog")

    def _load_step_world(self, step: LessonStep) -> World:
        """Load the world of `step` from an inline table, a file beside the lesson, or a name."""
        assert step.world is not None
        with prefix_errors("world"):
            if not isinstance(step.world, str):
                world = create_world(step.world)
            elif step.world.lower().endswith(".toml"):
                world = read_world_file(self._directory / step.world)
            else:
                world = load_named_world(step.world)
            if not world.is_small:
                raise InputError(f"{world.n_states:,} states exceed a lesson's limit of 1,000")
            validate_bounded_values(world, world.gamma)
        return world

    def apply_parameter(self, step: LessonStep, value: float) -> None:
        """Set the adjustable parameter of `step` to `value`.

        If any agent has an option of that name, all agents are reset and trained for `step.train`
        steps.
        """
        assert step.dial is not None
        if self._set_parameter(step.dial.name, value) and step.train:
            self.advance_training(step_count=step.train)

    def _set_parameter(self, name: str, value: float) -> bool:
        """Set the parameter `name`, and return whether the agents were reset.

        All agents are reset if any has an option called `name`. "gamma" also changes the world's γ.
        """
        step_state = self.step_state
        self.step_state = replace(step_state, parameters={**step_state.parameters, name: value})
        with prefix_errors("dial"):
            if name == "gamma":
                gamma = validation.validate_float(name, value, 0, 1)
                world = replace(step_state.world, gamma=gamma, source="")
                validate_bounded_values(world, world.gamma)
                games = tuple(replace(game, world=world) for game in step_state.games)
                self.step_state = replace(self.step_state, world=world, games=games)
            needs_restart = any(
                name in config.method.option_names for config in self._method_configs
            )
            if needs_restart:
                self._create_steppers()
        return needs_restart

    def _create_steppers(self) -> None:
        """Replace the agents with untrained ones. Lesson parameters override their options."""
        step_state, self._steppers = self.step_state, []
        parameters = {name: format_compact(value) for name, value in step_state.parameters.items()}
        policy_options = {} if isinstance(step_state.policy, str) else {"policy": step_state.policy}
        for method, overrides in self._method_configs:
            options = {
                **filter_supported_options(method, policy_options),
                **overrides,
                **filter_supported_options(method, parameters),
            }
            settings = create_settings(step_state.world, method, options)
            if method.category == PLANNER:
                self._steppers.append(PlannerStepper(step_state.world, settings))
            else:
                trainer = Trainer(step_state.world, settings, step_state.seed, is_monitored=True)
                self._steppers.append(Stepper(trainer))
        self._update_snapshots()

    def advance_training(
        self, step_count: int = 0, episode_count: int = 0, until: Breakpoint | None = None
    ) -> None:
        """Train every agent for `episode_count` episodes or else `step_count` steps.

        Training by steps stops early at `until`. With no arguments, each agent takes one step. For
        a planner, either count is a number of sweeps. Raises InputError if there is no agent, or if
        an enforced training budget is exceeded.
        """
        if not self._steppers:
            raise InputError("there is no agent to train; set the key learners")
        previous_step_count = self._get_max_step_count()
        for stepper in self._steppers:
            if isinstance(stepper, PlannerStepper):
                stepper.advance(step_count or episode_count or 1)
            elif episode_count:
                _run_episodes(stepper, episode_count)
            else:
                stepper.advance(step_count or (MAX_TRAINING_STEPS if until else 1), until)
        self._update_snapshots()
        self._total_training_steps += self._get_max_step_count() - previous_step_count
        if self._is_training_limited:
            check_training_budget(self._total_training_steps)

    def _get_max_step_count(self) -> int:
        return max(snapshot.step_count for snapshot in self.step_state.snapshots)

    def _update_snapshots(self) -> None:
        snapshots = tuple(stepper.create_snapshot() for stepper in self._steppers)
        self.step_state = replace(self.step_state, snapshots=snapshots)

    def start_game(self) -> None:
        """Start a new game, and discard any earlier game that has no moves."""
        step_state = self.step_state
        played_games = [game for game in step_state.games if game.moves]
        new_game = Game(step_state.world, step_state.seed, self._game_count)
        self._game_count += 1
        self.step_state = replace(step_state, games=(*played_games, new_game))

    def play_action(self, action: int) -> Game:
        """Play `action` in a copy of the current game, make the copy current, and return it.

        The copy keeps the games in earlier `StepState` instances unchanged.
        """
        *earlier_games, last_game = self.step_state.games
        game = replace(last_game, moves=list(last_game.moves))
        game.play_action(action)
        self.step_state = replace(self.step_state, games=(*earlier_games, game))
        return game


def iter_precompile_trainers(step: LessonStep, step_state: StepState) -> Iterator[Trainer]:
    """Yield the trainers whose kernels should be compiled in advance for `step`.

    These are the trainers that rerun whenever the student adjusts the step's parameter. A step
    without a parameter yields none, because it is fast enough uncompiled.
    """
    for snapshot in step_state.snapshots:
        world, settings = step_state.world, snapshot.settings
        if step.dial and settings.method.category != PLANNER:
            yield create_multi_run_trainer(world, settings)
            if step.train:
                yield Trainer(world, settings, bucket_count=0, is_monitored=True)


def _run_episodes(stepper: Stepper, episode_count: int) -> None:
    """Run `episode_count` episodes, under a total step limit in case one never terminates."""
    step_limit = stepper.trainer.step_count + 5 * MAX_TRAINING_STEPS
    for _ in range(episode_count):
        if stepper.trainer.step_count < step_limit:
            stepper.advance(step_limit - stepper.trainer.step_count, Breakpoint("episode"))
