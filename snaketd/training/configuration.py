"""Construction of validated `Settings` from a method's defaults and the user's overrides."""

from dataclasses import replace

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.defaults import get_default_max_steps, get_default_options
from snaketd.algorithms.config.options import Options, merge_options
from snaketd.algorithms.config.settings import EXPLICIT_GAMMA_KEY, Settings
from snaketd.algorithms.registry import find_method, parse_options
from snaketd.errors import InputError, quote_value
from snaketd.solvers.optimal import validate_bounded_values
from snaketd.training.policy_loading import resolve_policy
from snaketd.worlds.world import World


def create_settings(
    world: World, method_name: str | Method, overrides: Options | None = None
) -> Settings:
    """Return the method's default settings for `world`, with `overrides` applied.

    Raise `InputError` for an invalid value, or for an option that the method cannot use.
    """
    method, user_options = find_method(method_name), parse_options(overrides or {})
    supported_names = get_supported_options(method, user_options)
    for name, value in user_options.items():
        if name not in supported_names:
            variant = method.get_variant(user_options)
            variant_suffix = (
                f" with {variant.option} {variant.choice}" if name in method.option_names else ""
            )
            raise InputError(
                f"{method.name}{variant_suffix} cannot use {name}; "
                f"it takes {', '.join(supported_names)}"
            )
        if name in method.option_minimums and value < method.option_minimums[name]:
            raise InputError(
                f"{name} must be at least {method.option_minimums[name]} for {method.name}, "
                f"not {quote_value(value)}"
            )
    gamma = user_options.get("gamma", world.gamma)
    validate_bounded_values(world, gamma)
    if "policy" in user_options:
        user_options["policy"] = resolve_policy(world, user_options["policy"])
    if world.is_continuing and user_options.get("max-steps") == 0:
        raise InputError(f"{world.name} never ends, so its episodes need a max-steps above 0")
    if method.user_agent:  # a user's agent has defaults of its own
        defaults = {"gamma": gamma, "max-steps": get_default_max_steps(world, gamma)}
        policy = {"policy": "random"} if "policy" in supported_names else {}
        settings = Settings.from_values(method, {**defaults, **policy, **user_options})
        return replace(settings, method_options=((EXPLICIT_GAMMA_KEY, "gamma" in user_options),))
    values = merge_options(
        parse_options(get_default_options(world, method, gamma, user_options)), user_options
    )
    return Settings.from_values(
        method, {name: value for name, value in values.items() if name in supported_names}
    )


def get_supported_options(method: Method, user_options: Options) -> tuple[str, ...]:
    """Return the option names of the variant of `method` that `user_options` selects."""
    return tuple(
        name
        for name in method.option_names
        if name not in method.get_variant(user_options).excluded_options
    )


def filter_supported_options(method_name: str | Method, overrides: Options) -> dict[str, object]:
    """Return the entries of `overrides` that the method can use."""
    method = find_method(method_name)
    supported_names = get_supported_options(
        method, {name: value for name, value in overrides.items() if name in method.option_names}
    )
    return {name: value for name, value in overrides.items() if name in supported_names}
