"""The screen that plays one lesson."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalGroup
from textual.widgets import OptionList

from snaketd.concurrency import start_thread
from snaketd.course.lessons.context import iter_precompile_trainers
from snaketd.course.lessons.progress import load_progress, save_progress
from snaketd.course.lessons.schema import Lesson
from snaketd.course.lessons.session import LessonSession
from snaketd.errors import InputError
from snaketd.rendering.terminal.palette import BLUE, MUTED
from snaketd.rendering.terminal.world_renderer import DIGIT_KEYS, ActionChoice, get_renderer
from snaketd.screens.base.base_app import StateChanged
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, HELP_BINDING, bind_key
from snaketd.screens.learn.step_messages import (
    format_control_lines,
    format_feedback_line,
    format_progress_line,
    format_prompt_line,
)
from snaketd.screens.learn.step_view import PANELS_BY_NAME, StepView
from snaketd.screens.play.action_list import append_digit, get_choice_numbers
from snaketd.screens.play.move_messages import format_game_progress
from snaketd.screens.widgets.input_fields import TextField
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.screens.widgets.text_views import TextView, to_content
lazy from snaketd.screens.learn.lesson_list_screen import LessonListScreen

BUSY_NOTICE_DELAY_SECONDS = 0.15  # an update that takes longer shows "Working…"
TRAINING_SLICE_INTERVAL_SECONDS = 0.08
MAX_MOVE_ANIMATION_SECONDS = 0.6
RESUMED_MESSAGE = [("You left off here. Press ctrl+r to start the lesson again.", BLUE)]
TEXT_INPUT_STEP_TYPES = "predict", "drill"
ARROW_OFFSETS = {"up": -1, "left": -1, "down": 1, "right": 1}


class LessonScreen(BaseScreen):
    """The screen of one lesson: the current step's view above its text, controls and prompt."""

    NAME = "Lesson"
    DEFAULT_CSS = """
    LessonScreen {
        #card { padding: 0 1; border-top: solid $dim; }
        #card.solved { border-top: double $accent; }
        #text { min-height: 4; }
        TextField { width: 20; color: $accent; background: $panel; }
    }
    """
    BINDINGS = [
        bind_key(
            "enter", "submit_step", "Go on", "Do what the last line says, or go to the next step"
        ),
        bind_key("space,full_stop", "perform_step", "", "Move, step or run the agent"),
        *(bind_key(name, f"handle_arrow('{name}')") for name in ARROW_OFFSETS),
        *(bind_key(digit, f"handle_key('{digit}')") for digit in DIGIT_KEYS + "0"),
        bind_key("backspace", "erase_digit"),
        bind_key("b,pageup", "show_previous_step", "Step back", "Look at the step before"),
        bind_key("i,tab", "show_hint", "Hint", "Show the challenge's hint"),
        bind_key("s,ctrl+s", "solve_step", "Show me", "Have this step done for you"),
        bind_key("r,ctrl+r", "restart_lesson", "", "Start this lesson again"),
        *COMMON_BINDINGS,
    ]

    def __init__(self, lesson: Lesson, seed: int = 0) -> None:
        super().__init__()
        self.session, self._seed = LessonSession(lesson, seed), seed
        self._selected_index, self._is_training, self._has_reported_save_error = 0, False, False
        self._typed_digits = ""  # a partly typed choice number
        self._session_lock = asyncio.Lock()  # held while a thread modifies `session`
        self._is_resumed = False  # shows `RESUMED_MESSAGE` until the first key
        self._animation: MoveAnimation | None = None
        self._step_view, self._answer_field = StepView(), TextField()
        self._progress_view, self._text_view = TextView(), TextView(id="text")
        self._controls_view, self._prompt_view = TextView(), TextView(id="prompt")

    def on_mount(self) -> None:
        progress = load_progress(self.session.lesson)
        if not progress.is_finished and progress.completed_step_count > 1:
            self._is_resumed = True
            self.call_next(self._resume_lesson, progress.completed_step_count)

    async def _resume_lesson(self, step_index: int) -> None:
        with self.snake_app.report_input_errors():
            await self._update_session(partial(self._replay_steps, step_index))

    def _replay_steps(self, step_index: int) -> None:
        """Solve the steps before `step_index` automatically, stopping early at a challenge.

        Resuming a lesson requires this, because later steps use the results of earlier ones.
        """
        while self.session.step_index < step_index and not self.session.step.challenge:
            self.session.solve_step()
            if not self.session.go_forward():
                return

    async def _update_session(self, update: Callable[[], object]) -> None:
        """Run `update`, which modifies `session`, in a thread, then save progress and redraw.

        Keys stay queued meanwhile, and a slow update shows "Working…". Afterward, the training
        loops that the step may need are queued for compilation.
        """
        async with self._session_lock:
            future = asyncio.wrap_future(start_thread(update))
            if not (await asyncio.wait([future], timeout=BUSY_NOTICE_DELAY_SECONDS))[0]:
                self._prompt_view.set_lines([[("Working…", MUTED)]])
            await future
        self._save_progress()
        self.snake_app.precompiler.schedule_trainers(
            partial(iter_precompile_trainers, self.session.step, self.session.step_state)
        )
        self.post_message(StateChanged())

    def _save_progress(self) -> None:
        """Save the lesson's progress, reporting only the first failure."""
        try:
            save_progress(self.session)
        except InputError as error:
            if not self._has_reported_save_error:
                self.snake_app.show_notification(
                    InputError(f"{error}. The lesson goes on, unsaved.")
                )
            self._has_reported_save_error = True

    # Key handling.

    def _is_awaiting(self, *step_types: str) -> bool:
        """Return whether the current step is one of `step_types` and accepts input."""
        return self.session.accepts_input and self.session.step.do in step_types

    def _get_action_choices(self) -> list[ActionChoice]:
        step_state = self.session.step_state
        return get_renderer(step_state.world).get_action_choices(step_state.current_state)

    def _get_choice_numbers(self) -> list[str]:
        step_state = self.session.step_state
        return (
            get_choice_numbers(get_renderer(step_state.world), step_state.current_state)
            if self._is_awaiting("play")
            else []
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        session = self.session
        if self._session_lock.locked():  # a worker thread may be changing the current step
            return action in ("go_back", "show_help")
        return {
            "show_previous_step": session.step_index > 0,
            "show_hint": session.accepts_input and bool(session.step.hint),
            "solve_step": not session.is_step_done,
            "handle_arrow": not self._is_awaiting(*TEXT_INPUT_STEP_TYPES),
        }.get(action, True)

    def customize_binding(self, binding: Binding) -> Binding:
        """Return `binding` adapted to the current step.

        While the text field takes input, a printable key is replaced by its alternative, such as
        ctrl+s for s. The "Go on" binding is shown only when the step is done.
        """
        character, _, alternative = binding.key.partition(",")
        if (
            self._is_awaiting(*TEXT_INPUT_STEP_TYPES)
            and binding.tooltip
            and (len(character) == 1 or binding is HELP_BINDING)
        ):
            return replace(binding, key=alternative, key_display=alternative)
        if binding.action == "submit_step":
            return replace(binding, show=self.session.is_step_done)
        return binding

    def handle_any_key_press(self) -> None:
        if self._animation or self._is_resumed:
            self._animation, self._is_resumed = None, False
            self.post_message(StateChanged())

    async def action_submit_step(self) -> None:
        """Submit the step's input, or go to the next step if this one is done."""
        session = self.session
        if session.is_step_done:
            await self._go_to_next_step()
        elif self._is_awaiting(*TEXT_INPUT_STEP_TYPES) and (
            typed_text := self._answer_field.value.strip()
        ):
            self._answer_field.select_all()
            await self._update_session(partial(session.submit_answer, typed_text))
            if session.is_correct:
                self._answer_field.clear()
        elif self._is_awaiting("dial"):
            await self._update_session(session.submit_parameter)
        elif self._is_awaiting("choose"):
            await self._update_session(partial(session.submit_choice, self._selected_index))
        else:
            await self.action_perform_step()

    async def _go_to_next_step(self) -> None:
        self._selected_index, self._answer_field.value, self._typed_digits = 0, "", ""
        if self.session.step_index + 1 < len(self.session.lesson.steps):
            await self._update_session(self.session.go_forward)
        elif isinstance(previous_screen := self.app.screen_stack[-2], LessonListScreen):
            previous_screen.select_next_lesson(self.session.lesson)
            self.app.pop_screen()
        else:
            self.app.switch_screen(LessonListScreen(self.session.lesson))

    async def action_perform_step(self) -> None:
        """Advance training, start or finish a run, or play the selected action, by step type."""
        if self._is_awaiting("step"):
            await self._update_session(self.session.advance_training)
        elif self._is_awaiting("run"):
            if self._is_training or not self.snake_app.is_animated:
                await self.action_solve_step()
            else:
                self._start_training()
        elif (
            self._is_awaiting("play")
            and get_renderer(self.session.step_state.world).has_action_selection
        ):
            choices = self._get_action_choices()
            typed_text = self._typed_digits
            self._typed_digits = ""
            if typed_text and typed_text not in self._get_choice_numbers():
                raise InputError(f"{typed_text} is not an available action here")
            self._play_action(choices[min(self._selected_index, len(choices) - 1)].action)

    def _start_training(self) -> None:
        """Train in timed slices, so that the user can watch the run."""
        self._is_training, next_slice_time = True, time.monotonic()

        def train_slice() -> bool:
            """Train one slice if it is due. Return whether training has stopped."""
            nonlocal next_slice_time
            if (
                self._session_lock.locked()
                or not self._is_training
                or time.monotonic() < next_slice_time
            ):
                return not self._is_training
            self._is_training = False  # stays False if the agent raises
            with self.snake_app.report_input_errors():
                self.session.advance_training()
                self._is_training = self._is_awaiting("run")
            next_slice_time = time.monotonic() + TRAINING_SLICE_INTERVAL_SECONDS
            if not self._is_training:
                self._save_progress()
            return not self._is_training

        self.animate_until(train_slice, is_urgent=False)

    def _play_action(self, action: int) -> None:
        self._typed_digits = ""
        self.session.play_action(action)
        self._save_progress()
        if self.snake_app.is_animated and (game := self.session.step_state.game) and game.moves:
            animation = self._animation = MoveAnimation(
                game.world, game.moves[-1], max_seconds=MAX_MOVE_ANIMATION_SECONDS
            )
            self.animate_until(lambda: animation.is_done)

    async def action_handle_key(self, key_name: str) -> None:
        """Treat a digit or arrow key as an answer, part of a choice number, or an action."""
        if self._is_awaiting("choose"):
            await self._update_session(
                partial(self.session.submit_choice, DIGIT_KEYS.find(key_name))
            )
        elif numbers := self._get_choice_numbers():
            self._set_typed_digits(append_digit(self._typed_digits, key_name, numbers))
        elif self._is_awaiting("play"):
            for action in [
                choice.action for choice in self._get_action_choices() if key_name in choice.keys
            ]:
                self._play_action(action)

    def _set_typed_digits(self, digits: str) -> None:
        self._typed_digits, numbers = digits, self._get_choice_numbers()
        if digits in numbers:
            self._selected_index = numbers.index(digits)

    def action_erase_digit(self) -> None:
        self._set_typed_digits(self._typed_digits[:-1])

    async def action_handle_arrow(self, key_name: str) -> None:
        if self._is_awaiting("dial"):
            await self._update_session(
                partial(self.session.adjust_parameter, 1 if key_name in ("right", "up") else -1)
            )
        elif self._is_awaiting("choose"):
            choice_count = len(self.session.choices)
            self._selected_index = (self._selected_index + ARROW_OFFSETS[key_name]) % choice_count
        elif (
            self._is_awaiting("play")
            and get_renderer(self.session.step_state.world).has_action_selection
        ):
            choice_count = len(self._get_action_choices())
            self._selected_index = (self._selected_index + ARROW_OFFSETS[key_name]) % choice_count
            self._typed_digits = ""
        else:
            await self.action_handle_key(key_name)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self._is_awaiting("play") and not self._session_lock.locked():
            with self.snake_app.report_input_errors():
                choice_index = self._step_view.first_choice_index + event.option_index
                self._play_action(self._get_action_choices()[choice_index].action)

    def action_show_previous_step(self) -> None:
        self._is_training = False
        self.session.go_back()

    def action_show_hint(self) -> None:
        self.session.show_hint()

    async def action_solve_step(self) -> None:
        self._is_training = False
        await self._update_session(self.session.solve_step)

    def action_restart_lesson(self) -> None:
        self._is_training, self._selected_index, self._answer_field.value = False, 0, ""
        self.session, self._typed_digits = LessonSession(self.session.lesson, self._seed), ""

    # Rendering.

    def compose_body(self) -> ComposeResult:
        yield self._step_view
        prompt_row = HorizontalGroup(self._prompt_view, self._answer_field)
        self._card = VerticalGroup(
            self._progress_view, self._text_view, self._controls_view, prompt_row, id="card"
        )
        yield self._card

    def format_heading(self) -> tuple[str, str]:
        session, step_state, status = self.session, self.session.step_state, ""
        if session.step.do == "play" and step_state.game:
            status = format_game_progress(step_state.game)
            if (game_count := session.step.games) > 1:
                played_count = session.records[session.step_index].progress_count
                played_text = f"{played_count} of {game_count} games played"
                status = played_text if session.view_name == "chart" else f"{played_text}  {status}"
        elif session.view_name in PANELS_BY_NAME and not session.question:
            status = f"{step_state.snapshots[0].unit} {step_state.snapshots[0].episode_count:,}"
        return session.lesson.title, status

    def request_redraw(self, is_urgent: bool = True) -> None:
        if not self._session_lock.locked():
            super().request_redraw(is_urgent)

    def update_widgets(self) -> None:
        session, animation = self.session, self._animation
        active_animation = None if not animation or animation.is_done else animation
        self._step_view.show_step(
            session, self._selected_index, self._typed_digits, active_animation
        )
        self._progress_view.set_lines([format_progress_line(session)])
        self._card.set_class(bool(session.step.challenge and session.is_correct), "solved")
        self._text_view.set_lines(session.lines)
        controls = format_control_lines(session, self._selected_index, self.size.width - 2)
        self._controls_view.set_lines(
            [*controls, RESUMED_MESSAGE if self._is_resumed else format_feedback_line(session)]
        )
        prompt = format_prompt_line(session, self._is_training)
        self._prompt_view.set_lines([prompt])
        self._answer_field.display = is_typing = self._is_awaiting(*TEXT_INPUT_STEP_TYPES)
        width = to_content(prompt, self.snake_app.display_options).cell_length
        self._prompt_view.styles.width = width if is_typing else "1fr"
        self.set_focus(self._answer_field if is_typing else None, scroll_visible=False)
