"""The log of an update's arithmetic, from which the screens explain the update that really ran.

Logging never affects learning. Entries are appended only if `agent.update_log` is a list, which it
never is in compiled code. The monitor's TD error statistics are recorded in both cases.
"""

from typing import NamedTuple

from snaketd.algorithms.common.agent import NO_ACTION, Agent, Transition
from snaketd.algorithms.common.jit import jitable, python_only
from snaketd.algorithms.common.monitor import record_td_error

# Values of TargetTerm.term_type.
REWARD_TERM, TERMINAL_TERM, SAMPLED_TERM, MAX_TERM, EXPECTED_TERM, OTHER_TABLE_TERM = range(6)
# Values of LogScalar.scalar_type.
IMPORTANCE_RATIO, TRACES_CUT, UPDATED_TABLE, ACTOR_UPDATE, STEPS_SINCE_VISIT, PRIORITY = range(6)


class TargetTerm(NamedTuple):
    """One term of a target, logged last term first: sum = weight × value + tail_weight × sum."""

    term_type: int
    state: int
    action: int
    value: float
    weight: float
    tail_weight: float


class TDError(NamedTuple):
    """A target and the estimate that it corrects. δ is their difference."""

    state: int
    action: int
    estimate: float
    target: float


class ValueUpdate(NamedTuple):
    """One change to a table entry: new_value = old_value + step_size × weight × error.

    `weight` is an eligibility trace, a gradient or 1.
    """

    state: int
    action: int
    old_value: float
    error: float
    step_size: float
    weight: float
    new_value: float


class LogScalar(NamedTuple):
    """A quantity that is specific to one method, such as an importance ratio."""

    scalar_type: int
    value: float


@jitable
def log_td_update(
    agent: Agent,
    transition: Transition,
    term_type: int,
    next_value: float,
    td_target: float,
    old_value: float,
    alpha: float,
) -> None:
    """Log a whole one-step update. Call it after the assignment to `agent.q`."""
    log_next_value(agent, transition, term_type, next_value)
    log_reward(agent, transition.reward)
    log_q_update(agent, transition.state, transition.action, td_target, old_value, alpha)


@jitable
def log_td_error(
    agent: Agent,
    transition: Transition,
    term_type: int,
    next_value: float,
    td_target: float,
    old_value: float,
) -> None:
    """Log a one-step target and its error, for a method that logs its assignments separately."""
    log_next_value(agent, transition, term_type, next_value)
    log_reward(agent, transition.reward)
    log_error(agent, transition.state, transition.action, td_target, old_value)


@jitable
def log_q_update(
    agent: Agent, state: int, action: int, target: float, old_value: float, alpha: float
) -> None:
    """Log that Q(s,a) moved from `old_value` toward `target`, whose terms are already logged."""
    log_error(agent, state, action, target, old_value)
    new_value = agent.q[state, action]
    log_value_update(agent, state, action, old_value, target - old_value, alpha, 1.0, new_value)


@jitable
def log_error(agent: Agent, state: int, action: int, target: float, estimate: float) -> None:
    """Log the error `target - estimate`, and add it to a monitored run's statistics."""
    _append_error(agent, state, action, target, estimate)
    if agent.flags.is_monitored:
        record_td_error(agent.monitor, state, action, target - estimate, target)


@python_only
def log_next_value(agent: Agent, transition: Transition, term_type: int, value: float) -> None:
    """Log the bootstrap term of a target, or its absence if `transition` is terminal."""
    if transition.terminated:
        log_terminal(agent)
    else:
        action = NO_ACTION if term_type in (MAX_TERM, EXPECTED_TERM) else transition.next_action
        log_term(agent, term_type, transition.next_state, action, value, 1.0, 0.0)


@python_only
def log_terminal(agent: Agent) -> None:
    """Log the last term of a target that does not bootstrap."""
    log_term(agent, TERMINAL_TERM, 0, NO_ACTION, 0.0, 1.0, 0.0)


@python_only
def log_reward(agent: Agent, reward: float) -> None:
    """Log a reward of a target, which discounts all terms logged before it by γ."""
    log_term(agent, REWARD_TERM, 0, NO_ACTION, reward, 1.0, agent.hyperparameters.gamma)


@python_only
def log_term(
    agent: Agent,
    term_type: int,
    state: int,
    action: int,
    value: float,
    weight: float,
    tail_weight: float,
) -> None:
    if agent.update_log is not None:
        agent.update_log.append(TargetTerm(term_type, state, action, value, weight, tail_weight))


@python_only
def log_value_update(
    agent: Agent,
    state: int,
    action: int,
    old_value: float,
    error: float,
    step_size: float,
    weight: float,
    new_value: float,
) -> None:
    if agent.update_log is not None:
        agent.update_log.append(
            ValueUpdate(state, action, old_value, error, step_size, weight, new_value)
        )


@python_only
def log_scalar(agent: Agent, scalar_type: int, value: float) -> None:
    if agent.update_log is not None:
        agent.update_log.append(LogScalar(scalar_type, value))


@python_only
def is_logging(agent: Agent) -> bool:
    return agent.update_log is not None


@python_only
def _append_error(agent: Agent, state: int, action: int, target: float, estimate: float) -> None:
    if agent.update_log is not None:
        agent.update_log.append(TDError(state, action, estimate, target))
