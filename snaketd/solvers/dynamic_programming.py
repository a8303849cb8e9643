"""Dynamic programming, one sweep at a time (Sutton and Barto, chapter 4)."""

import numpy as np

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.errors import InputError
from snaketd.solvers.optimal import (
    Solution,
    compute_action_magnitudes,
    compute_initial_policy,
    create_verified_solution,
    find_near_optimal_actions,
    validate_bounded_values,
)
from snaketd.solvers.policies import (
    compute_expected_q,
    create_deterministic_policy,
    create_uniform_policy,
    find_greedy_actions,
    normalize_action_mask,
)
from snaketd.solvers.policy_evaluation import MarkovChain, compute_action_values, evaluate_policy
from snaketd.solvers.termination import find_finite_value_pairs, find_stoppable_states
from snaketd.worlds.world import World

MAX_SWEEP_COUNT = 200_000
# Convergence thresholds: the largest change of a value in a sweep, as a fraction of its magnitude.
EVALUATION_TOLERANCE = 1e-13
PLANNING_TOLERANCE = 1e-14


class IterativeSolver:
    """Base class of the solvers that update every state's value in synchronous sweeps.

    A sweep computes a new `values` array from the old one, and modifies neither in place.
    """

    def __init__(self, world: World, gamma: float, values: FloatArray, policy: FloatArray) -> None:
        self.world, self.gamma, self.values, self.policy = world, gamma, values, policy
        self.q = compute_action_values(world, values, gamma)
        self.value_deltas = np.zeros(world.n_states)
        self.step_count = 0
        self.is_improvement_step = False  # whether the last step began by improving the policy
        self.uses_exact_evaluation = False  # whether a step is a linear solve instead of a sweep
        self.has_converged = False

    def run_sweep(self) -> None:
        """Run one sweep or iteration, updating the values, `step_count` and `has_converged`.

        A solver that improves its policy also updates `policy`.
        """
        raise NotImplementedError

    @property
    def is_stable(self) -> bool:
        """Whether every value that has a finite limit has converged."""
        return self.has_converged

    def run_until_stable(self) -> None:
        """Run sweeps until `is_stable`. Raise InputError after `MAX_SWEEP_COUNT` sweeps."""
        while not self.is_stable:
            if self.step_count >= MAX_SWEEP_COUNT:
                raise InputError(
                    f"the values have not converged after {MAX_SWEEP_COUNT:,} sweeps; "
                    "solve without --method instead"
                )
            self.run_sweep()


class IterativePolicyEvaluation(IterativeSolver):
    """Iterative policy evaluation (Sutton and Barto, section 4.1).

    `divergent_mask` marks the states from which the policy may collect negative rewards forever.
    Their value is -∞, which sweeps never reach.
    """

    def __init__(self, world: World, gamma: float, policy: FloatArray) -> None:
        super().__init__(
            world, gamma, np.zeros(world.n_states), policy * world.decision_state_mask[:, None]
        )
        true_values, magnitudes = MarkovChain(world, policy).compute_values_and_magnitudes(gamma)
        self.divergent_mask = true_values == -np.inf
        self._tolerances = np.where(self.divergent_mask, np.inf, EVALUATION_TOLERANCE * magnitudes)
        self._is_stable = False

    def run_sweep(self) -> None:
        previous_values, self.values = self.values, compute_expected_q(self.policy, self.q)
        self.value_deltas = self.values - previous_values
        self.q = compute_action_values(self.world, self.values, self.gamma)
        self.step_count += 1
        self._is_stable = bool((np.abs(self.value_deltas) <= self._tolerances).all())
        self.has_converged = self._is_stable and not self.divergent_mask.any()

    @property
    def is_stable(self) -> bool:

        return self._is_stable

    def compute_final_values(self) -> FloatArray:
        """Run sweeps until `is_stable`, and return the state values.

        A value is -∞ in the states of `divergent_mask`, and NaN in terminal and unreachable states.
        """
        self.run_until_stable()
        return np.where(
            self.world.decision_state_mask,
            np.where(self.divergent_mask, -np.inf, self.values),
            np.nan,
        )


class GeneralizedPolicyIteration(IterativeSolver):
    """Generalized policy iteration, with `evaluation_sweep_count` sweeps per improvement.

    A count of 1 is value iteration. None evaluates each policy exactly, which is policy iteration.
    """

    def __init__(self, world: World, gamma: float, evaluation_sweep_count: int | None) -> None:
        validate_bounded_values(world, gamma)
        self.world, self.gamma, self.evaluation_sweep_count = world, gamma, evaluation_sweep_count
        self._stoppable_mask = find_stoppable_states(world, gamma)
        self._finite_pair_mask = find_finite_value_pairs(world, gamma)
        # Sweeps never reach -∞, so the states with that optimal value are initialized to it.
        self._finite_state_mask = self._finite_pair_mask.any(axis=1)
        initial_values, self._magnitudes = self._compute_initial_values()
        values = np.where(
            self._finite_state_mask | ~world.decision_state_mask, initial_values, -np.inf
        )
        super().__init__(world, gamma, values, create_uniform_policy(world))
        self.uses_exact_evaluation = evaluation_sweep_count is None

    def _compute_initial_values(self) -> tuple[FloatArray, FloatArray]:
        """Return the initial state values, and their magnitudes (the scale of rounding errors).

        Both are 0, as in the textbook, unless a loop could sustain an overestimate forever. That
        requires γ = 1, rewards of both signs, and a nonterminal reward of at least 0. In that case
        they are those of a terminating policy, so that the values only increase.
        """
        world, zeros = self.world, np.zeros(self.world.n_states)
        nonterminal_rewards = world.table.reward[
            world.possible_outcome_mask & ~world.table.terminated
        ]
        if (
            self.gamma == 1
            and world.distinct_rewards[0] < 0 < world.distinct_rewards[-1]
            and (nonterminal_rewards >= 0).any()
        ):
            policy = create_deterministic_policy(world, compute_initial_policy(world, 1))
            return MarkovChain(world, policy).compute_values_and_magnitudes(1)
        return zeros, zeros

    def run_sweep(self) -> None:
        previous_values = self.values
        new_values, self._magnitudes = (
            self._run_policy_iteration_step()
            if self.evaluation_sweep_count is None
            else self._run_evaluation_sweep(self.evaluation_sweep_count)
        )
        self.values = np.where(self._finite_state_mask, new_values, previous_values)
        self.value_deltas = np.subtract(
            self.values,
            previous_values,
            out=np.zeros_like(previous_values),
            where=self._finite_state_mask,
        )
        self.q = compute_action_values(self.world, self.values, self.gamma)
        self.step_count += 1
        if self.is_improvement_step and self.evaluation_sweep_count is not None:
            self.has_converged = bool(
                (np.abs(self.value_deltas) <= PLANNING_TOLERANCE * self._magnitudes).all()
            )

    def _run_evaluation_sweep(self, evaluation_sweep_count: int) -> tuple[FloatArray, FloatArray]:
        """Return the state values and their magnitudes after one sweep of policy evaluation.

        Every `evaluation_sweep_count` sweeps, `policy` is first replaced by the greedy policy.
        """
        self.is_improvement_step = self.step_count % evaluation_sweep_count == 0
        if self.is_improvement_step:
            self._actions = self._compute_greedy_actions()
            self.policy = create_deterministic_policy(self.world, self._actions)
        policy_pairs = np.arange(len(self.q)), self._actions
        action_magnitudes = compute_action_magnitudes(self.world, self._magnitudes, self.gamma)
        values, magnitudes = self.q[policy_pairs], action_magnitudes[policy_pairs]
        # A state with a zero-reward loop has a value of at least 0.
        stop_mask = self._stoppable_mask & (values <= 0)
        return np.where(stop_mask, 0.0, values), np.where(stop_mask, 0.0, magnitudes)

    def _compute_greedy_actions(self) -> IntArray:
        if not self.world.has_unavailable_actions:
            return np.asarray(self.q.argmax(axis=1))
        return np.asarray(find_greedy_actions(self.q, self.world.action_mask).argmax(axis=1))

    def _run_policy_iteration_step(self) -> tuple[FloatArray, FloatArray]:
        """Improve `policy`, set `has_converged`, and return the exact values and magnitudes.

        The first call creates the initial policy instead of improving it.
        """
        self.is_improvement_step = self.step_count > 0
        if not self.is_improvement_step:
            self.policy = self._create_initial_policy()
        else:
            # A state keeps an action that is tied for best. This makes policy iteration
            # terminate, and prevents a tie from closing a loop.
            best_action_mask = find_near_optimal_actions(
                self.world, self.gamma, self.q, self._magnitudes
            )
            stable_mask = self._find_stable_states(best_action_mask) | ~self._finite_state_mask
            self.has_converged = bool(stable_mask.all())
            self.policy = np.where(
                stable_mask[:, None],
                self.policy,
                create_deterministic_policy(self.world, self._compute_greedy_actions()),
            )
        return MarkovChain(self.world, self.policy).compute_values_and_magnitudes(self.gamma)

    def _create_initial_policy(self) -> FloatArray:
        """Return the first policy of policy iteration: uniform random, as in the textbook.

        If the random policy's episodes are so long that rounding errors in its values could hide
        the smallest reward, return a deterministic policy that heads for termination instead.
        """
        world, allowed_pairs = self.world, self._finite_pair_mask & ~self._stoppable_mask[:, None]
        random_policy = normalize_action_mask(allowed_pairs)
        values = evaluate_policy(world, random_policy, self.gamma)[self._finite_state_mask]
        nonzero_rewards = world.distinct_rewards[world.distinct_rewards != 0]
        if (np.abs(values) < 1e5 * np.abs(nonzero_rewards).min(initial=np.inf)).all():
            return random_policy
        return create_deterministic_policy(world, compute_initial_policy(world, self.gamma))

    def _find_stable_states(self, best_action_mask: BoolArray) -> BoolArray:
        """Return the mask of the states in which the policy is already greedy, up to rounding."""
        error_bound = 1e-12 * compute_action_magnitudes(self.world, self._magnitudes, self.gamma)
        stop_mask = ~self.policy.any(axis=1)
        greedy_mask = (best_action_mask | (self.policy == 0)).all(axis=1)
        return np.asarray(np.where(stop_mask, (self.q <= error_bound).all(axis=1), greedy_mask))

    def solve(self) -> Solution:
        """Run sweeps until convergence, and return the optimal solution.

        Raise InputError if the values do not converge, or fail the check that they are optimal.
        """
        self.run_until_stable()
        return create_verified_solution(
            self.world, self.gamma, self.values, self._magnitudes, tie_tolerance=1e-11
        )
