"""Fixtures for the training tests."""

import pytest

from snaketd.training import loop


@pytest.fixture
def collect_transitions(monkeypatch):
    """Return a function that advances a trainer in the interpreter and returns the transitions."""
    transitions, original_update = [], loop.update_agent

    def record_and_update(update_fn, agent, memory, transition):
        transitions.append(transition)
        original_update(update_fn, agent, memory, transition)

    def run_steps(trainer, step_count, update_log=None):
        transitions.clear()
        trainer.advance(step_count, update_log=[] if update_log is None else update_log)
        return list(transitions)

    monkeypatch.setattr(loop, "update_agent", record_and_update)
    return run_steps
