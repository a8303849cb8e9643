"""The most likely path of a deterministic policy, and any loop that traps the policy."""

import heapq
import math
from typing import NamedTuple

from snaketd.array_types import IntArray
from snaketd.solvers.optimal import is_effectively_continuing
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import MarkovChain
from snaketd.worlds.world import World


class PolicyPath(NamedTuple):
    """The states along a policy's most likely path, and those of a nonterminating loop."""

    states: list[int]
    loop_states: list[int]  # empty if the policy always terminates, or the world is continuing


def find_policy_path(world: World, actions: IntArray) -> PolicyPath:
    """Return the most likely path of the policy `actions`, and any loop that it never leaves.

    `actions` holds one action per state. The path leads from a start state to the reachable
    terminal transition with the highest reward, or into the loop if the policy never terminates.
    """
    predecessors, terminal_transitions = _run_dijkstra(world, actions)
    can_terminate = MarkovChain(world, create_deterministic_policy(world, actions)).can_terminate
    trapped_state = next((state for state in predecessors if not can_terminate[state]), None)
    path_state = max(terminal_transitions)[2] if terminal_transitions else trapped_state
    states: list[int] = []
    while path_state is not None:
        states.append(path_state)
        path_state = predecessors[path_state]
    states.reverse()
    if trapped_state is None:
        return PolicyPath(states, [])

    # Follow the most likely outcomes until a state repeats.
    visit_order: dict[int, int] = {}
    while trapped_state not in visit_order:
        visit_order[trapped_state] = len(visit_order)
        action = int(actions[trapped_state])
        outcome = int(world.table.probability[trapped_state, action].argmax())
        trapped_state = world.get_transition(trapped_state, action, outcome).next_state
    visited_states = list(visit_order)
    if not terminal_transitions:
        states += visited_states[1:]
    loop_states = visited_states[visit_order[trapped_state] :]
    return PolicyPath(states, [] if is_effectively_continuing(world) else loop_states)


def _run_dijkstra(
    world: World, actions: IntArray
) -> tuple[dict[int, int | None], list[tuple[float, float, int]]]:
    """Search from the start states under `actions`, with -log(probability) as the edge cost.

    Return each reachable state's predecessor, most likely state first, and (reward, log
    probability, source state) for each terminal transition.
    """
    policy_indices = range(world.n_states), actions
    probabilities, next_states, rewards, terminal_flags = (
        column[policy_indices].ravel().tolist() for column in world.table[:4]
    )
    outcome_count = world.table.probability.shape[2]
    predecessors: dict[int, int | None] = {}
    terminal_transitions = []
    start_probabilities = enumerate(world.start_probability.tolist())
    frontier = sorted(
        (-math.log(probability), state, -1)
        for state, probability in start_probabilities
        if probability > 0
    )
    while frontier:
        path_cost, state, previous_state = heapq.heappop(frontier)
        if state in predecessors:
            continue
        predecessors[state] = None if previous_state < 0 else previous_state
        for outcome_index in range(state * outcome_count, (state + 1) * outcome_count):
            probability = float(probabilities[outcome_index])
            if probability <= 0:
                continue
            next_state = int(next_states[outcome_index])
            next_cost = path_cost - math.log(probability)
            if terminal_flags[outcome_index]:
                terminal_transitions.append((rewards[outcome_index], -next_cost, state))
            elif next_state not in predecessors:
                heapq.heappush(frontier, (next_cost, next_state, state))
    return predecessors, terminal_transitions
