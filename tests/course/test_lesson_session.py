"""Lesson sessions, saved progress, and validation of a user's lesson file."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from snaketd.course.lessons.catalog import find_lesson, load_builtin_lessons
from snaketd.course.lessons.parser import KEY_PARSERS, build_lesson
from snaketd.course.lessons.progress import find_next_lesson, load_progress, save_progress
from snaketd.course.lessons.session import LessonSession
from snaketd.course.lessons.templates import evaluate_call
from snaketd.course.lessons.validation import validate_lesson
from snaketd.errors import InputError
from snaketd.files import get_data_directory
from tests.helpers import ROOT

LEFT, RIGHT = 0, 1
CORRIDOR = {"kind": "grid", "map": "S..G", "actions": ["left", "right"]}
FINAL_STEP = {
    "challenge": True,
    "do": "predict",
    "text": "Best?",
    "answer": "best",
    "hint": "Count.",
}
DOCUMENTED_LESSON = re.search(
    r"```toml\n(.*?)```", (ROOT / "docs/course.md").read_text("utf-8"), re.S
)[1]


def create_lesson(**first_step):
    return build_lesson(
        {"steps": [{"world": CORRIDOR, "text": "Go."} | first_step, FINAL_STEP]}, "test"
    )


def test_step_text_renders_facts_of_played_game():
    session = LessonSession(create_lesson(do="play", after="{return-sum} = {return|1}, not {best}"))
    assert not session.go_forward()
    for action in (LEFT, RIGHT, RIGHT, RIGHT):
        session.play_action(action)
    assert session.lines == ["-1 - 1 - 1 - 1 = -4.0, not -3"]
    assert session.go_forward()
    assert session.go_back()
    session.play_action(LEFT)
    assert len(session.step_state.game.moves) == 4


def test_challenge_repeats_until_answered_correctly():
    session = LessonSession(create_lesson())
    session.go_forward()
    session.submit_answer("3")
    assert (session.is_correct, session.is_step_done) == (False, False)
    assert "3" not in session.feedback
    session.show_hint()
    assert session.feedback == "Count."
    with pytest.raises(InputError):
        session.submit_answer("three")
    session.submit_answer("-6/2")
    assert session.is_correct
    assert session.is_finished


def test_game_restarts_when_goal_is_not_met():
    session = LessonSession(
        create_lesson(do="play", challenge=True, goal="mistakes == 0", hint="Right.")
    )
    for action in (LEFT, RIGHT, RIGHT, RIGHT):
        session.play_action(action)
    assert (session.is_correct, session.step_state.game.moves) == (False, [])
    for _ in range(3):
        session.play_action(RIGHT)
    assert session.is_correct


def test_drill_asks_for_target_then_new_value():
    session = LessonSession(create_lesson(do="drill", drill="td0", challenge=True, hint="Add."))
    mistake, wrong_value = next(iter(session.question.target.mistake_values.items()))
    session.submit_answer(str(wrong_value))
    assert mistake.advice in session.feedback
    session.submit_answer(str(session.question.target.value))
    assert not session.is_step_done
    session.submit_answer(str(session.question.new_value.value))
    assert session.is_step_done


def test_first_challenge_solutions_match_hand_calculation():
    # 0.7³ < 0.4 < 0.8³
    assert validate_lesson(find_lesson("1")).step_state.parameters == {"gamma": 0.8}
    step_state = validate_lesson(find_lesson("no-map")).step_state
    assert evaluate_call("spotting-percent 64", step_state) == pytest.approx(
        100 * binom.sf(19, 64, 0.4)
    )
    assert binom.sf(9, 32, 0.4) < 0.9 < binom.sf(19, 64, 0.4)
    assert step_state.parameters["tries"] == 64


def test_progress_is_monotonic_and_corruption_affects_one_lesson(cli):
    first, second, third = load_builtin_lessons()[:3]
    for lesson in (first, second):
        save_progress(validate_lesson(lesson))
    save_progress(LessonSession(first))
    assert load_progress(first) == (len(first.steps), True, False)
    assert cli.run_json("learn --list")["next"] == third.name
    path = get_data_directory("lessons") / "returns.json"
    for corrupt_content in ("", "[]", '{"format": 1, "reached": "x"}', json.dumps({"format": 2})):
        path.write_text(corrupt_content)
        assert find_next_lesson() is first
        assert load_progress(second).is_finished
    save_progress(validate_lesson(first))
    assert json.loads(path.read_text()) == {"format": 2}


def test_documented_lesson_loads_with_bom_and_crlf(cli):
    Path("mine.toml").write_text(DOCUMENTED_LESSON, encoding="utf-8-sig", newline="\r\n")
    [summary] = cli.run_json("learn mine.toml --list")["lessons"]
    assert summary["title"] == "The edge"
    assert summary["steps"] == len(tomllib.loads(DOCUMENTED_LESSON)["steps"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{return}", "{retrun}", "step 1: after: unknown fact 'retrun'; did you mean 'return'?"),
        ("{return}", "{return", "step 1: after: a brace"),
        ("{return}", "{value 99,99}", "step 1: after: "),
        ("Walk", "Walk " * 70, "step 1: text: wraps to 6 lines"),
        ('"cliff"', '"max-bias"\nshow = "fog"', "step 1: show: only grids and boards have fog"),
        ("alpha=0.5", "alpha=7", "step 2: learners: alpha"),
        ("steps = 2000", "stepz = 2000", "step 2: unknown key 'stepz'"),
        ('do = "play"', 'do = "play"\nclaims = ["best > 0"]', "step 1: claims: 'best > 0' does"),
        ('hint = "Count the moves along the edge."', "", "step 3: hint is missing"),
    ],
)
def test_learn_reports_lesson_error_with_location(cli, old, new, message):
    Path("mine.toml").write_text(DOCUMENTED_LESSON.replace(old, new), encoding="utf-8")
    assert f"mine.toml: {message}" in cli.run_error("learn mine.toml")


STRING_SAMPLES = [
    "",
    "play",
    "run",
    "step",
    "chart",
    "values",
    "td0",
    "random",
    "cliff",
    "start",
    "\0.toml",
]
SCALARS = st.sampled_from(
    [*STRING_SAMPLES, "{", "{best|9}", "best > x", "$x", 0, 2, -1, 0.5, 1e400, True]
)
TABLES = st.dictionaries(st.sampled_from(["if", "say", "name", "values", "*", "kind"]), SCALARS)
VALUES = SCALARS | TABLES | st.lists(SCALARS | TABLES, max_size=3)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(sorted(KEY_PARSERS)), VALUES, max_size=2))
def test_fuzzed_step_validates_or_raises_input_error(keys):
    try:
        assert validate_lesson(create_lesson(**keys), inject_mistakes=True).is_finished
    except InputError as error:
        assert str(error).startswith("step ")


def test_parser_rejects_excessive_training():
    with pytest.raises(InputError, match="over 100,000 steps in all"):
        create_lesson(learners=["td0"], do="step", steps=20_000, times=6)


def test_validation_counts_actual_training_steps(monkeypatch):
    monkeypatch.setattr("snaketd.course.lessons.parser.MAX_TOTAL_TRAINING_STEPS", 25)
    with pytest.raises(InputError, match="step 1: the agents take over 25 steps"):
        # Each episode takes at least 3 steps.
        validate_lesson(create_lesson(learners=["td0"], do="run", episodes=10))
    parameter = {"name": "alpha", "values": [0.1, 0.5]}
    lesson = create_lesson(learners=["td0"], do="dial", dial=parameter, train=20)
    with pytest.raises(InputError, match="step 1: the agents take over 25 steps"):
        validate_lesson(lesson)
    session = LessonSession(lesson)
    session.adjust_parameter(1)
    assert session.is_step_done
