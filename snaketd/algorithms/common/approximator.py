"""Function approximation of Q(s,a): linear in binary features, or a network with one hidden layer.

With an approximator, `agent.q` is a cache: `refresh_q_row` computes a state's row from the weights
before the row is read.
"""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, get_action_count, get_available_actions
from snaketd.algorithms.common.eligibility_traces import EligibilityTraces, increment_trace
from snaketd.algorithms.common.features import create_one_hot_features, create_tile_features
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.rng import derive_run_seeds, mix_bits
from snaketd.array_types import FloatArray, IntArray
from snaketd.worlds.world import World

HIDDEN_UNIT_COUNT = 12
LINEAR, NETWORK = 0, 1  # values of LoopFlags.variant_id


@saved_as("active", "weights", "visits", "traces", "hidden", "output")
class Approximator(NamedTuple):
    """The features, weights and eligibility traces of an approximate Q.

    Linear weights are indexed by [feature, action]. A network has one row of hidden-layer weights
    per feature, then one row of output weights per action, whose last column is the bias.
    """

    active_features: IntArray  # [state, index]: the features that are 1; all others are 0
    weights: FloatArray
    visit_counts: IntArray
    traces: EligibilityTraces
    hidden_activations: FloatArray
    output_scaling: FloatArray  # (offset, scale): a network's Q is offset + scale × its output

    @staticmethod
    def create(context: MemoryContext) -> Approximator:
        world, feature_type = context.world, context.settings.get_value("features")
        create_features = (
            create_one_hot_features if feature_type == "one-hot" else create_tile_features
        )
        active_features = create_features(world)
        input_count, initial_value = int(active_features.max()) + 1, context.settings.initial or 0.0
        if feature_type == "network":
            weights = initialize_network_weights(input_count, context.column_count)
            output_scaling = [initial_value, estimate_value_scale(world)]
        else:
            initial_weight = initial_value / active_features.shape[1]
            weights = np.full((input_count, context.column_count), initial_weight)
            output_scaling = [0.0, 1.0]
        return Approximator(
            active_features=active_features.astype(np.uint32),
            weights=weights,
            visit_counts=create_count_array(*weights.shape),
            traces=EligibilityTraces.allocate(*weights.shape),
            hidden_activations=np.zeros(HIDDEN_UNIT_COUNT),
            output_scaling=np.array(output_scaling),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        return self.traces.is_valid(context) and is_in_range(
            self.active_features, len(self.weights)
        )

    def reset_episode(self) -> None:
        self.traces.reset_episode()


def initialize_network_weights(input_count: int, action_count: int) -> FloatArray:
    """Return pseudorandom hidden weights, and output weights of 0, so that all Q start equal."""
    weights = np.zeros((input_count + action_count, HIDDEN_UNIT_COUNT + 1))
    noise = mix_bits(derive_run_seeds(0, 0, input_count * HIDDEN_UNIT_COUNT)) / 2.0**64
    weights[:input_count, :HIDDEN_UNIT_COUNT] = noise.reshape(input_count, -1) - 0.5
    return weights


def estimate_value_scale(world: World) -> float:
    """Estimate a typical difference between values, to scale a network's output.

    It is 4 times the smallest reward magnitude or, if that is 0, a quarter of the largest.
    """
    reward_magnitudes = np.abs(world.distinct_rewards)
    return float(4 * reward_magnitudes.min() or reward_magnitudes.max() / 4 or 1)


@jitable
def refresh_q_row(agent: Agent, approximator: Approximator, state: int) -> None:
    """Compute `agent.q[state]` from the weights."""
    if agent.flags.variant_id == NETWORK:
        run_forward_pass(agent, approximator, state)
        return
    for action in get_available_actions(agent, state):
        action_value = 0.0
        for index in range(approximator.active_features.shape[1]):
            action_value += approximator.weights[approximator.active_features[state, index], action]
        agent.q[state, action] = action_value


@jitable
def run_forward_pass(agent: Agent, network: Approximator, state: int) -> None:
    """Compute the hidden activations and `agent.q[state]` of a network."""
    for unit in range(HIDDEN_UNIT_COUNT):
        weighted_sum = 0.0
        for index in range(network.active_features.shape[1]):
            weighted_sum += network.weights[network.active_features[state, index], unit]
        network.hidden_activations[unit] = weighted_sum / (1 + abs(weighted_sum))  # softsign
    for action in get_available_actions(agent, state):
        row = get_output_row(agent, network, action)
        weighted_sum = network.weights[row, HIDDEN_UNIT_COUNT]  # the bias
        for unit in range(HIDDEN_UNIT_COUNT):
            weighted_sum += network.weights[row, unit] * network.hidden_activations[unit]
        agent.q[state, action] = (
            network.output_scaling[0] + network.output_scaling[1] * weighted_sum
        )


@jitable
def get_output_row(agent: Agent, network: Approximator, action: int) -> int:
    return int(network.weights.shape[0] - get_action_count(agent) + action)


@jitable
def add_to_trace(
    approximator: Approximator, row: int, column: int, gradient: float, is_replacing: bool
) -> None:
    """Count a visit to one weight, and add `gradient` to its trace."""
    approximator.visit_counts[row, column] += 1
    increment_trace(approximator.traces, row, column, gradient, is_replacing)


@jitable
def add_gradient(agent: Agent, approximator: Approximator, state: int, action: int) -> None:
    """Apply z += ∇Q(s,a). `state` must be the last one passed to `refresh_q_row`."""
    features = approximator.active_features
    if agent.flags.variant_id == LINEAR:
        is_replacing = agent.hyperparameters.uses_replacing_traces
        for index in range(features.shape[1]):
            add_to_trace(approximator, features[state, index], action, 1.0, is_replacing)
        return
    row = get_output_row(agent, approximator, action)
    add_to_trace(approximator, row, HIDDEN_UNIT_COUNT, 1.0, False)  # the bias
    for unit in range(HIDDEN_UNIT_COUNT):
        activation = approximator.hidden_activations[unit]
        add_to_trace(approximator, row, unit, activation, False)
        # The derivative of softsign is (1 - |activation|)².
        gradient = approximator.weights[row, unit] * (1 - abs(activation)) * (1 - abs(activation))
        for index in range(features.shape[1]):
            add_to_trace(approximator, features[state, index], unit, gradient, False)
