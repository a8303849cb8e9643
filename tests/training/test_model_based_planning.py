"""Dyna-Q+ and prioritized sweeping match manual calculations and textbook pseudocode."""

import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from snaketd import make_agent
from snaketd.algorithms.common.priority_queue import PriorityQueue, pop_item, push_item
from snaketd.algorithms.common.update_log import ValueUpdate
from snaketd.training.initialization import create_memory_context
from snaketd.training.inspection.stepper import Stepper
from tests.helpers import create_grid_world, create_robot_world, create_trainer

A, B, C, TERMINAL_STATE = 0, 1, 2, 47


def get_value_updates(update_log):
    return [entry for entry in update_log if isinstance(entry, ValueUpdate)]


def is_memory_valid(trainer):
    return trainer.first_run.memory.is_valid(
        create_memory_context(trainer.world, trainer.settings, 0)
    )


def test_dyna_q_plus_adds_sqrt_bonus_only_in_planning():
    agent = make_agent("cliff", "dyna-q-plus", alpha=1, gamma=0.5, initial=0, kappa=0.1, n=400)
    agent.update(A, 0, 8, TERMINAL_STATE, True)
    for _ in range(3):
        agent.update(B, 0, 2, TERMINAL_STATE, True)
    # τ is 3 for (A,0) and 4 for the untried actions, which are modeled as zero-reward self-loops.
    visited_pair_value = 8 + 0.1 * math.sqrt(3)
    assert agent.Q_table[A] == pytest.approx(
        [visited_pair_value, *[0.1 * 2 + 0.5 * visited_pair_value] * 3]
    )
    assert agent.Q_table[B] == pytest.approx([2, 1.2, 1.2, 1.2])
    assert not agent.Q_table[C].any()


def test_dyna_q_plus_matches_textbook_pseudocode(collect_transitions):
    options = {"alpha": 0.3, "gamma": 0.9, "initial": 0, "kappa": 0.05, "n": 4}
    trainer = create_trainer(create_grid_world("S../.#./..G"), "dyna-q-plus", options)
    q, model, last_visit_step, planned_pairs = np.zeros((9, 4)), {}, Counter(), set()

    def update_reference_q(pair, reward, next_state, terminated):
        q[pair] += 0.3 * (reward + (0 if terminated else 0.9 * q[next_state].max()) - q[pair])

    for time_step in range(1, 200):
        update_log = []
        (transition,) = collect_transitions(trainer, 1, update_log)
        for action in range(4):
            model.setdefault((transition.state, action), (0, transition.state, False))
        pair = transition.state, transition.action
        model[pair] = transition.reward, transition.next_state, transition.terminated
        last_visit_step[pair] = time_step
        update_reference_q(pair, *model[pair])
        assert len(get_value_updates(update_log)) == 5
        for pair in (value_update[:2] for value_update in get_value_updates(update_log)[1:]):
            reward, *outcome = model[pair]
            update_reference_q(
                pair, reward + 0.05 * math.sqrt(time_step - last_visit_step[pair]), *outcome
            )
            planned_pairs.add(pair)
    assert trainer.first_run.q == pytest.approx(q)
    assert planned_pairs == set(model)


def test_priority_queue_pops_highest_priority_first():
    rng, queue, expected_priorities = random.Random(0), PriorityQueue.allocate(30), {}
    for _ in range(2000):
        if expected_priorities and rng.random() < 0.35:
            assert max(expected_priorities.values()) == expected_priorities.pop(pop_item(queue))
        else:
            item, priority = rng.randrange(30), rng.randrange(50)
            push_item(queue, item, priority)
            expected_priorities[item] = max(priority, expected_priorities.get(item, 0))
        assert queue.is_valid()


@pytest.mark.parametrize(
    ("options", "expected_values"),
    [({"n": 3}, [2, 4, 8]), ({"n": 2}, [0, 4, 8]), ({"n": 3, "threshold": 4}, [0, 0, 8])],
)
def test_prioritized_sweeping_propagates_error_backward(options, expected_values):
    agent = make_agent("cliff", "prioritized-sweeping", gamma=0.5, initial=0, **options)
    agent.update(A, 0, 0, B, False)
    agent.update(B, 0, 0, C, False)
    agent.update(C, 0, 8, TERMINAL_STATE, True)
    assert agent.Q_table[:3, 0].tolist() == expected_values


def test_prioritized_sweeping_weights_outcomes_by_frequency():
    agent = make_agent("lake", "prioritized-sweeping", gamma=0.5, initial=0)
    for reward, next_state, terminated in [(1, B, False)] * 3 + [(-3, 5, True)]:
        agent.update(A, 0, reward, next_state, terminated)
    agent.update(B, 0, 8, 5, True)
    assert agent.Q_table[A, 0] == pytest.approx(0.75 * (1 + 0.5 * 8) + 0.25 * -3)


@pytest.mark.parametrize(
    "world", [create_grid_world("S.C/..G", slip=0.3), create_robot_world()], ids=["slip", "robot"]
)
def test_prioritized_sweeping_matches_textbook_pseudocode(collect_transitions, world):
    options = {"gamma": 0.9, "initial": 0, "threshold": 0.01, "n": 3}
    trainer = create_trainer(world, "prioritized-sweeping", options)
    q, model, queue = np.where(world.action_mask, 0, -np.inf), defaultdict(list), {}

    def compute_expected_target(pair):
        return np.mean(
            [r + (0 if terminated else 0.9 * q[s].max()) for r, s, terminated in model[pair]]
        )

    def enqueue_if_above_threshold(pair):
        if (priority := abs(compute_expected_target(pair) - q[pair])) > 0.01:
            queue[pair] = max(priority, queue.get(pair, 0))

    for _ in range(120):
        update_log = []
        (transition,) = collect_transitions(trainer, 1, update_log)
        model[transition.state, transition.action].append(
            (transition.reward, transition.next_state, transition.terminated)
        )
        enqueue_if_above_threshold((transition.state, transition.action))
        # Follow the trainer's order, because ties in the queue may break either way.
        for pair in (value_update[:2] for value_update in get_value_updates(update_log)):
            assert max(queue.values()) == pytest.approx(queue.pop(pair))
            q[pair] = compute_expected_target(pair)
            for predecessor, outcomes in model.items():
                if any(next_state == pair[0] for _, next_state, _ in outcomes):
                    enqueue_if_above_threshold(predecessor)
        assert len(get_value_updates(update_log)) == 3 or not queue
    assert trainer.first_run.q == pytest.approx(q)


def test_predecessor_lists_track_world_edits_and_reject_cycles():
    trainer = create_trainer(
        create_grid_world("S../.../..G"), "prioritized-sweeping", {"epsilon": 1}
    )
    for map_text in ("S../##./..G", "S../.##/..G"):
        trainer.set_world(create_grid_world(map_text))
        trainer.advance(400, update_log=[])
        assert is_memory_valid(trainer)
    assert trainer.first_run.q[0].max() == -4
    memory = trainer.first_run.memory
    head = memory.first_predecessor[0]
    memory.next_predecessor[head] = head  # a cycle in the linked list
    assert not is_memory_valid(trainer)


def test_explanation_shows_exploration_bonus():
    trainer = create_trainer("cliff", "dyna-q-plus", {"kappa": 0.5, "n": 50}, is_monitored=True)
    stepper = Stepper(trainer)
    for _ in range(2):  # two steps leave some action untried, so the largest τ is 2
        stepper.advance(1)
    assert stepper.create_snapshot().explanation.rows[-1][2:] == ("0.5 × √2", "0.707")
