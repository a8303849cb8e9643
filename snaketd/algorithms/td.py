"""One-step temporal-difference learning (chapter 6).

The three update functions differ only in `next_value`. They need no state besides the Q-table, so
their `memory` is None. They ignore `truncated`: the step limit is not a terminal state, so the
target still bootstraps.
"""

from snaketd.algorithms.batch_td import BATCH_TD
from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.exploration import compute_expected_q
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.method import (
    ON_POLICY_VALUES,
    OPTIMAL_VALUES,
    Algorithm,
    Backup,
    MethodDefaults,
    Variant,
    create_control_method,
    create_prediction_method,
)
from snaketd.algorithms.common.update_log import (
    EXPECTED_TERM,
    MAX_TERM,
    SAMPLED_TERM,
    log_td_update,
)
from snaketd.algorithms.common.updates import count_visit, get_max_q, get_step_size
from snaketd.algorithms.config.defaults import (
    get_q_learning_defaults,
    get_sarsa_defaults,
    get_td_prediction_defaults,
)
from snaketd.algorithms.config.options import BATCH, ON


@jitable
def update_sarsa(agent: Agent, memory: None, transition: Transition) -> None:
    """Apply Q(s,a) += α [r + γ Q(s',a') - Q(s,a)] (Sutton and Barto, section 6.4).

    TD(0) (section 6.1) uses this function too. Its table has one column, and the training loop
    passes every action as 0, so the formula becomes V(s) += α [r + γ V(s') - V(s)].
    """
    state, action, reward, next_state, next_action, terminated, _ = transition
    visit_count = count_visit(agent, state, action)
    alpha = get_step_size(agent, visit_count)
    old_value = agent.q[state, action]

    next_value = 0.0 if terminated else agent.q[next_state, next_action]
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    agent.q[state, action] = old_value + alpha * td_error

    log_td_update(agent, transition, SAMPLED_TERM, next_value, td_target, old_value, alpha)


@jitable
def update_q_learning(agent: Agent, memory: None, transition: Transition) -> None:
    """Apply Q(s,a) += α [r + γ max Q(s',·) - Q(s,a)] (Sutton and Barto, section 6.5)."""
    state, action, reward, next_state, _, terminated, _ = transition
    visit_count = count_visit(agent, state, action)
    alpha = get_step_size(agent, visit_count)
    old_value = agent.q[state, action]

    next_value = 0.0 if terminated else get_max_q(agent, next_state)
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    agent.q[state, action] = old_value + alpha * td_error

    log_td_update(agent, transition, MAX_TERM, next_value, td_target, old_value, alpha)


@jitable
def update_expected_sarsa(agent: Agent, memory: None, transition: Transition) -> None:
    """Apply Q(s,a) += α [r + γ Σ π(a'|s') Q(s',a') - Q(s,a)] (Sutton and Barto, section 6.6)."""
    state, action, reward, next_state, _, terminated, _ = transition
    visit_count = count_visit(agent, state, action)
    alpha = get_step_size(agent, visit_count)
    old_value = agent.q[state, action]

    next_value = 0.0 if terminated else compute_expected_q(agent, next_state)
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    agent.q[state, action] = old_value + alpha * td_error

    log_td_update(agent, transition, EXPECTED_TERM, next_value, td_target, old_value, alpha)


SARSA = Algorithm(update_sarsa, needs_next_action=True, backup=Backup("step", SAMPLED_TERM))
Q_LEARNING = Algorithm(update_q_learning, backup=Backup("step", MAX_TERM))
EXPECTED_SARSA = Algorithm(update_expected_sarsa, backup=Backup("step", EXPECTED_TERM))
METHODS = (
    create_control_method(
        "sarsa",
        "SARSA",
        SARSA,
        ON_POLICY_VALUES,
        MethodDefaults(get_sarsa_defaults, million_steps=25),
    ),
    create_control_method(
        "q-learning",
        "Q-learning",
        Q_LEARNING,
        OPTIMAL_VALUES,
        MethodDefaults(get_q_learning_defaults, million_steps=20),
    ),
    create_control_method(
        "expected-sarsa",
        "Expected SARSA",
        EXPECTED_SARSA,
        ON_POLICY_VALUES,
        MethodDefaults(get_sarsa_defaults, million_steps=25),
    ),
    create_prediction_method(
        "td0",
        "TD(0)",
        SARSA,
        MethodDefaults(get_td_prediction_defaults, million_steps=90),
        options=(BATCH,),
        variants=(
            Variant("batch", ON, BATCH_TD, excluded_options=("alpha",), step_budget_divisor=2),
        ),
    ),
)
