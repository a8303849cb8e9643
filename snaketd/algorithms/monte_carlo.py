"""Monte Carlo methods (chapter 5), whose target is the return G of a whole episode.

An episode that reaches the step limit gives its truncated return.
"""

from dataclasses import replace

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.episode_buffer import (
    EpisodeBuffer,
    append_transition,
    compute_returns,
)
from snaketd.algorithms.common.exploration import get_behavior_probability, get_greedy_probability
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.method import (
    ON_POLICY_VALUES,
    OPTIMAL_VALUES,
    Algorithm,
    Backup,
    DisplayLabels,
    MethodDefaults,
    Variant,
    create_control_method,
    create_prediction_method,
)
from snaketd.algorithms.common.update_log import (
    IMPORTANCE_RATIO,
    TERMINAL_TERM,
    log_q_update,
    log_reward,
    log_scalar,
    log_terminal,
)
from snaketd.algorithms.common.updates import count_visit, get_step_size
from snaketd.algorithms.config.defaults import (
    DefaultsContext,
    create_decay,
    create_visit_schedule,
    get_prediction_step_limit,
    round_scale,
)
from snaketd.algorithms.config.options import BATCH, ON, Options, create_choice_option


@jitable
def update_monte_carlo(agent: Agent, episode: EpisodeBuffer, transition: Transition) -> None:
    """Apply Q(s,a) += α [G - Q(s,a)] when the episode ends (Sutton and Barto, sections 5.1-5.4)."""
    episode_length = append_transition(episode, transition)
    if episode_length == 0:
        return
    compute_returns(agent, episode, episode_length)
    for t in range(episode_length):
        if episode.is_first_visit[t] or not episode.first_visit_only:
            state, action = episode.state[t], episode.action[t]
            discounted_return = episode.target[t]
            visit_count = count_visit(agent, state, action)
            alpha = get_step_size(agent, visit_count)
            old_value = agent.q[state, action]

            error = discounted_return - old_value
            agent.q[state, action] = old_value + alpha * error

            log_q_update(agent, state, action, discounted_return, old_value, alpha)


@jitable
def update_batch_monte_carlo(agent: Agent, episode: EpisodeBuffer, transition: Transition) -> None:
    """Apply V(s) += [G - V(s)] / N(s) when the episode ends (Sutton and Barto, section 6.3).

    Batch updating converges to the mean of all returns so far, and this computes that mean.
    """
    episode_length = append_transition(episode, transition)
    if episode_length == 0:
        return
    compute_returns(agent, episode, episode_length)
    for t in range(episode_length):
        if episode.is_first_visit[t] or not episode.first_visit_only:
            state, discounted_return = episode.state[t], episode.target[t]
            alpha = 1 / count_visit(agent, state, 0)
            old_value = agent.q[state, 0]

            error = discounted_return - old_value
            agent.q[state, 0] = old_value + alpha * error

            log_q_update(agent, state, 0, discounted_return, old_value, alpha)


@jitable
def update_off_policy_monte_carlo(
    agent: Agent, episode: EpisodeBuffer, transition: Transition
) -> None:
    """Learn the greedy policy's values by importance sampling (Sutton and Barto, sections 5.5-5.7).

    The return G of each step is weighted by W = Π π(a|s) / b(a|s) over the steps after it, where π
    is the greedy policy and b the behavior policy.
    """
    probability = get_behavior_probability(agent, transition.state, transition.action)
    episode.behavior_probability[episode.length[0]] = probability
    episode_length = append_transition(episode, transition)
    if episode_length == 0:
        return
    discounted_return, ratio = 0.0, 1.0
    log_terminal(agent)
    for t in range(episode_length - 1, -1, -1):
        state, action = episode.state[t], episode.action[t]
        discounted_return = episode.reward[t] + agent.hyperparameters.gamma * discounted_return
        log_reward(agent, episode.reward[t])
        if episode.is_first_visit[t] or not episode.first_visit_only:
            update_with_importance_ratio(agent, episode, state, action, discounted_return, ratio)
        ratio *= get_greedy_probability(agent, state, action) / episode.behavior_probability[t]
        # Weighted sampling ignores returns of weight 0. Ordinary sampling counts them as zeros.
        if ratio == 0 and episode.uses_weighted_sampling:
            break


@jitable
def update_with_importance_ratio(
    agent: Agent,
    episode: EpisodeBuffer,
    state: int,
    action: int,
    discounted_return: float,
    ratio: float,
) -> None:
    """Update Q(s,a) from the return G and its importance ratio W.

    Weighted sampling: Q += (α W / mean W) [G - Q]. With α = 1/n that step size is the book's W / C.
    Ordinary sampling: Q += α [W G - Q].
    """
    visit_count = count_visit(agent, state, action)
    alpha = get_step_size(agent, visit_count)
    old_value = agent.q[state, action]

    if episode.uses_weighted_sampling:
        mean_ratio = (1 - alpha) * episode.mean_ratio[state, action] + alpha * ratio
        episode.mean_ratio[state, action] = mean_ratio
        alpha = alpha * ratio / mean_ratio if mean_ratio > 0 else 0.0
        target = discounted_return
    else:
        target = ratio * discounted_return
    error = target - old_value
    agent.q[state, action] = old_value + alpha * error

    log_scalar(agent, IMPORTANCE_RATIO, ratio)
    log_q_update(agent, state, action, target, old_value, alpha)


def get_long_step_limit(context: DefaultsContext) -> Options:
    """Return a `max-steps` option so large that few returns are shortened by truncation."""
    return {"max-steps": round_scale(10 * context.long_episode_length)}


def get_control_defaults(context: DefaultsContext) -> Options:
    decay_steps = context.step_budget / 6
    if context.statistics.has_hazards:
        alpha = create_decay(0.01, 0.0005, decay_steps)
        epsilon = create_decay(0.5, 0.05, decay_steps)
    else:
        alpha, epsilon = create_visit_schedule(3), create_decay(1, 0.05, decay_steps)
    return {**get_long_step_limit(context), "alpha": alpha, "epsilon": epsilon}


def get_exploring_starts_defaults(context: DefaultsContext) -> Options:
    defaults = {"alpha": create_visit_schedule(10), "epsilon": 0.1}
    if context.statistics.is_continuing:
        return {**defaults, **get_long_step_limit(context)}
    return {**defaults, "max-steps": round_scale(20 * context.statistics.depth)}


def get_off_policy_defaults(context: DefaultsContext) -> Options:
    """Return defaults with a short step limit.

    A greedy policy that loops is corrected only by an episode that is truncated before its next
    exploratory action. The same holds for a greedy no-op action, which needs a still shorter limit.
    """
    depth = context.statistics.depth
    defaults: dict[str, object] = {
        "alpha": create_visit_schedule(300),
        "epsilon": create_decay(0.2, 0.02, context.step_budget / 6),
        "visits": "every",
        "initial": 0,
    }
    if context.has_undiscounted_noop:
        defaults["epsilon"] = create_decay(0.5, 0.001, context.step_budget / 10)
        defaults |= {"horizon": depth // 3, "max-steps": round_scale(2 * depth)}
    elif not context.statistics.is_continuing:
        defaults["max-steps"] = round_scale(20 * depth)
    return defaults


def get_prediction_defaults(context: DefaultsContext) -> Options:
    alpha = create_visit_schedule(1)
    if context.statistics.is_continuing:
        return {**get_long_step_limit(context), "alpha": alpha}
    return {**get_prediction_step_limit(context), "alpha": alpha}


VISITS = create_choice_option("visits", "first or every", "first", "every")
SAMPLING = create_choice_option(
    "sampling",
    "weighted or ordinary importance sampling",
    "weighted",
    "ordinary",
    stable_choice="weighted",
)

RETURN_FORMULA = "G = r + γr' + γ²r'' + …"
MONTE_CARLO = Algorithm(
    update_monte_carlo,
    EpisodeBuffer,
    stores_episode=True,
    backup=Backup("episode", TERMINAL_TERM),
    labels=DisplayLabels(target_formula=RETURN_FORMULA),
)
BATCH_MONTE_CARLO = replace(
    MONTE_CARLO,
    update_fn=update_batch_monte_carlo,
    labels=DisplayLabels(target_formula=RETURN_FORMULA, step_size_symbol="(1/n)"),
)
WEIGHTED_IMPORTANCE_SAMPLING = replace(
    MONTE_CARLO,
    update_fn=update_off_policy_monte_carlo,
    uses_importance_sampling=True,
    labels=DisplayLabels(
        target_formula=RETURN_FORMULA, step_size_symbol="(α W / mean W)", shows_last_update=True
    ),
)
ORDINARY_IMPORTANCE_SAMPLING = replace(
    WEIGHTED_IMPORTANCE_SAMPLING,
    has_unbounded_variance=True,
    labels=DisplayLabels(target_formula=RETURN_FORMULA, shows_last_update=True, scales_target=True),
)
METHODS = (
    create_control_method(
        "mc",
        "Monte Carlo",
        MONTE_CARLO,
        ON_POLICY_VALUES,
        MethodDefaults(get_control_defaults, million_steps=50),
        options=(VISITS,),
    ),
    create_control_method(
        "mc-exploring-starts",
        "MC exploring starts",
        MONTE_CARLO,
        ON_POLICY_VALUES,
        MethodDefaults(get_exploring_starts_defaults, million_steps=30),
        options=(VISITS,),
        exploring_starts=True,
    ),
    create_control_method(
        "mc-off-policy",
        "Off-policy MC",
        WEIGHTED_IMPORTANCE_SAMPLING,
        OPTIMAL_VALUES,
        MethodDefaults(get_off_policy_defaults, million_steps=25),
        options=(VISITS, SAMPLING),
        variants=(
            Variant(
                "sampling", "ordinary", ORDINARY_IMPORTANCE_SAMPLING, defaults={"alpha": "1/n"}
            ),
        ),
    ),
    create_prediction_method(
        "mc-prediction",
        "MC prediction",
        MONTE_CARLO,
        MethodDefaults(get_prediction_defaults, million_steps=70),
        options=(VISITS, BATCH),
        variants=(Variant("batch", ON, BATCH_MONTE_CARLO, excluded_options=("alpha",)),),
    ),
)
