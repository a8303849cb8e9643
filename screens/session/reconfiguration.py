"""Changes to a `WatchSession`'s world, methods or settings, in place or by a restart."""

from collections.abc import Iterator, Sequence
from functools import partial

from snaketd.algorithms.common.method import PLANNER, Method
from snaketd.algorithms.config.options import Options, merge_options
from snaketd.algorithms.config.preset_values import get_adjusted_value
from snaketd.algorithms.config.settings import Settings
from snaketd.errors import InputError
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.session.watch_session import PLANNER_SPEED, WatchSession
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.inspection.planner_stepper import PlannerStepper
from snaketd.training.inspection.snapshot import Steppable
from snaketd.training.inspection.stepper import Stepper
from snaketd.training.jit.precompile import CONSTANT_HYPERPARAMETERS
from snaketd.training.policy_loading import resolve_policy
from snaketd.training.trainer import ADJUSTABLE_OPTIONS, Trainer, create_trainer
from snaketd.worlds.world import World


def create_steppable(world: World, settings: Settings, seed: int, run_index: int = 0) -> Steppable:
    """Return a new `PlannerStepper` for a planning method, or else an untrained `Stepper`."""
    if settings.method.category == PLANNER:
        return PlannerStepper(world, settings)
    return Stepper(create_trainer(world, settings, seed, run_index, is_monitored=True))


def restart_agents(session: WatchSession, world: World, settings: Sequence[Settings]) -> None:
    """Replace the session's agents with untrained ones, one for each item of `settings`."""
    seed, run_index = session.seed, session.run_index
    session.replace_agents(
        [create_steppable(world, agent_settings, seed, run_index) for agent_settings in settings]
    )


def restart_with_methods(session: WatchSession, world: World, methods: Sequence[Method]) -> None:
    """Replace the session's agents with untrained ones for `methods` on `world`, and resume.

    The options that the user set are kept, except a `policy` that is invalid for a new `world`, and
    defaults are recomputed. If the first method is a planner, the speed is capped at
    `PLANNER_SPEED`.
    """
    user_options = [
        session.user_options[min(index, len(session.user_options) - 1)]
        for index in range(len(methods))
    ]
    if world is not session.world:
        user_options = [_drop_incompatible_policy(options, world) for options in user_options]
    settings = [
        _build_settings(world, method, options)
        for method, options in zip(methods, user_options, strict=True)
    ]
    restart_agents(session, world, settings)
    session.user_options = user_options
    if methods[0].category == PLANNER:
        session.set_speed(min(PLANNER_SPEED, session.pacer.speed))
    session.resume()


def change_settings(session: WatchSession, changes: Options, new_seed: int | None = None) -> None:
    """Apply the option `changes` to the session's agents, restarting them only if needed.

    A value of "" resets its option to the default. A restart is needed for a `new_seed`, an option
    outside `ADJUSTABLE_OPTIONS`, a planner or a user-written agent. Raises `InputError` for an
    invalid value, or an option that none of the methods has.
    """
    for name in changes:
        if not any(name in method.option_names for method in session.methods):
            raise InputError(f"{session.title} has no {name}")
    settings = [
        _build_settings(
            session.world,
            agent.settings.method,
            _apply_option_changes(agent.settings.to_options(), changes),
        )
        for agent in session.agents
    ]
    steppers = [agent for agent in _get_steppers(session) if not agent.settings.method.user_agent]
    is_adjustable = len(steppers) == len(settings) and set(changes) <= set(ADJUSTABLE_OPTIONS)
    if is_adjustable and new_seed is None:
        commands = [
            partial(stepper.update_settings, new_settings)
            for stepper, new_settings in zip(steppers, settings, strict=True)
        ]
        session.submit_commands(*commands)
    else:
        session.seed = session.seed if new_seed is None else new_seed
        restart_agents(session, session.world, settings)
    session.user_options = [
        _apply_option_changes(options, changes) for options in session.user_options
    ]


async def adjust_parameter(session: WatchSession, name: str, direction: int) -> None:
    """Set the hyperparameter `name` to its next lower or higher preset (`direction` -1 or 1).

    All agents get the same new value, and restart if `change_settings` requires it. Raises
    `InputError` if an agent is user-written, or if no method has the hyperparameter.
    """
    if any(method.user_agent for method in session.methods):
        raise InputError(
            "your own agent gets its settings only when it starts; s changes them, and starts again"
        )
    await session.commands.wait_until_empty()
    matching_agents = (
        agent for agent in session.agents if name in agent.settings.method.option_names
    )
    agent = next(matching_agents, session.agents[0])
    current_value = agent.get_schedule_value(name) if isinstance(agent, Stepper) else None
    new_value = get_adjusted_value(agent.settings, name, direction, current_value)
    change_settings(session, {name: new_value})


def iter_constant_schedule_trainers(agents: Sequence[Steppable]) -> Iterator[Trainer]:
    """Yield trainers like `agents` with constant α, ε or both, for precompilation.

    Adjusting α or ε replaces its schedule with a constant, which needs another compiled loop.
    """
    for names in (["alpha"], ["epsilon"], ["alpha", "epsilon"]):
        for agent in agents:
            if isinstance(agent, Stepper) and not (settings := agent.settings).method.user_agent:
                constants = {name: CONSTANT_HYPERPARAMETERS[name] for name in names}
                options = merge_options(settings.to_options(), constants)
                constant_settings = _build_settings(agent.world, settings.method, options)
                yield Trainer(agent.world, constant_settings, bucket_count=0, is_monitored=True)


def try_switch_world(session: WatchSession, world: World) -> bool:
    """Queue a switch of the agents to `world` that keeps their learned values, and return True.

    Return False and change nothing if an agent is a planner, or if `world` differs in table shape,
    map shape or discount. Raises `InputError` if the agents' settings are invalid for `world`.
    """
    steppers = _get_steppers(session)
    is_compatible = _get_world_signature(world) == _get_world_signature(session.world)
    if not is_compatible or len(steppers) < len(session.agents):
        return False
    for stepper in steppers:  # raises InputError if the world's values are unbounded
        create_settings(world, stepper.settings.method, stepper.settings.to_options())
    session.submit_commands(*(partial(stepper.switch_world, world) for stepper in steppers))
    return True


def _drop_incompatible_policy(options: Options, world: World) -> Options:
    """Return `options` without the `policy` option if that policy is invalid for `world`."""
    try:
        if "policy" in options:
            resolve_policy(world, options["policy"])
    except InputError:
        return {name: value for name, value in options.items() if name != "policy"}
    return options


def _get_world_signature(world: World) -> object:
    """Return what worlds must share to reuse a Q-table: table shape, map shape and discount."""
    return world.table.probability.shape, get_renderer(world).shape, world.gamma


def _get_steppers(session: WatchSession) -> list[Stepper]:
    return [agent for agent in session.agents if isinstance(agent, Stepper)]


def _build_settings(world: World, method: Method, options: Options) -> Settings:
    """Create settings from `options`, ignoring those that `method` does not support."""
    return create_settings(world, method, filter_supported_options(method, options))


def _apply_option_changes(options: Options, changes: Options) -> dict[str, object]:
    """Return `options` updated with `changes`, where "" resets an option to its default."""
    merged_options = merge_options(
        options, {name: value for name, value in changes.items() if value != ""}
    )
    return {name: value for name, value in merged_options.items() if changes.get(name) != ""}
