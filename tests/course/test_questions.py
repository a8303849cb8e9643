"""Drill questions, and the parsing and grading of their answers."""

import re

import pytest

from snaketd.course.drills import common_mistakes
from snaketd.course.drills.answers import ExpectedAnswer, parse_answer
from snaketd.course.drills.questions import (
    DRILL_METHODS,
    create_snapshot_question,
    generate_drill_question,
)
from snaketd.errors import InputError
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.stepper import Stepper
from snaketd.training.trainer import Trainer
from snaketd.worlds.catalog import load_world


def compute_reference_answer(question):
    """Return the target and the new value, computed only from the text that a student sees."""
    given_values = {name: float(text) for name, text in question.given_values}
    state_action_text, reward_text, next_state_text = question.transition_text.split(" → ")
    rewards = [float(term) for term in re.findall(r"-?[\d.]+", reward_text)]
    state, _, action = next_state_text.partition("; the next action is ")
    row = [value for name, value in given_values.items() if name.startswith(f"Q({state}, ")]
    if next_state_text.endswith(("terminal", "truncated")):
        next_value = 0
    elif next_state_text == "and so on":
        next_value = given_values["G, the return after these"]
    elif f"mean Q({state}, ·)" in given_values:
        next_value = given_values[f"mean Q({state}, ·)"]
    elif question.method == "expected-sarsa":
        next_value = given_values["ε"] * sum(row) / len(row) + (1 - given_values["ε"]) * max(row)
    elif question.method in ("q-learning", "dyna-q"):
        next_value = max(row)
    else:
        next_value = given_values[f"Q({state}, {action})" if action else f"V({state.strip('()')})"]
    target = sum(given_values["γ"] ** k * term for k, term in enumerate([*rewards, next_value]))
    estimate = given_values.get(
        f"V({state_action_text.strip('()')})",
        given_values.get(f"Q({', '.join(state_action_text.rsplit(' ', 1))})"),
    )
    entry_name = question.new_value.name.removeprefix("new ")
    effective_step_size = given_values["α"] * given_values.get(f"trace z of {entry_name}", 1)
    return target, given_values[entry_name] + effective_step_size * (target - estimate)


@pytest.mark.parametrize("method", DRILL_METHODS)
def test_drill_answers_match_reference_and_grading_identifies_mistakes(method):
    for question_index in range(20):
        question = generate_drill_question(method, 3, question_index)
        target, new_value = compute_reference_answer(question)
        for expected, correct_value in (question.target, target), (question.new_value, new_value):
            assert expected.value == pytest.approx(correct_value, abs=1e-9)
            assert expected.grade_answer(f"{correct_value:.2f}").is_correct
            assert not expected.grade_answer(f"{correct_value + 0.011:.4f}").is_correct
            for mistake, wrong_value in expected.mistake_values.items():
                assert expected.grade_answer(f"{wrong_value:.2f}")[::2] == (False, mistake)
    assert question == generate_drill_question(method, 3, question_index)
    assert question != generate_drill_question(method, 4, question_index)


def test_sarsa_mistake_values_match_hand_calculation():
    questions = (generate_drill_question("sarsa", 1, question_index) for question_index in range(9))
    question = next(
        candidate for candidate in questions if "next action" in candidate.transition_text
    )
    given_values = {name: float(text) for name, text in question.given_values}
    reward, state = re.search(r"reward (\S+) → (\w)", question.transition_text).groups()
    max_q = max(given_values[f"Q({state}, walk)"], given_values[f"Q({state}, jump)"])
    old_value, target = float(question.given_values[0][1]), compute_reference_answer(question)[0]
    wrong_value = question.target.mistake_values[common_mistakes.MAX_INSTEAD_OF_NEXT]
    assert wrong_value == pytest.approx(float(reward) + given_values["γ"] * max_q)
    assert question.new_value.mistake_values[common_mistakes.NO_ALPHA] == pytest.approx(target)
    assert question.new_value.mistake_values[common_mistakes.WRONG_SIGN] == pytest.approx(
        old_value + given_values["α"] * (old_value - target)
    )


@pytest.mark.parametrize("method", [*DRILL_METHODS, "sarsa-lambda", "dyna-q"])
@pytest.mark.parametrize("name", ["walk5", "lake"])
def test_snapshot_question_is_solvable_from_rounded_values(name, method):
    world = load_world(name)
    stepper = Stepper(
        Trainer(world, create_settings(world, method, {"initial": 0.37}), is_monitored=True)
    )
    question_count = 0
    for _ in range(40):
        stepper.advance(1)
        if question := create_snapshot_question(stepper.create_snapshot()):
            target, new_value = compute_reference_answer(question)
            assert question.target.grade_answer(f"{target:.{question.decimals}f}").is_correct
            new_value_text = f"{new_value:.{question.decimals + 2}f}"
            assert question.new_value.grade_answer(new_value_text).is_correct
            question_count += 1
    assert question_count


@pytest.mark.parametrize(
    "text", ["-2.5", "−2,5", " - 2.50 ", "-5/2", "5 / -2", "–2 1/2", "-2½", "－２．５", "-25e-1"]
)
def test_parse_answer_accepts_common_number_formats(text):
    assert parse_answer(text) == -2.5


@pytest.mark.parametrize("text", ["", "x", "nan", "inf", "1/0", "1,234.5", "1 2", "2+3", "9" * 400])
def test_parse_answer_rejects_non_numbers(text):
    with pytest.raises(InputError):
        parse_answer(text)


def test_tolerance_does_not_accept_known_mistake():
    expected = ExpectedAnswer("target", 1.004, {common_mistakes.NO_GAMMA: 1.0}, tolerance=0.005)
    assert expected.grade_answer("1.004").is_correct
    assert expected.grade_answer("1.00") == (False, 1.0, common_mistakes.NO_GAMMA)
