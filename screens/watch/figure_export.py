"""Export of the Watch screen's run as an image or an animated GIF."""

import re
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from snaketd.errors import InputError
from snaketd.rendering.figures.export import save_slides, validate_image_path
from snaketd.rendering.figures.run_slides import Animation, create_animation_slides
from snaketd.rendering.figures.slide import GIF_SUFFIX
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.command_palette import Choice
from snaketd.screens.dialogs import prompts
from snaketd.screens.dialogs.form import FormField
from snaketd.screens.dialogs.picker import open_picker
from snaketd.screens.session import WatchSession
from snaketd.training.inspection.frame_recorder import record_planner_frames
from snaketd.training.inspection.snapshot import Steppable
from snaketd.training.inspection.stepper import Stepper

MAX_STEM_LENGTH = 60
POLL_INTERVAL_SECONDS = 0.1


def prompt_for_figure_export(screen: BaseScreen, session: WatchSession) -> None:
    """Ask for a format and a path, and export the run as it was when this was called.

    Training continues during the export.
    """
    app = screen.snake_app
    capture_future: Future[list[Callable[[], Animation]]] = Future()

    def capture_agents() -> None:
        try:
            capture_future.set_result([_capture_animation(agent) for agent in session.agents])
        except InputError as error:
            capture_future.set_exception(error)

    def write_figure(path: Path) -> str:
        while not wait([capture_future], POLL_INTERVAL_SECONDS).done:
            if not app.is_running:
                raise InputError("the app exited in the middle of a training step")
        animations = [build_animation() for build_animation in capture_future.result()]
        return save_slides(path, create_animation_slides(animations))

    def start_export(path: Path) -> None:
        validate_image_path(path, allow_gif=True)
        app.write_in_background(path, partial(write_figure, path))

    def prompt_for_file_name(suffix: str) -> None:
        names = [*(method.name for method in session.methods), session.world.name]
        stem = re.sub(r"\W+", "-", "-".join(names))[:MAX_STEM_LENGTH].strip("-")
        field = FormField(
            "file", stem + suffix, ".png, .svg or .pdf for a picture; .gif for the run."
        )
        prompts.prompt_for_save_path(screen, "Save as", field, start_export)

    choices = [
        Choice(name, description, partial(prompt_for_file_name, suffix))
        for name, description, suffix in (
            ("a picture", "Values and policy, learnt and exact.", ".png"),
            ("a GIF", "The run so far, from its start.", GIF_SUFFIX),
        )
    ]
    session.submit_commands(capture_agents)
    open_picker(screen, "Save for a slide", choices)


def _capture_animation(agent: Steppable) -> Callable[[], Animation]:
    """Capture the state of `agent`, and return a function that builds an `Animation` of its run.

    The capture is fast and must run in the training thread. The returned function does not access
    `agent`, so any thread may call it.
    """
    snapshot = agent.create_snapshot()
    if isinstance(agent, Stepper):
        frames = agent.frame_recorder.collect_frames()
        return partial(Animation, snapshot.settings, frames, snapshot.true_values)
    create_frames = partial(
        record_planner_frames, snapshot.world, snapshot.settings, snapshot.step_count
    )
    return lambda: Animation(snapshot.settings, create_frames(), snapshot.true_values)
