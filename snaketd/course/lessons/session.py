"""The state machine of a lesson in progress. The lesson screen draws it and forwards input."""

from dataclasses import dataclass, field, replace

from snaketd.chart import Chart
from snaketd.course.drills.answers import FLOAT_TOLERANCE, ExpectedAnswer, parse_answer
from snaketd.course.drills.questions import Question, generate_drill_question
from snaketd.course.lessons.context import LessonContext
from snaketd.course.lessons.schema import TEXT_WIDTH, Lesson, LessonStep, TextCases, prefix_errors
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import (
    evaluate_call,
    evaluate_condition,
    evaluate_number,
    format_fact_value,
    render_lines,
    render_template,
)
from snaketd.errors import InputError, quote_value
from snaketd.formatting import sanitize_text
from snaketd.training.inspection.snapshot import Breakpoint

RUN_CHUNK_COUNT = 20  # a "run" step is displayed in at most this many chunks
MAX_SOLUTION_MOVES = 2000  # `solve_step` raises InputError after this many moves


@dataclass
class StepRecord:
    """The display state and the student's progress for one opened lesson step."""

    step: LessonStep
    step_state: StepState
    view_name: str
    chart_call: str
    lines: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    question: Question | None = None
    feedback: str = ""
    is_correct: bool | None = None
    is_done: bool = False
    progress_count: int = 0  # of moves, games, key presses, chunks or answers, depending on `do`
    used_solution: bool = False  # whether `solve_step` completed the step


class LessonSession:
    """One student's session in one lesson.

    Input that the current step does not expect is ignored.
    """

    def __init__(self, lesson: Lesson, seed: int = 0, limit_training: bool = False) -> None:
        """Open the first step of `lesson`.

        If `limit_training`, exceeding `MAX_TOTAL_TRAINING_STEPS` raises InputError. Only validation
        sets it, because a student may retrain the agents any number of times.
        """
        self.lesson, self.step_index = lesson, 0
        self.records: list[StepRecord] = []
        self._context = LessonContext(
            lesson.steps[0], seed, lesson.path and lesson.path.parent, limit_training
        )
        self._enter_step()

    @property
    def _record(self) -> StepRecord:
        return self.records[self.step_index]

    @property
    def step(self) -> LessonStep:
        return self._record.step

    @property
    def step_state(self) -> StepState:
        return self._record.step_state

    @property
    def view_name(self) -> str:
        return self._record.view_name

    @property
    def lines(self) -> list[str]:
        return self._record.lines

    @property
    def feedback(self) -> str:
        return self._record.feedback

    @property
    def is_correct(self) -> bool | None:
        return self._record.is_correct

    @property
    def choices(self) -> list[str]:
        return self._record.choices

    @property
    def question(self) -> Question | None:
        return self._record.question

    @property
    def expected_answer(self) -> ExpectedAnswer | None:
        """The quantity that a drill asks for next, or None if the step is not a drill."""
        if (question := self.question) is None:
            return None
        return question.new_value if self._record.progress_count else question.target

    @property
    def highlighted_state(self) -> int | None:
        """The state named by the step's `point` key, if any."""
        if not self.step.point:
            return None
        with prefix_errors("point"):
            return self.step_state.resolve_state(render_template(self.step.point, self.step_state))

    def build_chart(self) -> Chart:
        """Evaluate the step's `chart` fact. Raises InputError if it is unset or not a chart."""
        with prefix_errors("chart"):
            if not self._record.chart_call:
                raise InputError('show = "chart" needs the name of a fact that is a chart')
            chart = evaluate_call(self._record.chart_call, self.step_state)
            if not isinstance(chart, Chart):
                raise InputError(f"{quote_value(self._record.chart_call)} is not a chart")
        return chart

    @property
    def is_step_done(self) -> bool:
        return self._record.is_done

    @property
    def accepts_input(self) -> bool:
        """Whether this step is the latest one opened and still takes input.

        Outside a challenge, a parameter stays adjustable until the next step is opened.
        """
        is_adjustable = self.step.do == "dial" and not self.step.challenge
        return self.step_index == len(self.records) - 1 and (is_adjustable or not self.is_step_done)

    @property
    def is_finished(self) -> bool:
        return len(self.records) == len(self.lesson.steps) and self.records[-1].is_done

    def go_forward(self) -> bool:
        """Go to the next step if this one is done, and return whether the step changed."""
        if not self.is_step_done or self.step_index + 1 == len(self.lesson.steps):
            return False
        self.step_index += 1
        if self.step_index == len(self.records):
            self._enter_step()
        return True

    def go_back(self) -> bool:
        """Go to the previous step, and return whether the step changed."""
        has_moved, self.step_index = self.step_index > 0, max(0, self.step_index - 1)
        return has_moved

    def play_action(self, action: int) -> None:
        """Play `action` in a "play" step, and grade the attempt once it is complete.

        If the step is not yet done, a new game starts after a finished game or a failed attempt.
        """
        if not self._is_awaiting("play"):
            return
        step, record = self.step, self._record
        game = self._context.play_action(action)
        record.progress_count += bool(step.moves) or game.is_finished
        record.feedback, record.is_correct = "", None
        if record.progress_count >= (step.moves or step.games) or (step.moves and game.is_finished):
            self._handle_attempt(self._is_goal_met() if step.goal else None)
        if not record.is_done:
            if game.is_finished or record.is_correct is False:
                self._context.start_game()
            self._refresh_text()

    def advance_training(self) -> None:
        """Train the agents for one key press of a "step" step, or one chunk of a "run" step."""
        step, record = self.step, self._record
        if self._is_awaiting("step"):
            until = Breakpoint("mishap" if step.until == "mishap" else "exploring")
            self._context.advance_training(step.steps, step.episodes, until if step.until else None)
            required_count = step.times
        elif self._is_awaiting("run"):
            total = step.steps or step.episodes
            required_count = min(RUN_CHUNK_COUNT, total)
            chunk_size = (
                total * (record.progress_count + 1) // required_count
                - total * record.progress_count // required_count
            )
            self._context.advance_training(
                chunk_size * bool(step.steps), chunk_size * bool(step.episodes)
            )
        else:
            return
        record.progress_count += 1
        snapshots = self._context.step_state.snapshots
        has_converged = all(snapshot.has_converged for snapshot in snapshots)
        if record.progress_count == required_count or has_converged:
            self._finish_step()
        else:
            self._refresh_text()

    def adjust_parameter(self, delta: int) -> None:
        """Move the step's parameter `delta` positions along its values, stopping at either end."""
        if not (self._is_awaiting("dial") and (parameter := self.step.dial)):
            return
        current_index = parameter.values.index(self.step_state.parameters[parameter.name])
        new_index = max(0, min(current_index + delta, len(parameter.values) - 1))
        if new_index == current_index:
            return
        self._context.apply_parameter(self.step, parameter.values[new_index])
        self._record.feedback, self._record.is_correct = "", None
        if self.step.challenge:
            self._refresh_text()
        else:
            self._finish_step()

    def submit_parameter(self) -> None:
        """Submit the current parameter value as the answer to a challenge."""
        if self._is_awaiting("dial") and self.step.challenge:
            self._handle_attempt(self._is_goal_met())

    def submit_choice(self, index: int) -> None:
        """Submit choice `index` as the answer to a "choose" step."""
        if self._is_awaiting("choose") and 0 <= index < len(self.choices):
            self._run_deferred_training()
            correct_indices = self._find_correct_choices()
            correction = f"Not quite. The answer: {self.choices[correct_indices[0]]}"
            self._handle_attempt(index in correct_indices, correction)

    def submit_answer(self, text: str) -> None:
        """Submit a number to a "predict" or "drill" step.

        Raises InputError if `text` is not a number.
        """
        if self._is_awaiting("predict"):
            answer_value = parse_answer(text)
            self._run_deferred_training()
            expected_value = self._evaluate_answer()
            is_close = abs(answer_value - expected_value) <= self.step.within + FLOAT_TOLERANCE
            answer_text, expected_text = map(format_fact_value, (answer_value, expected_value))
            self._handle_attempt(is_close, f"You said {answer_text}; it is {expected_text}.")
        elif self._is_awaiting("drill") and (expected := self.expected_answer):
            self._grade_drill_answer(expected, text)

    def _grade_drill_answer(self, expected: ExpectedAnswer, text: str) -> None:
        """Grade an answer to a drill, which asks for the target and then the new value."""
        record = self._record
        is_correct, _, mistake = expected.grade_answer(text)
        if is_correct and not record.progress_count:
            record.progress_count = 1
            record.feedback, record.is_correct = "Right. Now the new value.", True
            return
        advice = f"Mistake: {mistake.name}. {mistake.advice}" if mistake else ""
        if mistake and len(advice) > TEXT_WIDTH:
            advice = mistake.advice
        correction = advice or f"Not quite: {expected.name} is {format_fact_value(expected.value)}."
        self._handle_attempt(is_correct, correction)
        if advice and not is_correct:
            record.feedback = advice

    def show_hint(self) -> None:
        if self.accepts_input and self.step.hint:
            self._record.feedback = self._render_line("hint", self.step.hint)
            self._record.is_correct = None

    def solve_step(self) -> None:
        """Complete the current step on the student's behalf, and show its solution.

        Does nothing if the step is done. Raises InputError if no solution meets the step's goal.
        """
        if self.is_step_done:
            return
        step, record = self.step, self._record
        if step.do == "play":
            self._play_optimally()
        elif step.dial:
            self._solve_parameter_step()
        elif step.do in ("step", "run"):
            while not self.is_step_done:
                self.advance_training()
        elif question := self.question:
            name, value = question.new_value.name, question.new_value.value
            self._finish_step(None, f"The answer: {name} is {format_fact_value(value)}.")
        else:
            self._run_deferred_training()
            if step.do == "choose":
                answer = self.choices[self._find_correct_choices()[0]]
            else:
                answer = format_fact_value(self._evaluate_answer())
            self._finish_step(None, f"The answer: {answer}")
        record.used_solution = True
        if step.goal:
            self._finish_step(None, "Here is one way to do it.")

    def _play_optimally(self) -> None:
        """Play optimal actions until the step is done. A challenge starts from a new game."""
        if self.step.challenge:
            self._context.start_game()
            self._record.progress_count = 0
        for _ in range(MAX_SOLUTION_MOVES):
            step_state = self._context.step_state
            self.play_action(int(step_state.optimal_solution.policy[step_state.games[-1].state]))
            if self.is_step_done:
                return
        objective = "meet the goal" if self.step.goal else "terminate"
        raise InputError(f"the optimal policy does not {objective} in {MAX_SOLUTION_MOVES:,} moves")

    def _solve_parameter_step(self) -> None:
        """Adjust the parameter of a "dial" step on the student's behalf.

        In a challenge, set the first value that meets the goal, or raise InputError if none does.
        Otherwise move to an adjacent value, which completes the step.
        """
        step = self.step
        assert step.dial is not None
        if not step.challenge:
            self.adjust_parameter(1)
            self.adjust_parameter(0 if self.is_step_done else -1)
            return
        for value in step.dial.values:
            self._context.apply_parameter(step, value)
            if self._is_goal_met():
                return
        raise InputError(f"goal: {quote_value(step.goal, 80)} is false for all of dial.values")

    def _is_awaiting(self, activity: str) -> bool:
        return self.accepts_input and self.step.do == activity

    def _is_goal_met(self) -> bool:
        with prefix_errors("goal"):
            return evaluate_condition(self.step.goal, self._context.step_state)

    def _evaluate_answer(self) -> float:
        with prefix_errors("answer"):
            return evaluate_number(self.step.answer, self._context.step_state)

    def _find_correct_choices(self) -> list[int]:
        """Return the indices of the choices whose condition holds, or else of those without one."""
        conditions = [case.condition for case in self.step.choices]
        with prefix_errors("choices"):
            matching_indices = [
                index
                for index, condition in enumerate(conditions)
                if condition and evaluate_condition(condition, self._context.step_state)
            ]
            default_indices = [index for index, condition in enumerate(conditions) if not condition]
            if not (matching_indices or default_indices):
                raise InputError("no choice is correct, as every condition is false")
        return matching_indices or default_indices

    def _run_deferred_training(self) -> None:
        """Run the training whose result a "choose" or "predict" step asks about, at most once."""
        step, record = self.step, self._record
        if (step.steps or step.episodes) and not record.progress_count:
            self._context.advance_training(step.steps, step.episodes)
            record.progress_count = 1

    def _enter_step(self) -> None:
        """Open the step at `step_index` for the first time, and append its record."""
        context, step = self._context, self.lesson.steps[self.step_index]
        context.enter_step(step)
        self.records.append(
            StepRecord(step, context.step_state, context.view_name, context.chart_call)
        )
        with prefix_errors("choices"):
            self._record.choices = [
                sanitize_text(render_template(case.template, self.step_state))
                for case in step.choices
            ]
        if step.drill:
            with prefix_errors("drill"):
                self._record.question = generate_drill_question(
                    step.drill, self.step_state.seed, self.step_index
                )
        self._refresh_text()
        if step.do == "read":
            self._finish_step()

    def _handle_attempt(self, is_correct: bool | None, correction: str = "") -> None:
        """Record an attempt: finish the step, or ask for a retry if it failed a challenge.

        `is_correct` is None for an ungraded attempt. `correction` is the feedback for a wrong
        answer outside a challenge.
        """
        step, record = self.step, self._record
        if is_correct is False and step.challenge:
            self._refresh_text()
            record.is_correct = False
            record.feedback = self._render_line("wrong", step.wrong) or "Not yet. Try again."
            if step.do == "play":
                record.progress_count = 0
        else:
            self._finish_step(is_correct, "Right." if is_correct else correction)

    def _finish_step(self, is_correct: bool | None = None, feedback: str = "") -> None:
        """Mark the step as done, store its `keep` variables, and show its closing text."""
        step, record, step_state = self.step, self._record, self._context.step_state
        with prefix_errors("keep"):
            variables = {name: evaluate_call(call, step_state) for name, call in step.keep.items()}
        self._context.step_state = replace(
            step_state, variables={**step_state.variables, **variables}
        )
        record.is_done, record.is_correct, record.feedback = True, is_correct, feedback
        self._context.view_name = record.view_name = step.then_show or record.view_name
        # In a challenge, `wrong` is only for failed attempts, which do not finish the step.
        feedback_key = "right" if is_correct or step.challenge else "wrong"
        keys = ("after", feedback_key) if is_correct is None else (feedback_key, "after")
        self._refresh_text(next((key for key in keys if getattr(step, key)), "text"))

    def _refresh_text(self, key: str = "text") -> None:
        """Update the current record's `step_state`, and render its lines from the field `key`."""
        self._record.step_state = self._context.step_state
        with prefix_errors(key):
            self._record.lines = render_lines(getattr(self.step, key), self.step_state)

    def _render_line(self, key: str, cases: TextCases) -> str:
        with prefix_errors(key):
            return " ".join(render_lines(cases, self.step_state))
