"""Tests of the Watch screen's periodic saving."""

import threading

from snaketd import load_world
from snaketd.screens.session.autosave import Autosaver
from snaketd.training import checkpoint
from snaketd.training.inspection.stepper import Stepper
from tests.helpers import create_trainer


def test_run_copied_during_a_save_is_written_by_the_next_save(monkeypatch):
    stepper = Stepper(create_trainer(load_world("cliff"), "sarsa", is_monitored=True))
    autosaver, write_autosave = Autosaver(), checkpoint.write_autosave
    stepper.advance(10)
    autosaver.copy_runs([stepper])
    stepper.advance(10)
    training_thread = threading.Thread(target=autosaver.copy_runs, args=([stepper],))

    def write_while_training(name, content):
        training_thread.start()
        training_thread.join(timeout=0.2)
        write_autosave(name, content)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "write_autosave", write_while_training)
        autosaver.save()
    training_thread.join()
    autosaver.save()
    (run_info,), _ = checkpoint.list_runs()
    assert checkpoint.load_run(run_info.path).trainer.step_count == 20
