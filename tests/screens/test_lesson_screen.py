"""Tests of the lesson screen."""

from functools import partial

from snaketd.course.lessons.catalog import load_builtin_lessons
from snaketd.course.lessons.parser import build_lesson, parse_lesson
from snaketd.course.lessons.progress import load_progress
from snaketd.screens.learn.lesson_screen import LessonScreen
from tests.screens.driver import run_app

SNAPSHOT_NAMES_BY_TEXT = {
    "You scored -2": "play",
    "The best is -13": "dial",
    "Challenge met!": "challenge-passed",
}
ALL_STEP_TYPES_LESSON = """
title = "Every kind"
about = "One step of each."
steps = [
  { world = "cliff", text = "Read this." },
  { do = "play", moves = 2, text = "Walk.", after = "You scored {return}." },
  { learners = ["q-learning"], show = "board", do = "step", times = 2, text = "Step." },
  { show = "values", do = "run", steps = 40, text = "Run.", after = "It ran." },
  { show = "exact", do = "dial", dial = { name = "gamma", values = [0.5, 1], start = 0.5 }, \
text = "Turn.", after = "The best is {best}." },
  { do = "choose", text = "Pick.", choices = [{ say = "No", if = "1 > 2" }, { say = "Yes" }] },
  { do = "drill", drill = "td0", text = "Work it out." },
  { challenge = true, do = "predict", text = "The best?", answer = "best", hint = "Count." },
]
"""


async def test_every_step_type_can_be_completed(assert_screenshot):
    lesson = parse_lesson(ALL_STEP_TYPES_LESSON, "every")
    async with run_app(initial_screen=partial(LessonScreen, lesson, 0)) as driver:
        for keys, expected in [
            (["enter", "enter"], "Walk with the arrow keys"),
            (["up", "right"], "You scored -2"),
            (["b"], "Read this."),
            (["enter", "enter", "space"], "1 to go"),
            (["space", "enter", "space"], "It ran."),
            (["enter", "right"], "The best is -13"),
            (["enter", "1"], "The answer: Yes"),
            (["enter"], "Given"),
            ([*"999", "enter"], "Not quite"),
            (["enter", "5", "enter"], "Not yet"),
            (["tab"], "Count."),
            ([*"-13", "enter"], "Challenge met!"),
            (["enter"], "You finished: Every kind"),
        ]:
            await driver.press(*keys)
            assert expected in driver.normalized_text
            if name := SNAPSHOT_NAMES_BY_TEXT.get(expected):
                assert_screenshot(driver, name)
    assert load_progress(lesson).is_solved


async def test_home_opens_next_lesson_and_resumes_at_saved_step():
    async with run_app() as driver:
        await driver.press("enter", *["s", "enter"] * 2, "s", "escape", "enter")
        await driver.wait_until_idle()
        assert driver.screen.session.lesson == load_builtin_lessons()[0]
        assert driver.screen.session.step_index >= 3
        await driver.press("r")
        assert "Step 1 of" in driver.normalized_text


def create_lesson_factory(**first_step):
    """Return a function that creates a `LessonScreen` for a two-step lesson.

    `first_step` holds the first step's fields. The second step is a challenge that asks for a
    number.
    """
    last_step = {
        "challenge": True,
        "do": "predict",
        "text": "Best?",
        "answer": "best",
        "hint": "Add.",
    }
    return partial(
        LessonScreen, build_lesson({"steps": [{"text": "Go."} | first_step, last_step]}, "test"), 0
    )


async def test_action_is_selected_by_multi_digit_number():
    doors = {f"door{number}": {"to": "out", "reward": number} for number in range(1, 13)}
    world = {"kind": "mdp", "states": {"hall": doors, "out": {}}}
    async with run_app(
        initial_screen=create_lesson_factory(world=world, do="play", games=3, after="{returns}.")
    ) as driver:
        await driver.press(*"12", "enter")
        assert "1 of 3 games played" in driver.normalized_text
        await driver.press(*"10", "enter", "7", "backspace", "2", "enter")
        assert "12, 10, 2." in driver.normalized_text


async def test_lesson_values_panel_omits_cursor_key_hint():
    initial_screen = create_lesson_factory(
        world="walk5", learners=["td0"], show="values", point="start"
    )
    async with run_app(initial_screen=initial_screen) as driver:
        assert "never visited" in driver.normalized_text and "Arrows" not in driver.normalized_text


async def test_letters_in_answer_box_are_text_not_commands():
    async with run_app(initial_screen=create_lesson_factory(world="cliff")) as driver:
        await driver.press("enter")
        for word in ("four", "six", "quit?"):
            await driver.submit_text(word)
            assert f"not '{word}'" in driver.normalized_text
            assert "Step 2 of 2" in driver.normalized_text
            assert driver.screen.session.accepts_input and "Add." not in driver.normalized_text
        await driver.press("ctrl+s")
        assert driver.screen.session.is_step_done


async def test_selected_die_has_same_colors_as_in_play():
    def get_die_colors(driver):
        (strip,) = [strip for strip in driver.render_strips() if " d3 " in strip.text]
        return [(style.color, style.bgcolor) for text, style, _ in strip if "d3" in text]

    async with run_app(
        initial_screen=create_lesson_factory(world="snake", do="play", moves=1, after="Done.")
    ) as driver:
        lesson_colors = get_die_colors(driver)
        await driver.press("escape", "p")
        assert lesson_colors == get_die_colors(driver) != []
        assert lesson_colors[0][0] != lesson_colors[0][1]
