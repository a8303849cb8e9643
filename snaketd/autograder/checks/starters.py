"""`snaketd new exercise`: a file for a student to finish, which fails its check until they do."""

import shlex
import textwrap
import tomllib
from string import Template
from typing import Any

from snaketd.algorithms.common.method import CONTROL, PLANNER, Method
from snaketd.algorithms.registry import find_method
from snaketd.errors import InputError
from snaketd.files import read_asset

WIDTH = 100
ONE_TABLE = "self.Q_table = np.zeros((n_states, n_actions))"
IN_FUNCTION, IN_METHOD = " " * 4, " " * 8


def build_starter_file(method_name: str, file_name: str) -> str:
    method, texts = find_method(method_name), tomllib.loads(read_asset("exercises.toml"))
    exercises = texts["methods"]
    if method.name not in exercises:
        raise InputError(
            f"{method.name} cannot be checked, so it has no exercise; "
            f"choose from {', '.join(exercises)}"
        )
    own = exercises[method.name]
    exercise = exercises.get(own.get("like"), {}) | own
    gaps = (
        _planner(method, exercise)
        if method.category == PLANNER
        else _agent(method, exercise, texts)
    )
    code = Template(texts["templates"][method.category]).substitute(gaps)
    return _heading(method, exercise, file_name) + code.replace("\n\n\n    ", "\n\n    ")


def _heading(method: Method, exercise: dict[str, Any], file_name: str) -> str:
    file = shlex.quote(file_name) if file_name.isprintable() else "FILE"
    lines = [
        f"{method.title} (Sutton and Barto, section {exercise['section']}).",
        "Write the code that each TODO asks for, in place of the `raise` below it. Then try:",
        "",
        f"  snaketd check {file} --method {method.name}",
    ]
    if method.category != PLANNER:
        world = "cliff" if method.category == CONTROL else "walk5"
        lines.append(f"  snaketd watch {world} --agent {file}")
    return "".join(f"# {line}".rstrip() + "\n" for line in lines) + "\n"


def _planner(method: Method, exercise: dict[str, Any]) -> dict[str, str]:
    return {
        "function": method.name.replace("-", "_"),
        "settings": "policy, " if method.is_prediction else "",
        "returns": exercise["returns"],
        "memory": textwrap.indent(exercise["memory"], IN_FUNCTION),
        "task": _todo(exercise["task"], IN_FUNCTION),
    }


def _agent(method: Method, exercise: dict[str, Any], texts: dict[str, Any]) -> dict[str, str]:
    settings = {name: texts["settings"][name] for name in exercise.get("settings", [])}
    takes = exercise.get("takes", [])
    fields = [f"self.{name} = {name}  # {about}" for name, (_, about) in settings.items()]
    table = exercise.get("table", ONE_TABLE) if method.category == CONTROL else ""
    memory = textwrap.indent(f"{table}\n{exercise.get('memory', '')}".strip(), IN_METHOD)
    if "extra" in exercise:
        memory += "\n\n" + textwrap.indent(exercise["extra"], IN_FUNCTION)
    about = [texts["arguments"][name] for name in ("terminated", *takes)]
    docstring = "\n".join(['"""Learn from one step.', "", *about, '"""'])
    return {
        "settings": "".join(f"{name}={default}, " for name, (default, _) in settings.items()),
        "fields": "".join(f"{IN_METHOD}{line}\n" for line in fields),
        "memory": memory,
        "takes": "".join(f", {name}" for name in takes),
        "update": f"{textwrap.indent(docstring, IN_METHOD)}\n{_todo(exercise['task'], IN_METHOD)}",
    }


def _todo(task: str, indent: str) -> str:
    start = f"{indent}# "
    return textwrap.fill(f"TODO: {task}", WIDTH, initial_indent=start, subsequent_indent=start)
