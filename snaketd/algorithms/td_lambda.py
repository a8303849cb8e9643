"""Methods that average n-step returns by λ (chapter 12): eligibility traces and the λ-return."""

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.eligibility_traces import (
    EligibilityTraces,
    apply_td_error,
    decay_traces,
    get_trace_decay,
    get_watkins_trace_decay,
    increment_trace,
)
from snaketd.algorithms.common.episode_buffer import EpisodeBuffer, append_transition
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
    MAX_TERM,
    SAMPLED_TERM,
    log_next_value,
    log_q_update,
    log_reward,
    log_td_error,
    log_term,
)
from snaketd.algorithms.common.updates import count_visit, get_max_q, get_step_size
from snaketd.algorithms.config.defaults import (
    DefaultsContext,
    create_visit_schedule,
    get_prediction_step_limit,
    get_q_learning_defaults,
    get_sarsa_defaults,
    get_td_prediction_defaults,
)
from snaketd.algorithms.config.options import Options, create_choice_option


@jitable
def update_sarsa_lambda(agent: Agent, traces: EligibilityTraces, transition: Transition) -> None:
    """Apply Q += α δ z, with δ = r + γ Q(s',a') - Q(s,a) (Sutton and Barto, section 12.7).

    z holds the eligibility traces. On state values this is TD(λ) (section 12.2).
    """
    state, action, reward, next_state, next_action, terminated, _ = transition
    count_visit(agent, state, action)
    old_value = agent.q[state, action]

    next_value = 0.0 if terminated else agent.q[next_state, next_action]
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    log_td_error(agent, transition, SAMPLED_TERM, next_value, td_target, old_value)

    increment_trace(traces, state, action, 1.0, agent.hyperparameters.uses_replacing_traces)
    apply_td_error(agent, traces, agent.q, agent.visit_counts, td_error)  # Q += α δ z
    decay_traces(traces, get_trace_decay(agent, transition))  # z *= γλ


@jitable
def update_q_lambda(agent: Agent, traces: EligibilityTraces, transition: Transition) -> None:
    """Apply Q += α δ z, with δ = r + γ max Q(s',·) - Q(s,a) (Sutton and Barto, section 12.10).

    This is Watkins's Q(λ): the traces z are cut to 0 if the next action is exploratory.
    """
    state, action, reward, next_state, _, terminated, _ = transition
    count_visit(agent, state, action)
    old_value = agent.q[state, action]
    trace_decay = get_watkins_trace_decay(agent, transition)  # before Q changes

    next_value = 0.0 if terminated else get_max_q(agent, next_state)
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    log_td_error(agent, transition, MAX_TERM, next_value, td_target, old_value)

    increment_trace(traces, state, action, 1.0, agent.hyperparameters.uses_replacing_traces)
    apply_td_error(agent, traces, agent.q, agent.visit_counts, td_error)  # Q += α δ z
    decay_traces(traces, trace_decay)  # z *= γλ, or 0


@jitable
def update_lambda_return(agent: Agent, episode: EpisodeBuffer, transition: Transition) -> None:
    """Apply Q(s,a) += α [Gλ - Q(s,a)] when the episode ends (Sutton and Barto, section 12.1).

    This is the offline algorithm: every λ-return is computed before any value changes.
    """
    episode_length = append_transition(episode, transition)
    if episode_length == 0:
        return
    compute_lambda_returns(agent, episode, episode_length, transition)
    for t in range(episode_length):
        state, action, lambda_return = episode.state[t], episode.action[t], episode.target[t]
        visit_count = count_visit(agent, state, action)
        alpha = get_step_size(agent, visit_count)
        old_value = agent.q[state, action]

        error = lambda_return - old_value
        agent.q[state, action] = old_value + alpha * error

        log_q_update(agent, state, action, lambda_return, old_value, alpha)


@jitable
def compute_lambda_returns(
    agent: Agent, episode: EpisodeBuffer, episode_length: int, last_transition: Transition
) -> None:
    """Fill `episode.target` backward with Gλ = r + γ [(1 - λ) Q(s',a') + λ Gλ']."""
    gamma, lambda_ = agent.hyperparameters.gamma, agent.hyperparameters.lambda_
    _, _, reward, next_state, next_action, terminated, _ = last_transition
    next_value = 0.0 if terminated else agent.q[next_state, next_action]
    episode.target[episode_length - 1] = reward + gamma * next_value
    log_next_value(agent, last_transition, SAMPLED_TERM, next_value)
    log_reward(agent, reward)

    for t in range(episode_length - 2, -1, -1):
        state, action = episode.state[t + 1], episode.action[t + 1]
        next_value = agent.q[state, action]
        tail_return = (1 - lambda_) * next_value + lambda_ * episode.target[t + 1]
        episode.target[t] = episode.reward[t] + gamma * tail_return
        log_term(agent, SAMPLED_TERM, state, action, next_value, 1 - lambda_, lambda_)
        log_reward(agent, episode.reward[t])


def get_sarsa_lambda_defaults(context: DefaultsContext) -> Options:
    return get_sarsa_defaults(context, hazard_alphas=(0.04, 0.002))


def get_lambda_return_defaults(context: DefaultsContext) -> Options:
    alpha = create_visit_schedule(context.averaging_horizon / 4)
    return {**get_prediction_step_limit(context), "alpha": alpha, "lambda": 0.98}


VIEW = create_choice_option(
    "view", "backward (traces) or forward (the lambda-return)", "backward", "forward"
)
SARSA_LAMBDA = Algorithm(
    update_sarsa_lambda,
    EligibilityTraces,
    needs_next_action=True,
    backup=Backup("traces", SAMPLED_TERM),
)
Q_LAMBDA = Algorithm(
    update_q_lambda, EligibilityTraces, needs_next_action=True, backup=Backup("traces", MAX_TERM)
)
LAMBDA_RETURN = Algorithm(
    update_lambda_return,
    EpisodeBuffer,
    needs_next_action=True,
    stores_episode=True,
    backup=Backup("episode", SAMPLED_TERM),
    labels=DisplayLabels(target_formula="r + γ((1-λ){next_value} + λG')"),
)
METHODS = (
    create_control_method(
        "sarsa-lambda",
        "SARSA(λ)",
        SARSA_LAMBDA,
        ON_POLICY_VALUES,
        MethodDefaults(get_sarsa_lambda_defaults, million_steps=14),
        options=("lambda", "traces", VIEW),
        variants=(Variant("view", "forward", LAMBDA_RETURN, excluded_options=("traces",)),),
    ),
    create_control_method(
        "q-lambda",
        "Watkins's Q(λ)",
        Q_LAMBDA,
        OPTIMAL_VALUES,
        MethodDefaults(get_q_learning_defaults, million_steps=15),
        options=("lambda", "traces"),
    ),
    create_prediction_method(
        "td-lambda",
        "TD(λ)",
        SARSA_LAMBDA,
        MethodDefaults(get_td_prediction_defaults, million_steps=40),
        options=("lambda", "traces"),
    ),
    create_prediction_method(
        "lambda-return",
        "λ-return",
        LAMBDA_RETURN,
        MethodDefaults(get_lambda_return_defaults, million_steps=60),
        options=("lambda",),
    ),
)
