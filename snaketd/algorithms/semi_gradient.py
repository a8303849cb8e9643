"""Semi-gradient control with eligibility traces (sections 10.1 and 12.7).

"Semi-gradient" means that the target is treated as a constant, although it depends on the weights.
"""

from dataclasses import replace

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.approximator import (
    NETWORK,
    Approximator,
    add_gradient,
    refresh_q_row,
)
from snaketd.algorithms.common.eligibility_traces import (
    apply_td_error,
    decay_traces,
    get_trace_decay,
    get_watkins_trace_decay,
)
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.method import (
    ON_POLICY_VALUES,
    OPTIMAL_VALUES,
    Algorithm,
    Method,
    MethodDefaults,
    UpdateFn,
    Variant,
    create_control_method,
)
from snaketd.algorithms.common.update_log import (
    MAX_TERM,
    SAMPLED_TERM,
    is_logging,
    log_td_error,
    log_value_update,
)
from snaketd.algorithms.common.updates import count_visit, get_max_q, get_step_size
from snaketd.algorithms.config.defaults import DefaultsContext, create_decay
from snaketd.algorithms.config.options import Options, create_choice_option


@jitable
def update_semi_gradient_sarsa(
    agent: Agent, approximator: Approximator, transition: Transition
) -> None:
    """Apply w += α δ z, with δ = r + γ Q(s',a') - Q(s,a) (Sutton and Barto, section 12.7)."""
    state, action, reward, next_state, next_action, terminated, _ = transition
    refresh_q_row(agent, approximator, next_state)
    refresh_q_row(agent, approximator, state)
    old_value = agent.q[state, action]

    next_value = 0.0 if terminated else agent.q[next_state, next_action]
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    log_td_error(agent, transition, SAMPLED_TERM, next_value, td_target, old_value)

    update_weights(agent, approximator, state, action, td_error)
    decay_traces(approximator.traces, get_trace_decay(agent, transition))


@jitable
def update_semi_gradient_q(
    agent: Agent, approximator: Approximator, transition: Transition
) -> None:
    """Apply w += α δ z, with δ = r + γ max Q(s',·) - Q(s,a) (Sutton and Barto, section 12.10)."""
    state, action, reward, next_state, _, terminated, _ = transition
    refresh_q_row(agent, approximator, next_state)
    refresh_q_row(agent, approximator, state)
    old_value = agent.q[state, action]
    trace_decay = get_watkins_trace_decay(agent, transition)  # before Q changes

    next_value = 0.0 if terminated else get_max_q(agent, next_state)
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    log_td_error(agent, transition, MAX_TERM, next_value, td_target, old_value)

    update_weights(agent, approximator, state, action, td_error)
    decay_traces(approximator.traces, trace_decay)


@jitable
def update_weights(
    agent: Agent, approximator: Approximator, state: int, action: int, td_error: float
) -> None:
    """Apply z += ∇Q(s,a), then w += α δ z, with α divided among the active features."""
    count_visit(agent, state, action)
    add_gradient(agent, approximator, state, action)
    normalizer = approximator.output_scaling[1] * approximator.active_features.shape[1]
    traces, weights = approximator.traces, approximator.weights
    apply_td_error(agent, traces, weights, approximator.visit_counts, td_error / normalizer)

    if is_logging(agent):
        old_value = agent.q[state, action]
        refresh_q_row(agent, approximator, state)
        alpha, new_value = get_step_size(agent, 1), agent.q[state, action]
        log_value_update(agent, state, action, old_value, td_error, alpha, 1.0, new_value)


def get_gradient_sarsa_defaults(context: DefaultsContext) -> Options:
    alpha = create_decay(0.2, 0.005, context.step_budget / 6)
    epsilon = create_decay(0.2, 0.02, context.step_budget / 6)
    return {"alpha": alpha, "epsilon": epsilon, "lambda": 0}


def get_gradient_q_defaults(context: DefaultsContext) -> Options:
    """Return SARSA's defaults, but with one-hot features in a world with undiscounted loops.

    A max over shared features overestimates, and in such a loop nothing reduces the estimate.
    """
    features = {"features": "one-hot"} if context.has_undiscounted_loop else {}
    return {**get_gradient_sarsa_defaults(context), **features}


FEATURES = create_choice_option(
    "features", "one-hot, tiles or network", "one-hot", "tiles", "network", stable_choice="one-hot"
)._replace(default="tiles")


def _create_method(
    name: str, title: str, update_fn: UpdateFn, convergence_target: str, defaults: MethodDefaults
) -> Method:
    linear_algorithm = Algorithm(
        update_fn, Approximator, needs_next_action=True, refresh_fn=refresh_q_row
    )
    network_variant = Variant(
        "features",
        "network",
        replace(linear_algorithm, variant_id=NETWORK),
        excluded_options=("traces",),
        step_budget_divisor=3,
    )
    return create_control_method(
        name,
        title,
        linear_algorithm,
        convergence_target,
        defaults,
        (FEATURES, "lambda", "traces"),
        variants=(network_variant,),
    )


METHODS = (
    _create_method(
        "gradient-sarsa",
        "Gradient SARSA",
        update_semi_gradient_sarsa,
        ON_POLICY_VALUES,
        MethodDefaults(get_gradient_sarsa_defaults, million_steps=10),
    ),
    _create_method(
        "gradient-q",
        "Gradient Q",
        update_semi_gradient_q,
        OPTIMAL_VALUES,
        MethodDefaults(get_gradient_q_defaults, million_steps=10),
    ),
)
