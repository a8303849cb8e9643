"""Output that describes the classes and functions detected in each `--agent` file."""

from collections.abc import Iterable

from snaketd.algorithms.common.method import Method
from snaketd.cli.output import Printer
lazy from snaketd.autograder.adapters.agent_file import AgentFile, get_agent_files


def _get_agent_files(methods: Iterable[Method]) -> list[AgentFile]:
    """Return the user's agent files among `methods`, importing the autograder only if needed."""
    if not (user_methods := [method for method in methods if method.user_agent]):
        return []
    return get_agent_files(user_methods)


def build_introspection_json_data(methods: Iterable[Method]) -> dict[str, dict[str, list[str]]]:
    """Return `{"understood": {path: lines}}`, which says how each agent file was interpreted.

    Return an empty dict if none of `methods` comes from a file.
    """
    files = _get_agent_files(methods)
    return {"understood": {str(file.path): file.understood for file in files}} if files else {}


def print_introspection_summary(printer: Printer, methods: Iterable[Method]) -> None:
    for file in _get_agent_files(methods):
        printer.print_lines("", f"Understood from {file.path}:")
        printer.print_pairs(("", line) for line in file.understood)
