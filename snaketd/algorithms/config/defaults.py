"""Default hyperparameters, which depend on a world's statistics and never on its solution."""

from typing import Any, NamedTuple

from snaketd.algorithms.common.method import CONTROL, PLANNER, Method
from snaketd.algorithms.common.schedules import Schedule
from snaketd.algorithms.config.options import Options
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.config.world_statistics import WorldStatistics, compute_world_statistics
from snaketd.worlds.world import World


def round_significant(value: float) -> float:
    """Round to two significant digits, so that a default is easy to read and to type."""
    return float(f"{value:.2g}")


MAX_SMALL_WORLD_STATE_COUNT = 150
MAX_BUDGET_FACTOR = 12  # a large world gets up to this many times the steps of a small one
ACTION_COUNT_THRESHOLD = 10  # with more actions per state, steps are slower, so there are fewer
ACTOR_ACTION_COUNT_THRESHOLD = 4  # the same for an actor, which updates all actions at each step
USER_AGENT_STEP_BUDGET = 200_000  # users' agents are not compiled
MIN_DEFAULT_STEP_LIMIT, MAX_DEFAULT_STEP_LIMIT = 1000, 4_000_000
DEFAULT_HORIZON = 1000


class DefaultsContext(NamedTuple):
    """The inputs of a method's default hyperparameters."""

    statistics: WorldStatistics
    gamma: float
    step_budget: int  # the length of a default run

    @property
    def long_episode_length(self) -> float:
        """The basis of step limits: about the length of a random policy's episode."""
        return _estimate_long_episode_length(self.statistics)

    @property
    def averaging_horizon(self) -> float:
        """The effective horizon, limited so that a K/n step size is small by the end of the run."""
        limit = self.step_budget / self.statistics.state_count / 200
        return max(3, min(self.statistics.effective_horizon, limit))

    @property
    def has_undiscounted_loop(self) -> bool:
        """Whether the world has a zero-reward loop, and γ is too near 1 to penalize it."""
        return self.statistics.has_zero_reward_loop and self.gamma >= 1 - 1 / DEFAULT_HORIZON

    @property
    def has_undiscounted_noop(self) -> bool:
        """Whether `has_undiscounted_loop` holds and every state has a no-op action."""
        return self.has_undiscounted_loop and self.statistics.has_noop_action


def get_default_max_steps(world: World, gamma: float | None = None) -> int:
    """Return the world's own step limit, or one that most random episodes do not reach."""
    statistics = compute_world_statistics(world, world.gamma if gamma is None else gamma)
    return world.time_limit or int(
        min(MAX_DEFAULT_STEP_LIMIT, round_significant(_estimate_long_episode_length(statistics)))
    )


def _estimate_long_episode_length(statistics: WorldStatistics) -> float:
    if statistics.is_continuing:
        return statistics.random_episode_length
    return max(MIN_DEFAULT_STEP_LIMIT, statistics.random_episode_length)


def get_default_horizon(statistics: WorldStatistics) -> int:
    """Return the default of the `horizon` option for a world with a zero-reward loop.

    The option limits γ in updates to 1 - 1/horizon. A no-op action preserves an overestimate, so a
    world with one gets a short horizon.
    """
    return 3 * statistics.depth if statistics.has_noop_action else DEFAULT_HORIZON


def get_step_budget(world: World, settings: Settings) -> int:
    """Return the number of steps in a run of default length."""
    if settings.method.user_agent:
        return USER_AGENT_STEP_BUDGET
    return _compute_step_budget(
        compute_world_statistics(world, settings.gamma),
        settings.method,
        dict(settings.method_options),
    )


def _compute_step_budget(statistics: WorldStatistics, method: Method, user_options: Options) -> int:
    if method.category == CONTROL:
        size_factor = statistics.pair_count * statistics.depth / 130_000
        threshold = ACTOR_ACTION_COUNT_THRESHOLD if method.is_actor else ACTION_COUNT_THRESHOLD
        step_cost = max(1, statistics.pair_count / statistics.state_count / threshold)
    else:
        size_factor = statistics.state_count * statistics.effective_horizon / 5e5
        step_cost = 1
    step_count = method.defaults.million_steps * 1e6
    if statistics.state_count > MAX_SMALL_WORLD_STATE_COUNT:
        step_count *= min(max(1, size_factor), MAX_BUDGET_FACTOR)
    divisor = method.get_variant(user_options).step_budget_divisor
    return int(round_significant(step_count / step_cost / divisor))


def get_default_options(
    world: World, method: Method, gamma: float, user_options: Options
) -> dict[str, object]:
    """Return the default of every option of `method`. Some depend on `user_options`."""
    defaults: dict[str, object] = {}
    for option in method.declared_options:
        default = option.default
        if callable(default):
            default = default(compute_world_statistics(world, gamma))
        defaults[option.name] = default
    defaults["gamma"] = gamma
    if method.category == PLANNER:
        return defaults

    statistics = compute_world_statistics(world, gamma)
    context = DefaultsContext(
        statistics, gamma, _compute_step_budget(statistics, method, user_options)
    )
    if method.category == CONTROL:
        defaults |= _get_horizon_and_initial_value(context, user_options)
    method_defaults = dict(method.defaults.get_options(context))
    if "alpha" in user_options:  # an explicit α selects the book's update exactly
        method_defaults.pop("horizon", None)
    max_steps: Any = method_defaults.get("max-steps", round_scale(context.long_episode_length))
    method_defaults["max-steps"] = world.time_limit or min(MAX_DEFAULT_STEP_LIMIT, int(max_steps))
    return {**defaults, **method_defaults, **method.get_variant(user_options).defaults}


def _get_horizon_and_initial_value(context: DefaultsContext, user_options: Options) -> Options:
    """Return optimistic initial values, and a horizon if the world has a zero-reward loop.

    Without discounting or a horizon, such a loop would preserve an optimistic value forever, so the
    values then start at 0. An explicit α selects the book's update, which has no horizon.
    """
    statistics = context.statistics
    has_loop = statistics.has_zero_reward_loop
    horizon = get_default_horizon(statistics) if has_loop and "alpha" not in user_options else 0
    starts_at_zero = has_loop and context.gamma == 1 and not user_options.get("horizon", horizon)
    return {"horizon": horizon, "initial": 0 if starts_at_zero else statistics.max_return}


def get_sarsa_defaults(
    context: DefaultsContext, hazard_alphas: tuple[float, float] = (0.07, 0.003)
) -> Options:
    """Return the default α and ε of an on-policy TD method.

    If the world's rewards differ (`has_hazards`), α decays between the two `hazard_alphas`. With a
    large α, one sampled penalty would lower an action's value so far that the action is never tried
    again.
    """
    step_budget = context.step_budget
    if context.statistics.has_hazards:
        alpha = create_decay(*hazard_alphas, step_budget / 6)
        return {"alpha": alpha, "epsilon": create_decay(0.1, 0.005, step_budget / 10)}
    alpha = create_visit_schedule(context.statistics.depth)
    return {"alpha": alpha, "epsilon": create_decay(0.3, 0.05, step_budget / 10)}


def get_q_learning_defaults(context: DefaultsContext) -> Options:
    """Return α and ε for an off-policy TD method."""
    depth, has_hazards = context.statistics.depth, context.statistics.has_hazards
    return {"alpha": create_visit_schedule(3 * depth if has_hazards else depth), "epsilon": 0.1}


def get_planning_defaults(context: DefaultsContext) -> Options:
    """Return Q-learning's defaults with 5 planning steps.

    Planning updates a no-op action so often that its value lags behind a falling maximum, so a
    world with one also gets a short horizon.
    """
    defaults = {**get_q_learning_defaults(context), "n": 5}
    if context.has_undiscounted_noop:
        defaults["horizon"] = int(round_scale(context.statistics.depth))
    return defaults


def get_td_prediction_defaults(context: DefaultsContext) -> Options:
    alpha = create_visit_schedule(2 * context.averaging_horizon)
    return {**get_prediction_step_limit(context), "alpha": alpha}


def get_prediction_step_limit(context: DefaultsContext) -> Options:
    """Return a `max-steps` option that almost no episode reaches, or no option if continuing."""
    if context.statistics.is_continuing:
        return {}
    return {"max-steps": round_scale(100 * context.long_episode_length)}


def create_decay(start: float, end: float, time_constant: float) -> Schedule:
    """Return a schedule that decays exponentially from `start` to `end`.

    `time_constant` is in steps, and is rounded to two significant digits.
    """
    return Schedule(float(start), end, round_scale(time_constant))


def create_visit_schedule(visit_offset: float) -> Schedule:
    """Return the step size schedule K/n, where K is `visit_offset`, rounded."""
    return Schedule(1.0, 1.0, visit_offset=round_scale(visit_offset))


def round_scale(value: float) -> float:
    """Round a count or duration to two significant digits. The result is at least 1."""
    return max(1.0, round_significant(value))
