"""Optimal values and policies, by policy iteration that is safe at γ = 1.

Tolerances are relative to a value's magnitude, which is the value with every reward taken as
positive (see `MarkovChain.compute_values_and_magnitudes`).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.concurrency import synchronized_lru_cache
from snaketd.errors import InputError, quote_value
from snaketd.notebook_display import Displayable
from snaketd.solvers.policies import create_deterministic_policy, create_uniform_policy
from snaketd.solvers.policy_evaluation import (
    FiniteHorizonValues,
    MarkovChain,
    compute_action_values,
    compute_expected_next_values,
    compute_start_value,
    evaluate_policy,
    evaluate_within_time_limit,
)
from snaketd.solvers.termination import (
    STOP_ACTION,
    compute_terminating_policy,
    find_finite_value_pairs,
    find_nonterminating_pairs,
    find_proper_pairs,
    find_stoppable_states,
    find_zero_reward_loop_pairs,
    get_valid_pairs,
)
from snaketd.worlds.world import World

TIE_TOLERANCE = 1e-12  # values that are closer than this differ only by rounding
BELLMAN_TOLERANCE = 1e-9  # a solution's largest allowed Bellman error
POLICY_VALUE_TOLERANCE = 1e-6  # a solution's largest allowed deviation from its policy's values
FALSE_TIE_TOLERANCE = 1e-8  # the fraction by which a policy of tied actions may beat the solution
SHORT_HORIZON_GAMMA = 0.999  # up to this γ, TIE_TOLERANCE / (1 - γ) <= BELLMAN_TOLERANCE
MIN_RESOLVABLE_DISCOUNT_RATE = 1e-9  # 1 - γ below which a value's rounding exceeds 1e-7 of a reward
MIN_MAGNITUDE = 1e-250  # far smaller floats lose precision to underflow
SWEEPS_BETWEEN_SOLVES = 20  # cheap sweeps propagate an improvement further than one solve would


@dataclass(frozen=True, eq=False)
class Solution(Displayable):
    """The exact values of a world's optimal policy, or of a given policy.

    In a state where no action is ever taken, the policy is -1 and values are NaN, except that
    `snaketd.solve` gives 0 in terminal states.

    Attributes:
        world: The world that was solved.
        gamma: The discount factor that was used.
        start_value: The expected return over the start distribution.
        values: State values, indexed by state.
        q: Action values, indexed by [state, action]. NaN for an unavailable action.
        policy: An optimal action for each state, or the given policy's most probable action.
        best: The mask of the actions that are greedy in `q`, ties included, by [state, action].
        probabilities: The given policy's probabilities, by [state, action], or else None.
        sweeps: The number of sweeps or iterations of the planner named as `method`, or else None.
    """

    world: World
    gamma: float
    start_value: float
    values: FloatArray
    q: FloatArray
    policy: IntArray
    best: BoolArray
    probabilities: FloatArray | None = None
    sweeps: int | None = None

    @property
    def finish_probability(self) -> float:
        """The probability that an episode terminates under the policy."""
        chain = MarkovChain(self.world, self._get_policy_probabilities())
        return chain.compute_finish_probability()

    @cached_property
    def within_limit(self) -> FiniteHorizonValues | None:
        """The start values within the world's `time_limit`, or None if it has no limit."""
        return evaluate_within_time_limit(self.world, self.gamma, self._get_policy_probabilities())

    def _get_policy_probabilities(self) -> FloatArray:
        if self.probabilities is None:
            return create_deterministic_policy(self.world, self.policy)
        return self.probabilities

    def __repr__(self) -> str:
        return f"<Solution of {quote_value(self.world.name)}: start_value {self.start_value:.6g}>"


@synchronized_lru_cache(8)
def solve_optimal(world: World, gamma: float) -> Solution:
    """Return the optimal solution, which is cached and read-only.

    Raise InputError if the values are unbounded, or if rounding errors hide the optimal action.
    """
    validate_bounded_values(world, gamma)
    finite_pair_mask = find_finite_value_pairs(world, gamma)
    stoppable_mask = find_stoppable_states(world, gamma)
    values, magnitudes = _run_policy_iteration(
        world, gamma, compute_initial_policy(world, gamma), finite_pair_mask, stoppable_mask
    )
    return create_verified_solution(
        world, gamma, np.where(finite_pair_mask.any(axis=1), values, -np.inf), magnitudes
    )


def compute_initial_policy(world: World, gamma: float) -> IntArray:
    """Return an action for each state that heads for termination, to start policy iteration.

    The policy's value is finite in every state where some policy's value is. At γ = 1 it may
    include `STOP_ACTION`.
    """
    finite_pair_mask = find_finite_value_pairs(world, gamma)
    policy = compute_terminating_policy(
        world, finite_pair_mask, find_stoppable_states(world, gamma)
    )
    if gamma == 1:
        return policy
    return np.where(policy == STOP_ACTION, finite_pair_mask.argmax(axis=1), policy)


def create_verified_solution(
    world: World,
    gamma: float,
    values: FloatArray,
    magnitudes: FloatArray,
    tie_tolerance: float = TIE_TOLERANCE,
) -> Solution:
    """Verify that `values` are optimal, and return their solution, or raise InputError.

    Values are optimal if some policy attains them and no action improves on them. Every optimal
    `Solution` is created here.
    """
    q = compute_action_values(world, values, gamma)
    best_action_mask = find_near_optimal_actions(world, gamma, q, magnitudes, tie_tolerance)
    stoppable_mask = find_stoppable_states(world, gamma)
    policy = break_ties_toward_termination(
        world, best_action_mask, stoppable_mask & (values <= tie_tolerance * magnitudes)
    )
    chain = MarkovChain(world, create_deterministic_policy(world, policy))
    policy_values, policy_magnitudes = chain.compute_values_and_magnitudes(gamma)
    action_magnitudes = compute_action_magnitudes(
        world, np.maximum(magnitudes, policy_magnitudes), gamma
    )
    state_magnitudes = np.maximum(magnitudes, action_magnitudes[np.arange(world.n_states), policy])
    with np.errstate(invalid="ignore"):  # -∞ minus -∞
        mismatch_mask = np.abs(policy_values - values) > POLICY_VALUE_TOLERANCE * state_magnitudes
        max_advantages = BELLMAN_TOLERANCE * (action_magnitudes + state_magnitudes[:, None])
        suboptimal_mask = (q - values[:, None] > max_advantages).any(axis=1)
    suboptimal_mask |= stoppable_mask & (values < -BELLMAN_TOLERANCE * state_magnitudes)
    non_finite_mask = find_finite_value_pairs(world, gamma).any(axis=1) & ~np.isfinite(values)
    if gamma > SHORT_HORIZON_GAMMA:
        suboptimal_mask |= _find_false_ties(
            world, gamma, policy, best_action_mask, policy_values, state_magnitudes
        )
    invalid_mask = world.decision_state_mask & (mismatch_mask | suboptimal_mask | non_finite_mask)
    if invalid_mask.any():
        state_label = world.spec.format_state(int(invalid_mask.argmax()))
        raise InputError(
            f"{world.name}: rounding hides the optimal action at {state_label}; "
            "lower gamma a little"
        )
    return _create_solution(world, gamma, values, q, policy, best_action_mask)


def _find_false_ties(
    world: World,
    gamma: float,
    policy: IntArray,
    best_action_mask: BoolArray,
    values: FloatArray,
    magnitudes: FloatArray,
) -> BoolArray:
    """Return the mask of the states in which actions that seem tied may differ in value.

    `best_action_mask` marks the actions within the tie tolerance, but a gap that is so small for
    one step accumulates when the step is repeated. So the policy of the tied actions with the
    largest gaps is evaluated, and compared with `values`, which are those of `policy`.
    """
    tied_mask = (
        best_action_mask
        & (best_action_mask.sum(axis=1, keepdims=True) > 1)
        & np.isfinite(values)[:, None]
    )
    if 0 < 1 - gamma < MIN_RESOLVABLE_DISCOUNT_RATE:  # no evaluation can separate actions that loop
        looping_mask = tied_mask & find_nonterminating_pairs(world)
        if (looping_mask & (world.expected_abs_reward > 0)).any():
            return np.asarray(looping_mask.any(axis=1))
    policy_pairs = np.arange(world.n_states), policy
    rewards, next_values = world.expected_reward, compute_expected_next_values(world, values)
    with np.errstate(invalid="ignore"):  # -∞ minus -∞
        # Separate differences, so that large values do not absorb a gap between the rewards.
        gaps = rewards - rewards[policy_pairs][:, None]
        gaps = gaps + gamma * (next_values - next_values[policy_pairs][:, None])
        gaps = np.where(tied_mask & (gaps > 0), gaps, 0.0)
        if not gaps.any():
            return np.zeros(world.n_states, dtype=bool)
        alternative_policy = np.where(gaps.any(axis=1), gaps.argmax(axis=1), policy)
        alternative_values = evaluate_policy(
            world, create_deterministic_policy(world, alternative_policy), gamma
        )
        return np.asarray(alternative_values - values > FALSE_TIE_TOLERANCE * magnitudes)


def solve_policy(world: World, gamma: float, policy: FloatArray) -> Solution:
    """Evaluate `policy`, given as probabilities by [state, action], and return a `Solution`."""
    values, magnitudes = MarkovChain(world, policy).compute_values_and_magnitudes(gamma)
    q = compute_action_values(world, values, gamma)
    best_action_mask = find_near_optimal_actions(world, gamma, q, magnitudes)
    solution = _create_solution(world, gamma, values, q, policy.argmax(axis=1), best_action_mask)
    return replace(solution, probabilities=policy)


def _create_solution(
    world: World,
    gamma: float,
    values: FloatArray,
    q: FloatArray,
    policy: IntArray,
    best_action_mask: BoolArray,
) -> Solution:
    """Return a read-only `Solution`, masking non-decision states and unavailable actions."""
    non_decision_mask = ~world.decision_state_mask
    solution = Solution(
        world,
        gamma,
        start_value=compute_start_value(world, values),
        values=np.where(non_decision_mask, np.nan, values),
        q=np.where(get_valid_pairs(world), q, np.nan),
        policy=np.where(non_decision_mask, -1, policy),
        best=best_action_mask & get_valid_pairs(world),
    )
    for array in (solution.values, solution.q, solution.policy, solution.best):
        array.flags.writeable = False  # solutions are cached and shared
    return solution


def break_ties_toward_termination(
    world: World, best_action_mask: BoolArray, stoppable_mask: BoolArray
) -> IntArray:
    """Return one action of `best_action_mask` for each state, preferring those that terminate.

    If termination is not certain, a state of `stoppable_mask` takes an action of a zero-reward
    loop.
    """
    policy: IntArray = best_action_mask.argmax(axis=1)
    if (best_action_mask.sum(axis=1)[world.decision_state_mask] == 1).all():
        return policy
    stopping_policy = np.where(
        stoppable_mask,
        (find_zero_reward_loop_pairs(world) & best_action_mask).argmax(axis=1),
        compute_terminating_policy(world, best_action_mask, stoppable_mask),
    )
    proper_pairs = find_proper_pairs(world, allowed_pairs=best_action_mask)
    proper_policy = compute_terminating_policy(world, proper_pairs)
    # Certain termination takes precedence over a policy that may end in a zero-reward loop.
    for candidate_policy in (stopping_policy, proper_policy):
        policy = np.where(candidate_policy == STOP_ACTION, policy, candidate_policy)
    return policy


def compute_action_magnitudes(world: World, magnitudes: FloatArray, gamma: float) -> FloatArray:
    """Return the magnitude of each action value, given the `magnitudes` of the state values.

    A magnitude is a value with every reward taken as positive. Rounding errors scale with it.
    """
    return (
        world.expected_abs_reward
        + gamma * compute_expected_next_values(world, magnitudes)
        + MIN_MAGNITUDE
    )


def find_near_optimal_actions(
    world: World,
    gamma: float,
    q: FloatArray,
    magnitudes: FloatArray,
    tie_tolerance: float = TIE_TOLERANCE,
) -> BoolArray:
    """Return the mask of the available actions whose `q` is maximal up to rounding error."""
    error_bound = tie_tolerance * compute_action_magnitudes(world, magnitudes, gamma)
    return np.asarray(
        world.action_mask & (q + error_bound >= (q - error_bound).max(axis=1, keepdims=True))
    )


def validate_bounded_values(world: World, gamma: float) -> None:
    """Raise InputError if γ = 1 and `world` is continuing or has a loop with positive reward."""
    if gamma < 1:
        return
    if world.is_continuing:
        raise InputError(f"{world.name} never ends, so it has no values at gamma 1; lower gamma")
    continuing_pairs = get_valid_pairs(world) & (world.termination_probability == 0)
    if not (world.expected_reward[continuing_pairs] > 0).any():
        return
    # From the policy that stops everywhere, policy iteration reaches an improper policy only if a
    # loop has positive reward.
    stop_policy = np.full(world.n_states, STOP_ACTION)
    _run_policy_iteration(
        world,
        gamma,
        stop_policy,
        find_nonterminating_pairs(world),
        world.decision_state_mask,
        _reject_positive_loop,
    )


def _run_policy_iteration(
    world: World,
    gamma: float,
    policy: IntArray,
    finite_pair_mask: BoolArray,
    stoppable_mask: BoolArray,
    on_improper_policy: Callable[[MarkovChain], None] = lambda _: None,
) -> tuple[FloatArray, FloatArray]:
    """Run policy iteration from `policy`, and return the final values and their magnitudes.

    `policy` must have finite values. Improvement selects among the actions of `finite_pair_mask`,
    and `STOP_ACTION` in the states of `stoppable_mask`. At γ = 1, `on_improper_policy` is called
    with the Markov chain of any intermediate policy that may never terminate.
    """
    visited_policies, last_proper_policy = set(), policy
    while True:
        chain = MarkovChain(world, create_deterministic_policy(world, policy))
        if gamma == 1 and not chain.can_terminate.all():
            on_improper_policy(chain)
            # Only rounding can have selected this loop, so its states revert to their last action.
            policy = np.where(chain.can_terminate, policy, last_proper_policy)
            chain = MarkovChain(world, create_deterministic_policy(world, policy))
        evaluation = values, magnitudes = chain.compute_values_and_magnitudes(gamma)
        last_proper_policy = policy
        visited_policies.add(policy.tobytes())
        for _ in range(SWEEPS_BETWEEN_SOLVES):
            previous_policy = policy
            policy, values, magnitudes = _run_improvement_sweep(
                world, gamma, policy, values, magnitudes, finite_pair_mask, stoppable_mask
            )
            if np.array_equal(policy, previous_policy):
                break
        if policy.tobytes() in visited_policies:
            return evaluation


def _run_improvement_sweep(
    world: World,
    gamma: float,
    policy: IntArray,
    values: FloatArray,
    magnitudes: FloatArray,
    finite_pair_mask: BoolArray,
    stoppable_mask: BoolArray,
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the policy, values and magnitudes after one greedy sweep.

    A state changes its action only for a gain above the rounding error, so a tie never closes a
    loop.
    """
    states = np.arange(world.n_states)
    # The appended last column is the value of stopping, so STOP_ACTION (-1) indexes it.
    q = np.where(finite_pair_mask, compute_action_values(world, values, gamma), -np.inf)
    q = np.column_stack([q, np.where(stoppable_mask | (policy == STOP_ACTION), 0.0, -np.inf)])
    action_magnitudes = np.column_stack(
        [compute_action_magnitudes(world, magnitudes, gamma), np.zeros(world.n_states)]
    )
    lower_bounds = q - TIE_TOLERANCE / 2 * action_magnitudes
    greedy_actions = lower_bounds.argmax(axis=1)
    improvement_mask = (
        lower_bounds[states, greedy_actions]
        > q[states, policy] + TIE_TOLERANCE / 2 * action_magnitudes[states, policy]
    )
    policy = np.where(
        improvement_mask,
        np.where(greedy_actions == world.n_actions, STOP_ACTION, greedy_actions),
        policy,
    )
    return policy, q[states, policy], action_magnitudes[states, policy]


def _reject_positive_loop(chain: MarkovChain) -> None:
    """Raise InputError if a state that cannot terminate has a positive expected reward."""
    world = chain.world
    loop_rewards = np.where(
        chain.can_terminate, -np.inf, (chain.policy * world.expected_reward).sum(axis=1)
    )
    if loop_rewards.max() <= 0:
        return
    state_label = world.spec.format_state(int(loop_rewards.argmax()))
    raise InputError(
        f"{world.name}: the value is unbounded at gamma 1: a loop through "
        f"{state_label} gains reward for ever; lower gamma or the rewards"
    )


@synchronized_lru_cache(4)
def compute_random_policy_value(world: World, gamma: float) -> float:
    """Return the start value of the uniform random policy."""
    return compute_start_value(world, evaluate_policy(world, create_uniform_policy(world), gamma))


@lru_cache(maxsize=64)
def is_effectively_continuing(world: World) -> bool:
    """Return whether `world` is continuing, or its optimal policy may never terminate.

    The optimal policy is examined only in a small world with γ < 1 and a positive nonterminal
    reward. Any other episodic world gives False, as does one that cannot be solved.
    """
    if world.is_continuing:
        return True
    if world.gamma == 1 or not world.is_small:  # solving a large world would take too long
        return False
    if not ((world.table.reward > 0) & (world.continuation_probability > 0)).any():
        return False
    try:
        optimal_actions = solve_optimal(world, world.gamma).policy
    except InputError:
        return False
    chain = MarkovChain(world, create_deterministic_policy(world, optimal_actions))
    return not chain.can_terminate[chain.find_reachable_states()].all()
