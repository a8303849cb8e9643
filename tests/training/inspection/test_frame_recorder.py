"""Frame recording during interactive stepping."""

from snaketd import load_world
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.stepper import Stepper
from snaketd.training.trainer import Trainer


def test_frame_interval_grows_and_step_back_discards_frames():
    world = load_world("walk5")
    stepper = Stepper(Trainer(world, create_settings(world, "td0", {}), is_monitored=True))
    stepper.advance(900)
    episodes = [frame.episode for frame in stepper.frame_recorder.frames]
    assert episodes[:11] == list(range(11)) and episodes[-1] - episodes[-2] > 4
    last_frame_step = stepper.frame_recorder.frames[-1].step_count
    while stepper.trainer.step_count >= last_frame_step:
        assert stepper.step_back()
    assert [frame.episode for frame in stepper.frame_recorder.frames] == episodes[:-1]
