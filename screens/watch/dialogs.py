"""The Watch screen's dialogs: breakpoints, update questions, methods, settings and saving."""

import asyncio
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.options import parse_seed
from snaketd.errors import InputError
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.command_palette import Choice
from snaketd.screens.dialogs import prompts
from snaketd.screens.dialogs.form import FormField, open_form
from snaketd.screens.dialogs.picker import open_picker
from snaketd.screens.session import WatchSession
from snaketd.screens.session.reconfiguration import change_settings, restart_with_methods
from snaketd.training.checkpoint import check_savable, get_named_run_path, save_run
from snaketd.training.inspection.snapshot import Breakpoint
from snaketd.training.inspection.stepper import Stepper
lazy from snaketd.course.drills.live_question import (
    advance_to_next_question,
    require_question_support,
)
lazy from snaketd.course.drills.questions import Question
lazy from snaketd.screens.drill.question_screen import QuestionScreen


def prompt_for_breakpoint(screen: BaseScreen, session: WatchSession, cursor_state: int) -> None:
    """Ask for an event, such as a visit to `cursor_state`, and train until it occurs."""
    world = session.world
    visit_name = f"a visit to {world.spec.format_state(cursor_state)}"
    episode_description = "At its step limit." if world.is_continuing else ""
    entries = [
        ("an exploratory step", "One that is not greedy.", Breakpoint("exploring")),
        (visit_name, "The arrows choose the state.", Breakpoint("visit", cursor_state)),
        ("the episode ends", episode_description, Breakpoint("episode")),
    ]
    if world.hazard_mask.any():
        entries.insert(0, ("a hazard", "A fall, a hole, a snake or a loss.", Breakpoint("mishap")))
    choices = [
        Choice(name, description, partial(session.resume, stop_condition))
        for name, description, stop_condition in entries
    ]
    open_picker(screen, "Run until", choices)


async def open_next_update_question(screen: BaseScreen, session: WatchSession) -> None:
    """Pause, step to the first agent's next value update, and ask the user to compute it.

    A session that was running resumes when the question closes. Raises `InputError` if the agent
    has no update to ask about.
    """
    require_question_support(session.agents[0])
    question_future: Future[Question] = Future()

    def create_question() -> None:
        try:
            question_future.set_result(advance_to_next_question(session.agents))
        except InputError as error:
            question_future.set_exception(error)

    was_running, active_breakpoint = session.is_running, session.active_breakpoint
    session.pause()
    session.submit_commands(create_question)
    question = await asyncio.wrap_future(question_future)

    def resume_session(_: None) -> None:
        if was_running:
            session.resume(active_breakpoint)

    screen.app.push_screen(QuestionScreen(question), resume_session)


def prompt_for_first_method(screen: BaseScreen, session: WatchSession) -> None:
    """Ask for a method to replace the first agent's, and restart the session."""
    first_method, *other_methods = session.methods

    def change_method(method: Method) -> None:
        restart_with_methods(session, session.world, [method, *other_methods])

    prompts.prompt_for_method(screen, "Method", first_method.name, change_method)


def prompt_for_second_method(screen: BaseScreen, session: WatchSession) -> None:
    """Ask for a second method to compare with the first, or none, and restart the session."""
    first_method, *other_methods = session.methods

    def set_second_method(*second_methods: Method) -> None:
        restart_with_methods(session, session.world, [first_method, *second_methods])

    single_agent_choice = Choice("none", "One agent only.", set_second_method)
    current_name = other_methods[0].name if other_methods else "q-learning"
    prompts.prompt_for_method(
        screen, "Second method", current_name, set_second_method, [single_agent_choice]
    )


def prompt_for_settings(screen: BaseScreen, session: WatchSession) -> None:
    """Open a form with the agents' options and the seed, and apply the changed fields."""
    current_options: dict[str, object] = {}
    for agent in reversed(session.agents):
        current_options |= agent.settings.format_options()
    names = dict.fromkeys(name for method in session.methods for name in method.option_names)
    seed_field = FormField("seed", str(session.seed), "Another seed starts again.")

    def apply_settings(texts: dict[str, str]) -> None:
        seed = parse_seed(texts.pop("seed") or 0)
        changes = {
            name: text for name, text in texts.items() if text != current_options.get(name, "")
        }
        if changes or seed != session.seed:
            change_settings(session, changes, None if seed == session.seed else seed)

    fields = [*prompts.create_option_fields(names, current_options), seed_field]
    open_form(screen, "Settings", fields, apply_settings)


def prompt_to_save_run(screen: BaseScreen, session: WatchSession) -> None:
    """Ask for a name, and save the first agent's run. Raises `InputError` if not savable."""
    agent = session.agents[0]
    if not isinstance(agent, Stepper):
        raise InputError("a planner has nothing to save: it starts from the world each time")
    check_savable(agent.trainer)

    def write_run(path: Path) -> str:
        save_run(path, agent.trainer, agent.evaluation_points, create_directory=True)
        return f"Saved {path}"

    def submit_write(path: Path) -> None:
        session.submit_commands(partial(write_run, path))

    name = f"{agent.settings.method.name}-{agent.world.name}".replace(":", "-")
    field = FormField("name", name, "It is listed under Runs, and snaketd never deletes it.")
    prompts.prompt_for_save_path(screen, "Save the run", field, submit_write, get_named_run_path)
