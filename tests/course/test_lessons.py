"""Validation of every built-in lesson."""

import re

import pytest

from snaketd.course.lessons.catalog import load_builtin_lessons
from snaketd.course.lessons.validation import TEXT_KEYS, validate_lesson

# Greek letters anywhere, and the Latin symbols in the forms that formulas give them.
SYMBOL_PATTERN = re.compile(r"[α-ωΣ]|\b[VQ](?=\(| =)|\bTD\b|\b[sa]'(?!\w)|\b[rz](?= [+=×])")


@pytest.mark.parametrize(("seed", "inject_mistakes"), [(0, False), (1, True), (2, True)])
@pytest.mark.parametrize("lesson", load_builtin_lessons(), ids=lambda lesson: lesson.name)
def test_builtin_lesson_passes_validation(lesson, seed, inject_mistakes):
    session = validate_lesson(lesson, seed, inject_mistakes)
    assert session.is_finished
    assert all(1 <= len(record.lines) <= 4 for record in session.records)


def test_symbols_are_introduced_before_use():
    introduced_symbols, premature_uses = set(), []
    for lesson in load_builtin_lessons():
        for step_number, step in enumerate(lesson.steps, 1):
            text = " ".join(case.template for key in TEXT_KEYS for case in getattr(step, key))
            introduced_symbols |= set(step.introduces)
            premature_uses += [
                (lesson.name, step_number, new_symbol)
                for new_symbol in set(SYMBOL_PATTERN.findall(text)) - introduced_symbols
            ]
            assert all(symbol in text for symbol in step.introduces), (lesson.name, step_number)
    assert {"γ", "V"} <= introduced_symbols
    assert premature_uses == []
