"""Agents in the shapes that courses give them. All are right, and none knows of snaketd."""

from pathlib import Path

COURSES = Path(__file__).parent / "courses"
METHODS = {
    "q_learning": "q-learning",
    "expected_sarsa": "expected-sarsa",
    "sarsa": "sarsa",
    "mc": "mc",
    "td0": "td0",
}


def method_in_name(path):
    return next(method for ending, method in METHODS.items() if path.stem.endswith(ending))


SHAPES = {path: method_in_name(path) for path in sorted(COURSES.glob("*.py"))}
# Further afield. One of them needs pandas.
HOMEWORK = {
    path: method_in_name(path) for path in sorted(COURSES.with_name("homework").glob("*.py"))
}
